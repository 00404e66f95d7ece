//! Fitting a head to the features of a frozen network.
//!
//! Each photo's features are computed once. Any number of heads, for the folds and for the run's
//! own model, are then fitted to them in seconds.

mod algebra;
mod cache;
mod features;
mod head;
mod kernel;
mod logistic;
mod typical;

use std::io;
use std::time::Instant;

use lithoscope_network::Weights;
use lithoscope_photos::{Part, Split};
use rayon::prelude::*;

use crate::metrics::{Accuracy, Answer, cross_entropy};
use crate::references::{self, References};
use crate::train::{Epoch, History, Training, balancing_weights};
use crate::{Calibration, Card, Model, Response, Result};
pub use cache::FeatureCache;
use head::{Head, Sample};
use logistic::Label;

/// A frozen network, and its features of every photo of a collection.
pub struct Frozen<'a> {
    training: Training<'a>,
    weights: Weights,
    /// For each entry, `[views, channels]`.
    features: Vec<Vec<f32>>,
    channels: usize,
    started: Instant,
    /// How many photos' features the cache held.
    pub recalled: usize,
    /// Why the others could not be kept there.
    pub unsaved: Option<io::Error>,
}

/// All that a model holds beside its network, from one training part.
pub struct Fit {
    card: Card,
    head: Head,
    references: References,
}

impl Frozen<'_> {
    /// Learns from the training part alone, and chooses everything by folds within it.
    pub fn fit(&self, split: &Split) -> Result<Fit> {
        let Training {
            recipe, collection, ..
        } = self.training;
        let (entries, learned) = (&collection.entries, split.indices(Part::Train));
        let weights = balancing_weights(learned.iter().map(|&index| entries[index].class));
        let sample = |&index: &usize| Sample {
            features: self.views(index),
            label: Label {
                class: entries[index].class,
                specimen: entries[index].specimen,
                weight: match recipe.class_weights {
                    true => weights[entries[index].class],
                    false => 1.0,
                },
                views: self.views(index).nrows(),
            },
        };
        let samples: Vec<Sample> = learned.iter().map(sample).collect();
        let (head, temperature) = Head::fit(&samples, collection.classes.len(), recipe.landmarks);

        let remembered = references::choose(entries, learned);
        let embeddings = remembered.iter().map(|&index| self.embedding(index));
        let references = References::new(&Vec::from_iter(embeddings));
        let specimens = Vec::from_iter(remembered.iter().map(|&index| entries[index].specimen));
        let training = Training {
            split,
            ..self.training
        };
        let card = Card {
            landmarks: head.landmarks(),
            calibration: Calibration {
                temperature,
                limit: references.limit(&specimens),
            },
            ..training.untrained_card()
        };
        Ok(Fit {
            card,
            head,
            references,
        })
    }

    /// To the entries of these indices, as the fit's model would, but without running its network.
    pub fn respond(&self, fit: &Fit, entries: &[usize]) -> Result<Vec<Response>> {
        let Calibration { temperature, limit } = fit.card.calibration;
        let views = Vec::from_iter(entries.iter().map(|&index| self.views(index)));
        let respond = |(&index, logits): (&usize, Vec<f32>)| {
            let logits = logits.iter().map(|x| x / temperature.unwrap_or(1.0));
            let embedding = self.embedding(index);
            let distance = fit.references.distance(&embedding);
            Response::new(
                logits.collect(),
                fit.card.classes.len(),
                embedding,
                distance,
                limit,
            )
        };
        (entries.par_iter().zip(fit.head.logits(&views)).map(respond)).collect()
    }

    pub fn model(&self, fit: &Fit) -> Result<Model> {
        let mut weights = self.weights.clone();
        weights.tensors.extend(fit.head.tensors());
        let model = Model::new(fit.card.clone(), &weights, self.training.precision)?;
        model
            .remembering(fit.references.clone())
            .on(self.training.device)
    }

    /// A fit counts as one epoch, scored by photo, which took all the time since [`Self::new`].
    pub fn history(&self, fit: &Fit, split: &Split) -> Result<History> {
        let score = |part: Part| -> Result<Option<(f32, f32)>> {
            let indices = split.indices(part);
            let answer = |(&index, response): (&usize, Response)| Answer {
                truth: self.training.collection.entries[index].class,
                specimen: self.training.collection.entries[index].specimen,
                probabilities: response.probabilities,
            };
            let answers =
                Vec::from_iter(indices.iter().zip(self.respond(fit, &indices)?).map(answer));
            Ok(Accuracy::new(&answers).map(|of| (cross_entropy(&answers), of.accuracy as f32)))
        };
        let (train_loss, train_accuracy) = score(Part::Train)?.unwrap_or_default();
        let (validation_loss, validation_accuracy) = score(Part::Validation)?.unzip();
        let views = split.indices(Part::Train).into_iter();
        let epoch = Epoch {
            epoch: 1,
            views: views.map(|index| self.views(index).nrows()).sum(),
            train_loss,
            train_accuracy,
            validation_loss,
            validation_accuracy,
            seconds: self.started.elapsed().as_secs_f32(),
            ..Epoch::default()
        };
        Ok(History {
            epochs: vec![epoch],
            kept: 1,
        })
    }

    fn views(&self, entry: usize) -> ndarray::ArrayView2<'_, f32> {
        let features = &self.features[entry];
        let shape = (features.len() / self.channels, self.channels);
        ndarray::ArrayView2::from_shape(shape, features).expect("whole views")
    }

    fn embedding(&self, entry: usize) -> Vec<f32> {
        references::embedding(&self.features[entry], self.channels)
    }
}
