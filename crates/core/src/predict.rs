//! From photos to class probabilities.

use std::path::Path;

use lithoscope_network::{EMBEDDING, Executor, LOGITS, Request};
use lithoscope_photos::{Photo, PhotoCache, Unreadable, View, ViewSettings};

use crate::metrics::mean_probabilities;
use crate::{Error, Model, Result, in_groups, references};

/// The response to a photo, or why there is none.
pub type Prediction = std::result::Result<Response, Unreadable>;

/// What a model makes of a photo.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// For each class, the mean over the photo's views.
    pub probabilities: Vec<f32>,
    /// `[views, classes]`.
    pub logits: Vec<f32>,
    /// Of unit length.
    pub embedding: Vec<f32>,
    /// From the nearest training photo: one minus the cosine between their embeddings.
    pub distance: f32,
    /// Whether that is further than nearly all held-out photos lay.
    pub unfamiliar: bool,
}

impl Response {
    pub(crate) fn new(
        logits: Vec<f32>,
        classes: usize,
        embedding: Vec<f32>,
        distance: f32,
        limit: Option<f32>,
    ) -> Result<Self> {
        Ok(Self {
            probabilities: mean_softmax(logits.chunks(classes))?,
            logits,
            embedding,
            distance,
            unfamiliar: limit.is_some_and(|limit| distance > limit),
        })
    }

    /// The probabilities of each view.
    pub fn views(&self) -> impl Iterator<Item = Vec<f32>> {
        self.logits.chunks(self.probabilities.len()).map(softmax)
    }
}

impl Model {
    /// A cache that opens photos at the size that this model cuts its views from.
    pub fn photo_cache(&self, max_bytes: usize) -> PhotoCache {
        PhotoCache::new(self.card().views.photo_side(), max_bytes)
    }

    /// One prediction per file, in order. Files are read a group at a time, as the iterator
    /// advances, so memory does not grow with their number.
    pub fn predict<'a>(
        &'a self,
        files: &'a [impl AsRef<Path> + Sync],
        cache: &'a PhotoCache,
    ) -> impl Iterator<Item = Result<Prediction>> {
        let per_thread = photos_per_thread(self.card().views);
        in_groups(files, per_thread, |file| {
            self.predict_one(file.as_ref(), cache)
        })
    }

    fn predict_one(&self, file: &Path, cache: &PhotoCache) -> Result<Prediction> {
        match cache.get(file) {
            Ok(photo) => self.respond(&photo).map(Ok),
            Err(unreadable) => Ok(Err(unreadable)),
        }
    }

    /// To a photo that was opened at the `photo_side` of the model's views.
    pub fn respond(&self, photo: &Photo) -> Result<Response> {
        let request = Request {
            views: &pixels(&self.card().views.cut(photo)),
            values: &[LOGITS, EMBEDDING],
            ..Request::default()
        };
        let mut values = self.executor().run(&request)?.values;
        self.response(std::mem::take(&mut values[0].data), &values[1].data)
    }

    /// From the logits and the embeddings of a photo's views.
    pub(crate) fn response(&self, logits: Vec<f32>, features: &[f32]) -> Result<Response> {
        let (classes, limit) = (self.card().classes.len(), self.card().calibration.limit);
        let embedding = references::embedding(features, features.len() * classes / logits.len());
        let distance = self.references().distance(&embedding);
        Response::new(logits, classes, embedding, distance, limit)
    }

    /// The most similar of the training photos that it remembers: each one's place among them,
    /// and its distance.
    pub fn nearest(&self, response: &Response, count: usize) -> Vec<(usize, f32)> {
        let distances = self.references().distances(&response.embedding);
        let mut nearest = Vec::from_iter(distances.enumerate());
        nearest.sort_by(|a, b| a.1.total_cmp(&b.1));
        nearest.truncate(count);
        nearest
    }
}

/// Enough photos to keep every thread busy, and fewer where views are large.
pub(crate) fn photos_at_once(views: ViewSettings) -> usize {
    photos_per_thread(views) * rayon::current_num_threads()
}

pub(crate) fn photos_per_thread(views: ViewSettings) -> usize {
    const PIXELS: usize = 32 * 224 * 224;
    (PIXELS / (views.size as usize).pow(2)).clamp(1, 32)
}

/// Each photo's answer, from its views.
pub(crate) fn probabilities(
    executor: &dyn Executor,
    photos: &[impl AsRef<[View]>],
) -> Result<Vec<Vec<f32>>> {
    let count: usize = photos.iter().map(|views| views.as_ref().len()).sum();
    if count == 0 {
        return Ok(Vec::new());
    }
    let pixels = pixels(photos.iter().flat_map(AsRef::as_ref));
    let outputs = executor.run(&Request::logits(&pixels))?;
    let logits = &outputs.values[0].data;
    let mut rows = logits.chunks(logits.len() / count);
    photos
        .iter()
        .map(|views| mean_softmax(rows.by_ref().take(views.as_ref().len())))
        .collect()
}

/// Views end to end, as a network takes them.
pub(crate) fn pixels<'a>(views: impl IntoIterator<Item = &'a View>) -> Vec<u8> {
    views
        .into_iter()
        .map(|view| view.pixels.as_slice())
        .collect::<Vec<_>>()
        .concat()
}

/// A photo's probabilities, from the logits of each of its views.
pub(crate) fn mean_softmax<'a>(views: impl Iterator<Item = &'a [f32]>) -> Result<Vec<f32>> {
    let views: Vec<Vec<f32>> = views.map(softmax).collect();
    let mean = mean_probabilities(views.iter().map(Vec::as_slice));
    mean.iter()
        .all(|probability| probability.is_finite())
        .then_some(mean)
        .ok_or(Error::NonFiniteScores)
}

pub(crate) fn softmax(logits: &[f32]) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let weights = logits.iter().map(|logit| (logit - highest).exp());
    let total: f32 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_are_averaged_as_probabilities_so_that_none_can_shout_down_the_rest() {
        let views: [&[f32]; 4] = [&[9000.0, 0.0], &[0.0, 200.0], &[0.0, 200.0], &[7.0, 7.0]];
        assert_eq!(mean_softmax(views.into_iter()).unwrap(), [0.375, 0.625]);
    }

    #[test]
    fn a_nan_is_never_an_answer() {
        let views: [&[f32]; 1] = [&[f32::NAN, 1.0]];
        assert!(matches!(
            mean_softmax(views.into_iter()),
            Err(Error::NonFiniteScores)
        ));
    }
}
