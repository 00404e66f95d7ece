//! What each epoch achieved, and which one to keep.

use serde::{Deserialize, Serialize};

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
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(accuracies: &[Option<f32>]) -> usize {
        let mut history = History::default();
        for (&validation_accuracy, epoch) in accuracies.iter().zip(1..) {
            history.record(Epoch {
                epoch,
                validation_accuracy,
                ..Epoch::default()
            });
        }
        history.kept
    }

    #[test]
    fn the_last_of_the_most_accurate_epochs_is_kept() {
        assert_eq!(kept(&[0.5, 0.9, 0.7, 0.9, 0.8].map(Some)), 4);
    }

    #[test]
    fn without_validation_the_last_epoch_is_kept() {
        assert_eq!(kept(&[None; 3]), 3);
    }
}
