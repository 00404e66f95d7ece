//! Each kind of stage, its backward beside its forward.

mod dense;
mod depthwise;
mod light;

use lithoscope_kernels::STRIP;

use super::shard::Worker;
use crate::plan::{Part, Plan, SlotId, Work};

/// The rows in a tile of a product or of element-wise work: two views of 14 × 14, or eight of 7 × 7.
const TILE_ROWS: usize = 400;

impl Worker<'_> {
    pub fn forward_stage(&mut self, id: SlotId) {
        if self.shared.plan.is_summed(id) {
            self.part(id, Part::Sums, &self.whole(id)).clear();
        }
        let stage = &self.shared.plan.stages[id];
        match stage.work {
            Work::Supplied(index) => self.supply(id, index),
            Work::Stem(normalization, window, weight) => {
                self.dense(id, self.stem_input(id, normalization, window), weight);
            }
            Work::Pointwise(weight) => self.dense(id, dense::Input::Slot(stage.inputs[0]), weight),
            Work::Depthwise(window, weight) => self.depthwise(id, window, weight),
            Work::Pool => self.pool(id, stage.inputs[0]),
            Work::Sum => self.sum(id, &stage.inputs),
            Work::Mask { rate, per_channel } => self.mask(id, rate, per_channel),
        }
    }

    pub fn backward_stage(&mut self, id: SlotId) {
        let stage = &self.shared.plan.stages[id];
        match stage.work {
            Work::Supplied(_) | Work::Mask { .. } => {}
            Work::Stem(normalization, window, weight) => {
                self.dense_backward(id, self.stem_input(id, normalization, window), weight);
            }
            Work::Pointwise(weight) => self.depositing(stage.inputs[0], |worker| {
                worker.dense_backward(id, dense::Input::Slot(stage.inputs[0]), weight);
            }),
            Work::Depthwise(window, weight) => self.depositing(stage.inputs[0], |worker| {
                worker.depthwise_backward(id, window, weight);
            }),
            Work::Pool => self.pool_backward(id, stage.inputs[0]),
            Work::Sum => self.sum_backward(id, &stage.inputs),
        }
    }
}

/// A bound on the scratch that any stage takes. Pages that stay untouched cost nothing.
pub fn scratch_words(plan: &Plan, views: usize) -> usize {
    const MATRICES: usize = 8;
    let largest = plan.slots.iter().map(|slot| {
        let tile = (TILE_ROWS + 2 * views + STRIP) * (slot.shape.channels.next_multiple_of(STRIP));
        tile.max(depthwise::most_pixels(slot.shape) * STRIP)
    });
    MATRICES * largest.max().unwrap_or(0)
}
