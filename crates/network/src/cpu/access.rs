//! How stages read and write slots, through their chains, forward and backward.

use std::{array, ops::Range};

use lithoscope_kernels::{
    self as kernels, Apply, Chain, Deposit, Format, Matrix, MatrixMut, Recall, STRIP, Sums,
};

use super::{arena::Scratch, region::Region, shard::Worker};
use crate::{
    Precision,
    graph::Activation,
    plan::{Part, Slot, SlotId},
};

impl<'a> Worker<'a> {
    pub fn slot(&self, id: SlotId) -> &'a Slot {
        &self.shared.plan.slots[id]
    }

    pub fn scratch(&self) -> Scratch<'a> {
        self.shared.placement.scratch(self.cells)
    }

    pub fn whole(&self, id: SlotId) -> Region {
        Region::whole(self.views.len(), self.slot(id).shape)
    }

    /// A region's rows of a value or a gradient, or its views' rows of any other part.
    pub fn part(&self, id: SlotId, part: Part, region: &Region) -> MatrixMut<'a> {
        let (matrix, per_view) = self.shared.placement.find(self.cells, id, part);
        let first = region.views.start * per_view;
        let rows = match part {
            Part::Value | Part::Gradient => {
                first + region.pixels.start..first + region.pixels.start + region.rows()
            }
            _ => first..region.views.end * per_view,
        };
        matrix.rows(rows).strips(region.strips.clone())
    }

    /// A slot's norm or bias and its activation.
    fn ungated_chain(&self, id: SlotId, strips: &Range<usize>) -> Chain<'a> {
        let activation = function(self.slot(id).activation, self.shared.settings.precision);
        let affine = self.shared.affines.scale_and_shift(id);
        Chain {
            affine: affine.map(|affine| affine.strips(strips.clone())),
            activation,
            gate: None,
        }
    }

    /// What a reader has yet to apply, but for the gate.
    pub fn pending_ungated(&self, id: SlotId, region: &Region) -> Chain<'a> {
        match self.shared.plan.is_eager(id) {
            true => Chain::default(),
            false => self.ungated_chain(id, &region.strips),
        }
    }

    /// What a reader has yet to apply.
    pub fn pending(&self, id: SlotId, region: &Region) -> Chain<'a> {
        let per_view = Region {
            pixels: 0..1,
            ..region.clone()
        };
        let gate = self.slot(id).gate;
        Chain {
            gate: gate.map(|gate| *self.part(gate, Part::Value, &per_view)),
            ..self.pending_ungated(id, region)
        }
    }

    /// The job that writes a chain's result into `target`.
    pub fn loading(&self, id: SlotId, region: &Region, target: MatrixMut<'a>) -> Apply<'a> {
        Apply {
            views: region.views.len(),
            chain: self.pending(id, region),
            ..Apply::copy(*self.part(id, Part::Value, region), target)
        }
    }

    /// A chain's result in some format: in place if it is stored so, else in scratch.
    pub fn load(
        &self,
        id: SlotId,
        region: &Region,
        format: Format,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        let target = scratch.take(format, region.rows(), region.strips.len());
        let job = self.loading(id, region, target);
        if job.chain.is_identity() && job.source.format() == format {
            return job.source;
        }
        job.run(self.shared.settings.isa);
        *target
    }

    /// Stores what a stage computed.
    pub fn store(&self, id: SlotId, region: &Region, computed: Matrix<'a>) {
        let plan = self.shared.plan;
        let job = Apply {
            views: region.views.len(),
            chain: match plan.is_eager(id) {
                true => self.ungated_chain(id, &region.strips),
                false => Chain::default(),
            },
            sums: (plan.is_summed(id)).then(|| Sums(self.part(id, Part::Sums, region))),
            ..Apply::copy(computed, self.part(id, Part::Value, region))
        };
        job.run(self.shared.settings.isa);
    }

    /// The gradient of what a stage stored: in place if it is held so, else in scratch.
    pub fn recall(
        &self,
        id: SlotId,
        region: &Region,
        format: Format,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        let deposited = self.part(id, Part::Gradient, region);
        if self.slot(id).is_plain() && deposited.format() == format {
            return *deposited;
        }
        let target = scratch.take(format, region.rows(), region.strips.len());
        self.recall_into(id, region, target);
        *target
    }

    pub fn recall_into(&self, id: SlotId, region: &Region, target: MatrixMut<'a>) {
        let (slot, isa) = (self.slot(id), self.shared.settings.isa);
        let deposited = *self.part(id, Part::Gradient, region);
        if slot.is_plain() {
            return Apply::copy(deposited, target).run(isa);
        }
        let correction = self.shared.affines.correction(id);
        let job = Recall {
            deposited,
            stored: *self.part(id, Part::Value, region),
            views: region.views.len(),
            chain: self.pending(id, region),
            pooled: (slot.squeeze).map(|_| *self.part(id, Part::Squeezed, region)),
            correction: correction.map(|rows| rows.strips(region.strips.clone())),
            target,
        };
        job.run(isa);
    }

    /// Sends a slot the gradient of its chain's result.
    pub fn deposit(&self, id: SlotId, region: &Region, gradient: Matrix<'a>) {
        let isa = self.shared.settings.isa;
        if self.slot(id).is_plain() {
            let job = Apply {
                accumulate: self.reached[id],
                ..Apply::copy(gradient, self.part(id, Part::Gradient, region))
            };
            return job.run(isa);
        }
        self.through_chain(id, region, gradient).run(isa);
    }

    /// [`Self::deposit`] and [`Self::load`] in one visit, which runs the activation once for both.
    pub fn deposit_and_load(
        &self,
        (id, region): (SlotId, &Region),
        gradient: Matrix<'a>,
        format: Format,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        if self.slot(id).is_plain() {
            self.deposit(id, region, gradient);
            return self.load(id, region, format, scratch);
        }
        let result = scratch.take(format, region.rows(), region.strips.len());
        let job = Deposit {
            result: Some(result),
            ..self.through_chain(id, region, gradient)
        };
        job.run(self.shared.settings.isa);
        *result
    }

    fn through_chain(&self, id: SlotId, region: &Region, gradient: Matrix<'a>) -> Deposit<'a> {
        Deposit {
            gradient,
            stored: *self.part(id, Part::Value, region),
            views: region.views.len(),
            chain: self.pending(id, region),
            target: self.part(id, Part::Gradient, region),
            sums: Sums(self.part(id, Part::GradientSums, region)),
            result: None,
        }
    }

    /// Runs a reader's deposits into a slot, then passes the gate its share.
    pub fn depositing(&mut self, id: SlotId, deposits: impl FnOnce(&mut Self)) {
        let (slot, whole) = (self.slot(id), self.whole(id));
        if !slot.is_plain() {
            self.part(id, Part::GradientSums, &whole).clear();
        }
        if slot.squeeze.is_some() {
            self.part(id, Part::Squeezed, &whole).clear();
        }
        deposits(self);
        self.reached[id] = true;
        if let Some(gate) = slot.gate.filter(|&gate| self.slot(gate).tracked) {
            let sums = self.part(id, Part::GradientSums, &whole);
            let last = |view| (view + 1) * Deposit::GATED_SUMS - 1;
            let mut scratch = self.scratch();
            let gradient = self.per_view(gate, &mut scratch, |strip, view| {
                sums.get(strip, last(view))
            });
            self.deposit(gate, &self.whole(gate), gradient);
            self.reached[gate] = true;
        }
    }

    /// A scratch matrix with a slot's channels and a row per view, filled by strip and view.
    pub fn per_view(
        &self,
        id: SlotId,
        scratch: &mut Scratch<'a>,
        mut row: impl FnMut(usize, usize) -> [f32; STRIP],
    ) -> Matrix<'a> {
        let whole = self.whole(id);
        let matrix = scratch.take(Format::F32, whole.views.len(), whole.strips.len());
        for view in whole.views {
            for strip in whole.strips.clone() {
                matrix.set(strip, view, row(strip, view));
            }
        }
        *matrix
    }

    /// A wanted slot's value or gradient, channels last.
    pub fn read(&self, id: SlotId, part: Part) -> Vec<f32> {
        let (shape, whole) = (self.slot(id).shape, self.whole(id));
        let mut data = vec![0.0; whole.rows() * shape.channels];
        if part == Part::Value || self.reached[id] {
            let matrix = self.part(id, part, &whole);
            for (row, pixel) in data.chunks_mut(shape.channels).enumerate() {
                for (strip, channels) in pixel.chunks_mut(STRIP).enumerate() {
                    channels.copy_from_slice(&matrix.get(strip, row)[..channels.len()]);
                }
            }
        }
        data
    }

    pub fn write_gradient(&self, id: SlotId, data: &[f32]) {
        let target = self.part(id, Part::Gradient, &self.whole(id));
        fill(target, data, self.slot(id).shape.channels);
    }
}

/// The kernels' form of an activation.
pub fn function(activation: Option<Activation>, precision: Precision) -> kernels::Activation {
    match (activation, precision) {
        (None, _) => kernels::Activation::Identity,
        (Some(Activation::Relu), _) => kernels::Activation::Relu,
        (Some(Activation::Relu6), _) => kernels::Activation::Relu6,
        (Some(Activation::Sigmoid), _) => kernels::Activation::Sigmoid,
        (Some(Activation::Silu), Precision::F32) => kernels::Activation::Silu,
        (Some(Activation::Silu), Precision::Auto) => kernels::Activation::RoughSilu,
        (Some(Activation::Gelu), Precision::F32) => kernels::Activation::Gelu,
        (Some(Activation::Gelu), Precision::Auto) => kernels::Activation::RoughGelu,
    }
}

/// Copies channels-last data into an f32 matrix.
pub fn fill(target: MatrixMut, data: &[f32], channels: usize) {
    for (row, pixel) in data.chunks(channels).enumerate() {
        for (strip, channels) in pixel.chunks(STRIP).enumerate() {
            let lane = |lane| channels.get(lane).copied().unwrap_or(0.0);
            target.set(strip, row, array::from_fn(lane));
        }
    }
}
