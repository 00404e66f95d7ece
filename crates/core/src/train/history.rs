//! What each epoch achieved, and which one to keep.

use serde::{Deserialize, Serialize};

use crate::Recipe;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// How many views it learned from.
    pub views: usize,
    /// The rate of its last step.
    pub lr: f32,
    /// Over its augmented views, as they were learned.
    pub train_loss: f32,
    pub train_accuracy: f32,
    /// Per photo; `None` without a validation part.
    pub validation_loss: Option<f32>,
    pub validation_accuracy: Option<f32>,
    /// Of each class; empty unless the test part is logged.
    pub test_precision: Vec<f32>,
    /// Training and validation together.
    pub seconds: f32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub epochs: Vec<Epoch>,
    /// The epoch whose weights the model holds, counted from 1.
    pub kept: usize,
}

impl History {
    /// Whether a validation part chose the kept epoch.
    pub fn is_validated(&self) -> bool {
        self.epochs
            .iter()
            .any(|epoch| epoch.validation_accuracy.is_some())
    }

    /// Adds an epoch, and tells whether it is now the one to keep.
    ///
    /// That is the most accurate in validation. A small validation part ties often, and its loss is
    /// ruled by a photo or two, so a tie goes to the later epoch, which has learned from more.
    pub(super) fn record(&mut self, epoch: Epoch) -> bool {
        let best = self
            .epochs
            .iter()
            .find(|earlier| earlier.epoch == self.kept);
        let keep = best.is_none_or(|best| epoch.validation_accuracy >= best.validation_accuracy);
        if keep {
            self.kept = epoch.epoch;
        }
        self.epochs.push(epoch);
        keep
    }

    /// Whether all epochs are done, or validation has not improved for as long as the recipe waits.
    pub(super) fn is_over(&self, recipe: &Recipe) -> bool {
        let accuracy = |epoch: &Epoch| epoch.validation_accuracy;
        let best = self
            .epochs
            .iter()
            .find(|epoch| epoch.epoch == self.kept)
            .map(accuracy);
        let since_gain = self
            .epochs
            .iter()
            .skip_while(|epoch| Some(accuracy(epoch)) != best);
        self.epochs.len() >= recipe.epochs
            || recipe.patience > 0 && since_gain.count() > recipe.patience
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(accuracies: &[Option<f32>]) -> History {
        let mut history = History::default();
        for (&validation_accuracy, epoch) in accuracies.iter().zip(1..) {
            history.record(Epoch {
                epoch,
                validation_accuracy,
                ..Epoch::default()
            });
        }
        history
    }

    #[test]
    fn the_last_of_the_most_accurate_epochs_is_kept() {
        assert_eq!(history(&[0.5, 0.9, 0.7, 0.9, 0.8].map(Some)).kept, 4);
    }

    #[test]
    fn without_validation_the_last_epoch_is_kept() {
        assert_eq!(history(&[None; 3]).kept, 3);
    }

    #[test]
    fn patience_counts_from_the_last_gain_and_a_tie_is_none() {
        let recipe = Recipe {
            patience: 2,
            ..Recipe::default()
        };
        let accuracies = [0.5, 0.4, 0.9, 0.9, 0.8].map(Some);
        let over = [0, 1, 2, 3, 4, 5].map(|epochs| history(&accuracies[..epochs]).is_over(&recipe));
        assert_eq!(over, [false, false, false, false, false, true]);
    }
}
