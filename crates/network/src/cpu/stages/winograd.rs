//! 3 × 3 convolutions as 16 products, one for each of Winograd's points.
//!
//! The strips of a matrix of points run over the points, and within each over the channels.

use lithoscope_kernels::{
    Band, Blocks, Format, Matrix, MatrixMut, POINTS, STRIP, add_folded_taps,
    add_transposed_product, product,
};

use super::bands::{Sliding, Sweep};
use crate::{
    cpu::{
        arena::Scratch,
        gradients::as_factor,
        region::{one, strips},
        shard::Worker,
    },
    graph::ParameterId,
    plan::{Mode, SlotId},
};

impl<'a> Worker<'a> {
    pub(super) fn winograd(&self, slots: [SlotId; 2], sweep: Sweep, weight: ParameterId) {
        let (isa, weights) = (
            self.shared.settings.isa,
            self.shared.parameters.forward(weight),
        );
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            for [read, rows] in sweep.bands() {
                let mut scratch = scratch;
                let output = to.scratch_band(&rows, &mut scratch);
                let blocks = Blocks::new(&output);
                let left = self.spread_inputs(blocks, &inputs.load(self, &read), &mut scratch);
                let products = scratch.take(Format::F32, blocks.count(), POINTS * to.strips.len());
                for point in 0..POINTS {
                    let first = point * from.strips.len() * STRIP;
                    let right = weights.rows(first..first + from.shape.channels);
                    product(
                        isa,
                        left.share(point, POINTS),
                        right,
                        products.share(point, POINTS),
                    );
                }
                for strip in to.strips.clone() {
                    let image = output.over(output.matrix.strips(one(strip)));
                    blocks.fold_outputs(isa, *products.across_shares(strip, POINTS), &image);
                }
                self.store(to.slot, &to.region(&rows), *output.matrix);
            }
        }
    }

    pub(super) fn winograd_backward(
        &mut self,
        slots: [SlotId; 2],
        sweep: Sweep,
        weight: ParameterId,
    ) {
        let (isa, format) = (self.shared.settings.isa, self.shared.settings.operands());
        let (weights, mut scratch) = (self.shared.parameters.backward(weight), self.scratch());
        let learned = (self.shared.plan.mode == Mode::Training)
            .then(|| scratch.take(Format::F32, sweep.output.channels, weights.layout().strips))
            .inspect(MatrixMut::clear);
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = scratch;
            let mut inputs = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            let mut totals = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            for [read, rows] in sweep.bands() {
                let mut scratch = scratch;
                let blocks = Blocks::new(&to.band((), &rows));
                let gradient = scratch.take(format, blocks.count(), POINTS * to.strips.len());
                for strip in to.strips.clone() {
                    let region = to.region(&rows).with_strips(one(strip));
                    let image = to.band(
                        self.recall(to.slot, &region, Format::F32, &mut { scratch }),
                        &rows,
                    );
                    blocks.spread_outputs(isa, &image, gradient.across_shares(strip, POINTS));
                }

                if let Some(learned) = learned {
                    let mut scratch = scratch;
                    let values =
                        self.spread_inputs(blocks, &inputs.load(self, &read), &mut scratch);
                    for point in 0..POINTS {
                        let mut scratch = scratch;
                        let [left, right] = [*gradient, values]
                            .map(|side| as_factor(isa, side.share(point, POINTS), &mut scratch));
                        add_transposed_product(isa, left, right, learned.share(point, POINTS));
                    }
                }

                let products =
                    scratch.take(Format::F32, blocks.count(), POINTS * from.strips.len());
                for point in 0..POINTS {
                    let [left, right] = [*gradient, weights].map(|side| side.share(point, POINTS));
                    product(isa, left, right, products.share(point, POINTS));
                }
                let total = totals.collect(self, &read);
                for strip in from.strips.clone() {
                    let image = total.over(total.matrix.strips(one(strip)));
                    blocks.add_folded_inputs(isa, *products.across_shares(strip, POINTS), &image);
                }
            }
            totals.finish(self);
        }
        if let Some(learned) = learned {
            let (taps, count) = (self.gradients[weight].sum_mut(), strips(sweep.input));
            for strip in 0..count {
                add_folded_taps(
                    isa,
                    *learned.across_shares(strip, POINTS),
                    taps.share(strip, count),
                );
            }
        }
    }

    fn spread_inputs(
        &self,
        blocks: Blocks,
        input: &Band<Matrix<'a>>,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        let (settings, strips) = (self.shared.settings, input.matrix.layout().strips);
        let points = scratch.take(settings.operands(), blocks.count(), POINTS * strips);
        for strip in 0..strips {
            let image = input.over(input.matrix.strips(one(strip)));
            blocks.spread_inputs(settings.isa, &image, points.across_shares(strip, POINTS));
        }
        *points
    }
}
