//! Matrix products, in f32 or of 16-bit pairs with 32-bit sums.
//!
//! One register tile serves them all: it works on 32-bit words, each an f32 or a pair.
//! There is no blocking for the caches here, since callers pass tiles that fit them.

use fearless_simd::prelude::*;

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Kernel, Machine, Vector, prefetch_now, unrolled},
    matrix::GROUP,
};

/// `target = left · right`, over as many of `left`'s channels as `right` has rows.
///
/// Either both are f32, or `right` is paired and `left` is its [`Format::unpaired`].
pub fn product(isa: Isa, left: Matrix, right: Matrix, target: MatrixMut) {
    multiply::<false>(isa, left, right, target);
}

/// `target += left · right`, with operands as for [`product`].
pub fn add_product(isa: Isa, left: Matrix, right: Matrix, target: MatrixMut) {
    multiply::<true>(isa, left, right, target);
}

fn multiply<const ACCUMULATE: bool>(isa: Isa, left: Matrix, right: Matrix, target: MatrixMut) {
    let operands = Operands {
        left,
        right,
        target,
        accumulate: ACCUMULATE,
    };
    let (rows, depth) = (left.layout().rows, right.layout().rows);
    let paired = is_paired(isa, right);
    left.expect(right.format().unpaired(), rows, depth.div_ceil(STRIP));
    target.expect(Format::F32, rows, right.layout().strips);
    match paired {
        true => isa.execute(Product::<true, false>(&operands)),
        false => isa.execute(Product::<false, false>(&operands)),
    }
}

/// `target += leftᵀ · right`, for as many of `left`'s channels as `target` has rows.
///
/// Either both are f32, or both are paired.
pub fn add_transposed_product(isa: Isa, left: Matrix, right: Matrix, target: MatrixMut) {
    let (rows, depth) = (target.layout().rows, right.layout().rows);
    left.expect(right.format(), depth, rows.div_ceil(STRIP));
    target.expect(Format::F32, rows, right.layout().strips);
    let operands = Operands {
        left,
        right,
        target,
        accumulate: true,
    };
    match is_paired(isa, right) {
        true => isa.execute(Product::<true, true>(&operands)),
        false => isa.execute(Product::<false, true>(&operands)),
    }
}

fn is_paired(isa: Isa, right: Matrix) -> bool {
    let paired = isa.pairs() == Some(right.format());
    assert!(paired || right.format() == Format::F32);
    paired
}

#[derive(Clone, Copy)]
struct Operands<'a> {
    left: Matrix<'a>,
    right: Matrix<'a>,
    target: MatrixMut<'a>,
    accumulate: bool,
}

struct Product<'a, const PAIRED: bool, const TRANSPOSED: bool>(&'a Operands<'a>);

impl<const PAIRED: bool, const TRANSPOSED: bool> Kernel for Product<'_, PAIRED, TRANSPOSED> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        if PAIRED && M::PAIRS.is_none() {
            return;
        }
        let vectors = self.0.target.layout().strips * STRIP / M::LANES;
        let mut first = 0;
        while first < vectors {
            // Two panels of two are faster than one of three and one of one.
            let width = match vectors - first {
                4 => 2,
                left => left.min(if M::REGISTERS >= 32 { 3 } else { 2 }),
            };
            match width {
                3 if M::REGISTERS >= 32 => {
                    machine.execute(Panel::<PAIRED, TRANSPOSED, 3>(self.0, first))
                }
                2 => machine.execute(Panel::<PAIRED, TRANSPOSED, 2>(self.0, first)),
                _ => machine.execute(Panel::<PAIRED, TRANSPOSED, 1>(self.0, first)),
            }
            first += width;
        }
    }
}

/// All the rows of `WIDTH` registers' worth of the target's channels, from a given register on.
struct Panel<'a, const PAIRED: bool, const TRANSPOSED: bool, const WIDTH: usize>(
    &'a Operands<'a>,
    usize,
);

impl<const PAIRED: bool, const TRANSPOSED: bool, const WIDTH: usize> Kernel
    for Panel<'_, PAIRED, TRANSPOSED, WIDTH>
{
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let (operands, first) = (*self.0, self.1);
        let mut right = [std::ptr::null(); WIDTH];
        let (mut target, mut units) = ([std::ptr::null_mut(); WIDTH], right);
        for column in 0..WIDTH {
            let channel = (first + column) * M::LANES;
            let (strip, lane) = (channel / STRIP, channel % STRIP);
            right[column] = operands.right.strip(strip).wrapping_add(lane);
            units[column] = operands.right.units(strip).wrapping_add(lane);
            target[column] = operands.target.strip_mut(strip).wrapping_add(lane);
        }
        let depth = operands.right.layout().rows;
        let tile = Tile::<PAIRED, TRANSPOSED, WIDTH> {
            left: operands.left,
            right,
            units,
            target,
            accumulate: operands.accumulate,
            steps: if PAIRED { depth.div_ceil(2) } else { depth },
        };
        let rows = operands.target.layout().rows;
        // No tile may straddle two strips of a transposed left side.
        let block = if TRANSPOSED { STRIP } else { rows.max(1) };
        for mut row in (0..rows).step_by(block) {
            let end = rows.min(row + block);
            if M::REGISTERS < 32 {
                // Eight rows are faster as two tiles of four than as one of six and two of one.
                let end = if TRANSPOSED && end - row == 8 {
                    row
                } else {
                    end
                };
                row = tile.cover::<M, GROUP>(machine, row, end);
            } else if WIDTH == 1 {
                row = tile.cover::<M, 16>(machine, row, end);
            } else if !TRANSPOSED && !rows.is_multiple_of(8) && rows.is_multiple_of(7) {
                // Images of 7 × 7 and 14 × 14 would leave slow, short tiles over.
                row = tile.cover::<M, 7>(machine, row, end);
            } else {
                row = tile.cover::<M, 8>(machine, row, end);
            }
            row = tile.cover::<M, 4>(machine, row, end);
            tile.cover::<M, 1>(machine, row, end);
        }
    }
}

/// A tile's registers.
type Sums<M, const WIDTH: usize, const HEIGHT: usize> = [[Vector<M>; WIDTH]; HEIGHT];

struct Tile<'a, const PAIRED: bool, const TRANSPOSED: bool, const WIDTH: usize> {
    left: Matrix<'a>,
    right: [*const f32; WIDTH],
    /// The right side's, if it is fixed.
    units: [*const f32; WIDTH],
    target: [*mut f32; WIDTH],
    accumulate: bool,
    /// The depth, in words.
    steps: usize,
}

impl<const PAIRED: bool, const TRANSPOSED: bool, const WIDTH: usize>
    Tile<'_, PAIRED, TRANSPOSED, WIDTH>
{
    /// The steps in which every offset is a constant: those along one strip of the left side.
    const RUN: usize = if PAIRED { STRIP / 2 } else { STRIP };

    /// Computes tiles of `HEIGHT` rows while they fit, and returns the first row left.
    #[inline(always)]
    fn cover<M: Machine, const HEIGHT: usize>(&self, machine: M, from: usize, to: usize) -> usize {
        let mut row = from;
        while row + HEIGHT <= to {
            // SAFETY: the public functions checked all three shapes, and these rows are within.
            unsafe { self.compute::<M, HEIGHT>(machine, row) };
            row += HEIGHT;
        }
        row
    }

    #[inline(always)]
    unsafe fn compute<M: Machine, const HEIGHT: usize>(&self, machine: M, first: usize) {
        let mut sums = [[machine.splat_vector(0.0); WIDTH]; HEIGHT];
        let words = Self::RUN;
        // Where the left side starts, and the words to its next row, step and run.
        let (mut left, across, along, onward) = if TRANSPOSED {
            let start = self.left.strip(first / STRIP).wrapping_add(first % STRIP);
            (start, 1, STRIP, words * STRIP)
        } else if Self::is_fixed::<M>() {
            (self.left.fixed_row(first), words, 1, GROUP * words)
        } else {
            let start = self.left.strip(0).wrapping_add(first * words);
            (start, words, 1, self.left.stride())
        };
        let mut step = 0;
        // SAFETY: the caller promises that the rows exist, and `steps` is both sides' depth.
        unsafe {
            while step + words <= self.steps {
                if !TRANSPOSED && M::REGISTERS < 32 {
                    // The next group's rows, or the next strip's, which the processor cannot foresee.
                    for line in 0..(HEIGHT * words).div_ceil(STRIP) {
                        prefetch_now(left.wrapping_add(self.left.stride() + line * STRIP));
                    }
                }
                // A small tile's loop would spend a tenth of its instructions on counting.
                if const { M::REGISTERS < 32 && HEIGHT > 1 } {
                    unrolled!(index < Self::RUN, {
                        let left = (left.add(index * along), across);
                        self.add_step(machine, &mut sums, left, step + index);
                    });
                } else {
                    for index in 0..words {
                        let left = (left.add(index * along), across);
                        self.add_step(machine, &mut sums, left, step + index);
                    }
                }
                (left, step) = (left.wrapping_add(onward), step + words);
            }
            for index in 0..self.steps - step {
                let left = (left.add(index * along), across);
                self.add_step(machine, &mut sums, left, step + index);
            }
            match TRANSPOSED || self.accumulate {
                true => self.finish::<M, HEIGHT, true>(machine, sums, first),
                false => self.finish::<M, HEIGHT, false>(machine, sums, first),
            }
        }
    }

    /// Multiplies a row of the right side by a word for each of the tile's rows, so far apart.
    #[inline(always)]
    unsafe fn add_step<M: Machine, const HEIGHT: usize>(
        &self,
        machine: M,
        sums: &mut Sums<M, WIDTH, HEIGHT>,
        (left, across): (*const f32, usize),
        step: usize,
    ) {
        let mut right = [machine.splat_vector(0.0); WIDTH];
        for column in 0..WIDTH {
            // SAFETY: as for `compute`.
            right[column] = unsafe { machine.load_vector(self.right[column].add(step * STRIP)) };
        }
        for row in 0..HEIGHT {
            // SAFETY: as for `compute`.
            let left = machine.splat_vector(unsafe { left.add(row * across).read() });
            if PAIRED {
                machine.add_pair_products(&mut sums[row], left, right);
                continue;
            }
            for column in 0..WIDTH {
                sums[row][column] = left.mul_add(right[column], sums[row][column]);
            }
        }
    }

    #[inline(always)]
    unsafe fn finish<M: Machine, const HEIGHT: usize, const ACCUMULATE: bool>(
        &self,
        machine: M,
        sums: Sums<M, WIDTH, HEIGHT>,
        first: usize,
    ) {
        let left_units = match TRANSPOSED {
            true => self.left.units(first / STRIP).wrapping_add(first % STRIP),
            false => self.left.units(0).wrapping_add(first),
        };
        for row in 0..HEIGHT {
            for column in 0..WIDTH {
                // SAFETY: as for `compute`. Fixed sides have their units.
                unsafe {
                    let target = self.target[column].add((first + row) * STRIP);
                    let mut sum = sums[row][column];
                    if Self::is_fixed::<M>() {
                        sum = machine.whole_to_float(sum)
                            * machine.load_vector(self.units[column])
                            * left_units.add(row).read();
                    }
                    if ACCUMULATE {
                        sum += machine.load_vector(target);
                    }
                    machine.store_vector(sum, target);
                }
            }
        }
    }

    #[inline(always)]
    fn is_fixed<M: Machine>() -> bool {
        PAIRED && matches!(M::PAIRS, Some(Format::FixedPairs))
    }
}
