//! Matrix products, in f32 or of 16-bit pairs with 32-bit sums.
//!
//! One register tile serves them all: it works on 32-bit words, each an f32 or a pair.
//! There is no blocking for the caches here, since callers pass tiles that fit them.

use fearless_simd::prelude::*;

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Kernel, Machine, prefetch_now},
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
                row = tile.cover::<M, 6>(machine, row, end);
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
        let is_fixed = PAIRED && matches!(M::PAIRS, Some(Format::FixedPairs));
        let row_words = if PAIRED { STRIP / 2 } else { STRIP };
        // The left side is read in runs: one per strip, or a single one if nothing breaks it.
        let (mut run, run_steps, across, along) = if TRANSPOSED {
            let start = self.left.strip(first / STRIP).wrapping_add(first % STRIP);
            (start, self.steps, 1, STRIP)
        } else if is_fixed {
            let across = self.left.stride();
            (self.left.fixed_row(first), self.steps, across, 1)
        } else {
            let start = self.left.strip(0).wrapping_add(first * row_words);
            (start, row_words, row_words, 1)
        };
        let mut sums = [[machine.splat_vector(0.0); WIDTH]; HEIGHT];
        let mut step = 0;
        // SAFETY: the caller promises that the rows exist, and `steps` is both sides' depth.
        unsafe {
            while step < self.steps {
                let end = self.steps.min(step + run_steps);
                let mut left = run;
                if !TRANSPOSED && !is_fixed && M::REGISTERS < 32 {
                    // Each run lies in another strip, which the processor cannot foresee.
                    for row in 0..HEIGHT {
                        prefetch_now(run.wrapping_add(self.left.stride() + row * across));
                    }
                }
                while step < end {
                    let mut right = [machine.splat_vector(0.0); WIDTH];
                    for column in 0..WIDTH {
                        right[column] = machine.load_vector(self.right[column].add(step * STRIP));
                    }
                    if !TRANSPOSED && is_fixed {
                        // The next tile's rows follow this one's.
                        prefetch_now(run.wrapping_add(HEIGHT * across + 8 * step));
                    }
                    for row in 0..HEIGHT {
                        let left = machine.splat_vector(left.add(row * across).read());
                        for column in 0..WIDTH {
                            let sum = sums[row][column];
                            sums[row][column] = match PAIRED {
                                true => machine.add_pair_products(sum, left, right[column]),
                                false => left.mul_add(right[column], sum),
                            };
                        }
                    }
                    left = left.wrapping_add(along);
                    step += 1;
                }
                run = run.wrapping_add(self.left.stride());
            }
            let left_units = match TRANSPOSED {
                true => self.left.units(first / STRIP).wrapping_add(first % STRIP),
                false => self.left.units(0).wrapping_add(first),
            };
            for row in 0..HEIGHT {
                for column in 0..WIDTH {
                    let target = self.target[column].add((first + row) * STRIP);
                    let mut sum = sums[row][column];
                    if is_fixed {
                        sum = machine.whole_to_float(sum)
                            * machine.load_vector(self.units[column])
                            * left_units.add(row).read();
                    }
                    if TRANSPOSED || self.accumulate {
                        sum += machine.load_vector(target);
                    }
                    machine.store_vector(sum, target);
                }
            }
        }
    }
}
