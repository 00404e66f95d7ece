//! Each kind of stage, its backward beside its forward.

mod bands;
mod dense;
mod depthwise;
mod light;
mod pools;
mod routes;
mod tokens;
mod vectors;
mod wide;
mod winograd;

use lithoscope_kernels::{Block, Format, STRIP};

use self::{bands::Sweep, dense::Input};
use super::{
    CpuSettings,
    region::{Region, strips},
    shard::Worker,
};
use crate::{
    graph::{Shape, Window},
    plan::{Part, Plan, SlotId, Work},
};

/// The rows in a tile of a product or of element-wise work: two views of 14 × 14, or eight of 7 × 7.
const TILE_ROWS: usize = 400;
/// The input pixels in a band of one strip. In f32 they take 50 kB.
const BAND_PIXELS: usize = 800;
/// The values in a band of a wide convolution's output, which is read once per panel of weights.
const WIDE_BAND_VALUES: usize = 100 << 10;

impl Worker<'_> {
    pub fn forward_stage(&mut self, id: SlotId) {
        let plan = self.shared.plan;
        if plan.is_summed(id) {
            self.part(id, Part::Sums, &self.whole(id)).clear();
        }
        let (inputs, settings) = (&plan.stages[id].inputs, self.shared.settings);
        let sweep = |window| sweep(plan, id, window, settings);
        match plan.stages[id].work {
            Work::Supplied(index) => self.supply(id, index),
            Work::Stem(normalization, window, weight) => {
                self.dense(id, self.stem_input(id, normalization, window), weight);
            }
            Work::Pointwise(weight) => self.dense(id, Input::Slot(inputs[0]), weight),
            Work::Wide(window, weight)
                if let Some(block) = winograd_block(window, self.slot(id).shape, settings) =>
            {
                self.winograd([inputs[0], id], (sweep(window), block), weight)
            }
            Work::Wide(window, weight) => self.wide([inputs[0], id], sweep(window), weight),
            Work::Depthwise(window, weight) => {
                self.depthwise([inputs[0], id], sweep(window), weight)
            }
            Work::MaxPool(window) => self.max_pool([inputs[0], id], sweep(window)),
            Work::AveragePool => self.average_pool([inputs[0], id]),
            Work::GlobalPool => self.global_pool(id, inputs[0]),
            Work::Route(route) => self.route(id, route, inputs),
            Work::Sum => self.sum(id, inputs),
            Work::Mask { .. } => self.mask(id),
            Work::Tokens(learned) => self.tokens([inputs[0], id], learned),
            Work::TakeTokens(first) => self.take_tokens([inputs[0], id], first),
            Work::Standardize(epsilon) => self.standardize([inputs[0], id], epsilon),
            Work::Attention(heads) => self.attention([inputs[0], id], heads),
            Work::Vector(function) => self.vector_function([inputs[0], id], function),
        }
    }

    pub fn backward_stage(&mut self, id: SlotId) {
        let stage = &self.shared.plan.stages[id];
        match stage.work {
            Work::Stem(normalization, window, weight) => {
                self.dense_backward(id, self.stem_input(id, normalization, window), weight);
            }
            Work::GlobalPool if self.slot(stage.inputs[0]).squeeze == Some(id) => {
                self.squeeze_backward(id, stage.inputs[0]);
            }
            _ => {
                for (index, &input) in stage.inputs.iter().enumerate() {
                    if self.slot(input).tracked {
                        self.depositing(input, |worker| worker.backward_to(id, index));
                    }
                }
            }
        }
    }

    /// Sends one of a stage's inputs its gradient, and learns any weights on the way.
    fn backward_to(&mut self, id: SlotId, index: usize) {
        let plan = self.shared.plan;
        let (input, settings) = (plan.stages[id].inputs[index], self.shared.settings);
        let sweep = |window| sweep(plan, id, window, settings);
        match plan.stages[id].work {
            Work::Pointwise(weight) => self.dense_backward(id, Input::Slot(input), weight),
            Work::Wide(window, weight)
                if let Some(block) = winograd_block(window, self.slot(id).shape, settings) =>
            {
                self.winograd_backward([input, id], (sweep(window), block), weight)
            }
            Work::Wide(window, weight) => self.wide_backward([input, id], sweep(window), weight),
            Work::Depthwise(window, weight) => {
                self.depthwise_backward([input, id], sweep(window), weight)
            }
            Work::MaxPool(window) => self.max_pool_backward([input, id], sweep(window)),
            Work::AveragePool => self.average_pool_backward([input, id]),
            Work::GlobalPool => self.global_pool_backward(id, input),
            Work::Route(route) => self.route_backward(id, route, index),
            Work::Sum => self.sum_backward(id, input),
            Work::Vector(function) => self.vector_function_backward([input, id], function),
            Work::Supplied(_) | Work::Stem(..) | Work::Mask { .. } => {
                unreachable!("it has no inputs")
            }
            Work::Tokens(_) | Work::TakeTokens(_) | Work::Standardize(_) | Work::Attention(_) => {
                unreachable!("no plan sends a gradient through it")
            }
        }
    }

    fn tiles(&self, id: SlotId) -> impl Iterator<Item = Region> + use<> {
        Region::tiles(self.views.len(), self.slot(id).shape, TILE_ROWS)
    }
}

/// On smaller images, spreading the weights and the half-empty blocks at the edge eat the gain.
pub fn winograd_block(window: Window, output: Shape, settings: CpuSettings) -> Option<Block> {
    match (settings.operands(), output.pixels()) {
        _ if window != Window::centred(3, 1) => None,
        (Format::F32, 400..) => Some(Block::Four),
        (Format::F32, 40..) | (_, 100..) => Some(Block::Two),
        _ => None,
    }
}

fn sweep(plan: &Plan, id: SlotId, window: Window, settings: CpuSettings) -> Sweep {
    let (stage, output) = (&plan.stages[id], plan.slots[id].shape);
    let by_strip = !matches!(stage.work, Work::Wide(..));
    let block = winograd_block(window, output, settings).filter(|_| !by_strip);
    let pixels = match by_strip {
        true => BAND_PIXELS / window.stride.pow(2),
        // A block is one row of a product.
        false if block.is_some() => 2 * TILE_ROWS,
        false => (WIDE_BAND_VALUES / output.channels).clamp(TILE_ROWS / 2, TILE_ROWS),
    };
    let input = plan.slots[stage.inputs[0]].shape;
    Sweep {
        window,
        input,
        output,
        pixels,
        row_step: block.unwrap_or(Block::Two) as usize,
        by_strip,
    }
}

/// A bound on the scratch that any stage takes. Pages that stay untouched cost nothing.
pub fn scratch_words(plan: &Plan, settings: CpuSettings, views: usize) -> usize {
    const MATRICES: usize = 8;
    let largest = plan.stages.iter().enumerate().map(|(id, stage)| {
        let shapes = || {
            stage
                .inputs
                .iter()
                .chain([&id])
                .map(|&slot| plan.slots[slot].shape)
        };
        let widest = shapes().map(strips).fold(wide::GATHERED_STRIPS, usize::max);
        let tile =
            views.max(TILE_ROWS.min(views * shapes().map(|shape| shape.pixels()).sum::<usize>()));
        let (rows, strips) = match stage.work {
            // Up to four points a pixel, in two or three matrices, and the weights' gradient as points.
            Work::Wide(window, _)
                if let Some(block) = winograd_block(window, plan.slots[id].shape, settings) =>
            {
                let weights = block.points() * plan.slots[id].shape.channels / MATRICES;
                (
                    3 * sweep(plan, id, window, settings).most_pixels(views) + weights,
                    widest,
                )
            }
            Work::Wide(window, _) => (sweep(plan, id, window, settings).most_pixels(views), widest),
            Work::Depthwise(window, _) | Work::MaxPool(window) => {
                (sweep(plan, id, window, settings).most_pixels(views), 1)
            }
            Work::AveragePool => (shapes().map(|shape| shape.pixels()).sum(), 1),
            Work::Attention(heads) => {
                let shape = plan.slots[id].shape;
                let rows = shape.pixels().max(shape.channels).max(tokens::QUERIES);
                (rows, (strips(shape) / heads).max(tokens::QUERIES / STRIP))
            }
            Work::Stem(_, window, _) => (tile, widest.max((3 * window.taps()).div_ceil(STRIP))),
            _ => (tile, widest),
        };
        // The margin covers the padding of strips, and a gate's gradient.
        ((rows + 2) * strips + (views + 2) * widest) * STRIP
    });
    MATRICES * largest.max().unwrap_or(0)
}
