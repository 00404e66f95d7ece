//! Convolutions that are matrix products: pointwise ones, linear layers, and the stem.

use std::{array, ops::Range};

use lithoscope_kernels::{Format, Matrix, Patches, STRIP, product};

use crate::{
    cpu::{
        arena::Scratch,
        factors::as_factor,
        region::{Region, strips},
        shard::Worker,
    },
    graph::{Normalization, ParameterId, Window},
    plan::SlotId,
};

#[derive(Clone, Copy)]
pub enum Input {
    Slot(SlotId),
    Views(Patches),
}

impl<'a> Worker<'a> {
    pub(super) fn stem_input(
        &self,
        id: SlotId,
        normalization: Normalization,
        window: Window,
    ) -> Input {
        let Normalization { mean, deviation } = normalization;
        Input::Views(Patches {
            size: window.size,
            stride: window.stride,
            top: window.padding.top,
            left: window.padding.left,
            view_width: self.shared.inputs.view_size,
            output_width: self.slot(id).shape.width,
            scale: deviation.map(|deviation| 1.0 / (255.0 * deviation)),
            shift: array::from_fn(|colour| -mean[colour] / deviation[colour]),
        })
    }

    pub(super) fn dense(&self, id: SlotId, input: Input, weight: ParameterId) {
        let (isa, weights) = (
            self.shared.settings.isa,
            self.shared.parameters.forward(weight),
        );
        for tile in self.tiles(id) {
            let mut scratch = self.scratch();
            let left = self.operand(input, weight, &tile, &mut scratch);
            let left = as_factor(isa, left, weights.format().unpaired(), &mut scratch);
            for strips in panels(tile.strips.len()) {
                let computed = { scratch }.take(Format::F32, tile.rows(), strips.len());
                let right = weights.strips(strips.clone());
                product(isa, left, right, computed);
                self.store(id, &tile.with_strips(strips), *computed);
            }
        }
    }

    /// Both gradients in one visit, a panel of input channels at a time.
    pub(super) fn dense_backward(&mut self, id: SlotId, input: Input, weight: ParameterId) {
        let (isa, format) = (
            self.shared.settings.isa,
            self.shared.parameters.operands(weight),
        );
        let weights = self.shared.parameters.backward(weight);
        for tile in self.tiles(id) {
            let mut scratch = self.scratch();
            let gradient = self.recall(id, &tile, format, &mut scratch);
            let lesson = self.lesson(weight, gradient, &mut scratch);
            let Input::Slot(slot) = input else {
                let values = self.operand(input, weight, &tile, &mut scratch);
                let lesson = lesson.expect("only training goes back as far as the stem");
                self.learn(lesson, values, 0..weights.layout().strips, scratch);
                continue;
            };
            let gradient = as_factor(isa, gradient, weights.format().unpaired(), &mut scratch);
            for strips in panels(weights.layout().strips) {
                let (mut scratch, region) = (scratch, tile.with_strips(strips.clone()));
                let computed = scratch.take(Format::F32, tile.rows(), strips.len());
                product(isa, gradient, weights.strips(strips.clone()), computed);
                let Some(lesson) = lesson else {
                    self.deposit(slot, &region, *computed);
                    continue;
                };
                let values =
                    self.deposit_and_load((slot, &region), *computed, format, &mut scratch);
                self.learn(lesson, values, strips, scratch);
            }
        }
    }

    /// All the input's channels for a tile of the output.
    fn operand(
        &self,
        input: Input,
        weight: ParameterId,
        tile: &Region,
        scratch: &mut Scratch<'a>,
    ) -> Matrix<'a> {
        let (isa, format) = (
            self.shared.settings.isa,
            self.shared.parameters.operands(weight),
        );
        match input {
            Input::Slot(slot) => {
                let region = tile.with_strips(0..strips(self.slot(slot).shape));
                self.load(slot, &region, format, scratch)
            }
            Input::Views(patches) => {
                let strips = (patches.size.pow(2) * 3).div_ceil(STRIP);
                let target = scratch.take(format, tile.rows(), strips);
                let (bytes, pixels) = (patches.view_width.pow(2) * 3, tile.pixels.len());
                for (index, view) in tile.views.clone().enumerate() {
                    let view =
                        &self.shared.inputs.views[(self.views.start + view) * bytes..][..bytes];
                    let rows = target.rows(index * pixels..(index + 1) * pixels);
                    patches.gather(isa, view, tile.pixels.clone(), rows);
                }
                *target
            }
        }
    }
}

/// Runs of three strips, which fill the product's registers, with no last run of one.
pub fn panels(strips: usize) -> impl Iterator<Item = Range<usize>> {
    let count = ((strips + 1) / 3).max(1);
    (0..count).map(move |index| {
        3 * index..if index + 1 == count {
            strips
        } else {
            3 * index + 3
        }
    })
}
