//! Maxima and means over pixels.

use std::array;

use lithoscope_kernels::{Apply, Format, Matrix, MatrixMut, STRIP, Sums};

use super::bands::{Sliding, Sweep};
use crate::{
    cpu::{
        arena::Scratch,
        region::{Region, one},
        shard::Worker,
    },
    graph::Shape,
    plan::{Part, SlotId},
};

impl<'a> Worker<'a> {
    pub(super) fn max_pool(&self, slots: [SlotId; 2], sweep: Sweep) {
        self.slide(slots, sweep, |_, input, output| {
            sweep
                .kernel()
                .max_pool(self.shared.settings.isa, input, output);
        });
    }

    /// Finding each maximum again is cheaper than storing where it was.
    pub(super) fn max_pool_backward(&self, slots: [SlotId; 2], sweep: Sweep) {
        let isa = self.shared.settings.isa;
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            let mut totals = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            for [read, rows] in sweep.bands() {
                let gradient =
                    self.recall(to.slot, &to.region(&rows), Format::F32, &mut { scratch });
                let (input, total) = (inputs.load(self, &read), totals.collect(self, &read));
                sweep.kernel().add_max_pool_gradient(
                    isa,
                    &input,
                    &to.band(gradient, &rows),
                    total.matrix,
                );
            }
            totals.finish(self);
        }
    }

    pub(super) fn average_pool(&self, [input, id]: [SlotId; 2]) {
        let links = averages(self.slot(input).shape, self.slot(id).shape);
        for [from, to] in self.each_plane([input, id]) {
            let mut scratch = self.scratch();
            let source = self.load(input, &from, Format::F32, &mut scratch);
            let total = scratch.take(Format::F32, to.rows(), 1);
            self.store(id, &to, mix(source, links.iter().copied(), total));
        }
    }

    pub(super) fn average_pool_backward(&self, [input, id]: [SlotId; 2]) {
        let links = averages(self.slot(input).shape, self.slot(id).shape);
        for [from, to] in self.each_plane([input, id]) {
            let mut scratch = self.scratch();
            let gradient = self.recall(id, &to, Format::F32, &mut scratch);
            let total = scratch.take(Format::F32, from.rows(), 1);
            let reversed = links
                .iter()
                .map(|&(pixel, cell, share)| (cell, pixel, share));
            self.deposit(input, &from, mix(gradient, reversed, total));
        }
    }

    pub(super) fn global_pool(&self, id: SlotId, input: SlotId) {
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

    pub(super) fn global_pool_backward(&self, id: SlotId, input: SlotId) {
        let mut scratch = self.scratch();
        let spread = self.spread(id, input, &mut scratch);
        for tile in self.tiles(input) {
            let pixels = { scratch }.take(Format::F32, tile.rows(), tile.strips.len());
            for strip in tile.strips.clone() {
                for (index, view) in tile.views.clone().enumerate() {
                    let (row, count) = (spread.get(strip, view), tile.pixels.len());
                    (0..count).for_each(|pixel| pixels.set(strip, index * count + pixel, row));
                }
            }
            self.deposit(input, &tile, *pixels);
        }
    }

    /// The gate's reader has deposited already; this joins its gradient when that is recalled.
    pub(super) fn squeeze_backward(&self, id: SlotId, input: SlotId) {
        let target = self.part(input, Part::Squeezed, &self.whole(input));
        Apply::copy(self.spread(id, input, &mut self.scratch()), target)
            .run(self.shared.settings.isa);
    }

    /// The gradient that a global pool sends to each pixel, a row per view.
    fn spread(&self, id: SlotId, input: SlotId, scratch: &mut Scratch<'a>) -> Matrix<'a> {
        let gradient = self.recall(id, &self.whole(id), Format::F32, scratch);
        let share = 1.0 / self.slot(input).shape.pixels() as f32;
        self.per_view(id, scratch, |strip, view| {
            gradient.get(strip, view).map(|sum| sum * share)
        })
    }

    /// One strip of one view of both slots at a time.
    fn each_plane(&self, slots: [SlotId; 2]) -> impl Iterator<Item = [Region; 2]> {
        let whole = self.whole(slots[0]);
        whole.strips.flat_map(move |strip| {
            (0..self.views.len()).map(move |view| {
                slots.map(|slot| Region {
                    views: one(view),
                    strips: one(strip),
                    ..self.whole(slot)
                })
            })
        })
    }
}

/// Each pixel, each cell of the grid that covers it, and its share of that cell's mean.
fn averages(image: Shape, grid: Shape) -> Vec<(usize, usize, f32)> {
    let span = |cell: usize, cells: usize, side: usize| {
        cell * side / cells..((cell + 1) * side).div_ceil(cells)
    };
    let mut links = Vec::new();
    for cell in 0..grid.pixels() {
        let rows = span(cell / grid.width, grid.height, image.height);
        let columns = span(cell % grid.width, grid.width, image.width);
        let share = 1.0 / (rows.len() * columns.len()) as f32;
        for row in rows {
            links.extend(
                columns
                    .clone()
                    .map(|column| (row * image.width + column, cell, share)),
            );
        }
    }
    links
}

/// Fills one strip with weighted sums of another's rows.
fn mix<'a>(
    source: Matrix,
    links: impl Iterator<Item = (usize, usize, f32)>,
    target: MatrixMut<'a>,
) -> Matrix<'a> {
    target.clear();
    for (from, to, share) in links {
        let (term, sum) = (source.get(0, from), target.get(0, to));
        target.set(
            0,
            to,
            array::from_fn::<_, STRIP, _>(|lane| sum[lane] + share * term[lane]),
        );
    }
    *target
}
