//! The logits with each channel of a layer zeroed in turn.
//!
//! A [`Shortcut`] says how far the change can be carried by arithmetic. The values that it gives
//! are supplied to the rest of the network, as if each were a view.

use lithoscope_kernels::{Chain, Format, Layout, OwnedMatrix, PoolAblations, STRIP, transpose};
use rayon::prelude::*;

use super::{
    CpuExecutor,
    access::{fill, function},
    norms::Affines,
    region::{one, pieces},
};
use crate::{
    Ablation, LOGITS, Precision, Request, Result, Tensor,
    graph::ParameterId,
    plan::{Affine, Next, Plan, Purpose, Shortcut, SlotId},
};

/// For each strip of a layer's outputs, a row for each ablation.
type Strips = Vec<OwnedMatrix>;

impl CpuExecutor {
    pub(super) fn ablate_channels(&self, ablation: &Ablation) -> Result<Vec<f32>> {
        let graph = &self.graph;
        let supplied = [&[ablation.layer], ablation.bypasses].concat();
        let request = Request {
            supplied: &supplied,
            values: &[LOGITS],
            ..Request::default()
        };
        let purpose = Purpose::of(graph, &request, self.settings.fuse)?;
        let shape = ablation.check(graph)?;
        let plan = Plan::compile(graph, &purpose)?;
        let Shortcut { zeroed, next } = plan.shortcut();
        let name = |slot: SlotId| graph.name_of(plan.stages[slot].node);
        let intact = |slot| -> Result<Tensor> {
            let request = Request {
                supplied: &supplied,
                values: &[name(slot)?],
                ..Request::default()
            };
            Ok(self.infer(&request)?.values.remove(0))
        };

        let (input, channels) = (intact(zeroed)?.data, shape.channels);
        let (slot, strips) = match next {
            Next::Linear { layer, weight } => {
                let outputs = intact(layer)?.data;
                (layer, self.linear(weight, (&input, channels), &outputs))
            }
            Next::Pooled {
                layer,
                weight,
                pool,
            } => {
                let (input, outputs) = ((&*input, channels), intact(layer)?.data);
                (pool, self.pooled((&plan, layer), weight, input, &outputs))
            }
            Next::Other => return ablation.one_by_one(self, (name(zeroed)?, &input)),
        };
        ablation.finish(self, name(slot)?, |channel, value| {
            for (lanes, strip) in value.chunks_mut(STRIP).zip(&strips) {
                lanes.copy_from_slice(&strip.view().get(0, channel)[..lanes.len()]);
            }
        })
    }

    /// One pass over the weights gives every channel's share of every output.
    fn linear(
        &self,
        weight: ParameterId,
        (input, channels): (&[f32], usize),
        outputs: &[f32],
    ) -> Strips {
        let taps = input.len() / channels;
        let mut values = OwnedMatrix::zeros(Layout::new(Format::F32, taps, channels));
        fill(values.view_mut(), input, channels);
        let strip = |(strip, intact): (usize, &[f32])| {
            let weights = self.parameters.values(weight);
            let mut rows = vec![[0.0; STRIP]; channels + 1];
            rows.iter_mut()
                .for_each(|row| row[..intact.len()].copy_from_slice(intact));
            for (group, rows) in rows[..channels].chunks_mut(STRIP).enumerate() {
                let mut shares = [[0.0; STRIP]; STRIP];
                for tap in 0..taps {
                    let values = values.view().get(group, tap);
                    for (output, shares) in shares[..intact.len()].iter_mut().enumerate() {
                        let weights = weights.get(group * taps + tap, strip * STRIP + output);
                        for lane in 0..STRIP {
                            shares[lane] += weights[lane] * values[lane];
                        }
                    }
                }
                for (lane, row) in rows.iter_mut().enumerate() {
                    (0..STRIP).for_each(|output| row[output] -= shares[output][lane]);
                }
            }
            let mut target = one_strip(channels + 1);
            fill(target.view_mut(), rows.as_flattened(), STRIP);
            target
        };
        outputs.par_chunks(STRIP).enumerate().map(strip).collect()
    }

    fn pooled(
        &self,
        (plan, layer): (&Plan, SlotId),
        weight: ParameterId,
        (input, channels): (&[f32], usize),
        outputs: &[f32],
    ) -> Strips {
        let (isa, slot) = (self.settings.isa, &plan.slots[layer]);
        let (pixels, width) = (slot.shape.pixels(), slot.shape.channels);
        let mut raw = OwnedMatrix::zeros(Layout::new(Format::F32, pixels, width));
        fill(raw.view_mut(), outputs, width);
        let plane = |channel: usize| input[channel..].iter().step_by(channels).copied();
        let inputs: Vec<f32> = (0..channels).flat_map(plane).collect();
        // The node's value has its bias in it already, where a norm is a node of its own.
        let affines = Affines::new(plan, &self.parameters);
        let has_norm = matches!(slot.affine, Some(Affine::Norm(_)));

        let rows: Vec<_> = pieces(width, STRIP).enumerate().collect();
        let strip = |(strip, rows)| {
            let (mut weights, mut target) = (one_strip(channels), one_strip(channels + 1));
            let by_output = self.parameters.values(weight).rows(rows);
            transpose(isa, by_output, weights.view_mut());
            let affine = affines.scale_and_shift(layer).filter(|_| has_norm);
            let job = PoolAblations {
                outputs: raw.view().strips(one(strip)),
                inputs: &inputs,
                weights: weights.view(),
                chain: Chain {
                    affine: affine.map(|affine| affine.strips(one(strip))),
                    // One channel's effect is no larger than the rough function's error.
                    activation: function(slot.activation, Precision::F32),
                    gate: None,
                },
                target: target.view_mut(),
            };
            job.run(isa);
            target
        };
        rows.into_par_iter().map(strip).collect()
    }
}

fn one_strip(rows: usize) -> OwnedMatrix {
    OwnedMatrix::zeros(Layout::new(Format::F32, rows, STRIP))
}
