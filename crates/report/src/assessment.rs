//! The self-contained report on a model: after its training, or on other labelled photos.

use askama::Template;
use image::RgbImage;
use indexmap::IndexMap;
use lithoscope_core::Recipe;
use lithoscope_core::explain::Heatmap;
use lithoscope_core::metrics::{Accuracy, Answer, Evaluation, Metrics, Roc};
use lithoscope_core::train::History;
use lithoscope_photos::Part;

use crate::figures::{self, Figure};
use crate::findings::Findings;
use crate::verdict::{self, Verdict};
use crate::{Result, methods, picture, words};

/// Everything that the report says.
pub struct Assessment<'a> {
    /// The name of the collection.
    pub subject: &'a str,
    pub synthetic: bool,
    /// Whether the model answers from a photo's quarters.
    pub quarters: bool,
    /// False where each photo was taken as its own specimen.
    pub grouped: bool,
    pub classes: &'a [String],
    /// For the held-out photos, if there are any.
    pub answers: &'a [Answer],
    pub evaluation: Option<&'a Evaluation>,
    /// Per tile, for a model that answers from tiles.
    pub views: Option<&'a Metrics>,
    /// What the score rests on, a sentence each: how specimens were told apart, what was left out.
    pub basis: &'a [String],
    pub breakdowns: &'a [Breakdown<'a>],
    /// Held-out photos to show, mistakes and right answers alike.
    pub examples: &'a [Example],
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

pub struct Training<'a> {
    pub recipe: &'a Recipe,
    pub history: &'a History,
    pub parts: &'a [PartSize],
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
        if let Some(Training { history, .. }) = self.training {
            figures.extend([figures::accuracy(history)?, figures::loss(history)?]);
            figures.extend(figures::precision(history, self.classes)?);
        }
        if let Some(Evaluation { photos, .. }) = self.evaluation {
            let roc = Roc::new(self.classes.len(), self.answers);
            figures.push(figures::confusion(photos)?);
            figures.extend(figures::roc(&roc, self.classes, photos.macro_auc)?);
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
