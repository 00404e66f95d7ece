use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::Chain;
use crate::{
    Format, Isa, Matrix, MatrixMut,
    activation::{Function, with_function},
    machine::{Element, F32, Kernel, Machine},
};

/// The pooled chain of a pointwise layer, with each of its inputs zeroed in turn.
///
/// Zeroing input `k` takes the outer product of `inputs[k]` and `weights[k]` from the layer's
/// output, so no product is run again, and no ablated image is stored.
#[derive(Clone, Copy)]
pub struct PoolAblations<'a> {
    /// The layer's intact output for one view: an f32 row per pixel.
    pub outputs: Matrix<'a>,
    /// `[inputs][pixels]`.
    pub inputs: &'a [f32],
    /// An f32 row per input.
    pub weights: Matrix<'a>,
    /// It has no gate.
    pub chain: Chain<'a>,
    /// Gets the means over the pixels: an f32 row per input, then one with nothing zeroed.
    pub target: MatrixMut<'a>,
}

impl PoolAblations<'_> {
    pub fn run(&self, isa: Isa) {
        let (layout, count) = (self.outputs.layout(), self.weights.layout().rows);
        let pixels = self.chain.check(layout, 1);
        self.outputs.expect(Format::F32, pixels, layout.strips);
        self.weights.expect(Format::F32, count, layout.strips);
        self.target.expect(Format::F32, count + 1, layout.strips);
        assert!(count > 0 && self.inputs.len() == count * pixels && self.chain.gate.is_none());
        with_function!(self.chain.activation, F => isa.execute(Checked::<F>(self, PhantomData)));
    }
}

struct Checked<'a, F>(&'a PoolAblations<'a>, PhantomData<F>);

impl<F: Function> Kernel for Checked<'_, F> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let &job = self.0;
        let (pixels, count) = (job.outputs.layout().rows, job.weights.layout().rows);
        for strip in 0..job.outputs.layout().strips {
            let outputs = job.outputs.strip(strip);
            for input in 0..=count {
                // SAFETY: `PoolAblations::run` checked that every matrix has these strips and rows.
                unsafe {
                    let constants = job.chain.constants(machine, strip, 0);
                    // The intact row takes the same path, so that its rounding is the others'.
                    let mut weights = machine.splat(0.0);
                    if input < count {
                        weights -= F32::load(machine, job.weights.strip(strip), input);
                    }
                    let values = &job.inputs[input % count * pixels..][..pixels];
                    let mut sum = machine.splat(0.0);
                    for pixel in 0..pixels {
                        let intact = F32::load(machine, outputs, pixel);
                        let y = weights.mul_add(machine.splat(values[pixel]), intact);
                        sum += constants.activate::<F>(machine, y).0;
                    }
                    let mean = sum * (1.0 / pixels as f32);
                    F32::store(machine, mean, job.target.strip_mut(strip), input);
                }
            }
        }
    }
}
