//! `train`: from labelled photos to a run folder.

mod design;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lithoscope_core::metrics::Answer;
use lithoscope_core::train::{Checkpoint, History, Progress, Training};
use lithoscope_core::{Model, Overrides, Precision, Recipe};
use lithoscope_photos::{Collection, CollectionSettings, Entry, Part, PhotoCache, Split, audit};
use lithoscope_report::words::counted;
use lithoscope_report::{assessment, findings};
use serde::{Deserialize, Serialize};

use crate::run_folder::{MODEL, REPORT, RunFolder};
use crate::scoring::Test;
use crate::{Error, Event, Observer, Result, Scores, Stage, reading};
pub(crate) use design::Design;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    pub photos: Vec<PathBuf>,
    pub output: PathBuf,
    pub collection: CollectionSettings,
    /// The name of a built-in recipe, or a file.
    pub recipe: Option<PathBuf>,
    pub overrides: Overrides,
    pub precision: Precision,
    /// Replace a run that is already in `output`, once the new one has a model.
    pub overwrite: bool,
    /// Refuse to start anew where `output` holds an unfinished training that differs from this
    /// one. One that does not differ is always continued.
    pub resume: bool,
    /// Train for as many epochs as fit in this, whatever the recipe says.
    pub time: Option<Duration>,
}

#[derive(Debug, Clone, Serialize)]
pub struct TrainResult {
    pub model: String,
    pub report: String,
    #[serde(flatten)]
    pub scores: Scores,
    /// Of the run's model.
    #[serde(skip)]
    pub history: History,
    /// The held-out photos, of all folds if there are any, and the answer for each.
    #[serde(skip)]
    pub tested: Vec<PathBuf>,
    #[serde(skip)]
    pub answers: Vec<Answer>,
}

/// Where a training's photos came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Camera,
    Drawn,
}

impl TrainSettings {
    /// With the overrides applied.
    pub fn recipe(&self) -> Result<Recipe> {
        let recipe = self.recipe.as_deref().map(Recipe::load).transpose()?;
        Ok(recipe.unwrap_or_default().with(&self.overrides)?)
    }
}

pub fn train(settings: &TrainSettings, observer: Observer) -> Result<TrainResult> {
    train_on(Origin::Camera, settings, observer)
}

pub(crate) fn train_on(
    origin: Origin,
    settings: &TrainSettings,
    observer: Observer,
) -> Result<TrainResult> {
    let job = Job::new(origin, settings, observer)?;
    let cache = PhotoCache::new(job.recipe.views().photo_side(), reading::CACHE_BYTES);
    let collection =
        reading::read_collection(&settings.photos, &settings.collection, &cache, observer)?;
    observer.note(&findings::summary(&audit(&collection)));
    job.run(&collection, &cache)
}

/// A training that has its recipe and its folder, and waits for its collection.
pub(crate) struct Job<'a> {
    origin: Origin,
    settings: &'a TrainSettings,
    observer: Observer<'a>,
    recipe: Recipe,
    folder: RunFolder<'a>,
    started: Instant,
}

impl<'a> Job<'a> {
    pub fn new(
        origin: Origin,
        settings: &'a TrainSettings,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let recipe = settings.recipe()?;
        let folder = RunFolder::claim(&settings.output, settings.overwrite, settings.resume)?;
        Ok(Self {
            origin,
            settings,
            observer,
            recipe,
            folder,
            started: Instant::now(),
        })
    }

    /// `cache` holds photos opened for the recipe's views.
    pub fn run(mut self, collection: &Collection, cache: &PhotoCache) -> Result<TrainResult> {
        let design = Design::new(&self.recipe, collection)?;
        design
            .describe()
            .iter()
            .for_each(|note| self.observer.note(note));
        self.recipe.epochs = self.settle_epochs(&design, collection, cache)?;

        let mut test = Test::new(collection, cache);
        for (index, fold) in design.folds.iter().enumerate() {
            self.observer
                .note(&format!("Fold {} of {}.", index + 1, design.folds.len()));
            let (model, _) = self.train(index, self.training(fold, collection, cache))?;
            test.answer(&model, held_out(fold, collection), self.observer)?;
        }
        let training = self.training(&design.split, collection, cache);
        let (model, history) = self.train(design.folds.len(), training)?;
        self.folder.save_model(&model)?;
        self.folder.save_recipe(&self.recipe)?;
        self.folder.save_history(&history, &collection.classes)?;
        self.folder.save_split(collection, &design)?;
        test.answer(&model, held_out(&design.split, collection), self.observer)?;

        let basis = design.basis(collection);
        let scores = test.scores(model.card(), basis, design.left_out(collection));
        let output = &self.settings.output;
        let training = assessment::Training {
            recipe: &self.recipe,
            history: &history,
            parts: &design.parts,
        };
        test.save(
            &scores,
            model.card(),
            output,
            &reading::title(&self.settings.photos),
            Some(training),
        )?;
        self.folder.remove_checkpoints()?;
        let [model, report] = [MODEL, REPORT].map(|name| output.join(name).display().to_string());
        let tested = test
            .entries
            .iter()
            .map(|entry| entry.file.clone())
            .collect();
        Ok(TrainResult {
            model,
            report,
            scores,
            history,
            tested,
            answers: test.answers,
        })
    }

    fn training<'b>(
        &'b self,
        split: &'b Split,
        collection: &'b Collection,
        cache: &'b PhotoCache,
    ) -> Training<'b> {
        Training {
            recipe: &self.recipe,
            collection,
            split,
            cache,
            precision: self.settings.precision,
            synthetic: self.origin == Origin::Drawn,
            checkpoint: None,
            log_test: self.recipe.folds == 0,
        }
    }

    /// `index` tells the trainings of one run apart.
    fn train(&self, index: usize, training: Training) -> Result<(Model, History)> {
        let checkpoint = self.folder.checkpoint(index);
        let training = Training {
            checkpoint: Some(&checkpoint),
            ..training
        };
        let (model, history) =
            training.run(&|progress| relay(progress, self.recipe.epochs, self.observer))?;
        if history.epochs.len() < self.recipe.epochs {
            let patience = counted(self.recipe.patience, "epoch");
            self.observer.note(&format!(
                "Stopped early: validation did not improve in {patience}."
            ));
        }
        self.observer
            .note(&format!("Kept the weights of epoch {}.", history.kept));
        Ok((model, history))
    }

    /// The recipe's epochs, or as many as the time allows, or as many as an unfinished training had.
    fn settle_epochs(
        &self,
        design: &Design,
        collection: &Collection,
        cache: &PhotoCache,
    ) -> Result<usize> {
        let first = self.training(design.first(), collection, cache);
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
                _ => self.observer.warn(
                    "an unfinished training in this folder will be replaced after the first epoch",
                ),
            }
        }
        let Some(time) = self.settings.time else {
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

pub(crate) fn relay(progress: Progress, epochs: usize, observer: Observer) -> ControlFlow<()> {
    let tell = observer.0;
    match progress {
        Progress::Download { done, total } => {
            let (done, total) = (done as usize, total.unwrap_or(done) as usize);
            tell(Event::Progress {
                stage: Stage::Downloading,
                done,
                total,
            })
        }
        Progress::Resumed(done) => tell(Event::Note(&format!("Going on after epoch {done}."))),
        Progress::Steps { done, total } => tell(Event::Progress {
            stage: Stage::Training,
            done,
            total,
        }),
        Progress::Epoch(epoch) => tell(Event::Epoch { epoch, of: epochs }),
    }
}

/// The test part, each entry with its label.
fn held_out<'a>(split: &Split, collection: &'a Collection) -> Vec<(&'a Entry, usize)> {
    let entries = split
        .indices(Part::Test)
        .into_iter()
        .map(|index| &collection.entries[index]);
    entries.map(|entry| (entry, entry.class)).collect()
}
