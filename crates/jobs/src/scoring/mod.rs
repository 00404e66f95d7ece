//! Scoring a model on held-out photos, and writing it up: the end of `train`, and most of `evaluate`.

mod examples;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use indexmap::IndexMap;
use lithoscope_core::Model;
use lithoscope_core::metrics::{Accuracy, Answer, Evaluation};
use lithoscope_photos::{Collection, Entry, Finding, PhotoCache, audit};
use lithoscope_report::assessment::{Assessment, Breakdown, Training};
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

/// A model, and photos that it has not met.
pub(crate) struct Test<'a> {
    pub model: &'a Model,
    pub collection: &'a Collection,
    pub cache: &'a PhotoCache,
    /// Each with its label among the model's classes.
    pub entries: Vec<(&'a Entry, usize)>,
}

pub(crate) struct Scored<'a> {
    test: Test<'a>,
    /// One per entry of the test.
    answers: Vec<Answer>,
    pub scores: Scores,
}

impl<'a> Test<'a> {
    pub fn score(
        self,
        basis: Vec<String>,
        left_out: LeftOut,
        observer: Observer,
    ) -> Result<Scored<'a>> {
        let files: Vec<&Path> = self.entries.iter().map(|(entry, _)| &*entry.file).collect();
        let mut answers = Vec::new();
        for (prediction, &(entry, truth)) in
            self.model.predict(&files, self.cache).zip(&self.entries)
        {
            answers.push(Answer {
                truth,
                specimen: entry.specimen,
                probabilities: prediction??,
            });
            observer.progress(Stage::Predicting, answers.len(), files.len())?;
        }
        let scores = Scores {
            format: FORMAT,
            evaluation: Evaluation::new(&self.model.card().classes, &answers),
            by_light: self.accuracy_by(&answers, |entry| entry.light),
            by_magnification: self.accuracy_by(&answers, |entry| entry.magnification),
            left_out,
            basis,
            findings: audit(self.collection),
            grouped: self.collection.grouped,
            synthetic: self.model.card().synthetic,
        };
        Ok(Scored {
            test: self,
            answers,
            scores,
        })
    }

    /// Photos whose condition is unknown are in no group.
    fn accuracy_by<T: Ord + Display>(
        &self,
        answers: &[Answer],
        condition: impl Fn(&Entry) -> Option<T>,
    ) -> IndexMap<String, Accuracy> {
        let mut groups = BTreeMap::<T, Vec<Answer>>::new();
        for ((entry, _), answer) in self.entries.iter().zip(answers) {
            if let Some(value) = condition(entry) {
                groups.entry(value).or_default().push(answer.clone());
            }
        }
        let score = |(value, answers): (T, Vec<Answer>)| {
            Some((value.to_string(), Accuracy::new(&answers)?))
        };
        groups.into_iter().filter_map(score).collect()
    }
}

impl Scored<'_> {
    pub fn save(&self, folder: &Path, subject: &str, training: Option<Training>) -> Result<()> {
        let json = serde_json::to_string_pretty(&self.scores).expect("scores are JSON's values");
        output::write(&folder.join(METRICS), json + "\n")?;
        self.save_predictions(&folder.join(PREDICTIONS))?;

        let Scores {
            evaluation,
            by_light,
            by_magnification,
            basis,
            findings,
            grouped,
            synthetic,
            ..
        } = &self.scores;
        let breakdowns = [("light", by_light), ("magnification", by_magnification)];
        let report = Assessment {
            subject,
            synthetic: *synthetic,
            grouped: *grouped,
            classes: &self.test.model.card().classes,
            answers: &self.answers,
            evaluation: evaluation.as_ref(),
            basis,
            breakdowns: &breakdowns.map(|(condition, groups)| Breakdown { condition, groups }),
            examples: &examples::choose(&self.test, &self.answers)?,
            findings: &illustrate(findings, FINDINGS_SHOWN, self.test.cache),
            training,
        }
        .render()?;
        output::create_folder(&folder.join("figures"))?;
        for figure in report.figures {
            output::write(&figure_path(folder, figure.name), figure.svg)?;
        }
        output::write(&folder.join(REPORT), report.html)
    }

    fn save_predictions(&self, path: &Path) -> Result<()> {
        let classes = &self.test.model.card().classes;
        let columns = probability_columns(classes);
        let header = ["file", "label", "specimen", "predicted", "confidence"];
        let mut table = TableWriter::create(
            path,
            header.into_iter().chain(columns.iter().map(String::as_str)),
        )?;
        for ((entry, _), answer) in self.test.entries.iter().zip(&self.answers) {
            let (file, predicted) = (entry.file.to_string_lossy(), answer.predicted());
            let specimen = &self.test.collection.specimens[entry.specimen];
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
