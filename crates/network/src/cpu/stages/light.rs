//! The stages without weights.

use std::array;

use lithoscope_kernels::{Apply, Format, STRIP, Sums};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::TILE_ROWS;
use crate::{
    cpu::{access::fill, region::Region, shard::Worker},
    plan::{Part, SlotId},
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

    pub(super) fn sum_backward(&mut self, id: SlotId, inputs: &[SlotId]) {
        for &input in inputs {
            if self.slot(input).tracked {
                self.depositing(input, |worker| {
                    for tile in worker.tiles(id) {
                        let mut scratch = worker.scratch();
                        let gradient = worker.recall(id, &tile, Format::F32, &mut scratch);
                        worker.deposit((input, &tile), gradient, None, &mut scratch);
                    }
                });
            }
        }
    }

    pub(super) fn pool(&self, id: SlotId, input: SlotId) {
        let (slot, whole, mut scratch) = (self.slot(input), self.whole(input), self.scratch());
        let sums = if self.shared.plan.is_eager(input) && slot.pooled {
            self.part(input, Part::Sums, &whole)
        } else {
            let sums = scratch.take(Format::F32, whole.views.len(), whole.strips.len());
            sums.clear();
            let job = Apply {
                source: *self.part(input, Part::Value, &whole),
                views: whole.views.len(),
                chain: match slot.pooled {
                    true => self.pending_ungated(input, &whole),
                    false => self.pending(input, &whole),
                },
                target: None,
                accumulate: false,
                sums: Some(Sums(sums)),
            };
            job.run(self.shared.settings.isa);
            sums
        };
        let share = 1.0 / slot.shape.pixels() as f32;
        let mean = |strip, view| sums.get(strip, view).map(|sum| sum * share);
        self.store(id, &self.whole(id), self.per_view(id, &mut scratch, mean));
    }

    pub(super) fn pool_backward(&mut self, id: SlotId, input: SlotId) {
        let mut scratch = self.scratch();
        let gradient = self.recall(id, &self.whole(id), Format::F32, &mut scratch);
        let share = 1.0 / self.slot(input).shape.pixels() as f32;
        let spread = |strip, view| gradient.get(strip, view).map(|sum| sum * share);
        if self.slot(input).squeeze == Some(id) {
            // The gate's reader has deposited; this joins its gradient when that is recalled.
            let target = self.part(input, Part::Squeezed, &self.whole(input));
            let spread = self.per_view(id, &mut scratch, spread);
            return Apply::copy(spread, target).run(self.shared.settings.isa);
        }
        self.depositing(input, |worker| {
            for tile in worker.tiles(input) {
                let mut scratch = scratch;
                let pixels = scratch.take(Format::F32, tile.rows(), tile.strips.len());
                for strip in tile.strips.clone() {
                    for (index, view) in tile.views.clone().enumerate() {
                        let (row, count) = (spread(strip, view), tile.pixels.len());
                        (0..count).for_each(|pixel| pixels.set(strip, index * count + pixel, row));
                    }
                }
                worker.deposit((input, &tile), *pixels, None, &mut scratch);
            }
        });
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

    fn tiles(&self, id: SlotId) -> impl Iterator<Item = Region> + use<> {
        Region::tiles(self.views.len(), self.slot(id).shape, TILE_ROWS)
    }
}
