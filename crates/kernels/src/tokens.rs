//! The two normalisations of a transformer: each token over its channels, and attention's softmax.

use std::f32::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    activation::{PRECISE, ROUGH},
    machine::{Element, F32, Kernel, Machine},
};

/// Gives each row of an f32 matrix a mean of 0 and a variance of 1, over all its strips' lanes.
pub fn standardize_rows(isa: Isa, source: Matrix, epsilon: f32, target: MatrixMut) {
    let layout = source.layout();
    source.expect(Format::F32, layout.rows, layout.strips);
    target.expect(Format::F32, layout.rows, layout.strips);
    isa.execute(Standardize(source, epsilon, target));
}

/// The softmax of `scores · scale` down each channel, for a positive scale. Running down the rows
/// needs no sums across lanes. The scores are overwritten, and may be the target too if it is f32.
pub fn softmax_columns(isa: Isa, scores: MatrixMut, scale: f32, target: MatrixMut) {
    let layout = scores.layout();
    scores.expect(Format::F32, layout.rows, layout.strips);
    target.expect(target.format(), layout.rows, layout.strips);
    match target.format() {
        Format::F32 => isa.execute(Softmax::<false>(scores, scale, target)),
        Format::Bf16Pairs => isa.execute(Softmax::<true>(scores, scale, target)),
        format => panic!("a softmax is not written as {format:?}"),
    }
}

struct Standardize<'a>(Matrix<'a>, f32, MatrixMut<'a>);

impl Kernel for Standardize<'_> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(source, epsilon, target) = self;
        let strips = source.layout().strips;
        let share = 1.0 / (strips * STRIP) as f32;
        for row in 0..source.layout().rows {
            // SAFETY: `standardize_rows` checked both shapes.
            unsafe {
                let [mut sum, mut squares] = [machine.splat(0.0); 2];
                for strip in 0..strips {
                    sum += F32::load(machine, source.strip(strip), row);
                }
                let mean = machine.splat(sum.reduce_sum() * share);
                for strip in 0..strips {
                    let centred = F32::load(machine, source.strip(strip), row) - mean;
                    squares += centred * centred;
                }
                let scale = (squares.reduce_sum() * share + epsilon).sqrt().recip();
                for strip in 0..strips {
                    let centred = F32::load(machine, source.strip(strip), row) - mean;
                    F32::store(machine, centred * scale, target.strip_mut(strip), row);
                }
            }
        }
    }
}

struct Softmax<'a, const PAIRED: bool>(MatrixMut<'a>, f32, MatrixMut<'a>);

impl<const PAIRED: bool> Kernel for Softmax<'_, PAIRED> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(scores, scale, target) = self;
        let (rows, scale) = (scores.layout().rows, machine.splat(scale * LOG2_E));
        for strip in 0..scores.layout().strips {
            let (scores, target) = (scores.strip_mut(strip), target.strip_mut(strip));
            // SAFETY: `softmax_columns` checked both shapes. A pair of rows takes an f32 row's words.
            unsafe {
                let mut largest = machine.splat(f32::MIN);
                for row in 0..rows {
                    largest = largest.max(F32::load(machine, scores, row));
                }
                let (shift, mut total) = (-largest * scale, machine.splat(0.0));
                for row in 0..rows {
                    // The floor keeps the weights clear of subnormal numbers, which are slow.
                    let exponent = F32::load(machine, scores, row).mul_add(scale, shift);
                    let exponent = machine.splat(-100.0).max(exponent);
                    let power = match PAIRED {
                        true => machine.exp2(exponent, ROUGH),
                        false => machine.exp2(exponent, PRECISE),
                    };
                    total += power;
                    F32::store(machine, power, scores, row);
                }
                let share = machine.splat(1.0) / total;
                for row in (0..rows).step_by(if PAIRED { 2 } else { 1 }) {
                    let first = F32::load(machine, scores, row) * share;
                    if PAIRED {
                        let second = match row + 1 < rows {
                            true => F32::load(machine, scores, row + 1) * share,
                            false => machine.splat(0.0),
                        };
                        F32::store(machine, machine.pair(first, second), target, row / 2);
                    } else {
                        F32::store(machine, first, target, row);
                    }
                }
            }
        }
    }
}
