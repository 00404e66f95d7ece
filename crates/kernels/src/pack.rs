//! Rearranges matrices into the forms that products read.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    fixed::{self, units_of_channels, units_of_rows},
    machine::{Element, F32, Kernel, Machine, Row, with_element},
};

/// Copies a matrix into paired rows. An odd last row is paired with zeros.
pub fn pair_rows(isa: Isa, source: Matrix, target: MatrixMut) {
    let layout = source.layout();
    target.expect(target.format(), layout.rows, layout.strips);
    with_element!(layout.format, Source => match target.format() {
        Format::Bf16Pairs => isa.execute(PairRows::<Source, false>(source, target, PhantomData)),
        Format::FixedPairs => isa.execute(PairRows::<Source, true>(source, target, PhantomData)),
        format => panic!("{format:?} has no paired rows"),
    });
}

/// Transposes an f32 matrix into f32 or paired rows, one for each of its first channels.
pub fn transpose(isa: Isa, source: Matrix, target: MatrixMut) {
    let (rows, channels) = (source.layout().rows, target.layout().rows);
    source.expect(Format::F32, rows, channels.div_ceil(STRIP));
    target.expect(target.format(), channels, rows.div_ceil(STRIP));
    match target.format() {
        Format::F32 | Format::Bf16Pairs => isa.execute(Transpose::<false>(source, target)),
        Format::FixedPairs => isa.execute(Transpose::<true>(source, target)),
        format => panic!("nothing is transposed into {format:?}"),
    }
}

/// `factor` is one over the units of fixed pairs.
#[inline(always)]
fn pair<M: Machine, const FIXED: bool>(machine: M, rows: [Row<M>; 2], factor: Row<M>) -> Row<M> {
    match FIXED {
        true => fixed::pair::<M>(rows[0], rows[1], factor),
        false => machine.pair(rows[0], rows[1]),
    }
}

struct PairRows<'a, Source, const FIXED: bool>(Matrix<'a>, MatrixMut<'a>, PhantomData<Source>);

impl<Source: Element, const FIXED: bool> Kernel for PairRows<'_, Source, FIXED> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let layout = self.0.layout();
        for strip in 0..layout.strips {
            let (source, target) = (self.0.strip(strip), self.1.strip_mut(strip));
            // SAFETY: `pair_rows` checked the shapes. A pair of rows takes an f32 row's words.
            unsafe {
                let mut factor = machine.splat(1.0);
                if FIXED {
                    let units = units_of_channels::<M, Source>(machine, source, layout.rows);
                    F32::store(machine, units, self.1.units(strip).cast_mut(), 0);
                    factor /= units;
                }
                for index in 0..layout.rows / 2 {
                    let first = Source::load(machine, source, 2 * index);
                    let second = Source::load(machine, source, 2 * index + 1);
                    let words = pair::<M, FIXED>(machine, [first, second], factor);
                    F32::store(machine, words, target, index);
                }
                if layout.rows % 2 == 1 {
                    let last = Source::load(machine, source, layout.rows - 1);
                    let words = pair::<M, FIXED>(machine, [last, machine.splat(0.0)], factor);
                    F32::store(machine, words, target, layout.rows / 2);
                }
            }
        }
    }
}

struct Transpose<'a, const FIXED: bool>(Matrix<'a>, MatrixMut<'a>);

impl<const FIXED: bool> Kernel for Transpose<'_, FIXED> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(source, target) = self;
        for down in (0..target.layout().strips).filter(|_| FIXED) {
            // SAFETY: `transpose` checked both formats.
            unsafe {
                let units = units_of_rows::<M, F32>(machine, source, down * STRIP);
                F32::store(machine, units, target.units(down).cast_mut(), 0);
            }
        }
        for across in 0..source.layout().strips {
            for down in 0..target.layout().strips {
                let mut block = [machine.splat(0.0); STRIP];
                for row in 0..STRIP.min(source.layout().rows - down * STRIP) {
                    // SAFETY: `transpose` checked the format, and the row exists.
                    block[row] =
                        unsafe { F32::load(machine, source.strip(across), down * STRIP + row) };
                }
                // Four perfect shuffles transpose sixteen rows.
                for _ in 0..4 {
                    let before = block;
                    for row in 0..STRIP / 2 {
                        (block[2 * row], block[2 * row + 1]) =
                            before[row].interleave(before[row + STRIP / 2]);
                    }
                }
                let (strip, first) = (target.strip_mut(down), across * STRIP);
                let rows = STRIP.min(target.layout().rows - first);
                block[rows..].fill(machine.splat(0.0));
                // SAFETY: the rows exist. A pair of rows takes an f32 row's words.
                unsafe {
                    if target.format() == Format::F32 {
                        for row in 0..rows {
                            F32::store(machine, block[row], strip, first + row);
                        }
                    } else {
                        let mut factor = machine.splat(1.0);
                        if FIXED {
                            factor /= F32::load(machine, target.units(down), 0);
                        }
                        for index in 0..rows.div_ceil(2) {
                            let two = [block[2 * index], block[2 * index + 1]];
                            let words = pair::<M, FIXED>(machine, two, factor);
                            F32::store(machine, words, strip, first / 2 + index);
                        }
                    }
                }
            }
        }
    }
}
