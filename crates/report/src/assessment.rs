//! The self-contained report on a model: after its training, or on other labelled photos.

use std::path::PathBuf;

use askama::Template;
use image::RgbImage;
use indexmap::IndexMap;
use lithoscope_core::explain::Heatmap;
use lithoscope_core::metrics::{Accuracy, Answer, Evaluation, Metrics, Reliability, Roc};
use lithoscope_core::train::History;
use lithoscope_core::{Card, Recipe};
use lithoscope_photos::{Part, text};
use serde::{Serialize, Serializer};

use crate::distraction::Warning;
use crate::figures::{self, Figure};
use crate::findings::Findings;
use crate::verdict::{self, Verdict};
use crate::{Result, methods, picture, trust, words};

/// Everything that the report says.
pub struct Assessment<'a> {
    /// The name of the collection.
    pub subject: &'a str,
    pub synthetic: bool,
    /// Whether its heatmaps may mark a photo's quarters.
    pub quarters: bool,
    /// False where each photo was taken as its own specimen.
    pub grouped: bool,
    /// The photos that corrections gave another label, or left out.
    pub corrected: usize,
    pub classes: &'a [String],
    /// For the held-out photos, if there are any.
    pub answers: &'a [Answer],
    pub evaluation: Option<&'a Evaluation>,
    /// The same answers under each coarser level of the classes.
    pub levels: &'a IndexMap<String, Evaluation>,
    pub top_three: Option<f64>,
    /// Whether held-out specimens set the model's temperature.
    pub calibrated: bool,
    pub reliability: Option<&'a Reliability>,
    /// Of the photos that were flagged, if any was.
    pub unfamiliar: Option<&'a Accuracy>,
    pub mislabelled: &'a [Suspect],
    /// Of the first few of those.
    pub suspect_pictures: &'a [RgbImage],
    /// Per tile, for a model that answers from tiles.
    pub views: Option<&'a Metrics>,
    /// What the score rests on, a sentence each: how specimens were told apart, what was left out.
    pub basis: &'a [String],
    pub breakdowns: &'a [Breakdown<'a>],
    /// Held-out photos to show, mistakes and right answers alike.
    pub examples: &'a [Example],
    pub distractions: &'a [Warning],
    pub findings: &'a Findings<'a>,
    /// `None` for a model that was only evaluated.
    pub training: Option<Training<'a>>,
}

/// Accuracy under each value of one condition, such as light.
pub struct Breakdown<'a> {
    pub condition: &'static str,
    pub groups: &'a IndexMap<String, Accuracy>,
}

pub struct Example {
    pub file: String,
    pub answer: Answer,
    pub photo: RgbImage,
    /// The evidence for the model's answer and, if that is wrong, for the label.
    pub heatmaps: Vec<(usize, Heatmap)>,
}

/// A held-out photo whose label is probably wrong.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Suspect {
    #[serde(serialize_with = "lossily")]
    pub file: PathBuf,
    pub label: String,
    pub specimen: String,
    pub predicted: String,
    /// The probability of `predicted`.
    pub confidence: f32,
    pub label_probability: f32,
}

fn lossily<S: Serializer>(file: &std::path::Path, to: S) -> std::result::Result<S::Ok, S::Error> {
    to.serialize_str(&file.to_string_lossy())
}

impl Suspect {
    fn short_name(&self) -> String {
        text::short_name(&self.file)
    }
}

pub struct Training<'a> {
    pub recipe: &'a Recipe,
    pub history: &'a History,
    pub parts: &'a [PartSize],
    /// 0 for a single split.
    pub folds: usize,
    pub card: &'a Card,
}

pub struct PartSize {
    pub part: Part,
    pub photos: usize,
    pub specimens: usize,
}

pub struct Report {
    pub html: String,
    /// Also inside the page.
    pub figures: Vec<Figure>,
}

impl Assessment<'_> {
    pub fn render(&self) -> Result<Report> {
        let mut figures = Vec::new();
        if let Some(Training {
            history, recipe, ..
        }) = self.training
            && !recipe.arch.is_frozen()
        {
            figures.extend([figures::accuracy(history)?, figures::loss(history)?]);
            figures.extend(figures::precision(history, self.classes)?);
        }
        if let Some(Evaluation { photos, .. }) = self.evaluation {
            let roc = Roc::new(self.classes.len(), self.answers);
            figures.push(figures::confusion(photos)?);
            figures.extend(figures::roc(&roc, self.classes, photos.macro_auc)?);
        }
        if let Some(reliability) = self.reliability {
            figures.extend([
                figures::reliability(reliability)?,
                figures::coverage(reliability)?,
            ]);
        }
        let html = Page {
            it: self,
            figures: &figures,
        }
        .render()?;
        Ok(Report { html, figures })
    }
}

#[derive(Template)]
#[template(path = "assessment.html")]
struct Page<'a> {
    it: &'a Assessment<'a>,
    figures: &'a [Figure],
}

impl Page<'_> {
    fn svg(&self, name: &str) -> Option<&str> {
        let figure = self.figures.iter().find(|figure| figure.name == name)?;
        Some(&figure.svg)
    }

    /// The verdict's, and those on the photos that were tested.
    fn cautions(&self, verdict: &Verdict) -> Vec<String> {
        let tested = self.it.answers.len();
        let others = trust::cautions(tested, self.it.unfamiliar, self.it.corrected);
        verdict.cautions.iter().cloned().chain(others).collect()
    }

    /// The metrics, by what they count.
    fn means(&self) -> Vec<(&str, &Metrics)> {
        let levels = self.it.evaluation.into_iter();
        let levels = levels.flat_map(|all| [("photo", &all.photos), ("specimen", &all.specimens)]);
        levels
            .chain(self.it.views.map(|views| ("tile", views)))
            .collect()
    }

    fn examples(&self, right: &bool) -> Vec<&Example> {
        self.it
            .examples
            .iter()
            .filter(|example| example.answer.is_right() == *right)
            .collect()
    }
}

impl Example {
    fn photo_uri(&self) -> Result<String> {
        picture::jpeg_data_uri(&self.photo)
    }

    fn overlay_uri(&self, heatmap: &Heatmap) -> Result<String> {
        picture::jpeg_data_uri(&picture::overlay(&self.photo, heatmap))
    }

    fn probability(&self, class: &usize) -> String {
        words::percent(self.answer.probabilities[*class])
    }
}
