//! How to zero each channel of a layer with the least work. It matches stages, never architectures.

use super::{Affine, Plan, Slot, SlotId, Work};
use crate::graph::{ParameterId, Window};

pub struct Shortcut {
    /// The last slot in which zeroing a channel is the same as zeroing it in the layer: a pool
    /// keeps its channels apart, and leaves zeros as they are.
    pub zeroed: SlotId,
    pub next: Next,
}

/// What alone reads the zeroed slot.
pub enum Next {
    /// A linear layer. It loses one channel's terms.
    Linear { layer: SlotId, weight: ParameterId },
    /// A pointwise layer whose chain is pooled. It loses an outer product.
    Pooled {
        layer: SlotId,
        weight: ParameterId,
        pool: SlotId,
    },
    /// Anything else, which runs once for each channel.
    Other,
}

impl Plan {
    /// For the first of the plan's supplied values.
    pub fn shortcut(&self) -> Shortcut {
        let supplied = |work| matches!(work, Work::Supplied(0));
        let first = self.stages.iter().position(|stage| supplied(stage.work));
        let mut zeroed = first.expect("the plan reads a supplied value");
        let next = loop {
            let reader = self.sole_reader(zeroed);
            let Some(reader) = reader.filter(|_| self.slots[zeroed].is_plain()) else {
                break Next::Other;
            };
            match self.stages[reader].work {
                Work::MaxPool(_) | Work::AveragePool | Work::GlobalPool => zeroed = reader,
                _ => break self.next(zeroed, reader).unwrap_or(Next::Other),
            }
        };
        Shortcut { zeroed, next }
    }

    fn next(&self, zeroed: SlotId, layer: SlotId) -> Option<Next> {
        let input = self.slots[zeroed].shape;
        let Slot { affine, gate, .. } = self.slots[layer];
        let is_usual =
            gate.is_none() && matches!(affine, None | Some(Affine::Bias(_) | Affine::Norm(_)));
        match self.stages[layer].work {
            Work::Pointwise(weight) if input.pixels() == 1 => Some(Next::Linear { layer, weight }),
            Work::Wide(window, weight) if window == Window::unpadded(input.width, 1) => {
                Some(Next::Linear { layer, weight })
            }
            Work::Pointwise(weight) if is_usual => {
                let pool = self.sole_reader(layer)?;
                matches!(self.stages[pool].work, Work::GlobalPool).then_some(Next::Pooled {
                    layer,
                    weight,
                    pool,
                })
            }
            _ => None,
        }
    }

    fn sole_reader(&self, slot: SlotId) -> Option<SlotId> {
        let mut readers = (0..self.stages.len()).filter(|&id| {
            self.stages[id].inputs.contains(&slot) || self.slots[id].gate == Some(slot)
        });
        let first = readers.next()?;
        (readers.next().is_none() && self.stages[first].inputs == [slot]).then_some(first)
    }
}
