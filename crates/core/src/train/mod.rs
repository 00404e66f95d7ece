//! Training every weight of a network on a collection.

mod batches;
mod history;
mod schedule;
mod start;
mod validation;

use std::ops::ControlFlow;
use std::time::Instant;

use lithoscope_network::{
    self as network, CpuExecutor, Executor, GraphSettings, Precision, Update, Weights,
};
use lithoscope_photos::{Collection, Entry, Part, PhotoCache, Split};

use crate::metrics::likeliest;
use crate::{Card, Error, Model, Recipe, Result};
use batches::Batches;
pub use history::{Epoch, History};
pub use schedule::Schedule;
use validation::Validation;

pub struct Training<'a> {
    pub recipe: &'a Recipe,
    pub collection: &'a Collection,
    pub split: &'a Split,
    /// Of photos opened for the recipe's views.
    pub cache: &'a PhotoCache,
    pub precision: Precision,
    /// Whether the photos were drawn by a program.
    pub synthetic: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// Bytes of pretrained weights.
    Download {
        done: u64,
        total: Option<u64>,
    },
    Steps {
        done: usize,
        total: usize,
    },
    Epoch(&'a Epoch),
}

/// Hears of progress, and cancels the training by breaking.
pub type Observer<'a> = &'a dyn Fn(Progress) -> ControlFlow<()>;

impl Training<'_> {
    /// Learns from the training part, and keeps the best epoch. The test part is never opened.
    pub fn run(&self, observer: Observer) -> Result<(Model, History)> {
        let (train, validation) = (self.entries(Part::Train), self.entries(Part::Validation));
        if train.iter().all(|entry| entry.class == train[0].class) {
            let class = train.first().map_or(0, |entry| entry.class);
            return Err(Error::OneClass(self.collection.classes[class].clone()));
        }
        let card = Card {
            architecture: self.recipe.arch,
            classes: self.collection.classes.clone(),
            views: self.recipe.views(),
            normalization: self
                .recipe
                .arch
                .settings(self.collection.classes.len())
                .normalization,
            heatmap_layer: self.recipe.layer().to_owned(),
            synthetic: self.synthetic,
            fingerprints: train
                .iter()
                .chain(&validation)
                .map(|entry| entry.fingerprint.clone())
                .collect(),
        };
        let graph = self.recipe.arch.graph(&GraphSettings {
            dropout: self.recipe.dropout as f32,
            stochastic_depth: self.recipe.stochastic_depth as f32,
            ..card.graph_settings()
        })?;
        graph.find(&card.heatmap_layer)?;
        let start = start::weights(self.recipe, &graph, observer)?;
        let trainer = Trainer {
            recipe: self.recipe,
            executor: Box::new(CpuExecutor::new(graph, &start, self.precision)?),
            batches: Batches::new(self.recipe, &train, self.cache)?,
            validation: Validation::new(&validation, card.views, self.cache),
            observer,
        };
        let (weights, history) = trainer.run(start)?;
        // No loss follows the last step, so only an answer shows that it did not diverge.
        let diverged = Error::Diverged {
            epoch: history.kept,
            lr: self.recipe.lr,
        };
        let model = Model::new(card, &weights, self.precision);
        match model.and_then(|model| self.try_out(model, train[0])) {
            Err(Error::NonFiniteScores | Error::Network(network::Error::WrongWeights(_))) => {
                Err(diverged)
            }
            model => Ok((model?, history)),
        }
    }

    fn try_out(&self, model: Model, entry: &Entry) -> Result<Model> {
        model
            .predict(&[&entry.file], self.cache)
            .try_for_each(|answer| answer.map(drop))?;
        Ok(model)
    }

    fn entries(&self, part: Part) -> Vec<&Entry> {
        self.split
            .indices(part)
            .into_iter()
            .map(|index| &self.collection.entries[index])
            .collect()
    }
}

struct Trainer<'a> {
    recipe: &'a Recipe,
    executor: Box<dyn Executor>,
    batches: Batches<'a>,
    validation: Validation<'a>,
    observer: Observer<'a>,
}

impl Trainer<'_> {
    fn run(mut self, mut kept: Weights) -> Result<(Weights, History)> {
        let mut history = History::default();
        for number in 1..=self.recipe.epochs {
            let epoch = self.epoch(number).map_err(|error| match error {
                Error::Network(network::Error::NonFiniteLoss) | Error::NonFiniteScores => {
                    Error::Diverged {
                        epoch: number,
                        lr: self.recipe.lr,
                    }
                }
                other => other,
            })?;
            self.report(Progress::Epoch(&epoch))?;
            if history.record(epoch) {
                kept = self.executor.weights();
            }
        }
        Ok((kept, history))
    }

    fn epoch(&mut self, number: usize) -> Result<Epoch> {
        let started = Instant::now();
        let steps = self.batches.steps_per_epoch();
        let total = steps * self.recipe.epochs;
        let mut update = Update {
            weight_decay: self.recipe.weight_decay as f32,
            ..Update::new(self.recipe.optimizer, 0.0)
        };
        let (mut loss, mut right) = (0.0, 0);
        for (draws, step) in self
            .batches
            .shuffled(number)
            .iter()
            .zip((number - 1) * steps..)
        {
            update.learning_rate = schedule::rate(self.recipe, step, total);
            let batch = self.batches.load(draws)?;
            let outcome = self.executor.train_step(&batch, &update)?;
            let answers = outcome
                .logits
                .chunks(outcome.logits.len() / draws.len())
                .map(likeliest);
            right += answers
                .zip(batch.labels)
                .filter(|(answer, label)| answer == *label)
                .count();
            loss += outcome.loss * draws.len() as f32;
            self.report(Progress::Steps {
                done: step + 1,
                total,
            })?;
        }
        let score = self.validation.score(&*self.executor)?;
        let views = self.batches.views_per_epoch();
        Ok(Epoch {
            epoch: number,
            views,
            lr: update.learning_rate,
            train_loss: loss / views as f32,
            train_accuracy: right as f32 / views as f32,
            validation_loss: score.as_ref().map(|score| score.loss),
            validation_accuracy: score.as_ref().map(|score| score.accuracy),
            seconds: started.elapsed().as_secs_f32(),
        })
    }

    fn report(&self, progress: Progress) -> Result<()> {
        (self.observer)(progress)
            .continue_value()
            .ok_or(Error::Cancelled)
    }
}
