//! `train`: from labelled photos to a run folder.

mod design;
mod fine_tune;
mod frozen;
mod pieces;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lithoscope_core::metrics::Answer;
use lithoscope_core::train::{History, Training};
use lithoscope_core::{Device, Overrides, Precision, Recipe};
use lithoscope_photos::drill::{CoreSettings, Intervals};
use lithoscope_photos::{Collection, CollectionSettings, Part, PhotoCache, Split, audit};
use lithoscope_report::{assessment, findings};
use serde::{Deserialize, Serialize};

use crate::run_folder::{MODEL, REPORT, RunFolder};
use crate::runs::Record;
use crate::scoring::{Labelled, Test};
use crate::{Error, Observer, Result, Scores, reading};
pub(crate) use design::Design;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    pub photos: Vec<PathBuf>,
    pub output: PathBuf,
    pub collection: CollectionSettings,
    /// Read where the labels are intervals of core.
    pub core: CoreSettings,
    /// The name of a built-in recipe, or a file.
    pub recipe: Option<PathBuf>,
    pub overrides: Overrides,
    pub precision: Precision,
    pub device: Device,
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
        // Only fine-tuning has epochs to fit into a time.
        let is_timed = self.time.is_some() && self.overrides.arch.is_none();
        let name = (self.recipe.as_deref()).or(is_timed.then_some(Path::new("fine-tune")));
        Ok(Recipe::new(name, &self.overrides)?)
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
    let log = Intervals::read(&settings.photos, &settings.collection, &settings.core)?;
    let pieces = settings.output.join(pieces::FOLDER);
    let settings = &match log {
        Some(_)
            if settings.collection.specimen.is_some() || settings.collection.microns.is_some() =>
        {
            let problem = "--specimen and --microns are not for logged core: each tray is a \
                           specimen, and its depths give its scale";
            return Err(Error::Usage(problem.to_owned()));
        }
        Some(_) => TrainSettings {
            photos: vec![pieces.clone()],
            collection: CollectionSettings::default(),
            ..settings.clone()
        },
        None if settings.core == CoreSettings::default() => settings.clone(),
        None => {
            let problem = "--rows, --depths and --feet are for core, whose --labels are a table \
                           with the columns hole, from, to and label";
            return Err(Error::Usage(problem.to_owned()));
        }
    };
    let job = Job::new(origin, settings, observer)?;
    job.announce();
    let side = job.recipe.views().photo_side();
    (log.map(|log| pieces::cut(&log, &pieces, side, observer))).transpose()?;
    let cache = PhotoCache::new(side, reading::CACHE_BYTES);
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
    device: Device,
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
            device: settings.device,
            folder,
            started: Instant::now(),
        })
    }

    /// Says what was made of flags that do not go together with the default.
    fn announce(&self) {
        let (settings, arch) = (self.settings, self.recipe.arch);
        if settings.recipe.is_none() && settings.overrides.arch.is_none() && !arch.is_frozen() {
            self.observer.note(&format!(
                "These flags ask for fine-tuning, so {} is trained in place of the default, a \
                 frozen DINOv2.",
                arch.title()
            ));
        }
        let mut unread = self.recipe.unread_keys();
        unread.extend((arch.is_frozen() && settings.time.is_some()).then(|| "time".to_owned()));
        if !unread.is_empty() {
            let kind = if arch.is_frozen() {
                "frozen"
            } else {
                "fine-tuned"
            };
            let unread = unread.join(", ");
            (self.observer).warn(format!(
                "{arch} is {kind}, so these have no effect: {unread}"
            ));
        }
    }

    /// `cache` holds photos opened for the recipe's views.
    pub fn run(mut self, collection: &Collection, cache: &PhotoCache) -> Result<TrainResult> {
        let design = Design::new(&self.recipe, collection)?;
        design
            .describe()
            .iter()
            .for_each(|note| self.observer.note(note));
        let (device, reason) = self
            .training(&design, collection, cache)
            .choose_device(design.trainings())?;
        self.device = device;
        reason.iter().for_each(|reason| self.observer.note(reason));
        let training = self.training(&design, collection, cache);
        self.recipe.epochs = self.settle_epochs(&design, training)?;

        let training = self.training(&design, collection, cache);
        let mut test = Test::new(collection, cache, self.recipe.tiles);
        let (model, history) = match self.recipe.arch.is_frozen() {
            true => self.fit_heads(&design, training, &mut test)?,
            false => self.fine_tune(&design, training, &mut test)?,
        };
        self.folder.save_model(&model)?;
        self.folder.save_recipe(&self.recipe)?;
        self.folder.save_history(&history, &collection.classes)?;
        self.folder.save_split(collection, &design)?;
        self.folder.save_references(&training)?;
        self.folder.save_source(&Record::of(self.settings))?;

        let basis = design.basis(collection);
        let scores = test.scores(model.card(), basis, design.left_out(collection));
        let output = &self.settings.output;
        let training = assessment::Training {
            recipe: &self.recipe,
            history: &history,
            parts: &design.parts,
            folds: design.folds.len(),
            card: model.card(),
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

    /// That of the run's own model.
    fn training<'b>(
        &'b self,
        design: &'b Design,
        collection: &'b Collection,
        cache: &'b PhotoCache,
    ) -> Training<'b> {
        Training {
            recipe: &self.recipe,
            collection,
            split: &design.split,
            cache,
            precision: self.settings.precision,
            device: self.device,
            synthetic: self.origin == Origin::Drawn,
            checkpoint: None,
            log_test: design.folds.is_empty(),
        }
    }
}

/// The test part, each entry with its label.
fn held_out<'a>(split: &Split, collection: &'a Collection) -> Vec<Labelled<'a>> {
    let entries = split
        .indices(Part::Test)
        .into_iter()
        .map(|index| &collection.entries[index]);
    entries.map(|entry| (entry, entry.class)).collect()
}
