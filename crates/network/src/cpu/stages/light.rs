//! Stages that only copy, add or draw values.

use std::array;

use lithoscope_kernels::{Apply, Format, STRIP};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    cpu::{access::fill, shard::Worker},
    plan::SlotId,
};

impl Worker<'_> {
    pub(super) fn supply(&self, id: SlotId, index: usize) {
        let (shape, data) = (self.slot(id).shape, self.shared.inputs.supplied[index].1);
        for tile in self.tiles(id) {
            let first = (self.views.start + tile.views.start) * shape.pixels() + tile.pixels.start;
            let data = &data[first * shape.channels..][..tile.rows() * shape.channels];
            let values = self
                .scratch()
                .take(Format::F32, tile.rows(), tile.strips.len());
            fill(values, data, shape.channels);
            self.store(id, &tile, *values);
        }
    }

    pub(super) fn sum(&self, id: SlotId, inputs: &[SlotId]) {
        for tile in self.tiles(id) {
            let total = self
                .scratch()
                .take(Format::F32, tile.rows(), tile.strips.len());
            for (index, &input) in inputs.iter().enumerate() {
                let job = Apply {
                    accumulate: index > 0,
                    ..self.loading(input, &tile, total)
                };
                job.run(self.shared.settings.isa);
            }
            self.store(id, &tile, *total);
        }
    }

    pub(super) fn sum_backward(&self, id: SlotId, input: SlotId) {
        for tile in self.tiles(id) {
            self.deposit(
                input,
                &tile,
                self.recall(id, &tile, Format::F32, &mut self.scratch()),
            );
        }
    }

    pub(super) fn mask(&self, id: SlotId, rate: f32, per_channel: bool) {
        let node = self.shared.plan.stages[id].node as u64;
        let seeds = self.shared.inputs.seeds[self.views.clone()].iter();
        let mut randoms: Vec<_> = seeds
            .map(|seed| Pcg64Mcg::seed_from_u64(seed ^ node.rotate_right(16)))
            .collect();
        let draw = |random: &mut Pcg64Mcg| match random.random::<f32>() < rate {
            true => 0.0,
            false => 1.0 / (1.0 - rate),
        };
        let mask = self.per_view(id, &mut self.scratch(), |_, view| match per_channel {
            true => array::from_fn(|_| draw(&mut randoms[view])),
            // Every strip repeats the view's first draw.
            false => [draw(&mut randoms[view].clone()); STRIP],
        });
        self.store(id, &self.whole(id), mask);
    }
}
