//! Winograd's F(2 × 2, 3 × 3), as Lavin and Gray (2016) apply it to convolutions.
//!
//! A block of 2 × 2 outputs, the 4 × 4 inputs under it and the 3 × 3 taps are each *spread* over 16
//! points, where convolving is multiplying: 16 products do the work of 36. *Folding* is the
//! transpose of spreading. It yields the outputs, and going backward, the other two's gradients.
//! Larger blocks would save more, but magnify bf16's rounding too much.

use std::marker::PhantomData;

use super::{Band, Plane};
use crate::{
    Format, Isa, Matrix, MatrixMut,
    machine::{Element, F32, Kernel, Machine, Row, with_element},
};

/// A matrix of points has a strip for each, and a row for each block.
pub const POINTS: usize = 16;

const INPUTS: [[f32; 4]; 4] = [
    [1.0, 0.0, -1.0, 0.0],
    [0.0, 1.0, 1.0, 0.0],
    [0.0, -1.0, 1.0, 0.0],
    [0.0, 1.0, 0.0, -1.0],
];
const TAPS: [[f32; 3]; 4] = [
    [1.0, 0.0, 0.0],
    [0.5, 0.5, 0.5],
    [0.5, -0.5, 0.5],
    [0.0, 0.0, 1.0],
];
const OUTPUTS: [[f32; 2]; 4] = [[1.0, 0.0], [1.0, 1.0], [1.0, -1.0], [0.0, -1.0]];

/// The blocks that cover a band of the output of a 3 × 3 convolution that is padded by one.
#[derive(Clone, Copy)]
pub struct Blocks {
    views: usize,
    first_row: isize,
    down: usize,
    across: usize,
}

impl Blocks {
    pub fn new<M>(output: &Band<M>) -> Self {
        Self {
            views: output.views,
            first_row: output.rows.start as isize,
            down: output.rows.len().div_ceil(2),
            across: output.width.div_ceil(2),
        }
    }

    pub fn count(self) -> usize {
        self.views
            .saturating_mul(self.down)
            .saturating_mul(self.across)
    }

    pub fn spread_inputs(self, isa: Isa, image: &Band<Matrix>, points: MatrixMut) {
        self.spread::<4, Inputs>(isa, image.plane(Format::F32), points);
    }

    pub fn spread_outputs(self, isa: Isa, image: &Band<Matrix>, points: MatrixMut) {
        self.spread::<2, Outputs>(isa, image.plane(Format::F32), points);
    }

    /// Adds to the image, since the inputs of neighbouring blocks overlap.
    pub fn add_folded_inputs(self, isa: Isa, points: Matrix, image: &Band<MatrixMut>) {
        self.fold::<4, Inputs>(isa, image.plane(Format::F32), points);
    }

    pub fn fold_outputs(self, isa: Isa, points: Matrix, image: &Band<MatrixMut>) {
        self.fold::<2, Outputs>(isa, image.plane(Format::F32), points);
    }

    fn spread<const N: usize, S: Side<N>>(self, isa: Isa, image: Plane, points: MatrixMut) {
        points.expect(points.format(), self.count(), POINTS);
        assert_eq!(self.views, image.views);
        with_element!(points.format(), E =>
            isa.execute(Image::<N, S, E, false>(self, image, *points, PhantomData)));
    }

    fn fold<const N: usize, S: Side<N>>(self, isa: Isa, image: Plane, points: Matrix) {
        points.expect(Format::F32, self.count(), POINTS);
        assert_eq!(self.views, image.views);
        isa.execute(Image::<N, S, F32, true>(self, image, points, PhantomData));
    }
}

/// From a strip per tap to a strip per point, in f32.
pub fn spread_taps(isa: Isa, taps: Matrix, points: MatrixMut) {
    isa.execute(Taps::<false>::new(taps, *points));
}

pub fn add_folded_taps(isa: Isa, points: Matrix, taps: MatrixMut) {
    isa.execute(Taps::<true>::new(*taps, points));
}

trait Side<const N: usize> {
    const SPREAD: [[f32; N]; 4];
}

struct Inputs;
struct Outputs;

impl Side<4> for Inputs {
    const SPREAD: [[f32; 4]; 4] = INPUTS;
}

impl Side<2> for Outputs {
    const SPREAD: [[f32; 2]; 4] = OUTPUTS;
}

/// Only the side that the public function took as mutable is written.
struct Image<'a, const N: usize, S, E, const FOLD: bool>(
    Blocks,
    Plane,
    Matrix<'a>,
    PhantomData<(S, E)>,
);

impl<const N: usize, S: Side<N>, E: Element, const FOLD: bool> Kernel for Image<'_, N, S, E, FOLD> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(blocks, image, points, _) = self;
        let (margin, mut block) = (N as isize / 2 - 1, 0);
        for view in 0..blocks.views {
            let image = image.select(view, 0);
            for down in 0..blocks.down as isize {
                for across in 0..blocks.across as isize {
                    let (top, left) = (blocks.first_row + 2 * down - margin, 2 * across - margin);
                    // SAFETY: the points were checked, and each pixel is tested before it is touched.
                    unsafe {
                        let inside = image.has_row(top)
                            && image.has_row(top + N as isize - 1)
                            && left >= 0
                            && left + N as isize <= image.width;
                        match inside {
                            true => {
                                Self::block::<M, true>(machine, image, (top, left), points, block)
                            }
                            false => {
                                Self::block::<M, false>(machine, image, (top, left), points, block)
                            }
                        }
                    }
                    block += 1;
                }
            }
        }
    }
}

impl<const N: usize, S: Side<N>, E: Element, const FOLD: bool> Image<'_, N, S, E, FOLD> {
    #[inline(always)]
    unsafe fn block<M: Machine, const INSIDE: bool>(
        machine: M,
        image: Plane,
        (top, left): (isize, isize),
        points: Matrix,
        block: usize,
    ) {
        let columns = image.columns(left);
        let mut pixels = [[machine.splat(0.0); N]; N];
        // SAFETY: the caller's promise.
        unsafe {
            if FOLD {
                pixels = apply(machine, transposed(S::SPREAD), load(machine, points, block));
            }
            for y in 0..N {
                for x in 0..N {
                    if INSIDE || image.has_row(top + y as isize) && columns & (1 << x) != 0 {
                        let at = image.at(top + y as isize, left + x as isize);
                        if !FOLD {
                            pixels[y][x] = F32::load(machine, at, 0);
                        } else if N == 2 {
                            F32::store(machine, pixels[y][x], at, 0);
                        } else {
                            F32::store(machine, pixels[y][x] + F32::load(machine, at, 0), at, 0);
                        }
                    }
                }
            }
            if !FOLD {
                store::<M, E, 4>(machine, apply(machine, S::SPREAD, pixels), points, block);
            }
        }
    }
}

/// Only the side that the public function took as mutable is written.
struct Taps<'a, const FOLD: bool>(Matrix<'a>, Matrix<'a>);

impl<'a, const FOLD: bool> Taps<'a, FOLD> {
    fn new(taps: Matrix<'a>, points: Matrix<'a>) -> Self {
        taps.expect(Format::F32, points.layout().rows, 9);
        points.expect(Format::F32, taps.layout().rows, POINTS);
        Self(taps, points)
    }
}

impl<const FOLD: bool> Kernel for Taps<'_, FOLD> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(taps, points) = self;
        for row in 0..taps.layout().rows {
            // SAFETY: `new` checked both shapes.
            unsafe {
                let mut square = load::<M, 3>(machine, taps, row);
                if FOLD {
                    let folded = apply(machine, transposed(TAPS), load(machine, points, row));
                    for tap in 0..9 {
                        square[tap / 3][tap % 3] += folded[tap / 3][tap % 3];
                    }
                    store::<M, F32, 3>(machine, square, taps, row);
                } else {
                    store::<M, F32, 4>(machine, apply(machine, TAPS, square), points, row);
                }
            }
        }
    }
}

type Square<M, const N: usize> = [[Row<M>; N]; N];

/// # Safety
/// The matrix must be f32, and have `N²` strips and that row.
#[inline(always)]
unsafe fn load<M: Machine, const N: usize>(machine: M, from: Matrix, row: usize) -> Square<M, N> {
    let mut square = [[machine.splat(0.0); N]; N];
    for strip in 0..N * N {
        // SAFETY: the caller's promise.
        square[strip / N][strip % N] = unsafe { F32::load(machine, from.strip(strip), row) };
    }
    square
}

/// # Safety
/// The matrix must be writable and of this element, and have `N²` strips and that row.
#[inline(always)]
unsafe fn store<M: Machine, E: Element, const N: usize>(
    machine: M,
    square: Square<M, N>,
    to: Matrix,
    row: usize,
) {
    for strip in 0..N * N {
        // SAFETY: the caller's promise.
        unsafe {
            E::store(
                machine,
                square[strip / N][strip % N],
                to.strip(strip).cast_mut(),
                row,
            )
        };
    }
}

/// `map · square · mapᵀ`.
#[inline(always)]
fn apply<M: Machine, const FROM: usize, const TO: usize>(
    machine: M,
    map: [[f32; FROM]; TO],
    square: Square<M, FROM>,
) -> Square<M, TO> {
    apply_across(machine, map, apply_across(machine, map, square))
}

/// Maps each line, and transposes. The map is a constant, so only additions are left of it.
#[inline(always)]
fn apply_across<M: Machine, const FROM: usize, const TO: usize, const LINES: usize>(
    machine: M,
    map: [[f32; FROM]; TO],
    lines: [[Row<M>; FROM]; LINES],
) -> [[Row<M>; LINES]; TO] {
    // Adding to a negative zero changes nothing, so the compiler drops it.
    let mut result = [[machine.splat(-0.0); LINES]; TO];
    for to in 0..TO {
        for from in 0..FROM {
            if map[to][from] != 0.0 {
                for line in 0..LINES {
                    result[to][line] += lines[line][from] * map[to][from];
                }
            }
        }
    }
    result
}

#[inline(always)]
fn transposed<const N: usize>(map: [[f32; N]; 4]) -> [[f32; 4]; N] {
    let mut result = [[0.0; 4]; N];
    for at in 0..4 * N {
        result[at % N][at / N] = map[at / N][at % N];
    }
    result
}
