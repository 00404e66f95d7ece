//! Rounds the sides of a product to 16-bit whole numbers, which AVX2 multiplies faster than f32.
//!
//! Each line that a product sums along is counted in a unit of its own, which gives it a length of
//! [`LENGTH`]. No sum of products can then pass the product of two lengths, which fits in 31 bits.
//! A value is off by at most 1.6e-5 of its line's length.

use std::marker::PhantomData;

use fearless_simd::{prelude::*, u32x16};

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Element, F32, Kernel, Machine, Row, with_element},
    matrix::GROUP,
};

const LENGTH: f32 = 32_000.0;
/// Added to a squared length, so that a line of zeros has a unit too, and two units a product.
const LEAST_SQUARE: f32 = 1e-28;
/// Adding 1.5 · 2^23 leaves the nearest whole number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// Copies a matrix into [`Format::Fixed`]. Its padding counts in the lengths, so it should be zeros.
pub fn fix_rows(isa: Isa, source: Matrix, target: MatrixMut) {
    let layout = source.layout();
    target.expect(Format::Fixed, layout.rows, layout.strips);
    with_element!(layout.format, Source =>
        isa.execute(FixRows::<Source>(source, target, PhantomData)));
}

struct FixRows<'a, Source>(Matrix<'a>, MatrixMut<'a>, PhantomData<Source>);

impl<Source: Element> Kernel for FixRows<'_, Source> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(source, target, _) = self;
        let (rows, strips) = (source.layout().rows, source.layout().strips);
        for first in (0..rows).step_by(STRIP) {
            // SAFETY: `fix_rows` checked the shapes, and there is room for sixteen rows' units.
            unsafe {
                let units = units_of_rows::<M, Source>(machine, source, first);
                F32::store(machine, units, target.units(0).cast_mut(), first / STRIP);
                let factors = (machine.splat(1.0) / units).to_array();
                for row in first..rows.min(first + STRIP) {
                    let factor = machine.splat(factors[row % STRIP]);
                    let to = target.fixed_row(row).cast::<[u16; STRIP]>().cast_mut();
                    for strip in 0..strips {
                        let values = Source::load(machine, source.strip(strip), row);
                        let (low, high) = (round::<M>(values, factor) & 0xffff).split();
                        *to.add(strip * GROUP) = low.relaxed_narrow(high).to_array();
                    }
                }
            }
        }
    }
}

/// A lane for each of sixteen rows, or of those that are left.
///
/// # Safety
/// The matrix must be in that format.
#[inline(always)]
pub unsafe fn units_of_rows<M: Machine, Source: Element>(
    machine: M,
    source: Matrix,
    first: usize,
) -> Row<M> {
    const TOGETHER: usize = 4;
    let (last, strips) = (source.layout().rows - 1, source.layout().strips);
    let mut totals = [0.0; STRIP];
    for group in (0..STRIP.min(last + 1 - first)).step_by(TOGETHER) {
        let mut squares = [machine.splat(0.0); TOGETHER];
        for strip in 0..strips {
            for index in 0..TOGETHER {
                let row = last.min(first + group + index);
                // SAFETY: the row and the strip exist.
                let values = unsafe { Source::load(machine, source.strip(strip), row) };
                squares[index] = values.mul_add(values, squares[index]);
            }
        }
        for index in 0..TOGETHER {
            totals[group + index] = squares[index].reduce_sum();
        }
    }
    units(Row::<M>::load_array(machine.simd(), totals))
}

/// A lane for each channel of a strip.
///
/// # Safety
/// The strip must have so many rows, in that format.
#[inline(always)]
pub unsafe fn units_of_channels<M: Machine, Source: Element>(
    machine: M,
    strip: *const f32,
    rows: usize,
) -> Row<M> {
    const TOGETHER: usize = 4;
    let mut squares = [machine.splat(0.0); TOGETHER];
    // SAFETY: the caller's promise.
    unsafe {
        for group in 0..rows / TOGETHER {
            for index in 0..TOGETHER {
                let values = Source::load(machine, strip, TOGETHER * group + index);
                squares[index] = values.mul_add(values, squares[index]);
            }
        }
        for row in rows - rows % TOGETHER..rows {
            let values = Source::load(machine, strip, row);
            squares[0] = values.mul_add(values, squares[0]);
        }
    }
    units(squares[0] + squares[1] + (squares[2] + squares[3]))
}

/// A line that is not finite gets no finite unit, so its products are not finite either.
#[inline(always)]
fn units<S: Simd>(squares: fearless_simd::f32x16<S>) -> fearless_simd::f32x16<S> {
    (squares + LEAST_SQUARE).sqrt() * LENGTH.recip()
}

/// Two rows times a factor, as whole numbers, the first in each word's lower half.
#[inline(always)]
pub fn pair<M: Machine>(first: Row<M>, second: Row<M>, factor: Row<M>) -> Row<M> {
    ((round::<M>(first, factor) & 0xffff) | (round::<M>(second, factor) << 16)).bitcast()
}

#[inline(always)]
fn round<M: Machine>(values: Row<M>, factor: Row<M>) -> u32x16<M::Simd> {
    values.mul_add(factor, ROUNDER).to_bits()
}
