//! `train`: from labelled photos to a run folder.

use std::collections::HashSet;
use std::path::PathBuf;

use lithoscope_core::train::{Progress, Training};
use lithoscope_core::{Overrides, Precision, Recipe};
use lithoscope_photos::{Collection, CollectionSettings, Part, PhotoCache, Split, audit};
use lithoscope_report::assessment::{self, PartSize};
use lithoscope_report::findings;
use lithoscope_report::words::counted;
use serde::{Deserialize, Serialize};

use crate::run_folder::{MODEL, REPORT, RunFolder};
use crate::scoring::Test;
use crate::{Event, LeftOut, Observer, Result, Scores, Stage, reading};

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
}

#[derive(Debug, Clone, Serialize)]
pub struct TrainResult {
    pub model: String,
    pub report: String,
    /// The test part's photos.
    #[serde(skip)]
    pub tested: Vec<PathBuf>,
    #[serde(flatten)]
    pub scores: Scores,
}

/// Where a training's photos came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Camera,
    Drawn,
}

pub fn train(settings: &TrainSettings, observer: Observer) -> Result<TrainResult> {
    train_on(Origin::Camera, settings, observer)
}

pub(crate) fn train_on(
    origin: Origin,
    settings: &TrainSettings,
    observer: Observer,
) -> Result<TrainResult> {
    let recipe = settings.recipe.as_deref().map(Recipe::load).transpose()?;
    let recipe = recipe.unwrap_or_default().with(&settings.overrides)?;
    let run = RunFolder::claim(&settings.output, settings.overwrite)?;

    let cache = PhotoCache::new(recipe.views().photo_side(), reading::CACHE_BYTES);
    let collection =
        reading::read_collection(&settings.photos, &settings.collection, &cache, observer)?;
    observer.note(&findings::summary(&audit(&collection)));
    let split = Split::new(&collection, recipe.split, recipe.seed.into());
    let parts = [Part::Train, Part::Validation, Part::Test]
        .map(|part| size(part, &collection, split.indices(part)));
    let division = describe(&parts);
    observer.note(&division);
    split.notes.iter().for_each(|note| observer.note(note));

    let training = Training {
        recipe: &recipe,
        collection: &collection,
        split: &split,
        cache: &cache,
        precision: settings.precision,
        synthetic: origin == Origin::Drawn,
    };
    let (model, history) = training.run(&|progress| observer.0(event(progress, recipe.epochs)))?;
    run.save_model(&model)?;
    run.save_recipe(&recipe)?;
    run.save_history(&history)?;
    run.save_split(&collection, &split)?;
    observer.note(&format!("Kept the weights of epoch {}.", history.kept));

    let entries = split
        .indices(Part::Test)
        .into_iter()
        .map(|index| &collection.entries[index]);
    let tested = entries.clone().map(|entry| entry.file.clone()).collect();
    let entries = entries.map(|entry| (entry, entry.class)).collect();
    let leaked = split
        .leaked
        .iter()
        .copied()
        .filter(|&index| split.parts[index] == Part::Test);
    let leaked = size(Part::Test, &collection, leaked.collect());
    let left_out = LeftOut {
        seen_specimens: leaked.specimens,
        seen_photos: leaked.photos,
        ..LeftOut::in_reading(&collection)
    };
    let basis = [&[division], &*collection.notes, &split.notes].concat();
    let test = Test {
        model: &model,
        collection: &collection,
        cache: &cache,
        entries,
    };
    let scored = test.score(basis, left_out, observer)?;
    let training = assessment::Training {
        recipe: &recipe,
        history: &history,
        parts: &parts,
    };
    scored.save(
        &settings.output,
        &reading::title(&settings.photos),
        Some(training),
    )?;

    let path = |name| settings.output.join(name).display().to_string();
    Ok(TrainResult {
        model: path(MODEL),
        report: path(REPORT),
        tested,
        scores: scored.scores,
    })
}

fn size(part: Part, collection: &Collection, entries: Vec<usize>) -> PartSize {
    let specimens: HashSet<usize> = entries
        .iter()
        .map(|&index| collection.entries[index].specimen)
        .collect();
    PartSize {
        part,
        photos: entries.len(),
        specimens: specimens.len(),
    }
}

fn describe([train, validation, test]: &[PartSize; 3]) -> String {
    let size = |part: &PartSize| match part.photos {
        0 => "none".to_owned(),
        photos => format!(
            "{} of {}",
            counted(photos, "photo"),
            counted(part.specimens, "specimen")
        ),
    };
    format!(
        "To learn from: {}. To choose the epoch: {}. Set aside for the test: {}.",
        size(train),
        size(validation),
        size(test),
    )
}

fn event(progress: Progress, epochs: usize) -> Event {
    match progress {
        Progress::Download { done, total } => Event::Progress {
            stage: Stage::Downloading,
            done: done as usize,
            total: total.unwrap_or(done) as usize,
        },
        Progress::Steps { done, total } => Event::Progress {
            stage: Stage::Training,
            done,
            total,
        },
        Progress::Epoch(epoch) => Event::Epoch { epoch, of: epochs },
    }
}
