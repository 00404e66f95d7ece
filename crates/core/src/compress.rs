//! Choosing which of a model's tensors to store in 8 bits.
//!
//! The choice compares the model with itself, so no label has a say in it.

use std::sync::Arc;

use lithoscope_network::{CpuExecutor, Precision, Weights};
use lithoscope_photos::{Photo, View};

use crate::predict::probabilities;
use crate::progress::{Observer, Progress, report};
use crate::{Model, Result};

/// The probability that may move between a photo's classes, on average. Accuracy moves less, since
/// gains and losses cancel.
const MOST_DRIFT: f32 = 0.015;
/// Each layer is tried alone on one view each of so many photos.
const RANKING_PHOTOS: usize = 8;

pub struct Compressed {
    /// The contents of its file.
    pub bytes: Vec<u8>,
    /// The tensors that lost too much, and stay in 32 bits.
    pub wide: Vec<String>,
}

/// Some photos' views, and the model's own answers for them.
struct Probe<'a> {
    model: &'a Model,
    weights: &'a Weights,
    photos: Vec<Vec<View>>,
    answers: Vec<Vec<f32>>,
}

impl Model {
    /// `photos` are a few dozen like those that it will meet; there is at least one.
    pub fn compress(&self, photos: &[Arc<Photo>], observer: Observer) -> Result<Compressed> {
        let weights = self.weights();
        let tensors = weights
            .tensors
            .iter()
            .filter(|(_, it)| it.can_be_narrowed());
        let mut narrow = Vec::from_iter(tensors.map(|(name, _)| name.as_str()));
        let cut = |photo: &Arc<Photo>| self.card().views.cut(photo);
        let probe = Probe::new(self, &weights, photos.iter().map(cut).collect())?;
        let mut wide = 0;
        while wide < narrow.len() && probe.drift(&narrow[wide..])? > MOST_DRIFT {
            if wide == 0 {
                narrow = probe.by_harm(&narrow, observer)?;
            }
            wide = (1 + wide * 3 / 2).min(narrow.len());
            let (done, total) = (wide, narrow.len());
            report(observer, Progress::Steps { done, total })?;
        }
        Ok(Compressed {
            bytes: weights.to_narrow_safetensors(&self.metadata(), &narrow[wide..])?,
            wide: narrow[..wide].iter().map(|&name| name.to_owned()).collect(),
        })
    }
}

impl<'a> Probe<'a> {
    fn new(model: &'a Model, weights: &'a Weights, photos: Vec<Vec<View>>) -> Result<Self> {
        let mut probe = Self {
            model,
            weights,
            photos,
            answers: Vec::new(),
        };
        probe.answers = probe.answer(&[])?;
        Ok(probe)
    }

    /// In f32, since bf16's own rounding would hide a single layer's.
    fn answer(&self, narrow: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut weights = self.weights.clone();
        let chosen =
            (weights.tensors.iter_mut()).filter(|(name, _)| narrow.contains(&name.as_str()));
        chosen.for_each(|(_, tensor)| *tensor = tensor.narrowed());
        let graph = self.model.executor().graph().clone();
        let executor = CpuExecutor::new(graph, &weights, Precision::F32)?;
        probabilities(&executor, &self.photos)
    }

    fn drift(&self, narrow: &[&str]) -> Result<f32> {
        let (before, after) = (self.answers.concat(), self.answer(narrow)?.concat());
        let moved: f32 = before.iter().zip(after).map(|(a, b)| (a - b).abs()).sum();
        Ok(moved / 2.0 / self.photos.len() as f32)
    }

    /// The tensor whose widening mends most for each byte comes first.
    fn by_harm<'n>(&self, names: &[&'n str], observer: Observer) -> Result<Vec<&'n str>> {
        // A sure answer hardly moves, whatever is done to the weights.
        let confidence = |at: usize| self.answers[at].iter().copied().fold(0.0, f32::max);
        let mut order = Vec::from_iter(0..self.photos.len());
        order.sort_by(|&a, &b| confidence(a).total_cmp(&confidence(b)));
        let first_view = |&at: &usize| self.photos[at][..1].to_vec();
        let views = order.iter().take(RANKING_PHOTOS).map(first_view);
        let probe = Self::new(self.model, self.weights, views.collect())?;
        let mut harms = Vec::new();
        for &name in names {
            let (done, total) = (harms.len(), names.len());
            report(observer, Progress::Steps { done, total })?;
            let values = self.weights.tensors[name].data.len() as f32;
            // Layers' errors are independent, so their squares add.
            harms.push((probe.drift(&[name])?.powi(2) / values, name));
        }
        harms.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(harms.into_iter().map(|(_, name)| name).collect())
    }
}
