//! Stages that only copy, add or draw values.

use std::array;

use lithoscope_kernels::{Apply, Format};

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

    pub(super) fn mask(&self, id: SlotId) {
        let seeds = self.shared.inputs.seeds[self.views.clone()].iter();
        let mut factors = Vec::from_iter(seeds.map(|&seed| self.shared.plan.stages[id].mask(seed)));
        let mask = self.per_view(id, &mut self.scratch(), |_, view| {
            array::from_fn(|_| factors[view].next().unwrap_or_default())
        });
        self.store(id, &self.whole(id), mask);
    }
}
