//! When each of a plan's buffers is in use, so that others can share its memory outside that time.

use super::{Plan, SlotId};

/// The buffers that a slot may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Value,
    /// Each view's sums of the value.
    Sums,
    Gradient,
    /// Each view's sums of the gradient.
    GradientSums,
    /// The gradient that a squeeze sends to every pixel.
    Squeezed,
}

/// The first and last step that touch a buffer. Forward steps come first, then backward ones.
#[derive(Debug, Clone, Copy)]
pub struct Lifetime {
    pub first: usize,
    pub last: usize,
}

impl Part {
    pub const ALL: [Self; 5] = [
        Self::Value,
        Self::Sums,
        Self::Gradient,
        Self::GradientSums,
        Self::Squeezed,
    ];
}

impl Lifetime {
    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

struct Lifetimes(Vec<[Option<Lifetime>; Part::ALL.len()]>);

impl Lifetimes {
    fn touch(&mut self, slot: SlotId, part: Part, step: usize) {
        let (first, last) = (step, step);
        let lifetime = self.0[slot][part as usize].get_or_insert(Lifetime { first, last });
        lifetime.first = lifetime.first.min(step);
        lifetime.last = lifetime.last.max(step);
    }

    fn touch_chain(&mut self, plan: &Plan, slot: SlotId, step: usize) {
        self.touch(slot, Part::Value, step);
        if let Some(gate) = plan.slots[slot].gate {
            self.touch(gate, Part::Value, step);
        }
    }

    fn touch_gradient(&mut self, plan: &Plan, id: SlotId, step: usize) {
        let slot = &plan.slots[id];
        if slot.tracked {
            self.touch(id, Part::Gradient, step);
            if !slot.is_plain() {
                self.touch_chain(plan, id, step);
                self.touch(id, Part::GradientSums, step);
            }
            if slot.squeeze.is_some() {
                self.touch(id, Part::Squeezed, step);
            }
        }
    }
}

impl Plan {
    /// For each slot, the lifetimes of the parts that it has, in the order of [`Part::ALL`].
    pub fn lifetimes(&self) -> Vec<[Option<Lifetime>; Part::ALL.len()]> {
        let mut lifetimes = Lifetimes(vec![Default::default(); self.slots.len()]);
        let turn = self.stages.len();
        let end = 2 * turn;
        for (id, stage) in self.stages.iter().enumerate() {
            for &slot in stage.inputs.iter().chain([&id]) {
                lifetimes.touch(slot, Part::Value, id);
                if self.is_summed(slot) {
                    lifetimes.touch(slot, Part::Sums, id);
                }
            }
            let back = end - id;
            lifetimes.touch_gradient(self, id, back);
            for &input in &stage.inputs {
                lifetimes.touch_chain(self, input, id);
                if stage.backward {
                    lifetimes.touch_chain(self, input, back);
                    lifetimes.touch_gradient(self, input, back);
                    if let Some(gate) = self.slots[input].gate {
                        lifetimes.touch_gradient(self, gate, back);
                    }
                }
            }
        }
        for &(seed, _) in &self.seeds {
            lifetimes.touch(seed, Part::Value, turn);
            lifetimes.touch(seed, Part::Gradient, turn);
        }
        for &slot in &self.values {
            lifetimes.touch(slot, Part::Value, end);
        }
        for &slot in &self.gradients {
            lifetimes.touch(slot, Part::Gradient, end);
        }
        lifetimes.0
    }
}
