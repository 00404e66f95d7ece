//! `predict`: a class for each photo, handed on as soon as it is known.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lithoscope_core::Precision;
use lithoscope_core::metrics::likeliest;
use lithoscope_photos::find_photos;
use lithoscope_report::table::{self, Cell, TableWriter};
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Error, Observer, Result, Stage, output};

/// Of the table, around the probabilities.
const FIRST_COLUMNS: [&str; 3] = ["file", "label", "confidence"];
const LAST_COLUMN: &str = "error";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    /// A table to write, ending in `.csv` or `.xlsx`.
    pub output: Option<PathBuf>,
    pub precision: Precision,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Prediction {
    Identified(Identification),
    Unreadable { file: String, error: String },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Identification {
    pub file: String,
    /// The likeliest class.
    pub label: String,
    /// Its probability.
    pub confidence: f32,
    pub probabilities: IndexMap<String, f32>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PredictResult {
    pub identified: usize,
    pub unreadable: usize,
}

/// Gives each prediction to `receive`, in the order of the files. Breaking cancels the job.
pub fn predict(
    settings: &PredictSettings,
    observer: Observer,
    mut receive: impl FnMut(&Prediction) -> ControlFlow<()>,
) -> Result<PredictResult> {
    let model = open_model(&settings.model, settings.precision)?;
    let classes = &model.card().classes;
    let found = find_photos(&settings.photos)?;
    let mut table = settings
        .output
        .as_deref()
        .map(|path| create_table(path, classes))
        .transpose()?;

    let cache = model.photo_cache(0);
    let total = found.unreadable.len() + found.files.len();
    let unsearched = found
        .unreadable
        .iter()
        .map(|place| (&place.file, Ok(Err(place.clone()))));
    let mut result = PredictResult::default();
    for (file, outcome) in
        unsearched.chain(found.files.iter().zip(model.predict(&found.files, &cache)))
    {
        let prediction = match outcome? {
            Ok(probabilities) => {
                result.identified += 1;
                Prediction::Identified(Identification::new(file, classes, &probabilities.photo))
            }
            Err(unreadable) => {
                result.unreadable += 1;
                observer.warn(&unreadable);
                Prediction::Unreadable {
                    file: file.display().to_string(),
                    error: unreadable.cause,
                }
            }
        };
        if let Some(table) = &mut table {
            table.row(prediction.cells(classes.len()))?;
        }
        receive(&prediction)
            .continue_value()
            .ok_or(Error::Cancelled)?;
        observer.progress(
            Stage::Predicting,
            result.identified + result.unreadable,
            total,
        )?;
    }
    if result.identified == 0 {
        return Err(Error::NothingReadable);
    }
    table.map(TableWriter::finish).transpose()?;
    Ok(result)
}

impl Identification {
    pub(crate) fn new(file: &Path, classes: &[String], probabilities: &[f32]) -> Self {
        let answer = likeliest(probabilities);
        Self {
            file: file.display().to_string(),
            label: classes[answer].clone(),
            confidence: probabilities[answer],
            probabilities: classes
                .iter()
                .cloned()
                .zip(probabilities.iter().copied())
                .collect(),
        }
    }

    /// The `count` likeliest classes, the answer first.
    pub fn ranking(&self, count: usize) -> Vec<(String, f32)> {
        let ranked = self
            .probabilities
            .clone()
            .sorted_by(|_, a, _, b| b.total_cmp(a));
        ranked.take(count).collect()
    }
}

pub(crate) fn probability_columns(classes: &[String]) -> Vec<String> {
    classes.iter().map(|class| format!("p({class})")).collect()
}

fn create_table(path: &Path, classes: &[String]) -> Result<TableWriter> {
    let is_ours = |header: Vec<String>| match header.as_slice() {
        [first @ .., last] => {
            first.iter().take(FIRST_COLUMNS.len()).eq(&FIRST_COLUMNS) && last == LAST_COLUMN
        }
        [] => true,
    };
    // It might be the user's table of labels, which the answers would then pass for.
    if path.exists() && !table::header(path).is_some_and(is_ours) {
        return Err(Error::ForeignTable(path.to_owned()));
    }
    path.parent().map(output::create_folder).transpose()?;
    let columns = probability_columns(classes);
    let header = FIRST_COLUMNS
        .into_iter()
        .chain(columns.iter().map(String::as_str));
    Ok(TableWriter::create(path, header.chain([LAST_COLUMN]))?)
}

impl Prediction {
    fn cells(&self, classes: usize) -> Vec<Cell<'_>> {
        match self {
            Self::Identified(Identification {
                file,
                label,
                confidence,
                probabilities,
            }) => {
                let answer = [
                    Cell::Text(file),
                    Cell::Text(label),
                    Cell::Number(*confidence),
                ];
                let probabilities = probabilities.values().copied().map(Cell::Number);
                answer
                    .into_iter()
                    .chain(probabilities)
                    .chain([Cell::Empty])
                    .collect()
            }
            Self::Unreadable { file, error } => [
                vec![Cell::Text(file)],
                vec![Cell::Empty; 2 + classes],
                vec![Cell::Text(error)],
            ]
            .concat(),
        }
    }
}
