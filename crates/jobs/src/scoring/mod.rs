//! Scoring a model on held-out photos, and writing it up: the end of `train`, and most of `evaluate`.

mod examples;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use indexmap::IndexMap;
use lithoscope_core::metrics::{Accuracy, Answer, Evaluation, Metrics};
use lithoscope_core::{Card, Model, Probabilities};
use lithoscope_photos::{Collection, Entry, Finding, PhotoCache, Tiling, audit};
use lithoscope_report::assessment::{Assessment, Breakdown, Example, Training};
use lithoscope_report::table::{Cell, TableWriter};
use serde::Serialize;

use crate::audit::illustrate;
use crate::predict::probability_columns;
use crate::run_folder::{METRICS, PREDICTIONS, REPORT, figure_path};
use crate::{Observer, Result, Stage, output};

/// Of `metrics.json`, and so of the folder that holds it.
const FORMAT: u32 = 1;
/// Of each kind: a report has to stay small enough to send.
const FINDINGS_SHOWN: usize = 12;

/// The contents of `metrics.json`.
#[derive(Debug, Clone, Serialize)]
pub struct Scores {
    pub format: u32,
    /// `photos` and `specimens`, unless no photo was held out.
    #[serde(flatten)]
    pub evaluation: Option<Evaluation>,
    /// Only for a model that answers from tiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub views: Option<Metrics>,
    pub by_light: IndexMap<String, Accuracy>,
    pub by_magnification: IndexMap<String, Accuracy>,
    pub left_out: LeftOut,
    /// What the scores rest on, in sentences.
    pub basis: Vec<String>,
    /// Of the audit of the whole collection.
    pub findings: Vec<Finding>,
    /// False where nothing grouped the photos, so that each was taken as its own specimen.
    pub grouped: bool,
    pub synthetic: bool,
}

/// How many were not scored, by cause.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LeftOut {
    /// Specimens that the model had met, and all their photos.
    pub seen_specimens: usize,
    pub seen_photos: usize,
    /// Photos of classes that the model does not have.
    pub unknown_class: usize,
    pub unlabelled: usize,
    pub unreadable: usize,
}

impl LeftOut {
    pub(crate) fn in_reading(collection: &Collection) -> Self {
        Self {
            unlabelled: collection.unlabelled.len(),
            unreadable: collection.unreadable.len(),
            ..Self::default()
        }
    }
}

/// The answers of one model, or of each fold's, for photos that it had not met.
pub(crate) struct Test<'a> {
    collection: &'a Collection,
    cache: &'a PhotoCache,
    pub entries: Vec<&'a Entry>,
    /// One per entry.
    pub answers: Vec<Answer>,
    /// One per view, where views are tiles.
    tile_answers: Vec<Answer>,
    examples: Vec<Example>,
}

impl<'a> Test<'a> {
    pub fn new(collection: &'a Collection, cache: &'a PhotoCache) -> Self {
        Self {
            collection,
            cache,
            entries: Vec::new(),
            answers: Vec::new(),
            tile_answers: Vec::new(),
            examples: Vec::new(),
        }
    }

    /// Each entry comes with its label among the model's classes.
    pub fn answer(
        &mut self,
        model: &Model,
        entries: Vec<(&'a Entry, usize)>,
        observer: Observer,
    ) -> Result<()> {
        let files: Vec<&Path> = entries.iter().map(|(entry, _)| &*entry.file).collect();
        let tiled = matches!(model.card().views.tiles, Tiling::Adaptive(_));
        let mut answers = Vec::new();
        for (prediction, &(entry, truth)) in model.predict(&files, self.cache).zip(&entries) {
            let Probabilities { photo, views } = prediction??;
            let answer = |probabilities| Answer {
                truth,
                specimen: entry.specimen,
                probabilities,
            };
            answers.push(answer(photo));
            if tiled {
                self.tile_answers.extend(views.into_iter().map(answer));
            }
            observer.progress(Stage::Predicting, answers.len(), files.len())?;
        }
        self.examples
            .extend(examples::draw(model, self.cache, &files, &answers)?);
        examples::keep_telling(&mut self.examples);
        self.entries
            .extend(entries.into_iter().map(|(entry, _)| entry));
        self.answers.extend(answers);
        Ok(())
    }

    pub fn scores(&self, card: &Card, basis: Vec<String>, left_out: LeftOut) -> Scores {
        Scores {
            format: FORMAT,
            evaluation: Evaluation::new(&card.classes, &self.answers),
            views: Metrics::new(&card.classes, &self.tile_answers),
            by_light: self.accuracy_by(|entry| entry.light),
            by_magnification: self.accuracy_by(|entry| entry.magnification),
            left_out,
            basis,
            findings: audit(self.collection),
            grouped: self.collection.grouped,
            synthetic: card.synthetic,
        }
    }

    /// Photos whose condition is unknown are in no group.
    fn accuracy_by<T: Ord + Display>(
        &self,
        condition: impl Fn(&Entry) -> Option<T>,
    ) -> IndexMap<String, Accuracy> {
        let mut groups = BTreeMap::<T, Vec<Answer>>::new();
        for (entry, answer) in self.entries.iter().zip(&self.answers) {
            if let Some(value) = condition(entry) {
                groups.entry(value).or_default().push(answer.clone());
            }
        }
        let score = |(value, answers): (T, Vec<Answer>)| {
            Some((value.to_string(), Accuracy::new(&answers)?))
        };
        groups.into_iter().filter_map(score).collect()
    }

    pub fn save(
        &self,
        scores: &Scores,
        card: &Card,
        folder: &Path,
        subject: &str,
        training: Option<Training>,
    ) -> Result<()> {
        let json = serde_json::to_string_pretty(scores).expect("scores are JSON's values");
        output::write(&folder.join(METRICS), json + "\n")?;
        self.save_predictions(&card.classes, &folder.join(PREDICTIONS))?;

        let Scores {
            evaluation,
            by_light,
            by_magnification,
            basis,
            findings,
            grouped,
            synthetic,
            ..
        } = scores;
        let breakdowns = [("light", by_light), ("magnification", by_magnification)];
        let report = Assessment {
            subject,
            synthetic: *synthetic,
            quarters: card.views.tiles == Tiling::Quarters,
            grouped: *grouped,
            classes: &card.classes,
            views: scores.views.as_ref(),
            answers: &self.answers,
            evaluation: evaluation.as_ref(),
            basis,
            breakdowns: &breakdowns.map(|(condition, groups)| Breakdown { condition, groups }),
            examples: &self.examples,
            findings: &illustrate(findings, FINDINGS_SHOWN, self.cache),
            training,
        }
        .render()?;
        output::create_folder(&folder.join("figures"))?;
        for figure in report.figures {
            output::write(&figure_path(folder, figure.name), figure.svg)?;
        }
        output::write(&folder.join(REPORT), report.html)
    }

    fn save_predictions(&self, classes: &[String], path: &Path) -> Result<()> {
        let columns = probability_columns(classes);
        let header = ["file", "label", "specimen", "predicted", "confidence"];
        let mut table = TableWriter::create(
            path,
            header.into_iter().chain(columns.iter().map(String::as_str)),
        )?;
        for (entry, answer) in self.entries.iter().zip(&self.answers) {
            let (file, predicted) = (entry.file.to_string_lossy(), answer.predicted());
            let specimen = &self.collection.specimens[entry.specimen];
            let names = [
                &*file,
                &classes[answer.truth],
                specimen,
                &classes[predicted],
            ];
            let numbers = [&answer.probabilities[predicted]]
                .into_iter()
                .chain(&answer.probabilities);
            table.row(
                names
                    .into_iter()
                    .map(Cell::Text)
                    .chain(numbers.copied().map(Cell::Number)),
            )?;
        }
        Ok(table.finish()?)
    }
}
