//! Winograd's minimal filtering, as Lavin and Gray (2016) apply it to 3 × 3 convolutions.
//!
//! A square block of outputs, the inputs under it and the taps are each *spread* over points, where
//! convolving is multiplying. *Folding* is the transpose of spreading. It yields the outputs, and
//! going backward, the other two's gradients.

mod maps;

use std::marker::PhantomData;

use self::maps::{Inputs, Outputs, Side, Square, Taps, apply, transposed};
use super::{Band, Plane};
use crate::{
    Format, Isa, Matrix, MatrixMut,
    machine::{Element, F32, Kernel, Machine, with_element},
};

/// The side of a block of outputs. A matrix of points has a strip for each, and a row per block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Block {
    /// 16 products do the work of 36.
    Two = 2,
    /// 36 do the work of 144, but magnify rounding too much for points in bf16.
    Four = 4,
}

impl Block {
    pub fn points(self) -> usize {
        (self as usize + 2).pow(2)
    }

    /// From a strip per tap to a strip per point, in f32.
    pub fn spread_taps(self, isa: Isa, taps: Matrix, points: MatrixMut) {
        self.convert_taps::<false>(isa, taps, *points);
    }

    pub fn add_folded_taps(self, isa: Isa, points: Matrix, taps: MatrixMut) {
        self.convert_taps::<true>(isa, *taps, points);
    }

    fn convert_taps<const FOLD: bool>(self, isa: Isa, taps: Matrix, points: Matrix) {
        taps.expect(Format::F32, points.layout().rows, 9);
        points.expect(Format::F32, taps.layout().rows, self.points());
        match self {
            Self::Two => isa.execute(Filter::<4, FOLD>(taps, points)),
            Self::Four => isa.execute(Filter::<6, FOLD>(taps, points)),
        }
    }
}

/// The blocks that cover a band of the output of a 3 × 3 convolution that is padded by one.
#[derive(Clone, Copy)]
pub struct Blocks {
    block: Block,
    views: usize,
    first_row: isize,
    down: usize,
    across: usize,
}

impl Blocks {
    pub fn new<M>(block: Block, output: &Band<M>) -> Self {
        Self {
            block,
            views: output.views,
            first_row: output.rows.start as isize,
            down: output.rows.len().div_ceil(block as usize),
            across: output.width.div_ceil(block as usize),
        }
    }

    pub fn points(self) -> usize {
        self.block.points()
    }

    pub fn count(self) -> usize {
        self.views
            .saturating_mul(self.down)
            .saturating_mul(self.across)
    }

    pub fn spread_inputs(self, isa: Isa, image: &Band<Matrix>, points: MatrixMut) {
        self.spread::<4, 6, Inputs>(isa, image.plane(Format::F32), *points);
    }

    pub fn spread_outputs(self, isa: Isa, image: &Band<Matrix>, points: MatrixMut) {
        self.spread::<2, 4, Outputs>(isa, image.plane(Format::F32), *points);
    }

    /// Adds to the image, since the inputs of neighbouring blocks overlap.
    pub fn add_folded_inputs(self, isa: Isa, points: Matrix, image: &Band<MatrixMut>) {
        self.fold::<4, 6, Inputs>(isa, image.plane(Format::F32), points);
    }

    pub fn fold_outputs(self, isa: Isa, points: Matrix, image: &Band<MatrixMut>) {
        self.fold::<2, 4, Outputs>(isa, image.plane(Format::F32), points);
    }

    /// `SMALL` and `LARGE` are the side's pixels each way, for the two kinds of block.
    fn spread<const SMALL: usize, const LARGE: usize, S>(
        self,
        isa: Isa,
        image: Plane,
        points: Matrix,
    ) where
        S: Side<4, SMALL> + Side<6, LARGE>,
    {
        match self.block {
            Block::Two => with_element!(points.format(), E =>
                self.run::<4, SMALL, S, E, false>(isa, image, points, points.format())),
            Block::Four => self.run::<6, LARGE, S, F32, false>(isa, image, points, Format::F32),
        }
    }

    fn fold<const SMALL: usize, const LARGE: usize, S>(self, isa: Isa, image: Plane, points: Matrix)
    where
        S: Side<4, SMALL> + Side<6, LARGE>,
    {
        match self.block {
            Block::Two => self.run::<4, SMALL, S, F32, true>(isa, image, points, Format::F32),
            Block::Four => self.run::<6, LARGE, S, F32, true>(isa, image, points, Format::F32),
        }
    }

    fn run<const P: usize, const N: usize, S: Side<P, N>, E: Element, const FOLD: bool>(
        self,
        isa: Isa,
        image: Plane,
        points: Matrix,
        format: Format,
    ) {
        points.expect(format, self.count(), P * P);
        assert_eq!(self.views, image.views);
        isa.execute(Image::<P, N, S, E, FOLD>(self, image, points, PhantomData));
    }
}

/// Only the side that the public function took as mutable is written.
struct Image<'a, const P: usize, const N: usize, S, E, const FOLD: bool>(
    Blocks,
    Plane,
    Matrix<'a>,
    PhantomData<(S, E)>,
);

impl<const P: usize, const N: usize, S: Side<P, N>, E: Element, const FOLD: bool> Kernel
    for Image<'_, P, N, S, E, FOLD>
{
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(blocks, image, points, _) = self;
        let (margin, side, mut block) = (isize::from(N == P), P as isize - 2, 0);
        for view in 0..blocks.views {
            let image = image.select(view, 0);
            for down in 0..blocks.down as isize {
                for across in 0..blocks.across as isize {
                    let (top, left) = (
                        blocks.first_row + side * down - margin,
                        side * across - margin,
                    );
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

impl<const P: usize, const N: usize, S: Side<P, N>, E: Element, const FOLD: bool>
    Image<'_, P, N, S, E, FOLD>
{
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
                        } else if N < P {
                            F32::store(machine, pixels[y][x], at, 0);
                        } else {
                            F32::store(machine, pixels[y][x] + F32::load(machine, at, 0), at, 0);
                        }
                    }
                }
            }
            if !FOLD {
                store::<M, E, P>(machine, apply(machine, S::SPREAD, pixels), points, block);
            }
        }
    }
}

/// Only the side that the public function took as mutable is written.
struct Filter<'a, const P: usize, const FOLD: bool>(Matrix<'a>, Matrix<'a>);

impl<const P: usize, const FOLD: bool> Kernel for Filter<'_, P, FOLD>
where
    Taps: Side<P, 3>,
{
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(taps, points) = self;
        for row in 0..taps.layout().rows {
            // SAFETY: `convert_taps` checked both shapes.
            unsafe {
                let mut square = load::<M, 3>(machine, taps, row);
                if FOLD {
                    let folded = apply(
                        machine,
                        transposed(Taps::SPREAD),
                        load(machine, points, row),
                    );
                    for tap in 0..9 {
                        square[tap / 3][tap % 3] += folded[tap / 3][tap % 3];
                    }
                    store::<M, F32, 3>(machine, square, taps, row);
                } else {
                    store::<M, F32, P>(machine, apply(machine, Taps::SPREAD, square), points, row);
                }
            }
        }
    }
}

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
