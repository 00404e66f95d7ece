//! A transformer's own stages. They only run forward.

use lithoscope_kernels::{
    Apply, Format, STRIP, add_transposed_product, product, softmax_columns, standardize_rows,
    transpose,
};

use crate::{
    cpu::{
        factors::as_factor,
        region::{Region, one, pieces},
        shard::Worker,
    },
    graph::ParameterId,
    plan::SlotId,
};

/// The queries scored at once: one panel of a product.
pub const QUERIES: usize = 3 * STRIP;
/// So few tokens stay in the first cache between their norm and its chain.
const NORMED_ROWS: usize = 16;

impl Worker<'_> {
    pub(super) fn tokens(&self, [input, id]: [SlotId; 2], learned: [ParameterId; 2]) {
        let isa = self.shared.settings.isa;
        let [class_token, positions] = learned.map(|id| self.shared.parameters.values(id));
        for tile in self.tiles_of_one_view(id) {
            let total = (self.scratch()).take(Format::F32, tile.rows(), tile.strips.len());
            Apply::copy(positions.rows(tile.pixels.clone()), total).run(isa);
            let add = |mut job: Apply| {
                job.accumulate = true;
                job.run(isa);
            };
            let first = usize::from(tile.pixels.start == 0);
            add(Apply::copy(
                class_token.rows(0..first),
                total.rows(0..first),
            ));
            let patches = Region {
                pixels: tile.pixels.start.saturating_sub(1)..tile.pixels.end - 1,
                ..tile.clone()
            };
            add(self.loading(input, &patches, total.rows(first..tile.rows())));
            self.store(id, &tile, *total);
        }
    }

    pub(super) fn take_tokens(&self, [input, id]: [SlotId; 2], first: usize) {
        for tile in self.tiles_of_one_view(id) {
            let tokens = Region {
                pixels: first + tile.pixels.start..first + tile.pixels.end,
                ..tile.clone()
            };
            let taken = self.load(input, &tokens, Format::F32, &mut self.scratch());
            self.store(id, &tile, taken);
        }
    }

    pub(super) fn standardize(&self, [input, id]: [SlotId; 2], epsilon: f32) {
        for tile in Region::tiles(self.views.len(), self.slot(id).shape, NORMED_ROWS) {
            let mut scratch = self.scratch();
            let source = self.load(input, &tile, Format::F32, &mut scratch);
            let target = scratch.take(Format::F32, tile.rows(), tile.strips.len());
            standardize_rows(self.shared.settings.isa, source, epsilon, target);
            self.store(id, &tile, *target);
        }
    }

    pub(super) fn attention(&self, [input, id]: [SlotId; 2], heads: usize) {
        let whole = self.whole(id);
        for view in whole.views.clone() {
            for strips in pieces(whole.strips.len(), whole.strips.len() / heads) {
                let head = Region {
                    views: one(view),
                    ..whole.with_strips(strips)
                };
                self.attend([input, id], &head);
            }
        }
    }

    /// One head of one view. Scores have a row per key and a channel per query.
    fn attend(&self, [input, id]: [SlotId; 2], head: &Region) {
        let (isa, format) = (self.shared.settings.isa, self.shared.settings.operands());
        let right = self.shared.settings.pairs().unwrap_or(Format::F32);
        let (tokens, depth) = (head.rows(), head.strips.len() * STRIP);
        let mut scratch = self.scratch();
        let mut third = |index: usize, format| {
            let first = index * self.whole(id).strips.len() + head.strips.start;
            let region = head.with_strips(first..first + head.strips.len());
            self.load(input, &region, format, &mut scratch)
        };
        let (queries, keys, values) = (third(0, Format::F32), third(1, format), third(2, format));
        let keys = as_factor(isa, keys, right.unpaired(), &mut scratch);
        let values = as_factor(isa, values, right, &mut scratch);
        for pixels in pieces(tokens, QUERIES) {
            let (mut scratch, strips) = (scratch, pixels.len().div_ceil(STRIP));
            let asked = scratch.take(right, depth, strips);
            transpose(isa, queries.rows(pixels.clone()), asked);
            let scores = scratch.take(Format::F32, tokens, strips);
            product(isa, keys, *asked, scores);
            let weights = match right {
                Format::Bf16Pairs => scratch.take(right, tokens, strips),
                _ => scores,
            };
            softmax_columns(isa, scores, (depth as f32).sqrt().recip(), weights);
            let weights = as_factor(isa, *weights, right, &mut scratch);
            let mixed = scratch.take(Format::F32, pixels.len(), head.strips.len());
            mixed.clear();
            add_transposed_product(isa, weights, values, mixed);
            let region = Region {
                pixels,
                ..head.clone()
            };
            self.store(id, &region, *mixed);
        }
    }

    fn tiles_of_one_view(&self, id: SlotId) -> impl Iterator<Item = Region> + use<> {
        let shape = self.slot(id).shape;
        Region::tiles(
            self.views.len(),
            shape,
            super::TILE_ROWS.min(shape.pixels()),
        )
    }
}
