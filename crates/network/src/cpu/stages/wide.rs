//! Dense convolutions with a window: a few strips' taps are gathered in cache, then multiplied.
//!
//! The weights' strips run over the input's strips, and within each over the taps.

use std::ops::Range;

use lithoscope_kernels::{Band, Format, Matrix, STRIP, add_product, product};

use super::{
    bands::{Sliding, Sweep},
    dense::panels,
};
use crate::{
    cpu::{
        arena::Scratch,
        region::{one, pieces},
        shard::Worker,
    },
    graph::ParameterId,
    plan::SlotId,
};

/// The strips gathered for one product: their weights for a panel of outputs fit the first cache.
pub const GATHERED_STRIPS: usize = 18;

impl<'a> Worker<'a> {
    pub(super) fn wide(&self, slots: [SlotId; 2], sweep: Sweep, weight: ParameterId) {
        let (isa, format) = (
            self.shared.settings.isa,
            self.shared.parameters.operands(weight),
        );
        let weights = self.shared.parameters.forward(weight);
        let depth = weights.layout().rows;
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(sweep, &from, format, &mut scratch);
            for [read, rows] in sweep.bands() {
                let (mut scratch, input) = (scratch, inputs.load(self, &read));
                let total = to.scratch_band(&rows, &mut scratch);
                for channels in pieces(depth, GATHERED_STRIPS * STRIP) {
                    let strips = channels.start / STRIP..channels.end.div_ceil(STRIP);
                    let left =
                        self.gather(sweep, &input, &total.over(()), strips, &mut { scratch });
                    let multiply = if channels.start == 0 {
                        product
                    } else {
                        add_product
                    };
                    multiply(isa, left, weights.rows(channels), total.matrix);
                }
                self.store(to.slot, &to.region(&rows), *total.matrix);
            }
        }
    }

    pub(super) fn wide_backward(&mut self, slots: [SlotId; 2], sweep: Sweep, weight: ParameterId) {
        let (isa, format) = (
            self.shared.settings.isa,
            self.shared.parameters.operands(weight),
        );
        let (weights, taps) = (self.shared.parameters.backward(weight), sweep.window.taps());
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(sweep, &from, format, &mut scratch);
            let mut totals = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            for [read, rows] in sweep.bands() {
                let (mut scratch, region, output) = (scratch, to.region(&rows), to.band((), &rows));
                let gradient = self.recall(to.slot, &region, format, &mut scratch);
                let lesson = self.lesson(weight, gradient, &mut scratch);
                let lesson = lesson.map(|lesson| (lesson, inputs.load(self, &read)));
                let total = totals.collect(self, &read);
                for strips in panels(weights.layout().strips) {
                    let computed = { scratch }.take(Format::F32, region.rows(), strips.len());
                    product(isa, gradient, weights.strips(strips.clone()), computed);
                    for (index, strip) in strips.clone().enumerate() {
                        let target = total.over(total.matrix.strips(one(strip / taps)));
                        let source = output.over(*computed.strips(one(index)));
                        sweep.kernel().scatter(isa, strip % taps, &target, &source);
                    }
                    if let Some((lesson, input)) = &lesson {
                        let mut scratch = scratch;
                        let values =
                            self.gather(sweep, input, &output, strips.clone(), &mut scratch);
                        self.learn(*lesson, values, strips, scratch);
                    }
                }
            }
            totals.finish(self);
        }
    }

    /// What some strips of the weights multiply, for each pixel of an output band.
    fn gather(
        &self,
        sweep: Sweep,
        input: &Band<Matrix<'a>>,
        output: &Band<()>,
        strips: Range<usize>,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        let (pixels, taps) = (
            output.views * output.rows.len() * output.width,
            sweep.window.taps(),
        );
        let gathered = scratch.take(input.matrix.format(), pixels, strips.len());
        for (index, strip) in strips.enumerate() {
            let source = input.over(input.matrix.strips(one(strip / taps)));
            let target = output.over(gathered.strips(one(index)));
            sweep
                .kernel()
                .gather(self.shared.settings.isa, strip % taps, &source, &target);
        }
        *gathered
    }
}
