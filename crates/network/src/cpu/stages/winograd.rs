//! 3 × 3 convolutions as one product for each of Winograd's points.
//!
//! The strips of a matrix of points run over the points, and within each over the channels.

use lithoscope_kernels::{
    Band, Block, Blocks, Format, Matrix, MatrixMut, STRIP, add_transposed_product, product,
};

use super::bands::{Sliding, Sweep};
use crate::{
    cpu::{
        arena::Scratch,
        factors::as_factor,
        region::{one, strips},
        shard::Worker,
    },
    graph::ParameterId,
    plan::{Mode, SlotId},
};

impl<'a> Worker<'a> {
    pub(super) fn winograd(
        &self,
        slots: [SlotId; 2],
        (sweep, block): (Sweep, Block),
        weight: ParameterId,
    ) {
        let points = block.points();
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
                let blocks = Blocks::new(block, &output);
                let left = self.spread_inputs(blocks, &inputs.load(self, &read), &mut scratch);
                let products = scratch.take(Format::F32, blocks.count(), points * to.strips.len());
                for point in 0..points {
                    let first = point * from.strips.len() * STRIP;
                    let right = weights.rows(first..first + from.shape.channels);
                    product(
                        isa,
                        left.share(point, points),
                        right,
                        products.share(point, points),
                    );
                }
                for strip in to.strips.clone() {
                    let image = output.over(output.matrix.strips(one(strip)));
                    blocks.fold_outputs(isa, *products.across_shares(strip, points), &image);
                }
                self.store(to.slot, &to.region(&rows), *output.matrix);
            }
        }
    }

    pub(super) fn winograd_backward(
        &mut self,
        slots: [SlotId; 2],
        (sweep, block): (Sweep, Block),
        weight: ParameterId,
    ) {
        let points = block.points();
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
                let blocks = Blocks::new(block, &to.band((), &rows));
                let gradient = scratch.take(format, blocks.count(), points * to.strips.len());
                for strip in to.strips.clone() {
                    let region = to.region(&rows).with_strips(one(strip));
                    let image = to.band(
                        self.recall(to.slot, &region, Format::F32, &mut { scratch }),
                        &rows,
                    );
                    blocks.spread_outputs(isa, &image, gradient.across_shares(strip, points));
                }

                if let Some(learned) = learned {
                    let mut scratch = scratch;
                    let values =
                        self.spread_inputs(blocks, &inputs.load(self, &read), &mut scratch);
                    for point in 0..points {
                        let mut scratch = scratch;
                        let [left, right] = [*gradient, values].map(|side| {
                            as_factor(
                                isa,
                                side.share(point, points),
                                weights.format(),
                                &mut scratch,
                            )
                        });
                        add_transposed_product(isa, left, right, learned.share(point, points));
                    }
                }

                let products =
                    scratch.take(Format::F32, blocks.count(), points * from.strips.len());
                for point in 0..points {
                    let [left, right] = [*gradient, weights].map(|side| side.share(point, points));
                    product(isa, left, right, products.share(point, points));
                }
                let total = totals.collect(self, &read);
                for strip in from.strips.clone() {
                    let image = total.over(total.matrix.strips(one(strip)));
                    blocks.add_folded_inputs(isa, *products.across_shares(strip, points), &image);
                }
            }
            totals.finish(self);
        }
        if let Some(learned) = learned {
            let (taps, count) = (self.gradients[weight].sum_mut(), strips(sweep.input));
            for strip in 0..count {
                block.add_folded_taps(
                    isa,
                    *learned.across_shares(strip, points),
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
        let points = blocks.points();
        let spread = scratch.take(settings.operands(), blocks.count(), points * strips);
        for strip in 0..strips {
            let image = input.over(input.matrix.strips(one(strip)));
            blocks.spread_inputs(settings.isa, &image, spread.across_shares(strip, points));
        }
        *spread
    }
}
