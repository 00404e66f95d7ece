//! The learning rate over a training.

use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Recipe;

/// What the rate does after its warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Schedule {
    Constant,
    /// Half a cosine, down to zero.
    Cosine,
    /// A straight line, down to zero.
    Lambda,
}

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

impl FromStr for Schedule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "constant" => Ok(Self::Constant),
            "lambda" | "linear" => Ok(Self::Lambda),
            "cosine" => Ok(Self::Cosine),
            _ => Err(format!(
                "there is no schedule named {name:?}; choose from constant, cosine, lambda"
            )),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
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
