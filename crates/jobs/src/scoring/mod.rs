//! Scoring a model on held-out photos, and writing it up: the end of `train`, and most of `evaluate`.

mod distractions;
mod examples;
mod files;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use lithoscope_core::metrics::{
    Accuracy, Answer, Evaluation, Metrics, Reliability, among_likeliest, probably_mislabelled,
};
use lithoscope_core::{Card, Level, Model, Response};
use lithoscope_photos::{Collection, Entry, Finding, PhotoCache, Tiling, audit};
use lithoscope_report::assessment::{Example, Suspect};
use serde::Serialize;

use crate::{Observer, Result, Stage};
use distractions::{EvidenceCheck, Watch};

/// Of `metrics.json`, and so of the folder that holds it.
const FORMAT: u32 = 1;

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
    /// The same answers under each coarser level of the classes.
    pub levels: IndexMap<String, Evaluation>,
    /// The share of photos whose label is among the three likeliest classes.
    pub top_three: Option<f64>,
    pub calibration: Option<Reliability>,
    /// Of the photos that were flagged; `None` if there are none.
    pub unfamiliar: Option<Accuracy>,
    /// The least likely label first.
    pub mislabelled: Vec<Suspect>,
    /// Whether its evidence lies on things that are not rock.
    pub evidence: EvidenceCheck,
    pub by_light: IndexMap<String, Accuracy>,
    pub by_magnification: IndexMap<String, Accuracy>,
    pub left_out: LeftOut,
    /// What the scores rest on, in sentences.
    pub basis: Vec<String>,
    /// Of the audit of the whole collection.
    pub findings: Vec<Finding>,
    /// False where nothing grouped the photos, so that each was taken as its own specimen.
    pub grouped: bool,
    /// The photos that `corrections.csv` gives another label, or leaves out.
    pub corrected: usize,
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

/// An entry, and its label among the model's classes.
pub(crate) type Labelled<'a> = (&'a Entry, usize);

/// The answers of one model, or of each fold's, for photos that it had not met.
pub(crate) struct Test<'a> {
    collection: &'a Collection,
    cache: &'a PhotoCache,
    tiling: Tiling,
    pub entries: Vec<&'a Entry>,
    /// One per entry.
    pub answers: Vec<Answer>,
    unfamiliar: Vec<bool>,
    /// The entries that each model answered.
    rounds: Vec<Range<usize>>,
    /// One per view, where views are tiles.
    tile_answers: Vec<Answer>,
    examples: Vec<Example>,
    watch: Watch,
}

impl<'a> Test<'a> {
    pub fn new(collection: &'a Collection, cache: &'a PhotoCache, tiling: Tiling) -> Self {
        Self {
            collection,
            cache,
            tiling,
            entries: Vec::new(),
            answers: Vec::new(),
            unfamiliar: Vec::new(),
            rounds: Vec::new(),
            tile_answers: Vec::new(),
            examples: Vec::new(),
            watch: Watch::default(),
        }
    }

    /// A whole test of one model.
    pub fn answer(
        &mut self,
        model: &Model,
        entries: &[Labelled<'a>],
        observer: Observer,
    ) -> Result<()> {
        self.record(entries, self.respond(model, entries, observer)?);
        self.illustrate(0, model)
    }

    pub fn respond(
        &self,
        model: &Model,
        entries: &[Labelled],
        observer: Observer,
    ) -> Result<Vec<Response>> {
        let files: Vec<&Path> = entries.iter().map(|(entry, _)| &*entry.file).collect();
        let mut responses = Vec::new();
        for prediction in model.predict(&files, self.cache) {
            responses.push(prediction??);
            observer.progress(Stage::Predicting, responses.len(), files.len())?;
        }
        Ok(responses)
    }

    /// Adds a round: one model's responses.
    pub fn record(&mut self, entries: &[Labelled<'a>], responses: Vec<Response>) {
        let start = self.entries.len();
        for (&(entry, truth), response) in entries.iter().zip(responses) {
            let answer = |probabilities| Answer {
                truth,
                specimen: entry.specimen,
                probabilities,
            };
            if let Tiling::Adaptive(_) = self.tiling {
                self.tile_answers.extend(response.views().map(answer));
            }
            self.entries.push(entry);
            self.unfamiliar.push(response.unfamiliar);
            self.answers.push(answer(response.probabilities));
        }
        self.rounds.push(start..self.entries.len());
    }

    /// Once every round is recorded, looks at one round's share of the evidence with its model.
    pub fn illustrate(&mut self, round: usize, model: &Model) -> Result<()> {
        let own = self.rounds[round].clone();
        let files = Vec::from_iter(self.entries.iter().map(|entry| &*entry.file));
        let mut chosen = examples::telling(&self.answers);
        chosen.retain(|index| own.contains(index));
        let pair = |&index: &usize| (files[index], self.answers[index].clone());
        let (shown, answers): (Vec<_>, Vec<_>) = chosen.iter().map(pair).unzip();
        (self.examples).extend(examples::draw(model, self.cache, &shown, &answers)?);
        examples::keep_telling(&mut self.examples);

        let views = (distractions::VIEWS * own.len()).div_ceil(files.len().max(1));
        let (files, answers) = (&files[own.clone()], &self.answers[own]);
        (self.watch).observe((model, self.cache), files, answers, views)
    }

    pub fn scores(&self, card: &Card, basis: Vec<String>, left_out: LeftOut) -> Scores {
        let by_level = |level: Level| Some((level.name.clone(), level.evaluation(&self.answers)?));
        let flagged = (self.answers.iter().zip(&self.unfamiliar)).filter(|(_, flag)| **flag);
        Scores {
            format: FORMAT,
            evaluation: Evaluation::new(&card.classes, &self.answers),
            views: Metrics::new(&card.classes, &self.tile_answers),
            levels: card.levels().into_iter().filter_map(by_level).collect(),
            top_three: among_likeliest(&self.answers, 3),
            calibration: Reliability::new(&self.answers),
            unfamiliar: Accuracy::new(&Vec::from_iter(flagged.map(|(answer, _)| answer.clone()))),
            mislabelled: self.suspects(&card.classes),
            evidence: self.watch.check(&card.classes),
            by_light: self.accuracy_by(|entry| entry.light),
            by_magnification: self.accuracy_by(|entry| entry.magnification),
            left_out,
            basis,
            findings: audit(self.collection),
            grouped: self.collection.grouped,
            corrected: self.collection.corrected,
            synthetic: card.synthetic,
        }
    }

    /// The answer for an unfamiliar photo is no evidence against its label.
    fn suspects(&self, classes: &[String]) -> Vec<Suspect> {
        let suspect = |index: usize| {
            let (entry, answer) = (self.entries[index], &self.answers[index]);
            Suspect {
                file: entry.file.clone(),
                label: classes[answer.truth].clone(),
                specimen: self.collection.specimens[entry.specimen].clone(),
                predicted: classes[answer.predicted()].clone(),
                confidence: answer.confidence(),
                label_probability: answer.belief(),
            }
        };
        let indices = probably_mislabelled(&self.answers).into_iter();
        (indices
            .filter(|&index| !self.unfamiliar[index])
            .map(suspect))
        .collect()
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
}
