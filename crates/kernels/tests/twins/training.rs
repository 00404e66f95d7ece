use lithoscope_kernels::{Isa, Rule, Step, cross_entropy, drain};
use proptest::prelude::*;

use crate::support::{Plain, seeded};

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn optimizers_match(
        kind in 0..3usize, len in 1..70usize, (penalty, decay) in (0.0..0.1f32, 0.0..0.1f32), seed: u64,
    ) {
        let rule = |step| [Rule::Adam { step }, Rule::Sgd { momentum: 0.5 }, Rule::RmsProp { alpha: 0.75 }][kind];
        let start = Plain::random(1, len, seed).values;
        let gradients = |step: u32| Plain::random(1, len, seed ^ u64::from(step)).values;
        let (mut expected, mut moments) = (start.clone(), vec![(0.0, 0.0); len]);
        for step in 1..4 {
            for (at, gradient) in gradients(step).into_iter().enumerate() {
                let (gradient, (mean, square)) = (2.0 * gradient + f64::from(penalty) * expected[at], &mut moments[at]);
                let direction = match rule(step) {
                    Rule::Adam { .. } => {
                        *mean = 0.9 * *mean + 0.1 * gradient;
                        *square = 0.999 * *square + 0.001 * gradient * gradient;
                        let spread = f64::sqrt(*square / (1.0 - 0.999f64.powi(step as i32)));
                        *mean / (1.0 - 0.9f64.powi(step as i32)) / (spread + 1e-8)
                    }
                    Rule::Sgd { .. } => {
                        *mean = 0.5 * *mean + gradient;
                        *mean
                    }
                    Rule::RmsProp { .. } => {
                        *square = 0.75 * *square + 0.25 * gradient * gradient;
                        gradient / (square.sqrt() + 1e-8)
                    }
                };
                expected[at] -= 0.01 * (f64::from(decay) * expected[at] + direction);
            }
        }
        for isa in Isa::available() {
            let (mut weights, mut first, mut second) = (narrow(&start), vec![0.0; len], vec![0.0; len]);
            let moments = &mut [&mut *first, &mut *second][..if kind == 0 { 2 } else { 1 }];
            for step in 1..4 {
                let [mut share, mut total] = [(); 2].map(|_| narrow(&gradients(step)));
                drain(isa, &mut share, &mut total);
                Step { rule: rule(step), learning_rate: 0.01, penalty, decay }.run(isa, &mut weights, moments, &mut total);
                prop_assert!(share.iter().chain(&total).all(|&left| left == 0.0));
            }
            for (found, expected) in weights.into_iter().zip(&expected) {
                prop_assert!((f64::from(found) - expected).abs() < 2e-6, "{found} for {expected}");
            }
        }
    }

    #[test]
    fn cross_entropy_and_its_gradient_match(
        classes in 1..12usize, smoothing in 0.0..0.3f64, offset in -200.0..200.0f64, seed: u64,
    ) {
        let label = seed as usize % classes;
        let loss = |logits: &[f64]| {
            let total = logits.iter().map(|logit| logit.exp()).sum::<f64>().ln();
            let mean = logits.iter().sum::<f64>() / classes as f64;
            total - (1.0 - smoothing) * logits[label] - smoothing * mean
        };
        let mut logits = Plain::random(1, classes, seed).values;
        logits.iter_mut().for_each(|logit| *logit += offset.round());
        let mut gradient = vec![0.0; classes];
        let found = cross_entropy(&narrow(&logits), label, smoothing as f32, &mut gradient);
        prop_assert!((f64::from(found) - loss(&logits)).abs() < 1e-4);
        for (class, found) in gradient.into_iter().enumerate() {
            let mut moved = logits.clone();
            moved[class] += 1e-6;
            prop_assert!((f64::from(found) - (loss(&moved) - loss(&logits)) / 1e-6).abs() < 1e-4);
        }
    }
}
