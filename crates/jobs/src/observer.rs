//! How a job tells its caller what it is doing, and how the caller stops it.

use std::ops::ControlFlow;

use lithoscope_core::train::Epoch;
use lithoscope_core::{Device, Model, Progress};
use serde::Serialize;

use crate::{Error, Result};

/// Called from any thread. Breaking cancels the job at its next report of progress.
#[derive(Clone, Copy)]
pub struct Observer<'a>(pub &'a (dyn Fn(Event) -> ControlFlow<()> + Sync));

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Event<'a> {
    Progress {
        stage: Stage,
        done: usize,
        total: usize,
    },
    Epoch {
        epoch: &'a Epoch,
        of: usize,
    },
    /// What was inferred or chosen, in a sentence.
    Note(&'a str),
    /// What went wrong without stopping the job.
    Warning(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Reading,
    /// Counted in trays of core.
    Cutting,
    /// Counted in bytes.
    Downloading,
    /// Counted in steps.
    Training,
    /// Counted in photos, as their features are computed.
    Describing,
    Predicting,
    Explaining,
    /// Counted in layers.
    Compressing,
}

impl Stage {
    pub fn title(self) -> &'static str {
        match self {
            Self::Reading => "Reading photos",
            Self::Cutting => "Cutting core",
            Self::Downloading => "Downloading weights",
            Self::Training => "Training",
            Self::Describing => "Computing features",
            Self::Predicting => "Identifying",
            Self::Explaining => "Explaining",
            Self::Compressing => "Trying each layer",
        }
    }
}

impl Observer<'_> {
    /// For a job that nobody watches.
    pub const SILENT: Observer<'static> = Observer(&|_| ControlFlow::Continue(()));

    pub(crate) fn progress(self, stage: Stage, done: usize, total: usize) -> Result<()> {
        self.0(Event::Progress { stage, done, total })
            .continue_value()
            .ok_or(Error::Cancelled)
    }

    /// Passes on the counts of work that has one stage.
    pub(crate) fn relay(self, stage: Stage, progress: Progress) -> ControlFlow<()> {
        match progress {
            Progress::Steps { done, total } | Progress::Photos { done, total } => {
                self.0(Event::Progress { stage, done, total })
            }
            _ => ControlFlow::Continue(()),
        }
    }

    /// Passes on all that a training of so many epochs says.
    pub(crate) fn relay_training(self, progress: Progress, epochs: usize) -> ControlFlow<()> {
        match progress {
            Progress::Download { done, total } => self.0(Event::Progress {
                stage: Stage::Downloading,
                done: done as usize,
                total: total.unwrap_or(done) as usize,
            }),
            Progress::Resumed(done) => {
                self.0(Event::Note(&format!("Going on after epoch {done}.")))
            }
            Progress::Steps { .. } => self.relay(Stage::Training, progress),
            Progress::Photos { .. } => self.relay(Stage::Describing, progress),
            Progress::Epoch(epoch) => self.0(Event::Epoch { epoch, of: epochs }),
        }
    }

    pub(crate) fn note(self, sentence: &str) {
        _ = self.0(Event::Note(sentence));
    }

    /// As [`Model::placed`], with the reason told.
    pub(crate) fn place(
        self,
        model: Model,
        device: Device,
        photos: usize,
        passes: usize,
    ) -> Result<Model> {
        let (model, reason) = model.placed(device, photos, passes)?;
        reason.iter().for_each(|reason| self.note(reason));
        Ok(model)
    }

    pub(crate) fn warn(self, problem: impl ToString) {
        _ = self.0(Event::Warning(&problem.to_string()));
    }
}
