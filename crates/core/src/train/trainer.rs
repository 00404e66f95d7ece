//! The loop over epochs and steps.

use std::time::{Duration, Instant};

use lithoscope_network::{self as network, Executor, Update, Weights};

use super::batches::{Batches, Draw};
use super::checkpoint::State;
use super::held_out::HeldOut;
use super::{Epoch, History, schedule};
use crate::metrics::{Accuracy, Metrics, cross_entropy, likeliest};
use crate::progress::{Observer, Progress, report};
use crate::{Device, Error, Recipe, Result};

/// Checkpoints may take this share of a training's time.
const CHECKPOINT_SHARE: f64 = 0.03;
/// A GPU can be lost at any moment, so there every epoch that ends so long after a save is saved.
const MOST_UNSAVED: Duration = Duration::from_secs(5);

pub(super) struct Trainer<'a> {
    pub recipe: &'a Recipe,
    pub classes: &'a [String],
    pub executor: Box<dyn Executor>,
    pub device: Device,
    pub batches: Batches<'a>,
    pub validation: HeldOut<'a>,
    /// Photos whose precision is logged. They choose nothing.
    pub logged: HeldOut<'a>,
}

/// Sums over views.
#[derive(Default)]
struct Tally {
    loss: f32,
    right: usize,
}

impl Trainer<'_> {
    /// Goes on from `state` to the end, and returns the kept weights.
    pub fn run(
        mut self,
        mut state: State,
        observer: Observer,
        save: impl Fn(&State, &dyn Executor) -> Result<()>,
    ) -> Result<(Weights, History)> {
        let mut next_save = Instant::now();
        while !state.history.is_over(self.recipe) {
            let number = state.history.epochs.len() + 1;
            let epoch = self.epoch(number, observer).map_err(|error| match error {
                Error::Network(network::Error::NonFiniteLoss) | Error::NonFiniteScores => {
                    Error::Diverged {
                        epoch: number,
                        lr: self.recipe.lr,
                    }
                }
                other => other,
            })?;
            if state.history.record(epoch.clone()) && epoch.validation_accuracy.is_some() {
                drop(state.kept.take());
                state.kept = Some(self.executor.read_weights()?);
            }
            if !state.history.is_over(self.recipe) && Instant::now() >= next_save {
                let started = Instant::now();
                save(&state, &*self.executor)?;
                next_save = started + started.elapsed().div_f64(CHECKPOINT_SHARE);
                if self.device == Device::Gpu {
                    next_save = next_save.min(Instant::now() + MOST_UNSAVED);
                }
            }
            report(observer, Progress::Epoch(&epoch))?;
        }
        Ok((
            state
                .kept
                .map_or_else(|| self.executor.read_weights(), Ok)?,
            state.history,
        ))
    }

    /// From a few steps and one scoring, with the checkpoints' share.
    pub fn seconds_per_epoch(mut self) -> Result<f64> {
        const ENOUGH: Duration = Duration::from_millis(500);
        let batches = self.batches.shuffled(1);
        // The first step also reserves memory. At a rate of zero, none can diverge.
        self.step(&batches[0], 0.0, &mut Tally::default())?;
        let (started, mut steps) = (Instant::now(), 0);
        for draws in batches
            .iter()
            .rev()
            .take_while(|_| started.elapsed() < ENOUGH)
        {
            self.step(draws, 0.0, &mut Tally::default())?;
            steps += 1;
        }
        let learning =
            started.elapsed().as_secs_f64() * batches.len() as f64 / f64::from(steps.max(1));
        let started = Instant::now();
        self.validation.answers(&*self.executor)?;
        self.logged.answers(&*self.executor)?;
        Ok((learning + started.elapsed().as_secs_f64()) * (1.0 + CHECKPOINT_SHARE))
    }

    fn epoch(&mut self, number: usize, observer: Observer) -> Result<Epoch> {
        let started = Instant::now();
        let batches = self.batches.shuffled(number);
        let total = batches.len() * self.recipe.epochs;
        let (mut tally, mut lr) = (Tally::default(), 0.0);
        for (draws, step) in batches.iter().zip((number - 1) * batches.len()..) {
            lr = schedule::rate(self.recipe, step, total);
            self.step(draws, lr, &mut tally)?;
            report(
                observer,
                Progress::Steps {
                    done: step + 1,
                    total,
                },
            )?;
        }
        let validation = self.validation.answers(&*self.executor)?;
        let accuracy = Accuracy::new(&validation);
        let logged = Metrics::new(self.classes, &self.logged.answers(&*self.executor)?);
        let classes = logged.iter().flat_map(|metrics| metrics.classes.values());
        let views = self.batches.views_per_epoch();
        Ok(Epoch {
            epoch: number,
            views,
            lr,
            train_loss: tally.loss / views as f32,
            train_accuracy: tally.right as f32 / views as f32,
            validation_loss: accuracy.is_some().then(|| cross_entropy(&validation)),
            validation_accuracy: accuracy.map(|accuracy| accuracy.accuracy as f32),
            test_precision: classes.map(|class| class.precision as f32).collect(),
            seconds: started.elapsed().as_secs_f32(),
        })
    }

    fn step(&mut self, draws: &[Draw], learning_rate: f32, tally: &mut Tally) -> Result<()> {
        let update = Update {
            optimizer: self.recipe.optimizer,
            learning_rate,
            weight_decay: self.recipe.decay() as f32,
            momentum: self.recipe.momentum as f32,
            alpha: self.recipe.alpha as f32,
        };
        let batch = self.batches.load(draws)?;
        let outcome = self.executor.train_step(&batch, &update)?;
        let answers = outcome.logits.chunks(self.classes.len()).map(likeliest);
        tally.right += answers
            .zip(batch.labels)
            .filter(|(answer, label)| answer == *label)
            .count();
        tally.loss += outcome.loss * draws.len() as f32;
        Ok(())
    }
}
