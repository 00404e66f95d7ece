//! The learning rate over a training.

use std::f64::consts::PI;

use crate::{Recipe, Schedule};

/// The rate at `step`, counted from 0, of `steps`.
pub(super) fn rate(recipe: &Recipe, step: usize, steps: usize) -> f32 {
    let warmup = (recipe.warmup * steps as f64).round() as usize;
    let share = match recipe.schedule {
        _ if step < warmup => (step + 1) as f64 / warmup as f64,
        Schedule::Constant => 1.0,
        Schedule::Lambda => 1.0 - (step - warmup) as f64 / (steps - warmup) as f64,
        Schedule::Cosine => {
            0.5 * (1.0 + (PI * (step - warmup) as f64 / (steps - warmup) as f64).cos())
        }
    };
    (recipe.lr * share) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rates(schedule: Schedule, steps: usize) -> Vec<f32> {
        let recipe = Recipe {
            lr: 2.0,
            warmup: 0.4,
            schedule,
            ..Recipe::default()
        };
        (0..steps).map(|step| rate(&recipe, step, steps)).collect()
    }

    #[test]
    fn the_rate_rises_then_follows_its_schedule() {
        assert_eq!(rates(Schedule::Cosine, 5), [1.0, 2.0, 2.0, 1.5, 0.5]);
        assert_eq!(
            rates(Schedule::Lambda, 5),
            [1.0, 2.0, 2.0, 4.0 / 3.0, 2.0 / 3.0]
        );
        assert_eq!(rates(Schedule::Constant, 5), [1.0, 2.0, 2.0, 2.0, 2.0]);
    }

    #[test]
    fn a_training_of_one_step_still_learns() {
        assert_eq!(rates(Schedule::Cosine, 1), [2.0]);
    }
}
