//! A head that scores a view by its likeness to some training views, the landmarks.
//!
//! It is kernel logistic regression in Nyström's form. The number of landmarks is capped, so time
//! and memory grow only in step with the photos.

use std::collections::{HashMap, HashSet};

use lithoscope_network::Tensor;
use ndarray::{Array, Array1, Array2, ArrayView2, Axis, Dimension, stack};
use rayon::prelude::*;

use super::algebra::{Cholesky, Linear};
use super::kernel::Kernel;
use super::logistic::{Block, Label, Models};
use crate::calibration::{self, Scored, Temperature};
use crate::references::sample;

/// To choose from, the strongest first. It is also the one for too few specimens to choose.
const PENALTIES: [f32; 3] = [0.02, 0.005, 0.001];
const FOLDS: usize = 5;
/// Fixed, so that the number of threads cannot change a sum.
const BLOCKS_PER_FOLD: usize = 2;
/// Copies among the landmarks make their kernel matrix singular.
const JITTER: f32 = 1e-3;

/// A training photo.
pub(super) struct Sample<'a> {
    /// A row per view.
    pub features: ArrayView2<'a, f32>,
    pub label: Label,
}

pub(super) struct Head {
    kernel: Kernel,
    scores: Linear,
}

impl Head {
    /// With its temperature. Folds by specimen choose that and the penalty, if there are enough.
    pub fn fit<'a>(
        samples: &'a [Sample<'a>],
        classes: usize,
        landmarks: usize,
    ) -> (Self, Option<f32>) {
        let landmarks = choose_landmarks(samples, landmarks);
        let kernel = Kernel::new(landmarks.view());
        // A plain penalty on likenesses whitened by this is the kernel's own.
        let whitening = Cholesky::new(kernel.likenesses(&[landmarks.view()]), JITTER);
        let folds = deal(samples);
        let parts = folds.iter().enumerate().flat_map(|(fold, samples)| {
            let parts = samples.chunks(samples.len().div_ceil(BLOCKS_PER_FOLD));
            parts.map(move |samples| (fold, samples))
        });
        let blocks = Vec::from_iter(parts)
            .into_par_iter()
            .map(|(fold, samples)| {
                let views = Vec::from_iter(samples.iter().map(|sample| sample.features));
                Block {
                    fold,
                    photos: samples.iter().map(|sample| sample.label).collect(),
                    rows: whitening.whiten(kernel.likenesses(&views)),
                }
            });
        let blocks: Vec<Block> = blocks.collect();

        let mut models = Models::new(&blocks, folds.len(), classes);
        let tried = PENALTIES.map(|penalty| {
            models.descend(penalty);
            let whole = models.without(folds.len()).to_owned();
            (whole, held_out_temperature(&models, &blocks, classes))
        });
        let loss = |of: &Option<Temperature>| of.map_or(0.0, |temperature| temperature.loss);
        let best = (tried.into_iter()).min_by(|a, b| loss(&a.1).total_cmp(&loss(&b.1)));
        let (weight, temperature) = best.expect("there are penalties");
        let scores = Linear {
            weight: whitening.unwhiten(weight),
            bias: Array1::zeros(classes),
        };
        (Self { kernel, scores }, temperature.map(|it| it.value))
    }

    pub fn landmarks(&self) -> usize {
        self.kernel.exponents.bias.len()
    }

    /// For each photo, `[views, classes]`.
    pub fn logits(&self, photos: &[ArrayView2<f32>]) -> Vec<Vec<f32>> {
        const PHOTOS_AT_ONCE: usize = 64;
        let score = |photos: &[ArrayView2<f32>]| {
            let logits = self.scores.apply(self.kernel.likenesses(photos).view());
            by_photo(&logits, photos.iter().map(|views| views.nrows()))
        };
        photos
            .par_chunks(PHOTOS_AT_ONCE)
            .flat_map_iter(score)
            .collect()
    }

    /// The parameters of the graph's kernel head.
    pub fn tensors(&self) -> impl Iterator<Item = (String, Tensor)> {
        let Self { kernel, scores } = self;
        let filled = |value| tensor(&Array1::from_elem(kernel.mean.len(), value));
        let tensors = [
            ("norm.running_mean", tensor(&kernel.mean)),
            ("norm.running_var", tensor(&kernel.variance)),
            ("norm.weight", filled(1.0)),
            ("norm.bias", filled(0.0)),
            ("landmarks.weight", tensor(&kernel.exponents.weight)),
            ("landmarks.bias", tensor(&kernel.exponents.bias)),
            ("fc.weight", tensor(&scores.weight)),
            ("fc.bias", tensor(&scores.bias)),
        ];
        (tensors.into_iter()).map(|(name, tensor)| (format!("head.{name}"), tensor))
    }
}

/// Up to `most` views' features.
fn choose_landmarks(samples: &[Sample], most: usize) -> Array2<f32> {
    let views = samples
        .iter()
        .enumerate()
        .flat_map(|(photo, sample)| (0..sample.features.nrows()).map(move |view| (photo, view)));
    let chosen = sample(
        views.collect(),
        |&(photo, _)| samples[photo].label.class,
        most,
    );
    let row = |(photo, view): (usize, usize)| samples[photo].features.row(view);
    let rows = Vec::from_iter(chosen.into_iter().map(row));
    stack(Axis(0), &rows).expect("there are views, of one length")
}

/// Whole specimens, with each class spread evenly. No fold is empty.
fn deal<'a>(samples: &'a [Sample<'a>]) -> Vec<Vec<&'a Sample<'a>>> {
    let mut by_class = Vec::from_iter(samples);
    by_class.sort_by_key(|sample| sample.label.class);
    let (mut folds, mut dealt) = (vec![Vec::new(); FOLDS], HashMap::new());
    for sample in by_class {
        let next = dealt.len() % FOLDS;
        folds[*dealt.entry(sample.label.specimen).or_insert(next)].push(sample);
    }
    folds.truncate(dealt.len());
    folds
}

/// The one under which held-out labels are likeliest. `None` if no class is in two folds.
fn held_out_temperature(models: &Models, blocks: &[Block], classes: usize) -> Option<Temperature> {
    let answer = |block: &Block| {
        let logits = block.rows.dot(&models.without(block.fold).t());
        by_photo(&logits, block.photos.iter().map(|it| it.views))
    };
    let logits = Vec::from_par_iter(blocks.par_iter().map(answer));
    let mut scored = Vec::new();
    for (block, logits) in blocks.iter().zip(&logits) {
        let learned = blocks.iter().filter(|other| other.fold != block.fold);
        let learned = learned.flat_map(|other| &other.photos);
        // The whole head will know a class that only this fold has.
        let known: HashSet<usize> = learned.map(|sample| sample.class).collect();
        let photos = block.photos.iter().zip(logits);
        let photos = photos.filter(|(sample, _)| known.contains(&sample.class));
        scored.extend(photos.map(|(sample, logits)| Scored {
            truth: sample.class,
            specimen: sample.specimen,
            logits,
        }));
    }
    (!scored.is_empty()).then(|| calibration::temperature(&scored, classes))
}

/// So many rows at a time, flattened.
fn by_photo(rows: &Array2<f32>, counts: impl Iterator<Item = usize>) -> Vec<Vec<f32>> {
    let mut values = rows.iter().copied();
    let take = |count: usize| values.by_ref().take(count * rows.ncols()).collect();
    counts.map(take).collect()
}

fn tensor<D: Dimension>(array: &Array<f32, D>) -> Tensor {
    Tensor {
        shape: array.shape().to_vec(),
        data: array.iter().copied().collect(),
    }
}
