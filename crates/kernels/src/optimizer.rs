//! Weight updates. These loops are simple enough for the compiler to vectorise for each machine.

use crate::{
    Isa,
    machine::{Kernel, Machine},
};

const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;

/// One step of Adam or AdamW, as PyTorch takes it.
#[derive(Debug, Clone, Copy)]
pub struct Adam {
    pub learning_rate: f32,
    /// Adds `penalty · weight` to the gradient.
    pub penalty: f32,
    /// Shrinks the weight by `learning_rate · decay`.
    pub decay: f32,
    /// Counts from 1.
    pub step: u32,
}

impl Adam {
    /// Updates the weights and their two moments, and leaves the gradient zero.
    pub fn run(
        self,
        isa: Isa,
        weights: &mut [f32],
        moments: [&mut [f32]; 2],
        gradient: &mut [f32],
    ) {
        assert!([moments[0].len(), moments[1].len(), gradient.len()] == [weights.len(); 3]);
        isa.execute(AdamStep(self, weights, moments, gradient));
    }
}

struct AdamStep<'a>(Adam, &'a mut [f32], [&'a mut [f32]; 2], &'a mut [f32]);

impl Kernel for AdamStep<'_> {
    #[inline(always)]
    fn run<M: Machine>(self, _: M) {
        let Self(adam, weights, [means, squares], gradients) = self;
        let warmth = |beta: f32| 1.0 - f64::from(beta).powf(adam.step.into());
        let rate = (f64::from(adam.learning_rate) / warmth(BETAS[0])) as f32;
        let spread = warmth(BETAS[1]).sqrt().recip() as f32;
        let kept = 1.0 - adam.learning_rate * adam.decay;
        let moments = means.iter_mut().zip(squares);
        for ((weight, gradient), (mean, square)) in weights.iter_mut().zip(gradients).zip(moments) {
            let gradient = std::mem::take(gradient) + adam.penalty * *weight;
            *mean += (1.0 - BETAS[0]) * (gradient - *mean);
            *square += (1.0 - BETAS[1]) * (gradient * gradient - *square);
            *weight = *weight * kept - rate * *mean / (square.sqrt() * spread + EPSILON);
        }
    }
}

/// Adds `part` to `total`, and leaves it zero.
pub fn drain(isa: Isa, part: &mut [f32], total: &mut [f32]) {
    assert_eq!(part.len(), total.len());
    isa.execute(Drain(part, total));
}

struct Drain<'a>(&'a mut [f32], &'a mut [f32]);

impl Kernel for Drain<'_> {
    #[inline(always)]
    fn run<M: Machine>(self, _: M) {
        for (part, total) in self.0.iter_mut().zip(self.1) {
            *total += std::mem::take(part);
        }
    }
}
