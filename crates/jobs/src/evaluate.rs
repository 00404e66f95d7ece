//! `evaluate`: a model's scores on labelled photos of specimens that it has not met.

use std::path::{Path, PathBuf};

use lithoscope_core::{Device, Precision};
use lithoscope_photos::CollectionSettings;
use lithoscope_report::words::{counted, some_of};
use serde::{Deserialize, Serialize};

use crate::run_folder::{METRICS, MODEL, REPORT, open_model, read_json, score_files};
use crate::scoring::Test;
use crate::{Error, LeftOut, Observer, Result, Scores, output, reading};

const HOW_KNOWN: &str = "A specimen met in training is known by a copy of one of its photos, or by \
    its name and class (--specimen none ignores names). Under another name, its other photos would \
    raise the score.";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluateSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    /// A folder for the report, if one is wanted.
    pub output: Option<PathBuf>,
    pub collection: CollectionSettings,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct EvaluateResult {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    #[serde(flatten)]
    pub scores: Scores,
}

pub fn evaluate(settings: &EvaluateSettings, observer: Observer) -> Result<EvaluateResult> {
    let model = open_model(&settings.model, settings.precision)?;
    settings.output.as_deref().map(prepare).transpose()?;
    let cache = model.photo_cache(reading::CACHE_BYTES);
    let collection =
        reading::read_collection(&settings.photos, &settings.collection, &cache, observer)?;

    let seen = collection.seen_specimens(&model.card().fingerprints);
    let known = collection.match_classes(&model.card().classes);
    let mut left_out = LeftOut {
        seen_specimens: seen.iter().filter(|seen| **seen).count(),
        ..LeftOut::in_reading(&collection)
    };
    let mut entries = Vec::new();
    for entry in &collection.entries {
        match known[entry.class] {
            _ if seen[entry.specimen] => left_out.seen_photos += 1,
            None => left_out.unknown_class += 1,
            Some(truth) => entries.push((entry, truth)),
        }
    }

    let mut omissions = Vec::new();
    if left_out.seen_photos > 0 {
        omissions.push(format!(
            "Left out {} of {} that the model met in training.",
            counted(left_out.seen_photos, "photo"),
            counted(left_out.seen_specimens, "specimen"),
        ));
    }
    if left_out.unknown_class > 0 {
        let unknown = collection
            .classes
            .iter()
            .zip(&known)
            .filter(|(_, known)| known.is_none());
        omissions.push(format!(
            "Left out {} whose label is not a class of the model: {}. Its classes are {}; --level chooses which folders or column give the labels.",
            counted(left_out.unknown_class, "photo"),
            some_of(unknown.map(|(name, _)| name)),
            some_of(&model.card().classes),
        ));
    }
    observer.note(HOW_KNOWN);
    if entries.is_empty() {
        return Err(Error::NothingToScore(omissions.join(" ")));
    }
    omissions
        .iter()
        .for_each(|omission| observer.warn(omission));
    if left_out.seen_photos == 0 {
        omissions.push("None of these photos, nor a copy of one, was met in training.".to_owned());
    }
    omissions.push(HOW_KNOWN.to_owned());

    let model = observer.place(model, settings.device, entries.len(), 1)?;
    let mut test = Test::new(&collection, &cache, model.card().views.tiles);
    test.answer(&model, &entries, observer)?;
    let basis = [omissions, collection.notes.clone()].concat();
    let scores = test.scores(model.card(), basis, left_out);
    if let Some(folder) = &settings.output {
        score_files(folder).try_for_each(|file| output::remove_if_there(&file))?;
        test.save(
            &scores,
            model.card(),
            folder,
            &reading::title(&settings.photos),
            None,
        )?;
    }
    let report = settings
        .output
        .as_ref()
        .map(|folder| folder.join(REPORT).display().to_string());
    Ok(EvaluateResult { report, scores })
}

/// An earlier evaluation may be replaced, and nothing else.
fn prepare(folder: &Path) -> Result<()> {
    let metrics = || read_json::<serde_json::Value>(&folder.join(METRICS));
    let is_ours = || {
        metrics().is_ok_and(|it| {
            ["format", "left_out"]
                .iter()
                .all(|key| it.get(key).is_some())
        })
    };
    let what = if folder.join(MODEL).exists() {
        "a run with its own report"
    } else if !is_ours() && score_files(folder).any(|file| file.exists()) {
        "another report or table of the same name"
    } else {
        return output::create_folder(folder);
    };
    Err(Error::Occupied {
        folder: folder.to_owned(),
        what,
    })
}
