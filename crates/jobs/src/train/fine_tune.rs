//! A run whose network learns: a training per fold, then the run's own.

use std::ops::ControlFlow;

use lithoscope_core::train::{Checkpoint, History, Training};
use lithoscope_core::{Calibration, Model, Progress, Recipe, Response, Trial};
use lithoscope_report::words::counted;

use super::{Design, Job};
use crate::scoring::{Labelled, Test};
use crate::{Error, Result};

/// A fold's test part, as its model answered it before any calibration.
struct Round<'a> {
    entries: Vec<Labelled<'a>>,
    responses: Vec<Response>,
    /// What that model's training photos alone gave.
    calibration: Calibration,
}

impl Job<'_> {
    /// `own` is the training of the run's model.
    pub(super) fn fine_tune<'a>(
        &self,
        design: &Design,
        own: Training<'a>,
        test: &mut Test<'a>,
    ) -> Result<(Model, History)> {
        let mut rounds = Vec::new();
        for (index, split) in design.folds.iter().enumerate() {
            let count = design.folds.len();
            (self.observer).note(&format!("Fold {} of {count}.", index + 1));
            let (model, _) = self.train(index, Training { split, ..own })?;
            let entries = super::held_out(split, own.collection);
            rounds.push(Round {
                responses: test.respond(&model, &entries, self.observer)?,
                calibration: model.card().calibration,
                entries,
            });
        }
        let (mut model, history) = self.train(rounds.len(), own)?;
        if rounds.is_empty() {
            let entries = super::held_out(own.split, own.collection);
            test.answer(&model, &entries, self.observer)?;
            return Ok((model, history));
        }

        // Each fold is calibrated on the others, and the run's model on them all.
        let trials_but = |left_out: usize| {
            let others = (rounds.iter().enumerate()).filter(|(index, _)| *index != left_out);
            let pairs = others.flat_map(|(_, round)| {
                (round.entries.iter().map(|(entry, _)| *entry)).zip(&round.responses)
            });
            Vec::from_iter(pairs.map(Trial::of))
        };
        for (index, round) in rounds.iter().enumerate() {
            let calibration = round.calibration.refined(&trials_but(index));
            let responses = round.responses.iter().cloned();
            let responses = responses.map(|response| Ok(calibration.apply(response)?));
            test.record(&round.entries, responses.collect::<Result<_>>()?);
        }
        let calibration = model.card().calibration.refined(&trials_but(rounds.len()));
        model = model.calibrated(calibration)?;

        for (index, split) in design.folds.iter().enumerate() {
            // A finished checkpoint gives its model back at once.
            let training = Training {
                split,
                checkpoint: Some(&self.folder.checkpoint(index)),
                ..own
            };
            test.illustrate(index, &training.run(&|_| ControlFlow::Continue(()))?.0)?;
        }
        Ok((model, history))
    }

    /// `index` tells the trainings of one run apart.
    fn train(&self, index: usize, training: Training) -> Result<(Model, History)> {
        let training = Training {
            checkpoint: Some(&self.folder.checkpoint(index)),
            ..training
        };
        let tell = |progress: Progress| self.observer.relay_training(progress, self.recipe.epochs);
        let (model, history) = training.run(&tell)?;
        if history.epochs.len() < self.recipe.epochs {
            let patience = counted(self.recipe.patience, "epoch");
            self.observer.note(&format!(
                "Stopped early: validation did not improve in {patience}."
            ));
        }
        self.observer
            .note(&format!("Kept the weights of epoch {}.", history.kept));
        Ok((training.calibrate(model, &tell)?, history))
    }

    /// The recipe's epochs, or as many as the time allows, or as many as an unfinished training had.
    /// Under `resume`, it fails if that training was another.
    pub(super) fn settle_epochs(&self, design: &Design, own: Training) -> Result<usize> {
        let first = Training {
            split: design.first(),
            ..own
        };
        if let Some(saved) = Checkpoint::open(&self.folder.checkpoint(0))? {
            let fitted = self.settings.time.is_some() && self.settings.resume;
            let epochs = if fitted {
                saved.recipe().epochs
            } else {
                self.recipe.epochs
            };
            let recipe = Recipe {
                epochs,
                ..self.recipe.clone()
            };
            match (Training {
                recipe: &recipe,
                ..first
            })
            .departure_from(&saved)
            {
                None if self.settings.time.is_none() || fitted => return Ok(epochs),
                Some(change) if self.settings.resume => return Err(Error::CannotResume(change)),
                _ => self
                    .observer
                    .warn("an unfinished training in this folder will be replaced by this one"),
            }
        }
        let Some(time) = self.settings.time.filter(|_| !self.recipe.arch.is_frozen()) else {
            return Ok(self.recipe.epochs);
        };
        let seconds = first.seconds_per_epoch()? * design.trainings();
        let left = time.saturating_sub(self.started.elapsed()).as_secs_f64();
        let epochs = ((left / seconds) as usize).min(Recipe::MOST_EPOCHS);
        if epochs == 0 {
            return Err(Error::TooLittleTime {
                seconds: seconds + self.started.elapsed().as_secs_f64(),
            });
        }
        self.observer
            .note(&format!("The time allows {}.", counted(epochs, "epoch")));
        Ok(epochs)
    }
}
