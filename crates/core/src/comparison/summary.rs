//! The figures of one run, or their means over several seeds.

use serde::Serialize;

use super::{Outcome, Run};
use crate::metrics::{Evaluation, Metrics, mean};
use crate::train::Epoch;

/// A figure is `None` where its part of the split is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Summary {
    /// Of the epoch that was kept.
    pub validation_accuracy: Option<f64>,
    pub validation_loss: Option<f64>,
    /// This and the rest are of the test part.
    pub accuracy: Option<f64>,
    pub accuracy_interval: Option<[f64; 2]>,
    /// The lowest and the highest of several runs.
    pub accuracy_range: Option<[f64; 2]>,
    pub specimen_accuracy: Option<f64>,
    pub view_accuracy: Option<f64>,
    pub macro_precision: Option<f64>,
    pub macro_recall: Option<f64>,
    pub macro_f1: Option<f64>,
    pub macro_auc: Option<f64>,
    /// Of all epochs, validation included.
    pub training_seconds: Option<f64>,
    pub training_views_per_second: Option<f64>,
    pub answering_views_per_second: Option<f64>,
}

impl Summary {
    pub fn new(classes: &[String], runs: &[&Run]) -> Self {
        let outcomes = || runs.iter().map(|run| &run.outcome);
        let validated = |figure: fn(&Epoch) -> Option<f32>| {
            let kept = outcomes().filter_map(|Outcome { history, .. }| {
                (history.epochs.iter()).find(|epoch| epoch.epoch == history.kept)
            });
            mean(kept.filter_map(figure).map(f64::from))
        };
        let total = |figure: fn(&Epoch) -> f64| {
            mean(outcomes().map(|outcome| outcome.history.epochs.iter().map(figure).sum()))
        };
        let tests: Vec<_> = outcomes()
            .filter_map(|outcome| Evaluation::new(classes, &outcome.answers))
            .collect();
        let photos = || tests.iter().map(|test| &test.photos);
        let tested = |figure: fn(&Metrics) -> f64| mean(photos().map(figure));
        let extreme = |pick: fn(f64, f64) -> f64| photos().map(|test| test.accuracy).reduce(pick);
        let seconds = total(|epoch| epoch.seconds.into());
        Self {
            validation_accuracy: validated(|epoch| epoch.validation_accuracy),
            validation_loss: validated(|epoch| epoch.validation_loss),
            accuracy: tested(|test| test.accuracy),
            accuracy_interval: tested(|test| test.accuracy_interval[0])
                .zip(tested(|test| test.accuracy_interval[1]))
                .map(Into::into),
            accuracy_range: (extreme(f64::min).zip(extreme(f64::max)))
                .filter(|_| runs.len() > 1)
                .map(Into::into),
            specimen_accuracy: mean(tests.iter().map(|test| test.specimens.accuracy)),
            view_accuracy: mean(outcomes().filter_map(|each| Some(each.views.as_ref()?.accuracy))),
            macro_precision: tested(|test| test.macro_precision),
            macro_recall: tested(|test| test.macro_recall),
            macro_f1: tested(|test| test.macro_f1),
            macro_auc: mean(photos().filter_map(|test| test.macro_auc)),
            training_seconds: seconds,
            training_views_per_second: (total(|epoch| epoch.views as f64).zip(seconds))
                .map(|(views, seconds)| views / seconds),
            answering_views_per_second: mean(
                outcomes().map(|outcome| outcome.answering_views_per_second),
            ),
        }
    }
}
