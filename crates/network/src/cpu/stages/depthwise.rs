//! Depthwise convolution: one strip at a time, in bands of image rows.

use lithoscope_kernels::{Band, Format, Matrix, MatrixMut};

use super::bands::{Planes, Sliding, Sweep};
use crate::{
    cpu::shard::Worker,
    graph::ParameterId,
    plan::{Mode, SlotId},
};

impl<'a> Worker<'a> {
    pub(super) fn depthwise(&self, slots: [SlotId; 2], sweep: Sweep, weight: ParameterId) {
        self.slide(slots, sweep, |planes, input, output| {
            let weights = self
                .shared
                .parameters
                .values(weight)
                .strips(planes.strips.clone());
            sweep
                .kernel()
                .filter(self.shared.settings.isa, weights, input, output);
        });
    }

    pub(super) fn depthwise_backward(
        &mut self,
        slots: [SlotId; 2],
        sweep: Sweep,
        weight: ParameterId,
    ) {
        let (isa, window) = (self.shared.settings.isa, sweep.kernel());
        let learns = self.shared.plan.mode == Mode::Training;
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let weights = self
                .shared
                .parameters
                .values(weight)
                .strips(to.strips.clone());
            let mut scratch = self.scratch();
            let mut outputs = Sliding::new(sweep, &to, Format::F32, &mut scratch);
            for [rows, readers] in sweep.bands_by_input() {
                let (mut scratch, region) = (scratch, from.region(&rows));
                let gradient = outputs.recall(self, &readers);
                let computed = from.scratch_band(&rows, &mut scratch);
                window.filter_input_gradient(isa, weights, &computed, &gradient);
                if !learns {
                    self.deposit(from.slot, &region, *computed.matrix);
                    continue;
                }
                let values = self.deposit_and_load(
                    (from.slot, &region),
                    *computed.matrix,
                    Format::F32,
                    &mut scratch,
                );
                let target = self.gradients[weight].sum_mut().strips(to.strips.clone());
                window.add_filter_weight_gradient(isa, target, &computed.over(values), &gradient);
            }
        }
    }

    /// The forward pass of a window that treats each strip on its own.
    pub(super) fn slide(
        &self,
        slots: [SlotId; 2],
        sweep: Sweep,
        compute: impl Fn(&Planes, &Band<Matrix<'a>>, &Band<MatrixMut<'a>>),
    ) {
        for [from, to] in sweep.planes(slots, self.views.len()) {
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(sweep, &from, Format::F32, &mut scratch);
            for [read, rows] in sweep.bands() {
                let computed = to.scratch_band(&rows, &mut { scratch });
                compute(&to, &inputs.load(self, &read), &computed);
                self.store(to.slot, &to.region(&rows), *computed.matrix);
            }
        }
    }
}
