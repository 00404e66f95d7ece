//! Weight updates. These loops are simple enough for the compiler to vectorise for each machine.

use crate::{
    Isa,
    machine::{Kernel, Machine},
};

pub const BETAS: [f32; 2] = [0.9, 0.999];
pub const EPSILON: f32 = 1e-8;

/// One step of an optimiser, as PyTorch takes it.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub rule: Rule,
    pub learning_rate: f32,
    /// Adds `penalty · weight` to the gradient.
    pub penalty: f32,
    /// Shrinks the weight by `learning_rate · decay`.
    pub decay: f32,
}

#[derive(Debug, Clone, Copy)]
pub enum Rule {
    /// Steps count from 1.
    Adam {
        step: u32,
    },
    Sgd {
        momentum: f32,
    },
    RmsProp {
        alpha: f32,
    },
}

impl Rule {
    /// The factors that undo the early bias of the mean, and of the root of the mean square.
    pub fn adam_corrections(step: u32) -> [f32; 2] {
        let warmth = |beta: f32| 1.0 - f64::from(beta).powf(step.into());
        [warmth(BETAS[0]), warmth(BETAS[1]).sqrt()].map(|it| it.recip() as f32)
    }
}

impl Step {
    /// Updates the weights and their moments (two for Adam, else one), and zeroes the gradient.
    pub fn run(
        self,
        isa: Isa,
        weights: &mut [f32],
        moments: &mut [&mut [f32]],
        gradient: &mut [f32],
    ) {
        assert!(moments.iter().all(|moment| moment.len() == weights.len()));
        assert_eq!(gradient.len(), weights.len());
        isa.execute(Stepping(self, weights, moments, gradient));
    }

    /// Moves one weight by the rate times what the rule makes of its gradient.
    #[inline(always)]
    fn advance(self, (weight, gradient): (&mut f32, &mut f32), rule: impl FnOnce(f32) -> f32) {
        let direction = rule(std::mem::take(gradient) + self.penalty * *weight);
        *weight =
            *weight * (1.0 - self.learning_rate * self.decay) - self.learning_rate * direction;
    }
}

struct Stepping<'a, 'b>(Step, &'a mut [f32], &'a mut [&'b mut [f32]], &'a mut [f32]);

impl Kernel for Stepping<'_, '_> {
    #[inline(always)]
    fn run<M: Machine>(self, _: M) {
        let Self(step, weights, moments, gradients) = self;
        let entries = weights.iter_mut().zip(gradients);
        match (step.rule, moments) {
            (Rule::Adam { step: count }, [means, squares]) => {
                let [gain, spread] = Rule::adam_corrections(count);
                for (entry, (mean, square)) in entries.zip(means.iter_mut().zip(&mut **squares)) {
                    step.advance(entry, |gradient| {
                        *mean += (1.0 - BETAS[0]) * (gradient - *mean);
                        *square += (1.0 - BETAS[1]) * (gradient * gradient - *square);
                        gain * *mean / (square.sqrt() * spread + EPSILON)
                    });
                }
            }
            (Rule::Sgd { momentum }, [velocities]) => {
                for (entry, velocity) in entries.zip(&mut **velocities) {
                    step.advance(entry, |gradient| {
                        *velocity = momentum * *velocity + gradient;
                        *velocity
                    });
                }
            }
            (Rule::RmsProp { alpha }, [squares]) => {
                for (entry, square) in entries.zip(&mut **squares) {
                    step.advance(entry, |gradient| {
                        *square += (1.0 - alpha) * (gradient * gradient - *square);
                        gradient / (square.sqrt() + EPSILON)
                    });
                }
            }
            (rule, moments) => panic!("{rule:?} was given {} moments", moments.len()),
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
