//! Rearranges matrices into the forms that products read.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Element, F32, Kernel, Machine, with_element},
};

/// Copies a matrix into paired rows. An odd last row is paired with zeros.
pub fn pair_rows(isa: Isa, source: Matrix, target: MatrixMut) {
    let layout = source.layout();
    target.expect(Format::Bf16Pairs, layout.rows, layout.strips);
    with_element!(layout.format, Source =>
        isa.execute(PairRows::<Source>(source, target, PhantomData)));
}

/// Transposes an f32 matrix into f32 or paired rows, one for each of its first channels.
pub fn transpose(isa: Isa, source: Matrix, target: MatrixMut) {
    let (rows, channels) = (source.layout().rows, target.layout().rows);
    source.expect(Format::F32, rows, channels.div_ceil(STRIP));
    assert_ne!(target.format(), Format::Bf16);
    target.expect(target.format(), channels, rows.div_ceil(STRIP));
    isa.execute(Transpose(source, target));
}

struct PairRows<'a, Source>(Matrix<'a>, MatrixMut<'a>, PhantomData<Source>);

impl<Source: Element> Kernel for PairRows<'_, Source> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let layout = self.0.layout();
        for strip in 0..layout.strips {
            let (source, target) = (self.0.strip(strip), self.1.strip_mut(strip));
            // SAFETY: `pair_rows` checked the shapes. A pair of rows takes an f32 row's words.
            unsafe {
                for pair in 0..layout.rows / 2 {
                    let first = Source::load(machine, source, 2 * pair);
                    let second = Source::load(machine, source, 2 * pair + 1);
                    F32::store(machine, machine.pair(first, second), target, pair);
                }
                if layout.rows % 2 == 1 {
                    let last = Source::load(machine, source, layout.rows - 1);
                    let words = machine.pair(last, machine.splat(0.0));
                    F32::store(machine, words, target, layout.rows / 2);
                }
            }
        }
    }
}

struct Transpose<'a>(Matrix<'a>, MatrixMut<'a>);

impl Kernel for Transpose<'_> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(source, target) = self;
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
                        for pair in 0..rows.div_ceil(2) {
                            let words = machine.pair(block[2 * pair], block[2 * pair + 1]);
                            F32::store(machine, words, strip, first / 2 + pair);
                        }
                    }
                }
            }
        }
    }
}
