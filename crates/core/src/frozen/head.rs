//! A head that scores a view by its likeness to some training views, the landmarks.
//!
//! It is kernel ridge regression in Nyström's form. The number of landmarks is capped, so time and
//! memory grow only in step with the photos.

use std::collections::HashMap;

use lithoscope_network::Tensor;
use lithoscope_network::graph::VectorFunction;
use ndarray::{Array, Array1, Array2, ArrayView2, Axis, Dimension, concatenate, stack};
use rayon::prelude::*;

use super::algebra::Cholesky;
use super::ridge::{Linear, Moments};
use crate::calibration::{self, Scored, Temperature};
use crate::references::sample;

/// The kernel is `exp(SHARPNESS · (cosine − 1))`.
const SHARPNESS: f32 = 1.0;
/// The penalties to choose from, the strongest first.
const RIDGES: [f32; 6] = [3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
/// Where there are too few specimens to choose.
const USUAL_RIDGE: f32 = 0.1;
const FOLDS: usize = 5;
/// Copies among the landmarks make their kernel matrix singular.
const JITTER: f32 = 1e-3;
const LEAST_VARIANCE: f32 = 1e-6;

/// A training photo.
pub(super) struct Sample<'a> {
    /// A row per view.
    pub features: ArrayView2<'a, f32>,
    pub class: usize,
    pub specimen: usize,
    pub weight: f32,
}

pub(super) struct Head {
    kernel: Kernel,
    scores: Linear,
}

struct Kernel {
    mean: Array1<f32>,
    variance: Array1<f32>,
    /// Standardised, and of unit length.
    landmarks: Array2<f32>,
}

/// The photos of some specimens.
struct Fold<'a> {
    samples: Vec<&'a Sample<'a>>,
    /// Their views' likenesses, whitened so that a plain ridge on these is the kernel's own.
    rows: Array2<f32>,
    moments: Moments,
}

impl Head {
    /// With its temperature. Folds by specimen choose that and the penalty, if there are enough.
    pub fn fit<'a>(
        samples: &'a [Sample<'a>],
        classes: usize,
        landmarks: usize,
    ) -> (Self, Option<f32>) {
        let (kernel, among_landmarks) = Kernel::new(samples, landmarks);
        let whitening = Cholesky::new(among_landmarks, JITTER);
        let fold = |samples: Vec<&'a Sample<'a>>| {
            let views = Vec::from_iter(samples.iter().map(|sample| sample.features));
            let rows = whitening.whiten(kernel.likenesses(&views));
            Fold {
                moments: Moments::new(rows.view(), &samples, classes),
                samples,
                rows,
            }
        };
        let folds = Vec::from_par_iter(deal(samples).into_par_iter().with_max_len(1).map(fold));
        let (ridge, temperature) = choose(&folds, classes).unzip();
        let all = Moments::join(folds.iter().map(|fold| &fold.moments));
        let Linear { weight, bias } = all.solve(ridge.unwrap_or(USUAL_RIDGE));
        let weight = whitening.unwhiten(weight);
        let scores = Linear { weight, bias };
        (Self { kernel, scores }, temperature)
    }

    pub fn landmarks(&self) -> usize {
        self.kernel.landmarks.nrows()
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
        let (Self { kernel, scores }, channels) = (self, self.kernel.mean.len());
        let filled = |count: usize, value| tensor(&Array1::from_elem(count, value));
        let tensors = [
            ("norm.running_mean", tensor(&kernel.mean)),
            ("norm.running_var", tensor(&kernel.variance)),
            ("norm.weight", filled(channels, 1.0)),
            ("norm.bias", filled(channels, 0.0)),
            ("landmarks.weight", tensor(&(&kernel.landmarks * SHARPNESS))),
            ("landmarks.bias", filled(self.landmarks(), -SHARPNESS)),
            ("fc.weight", tensor(&scores.weight)),
            ("fc.bias", tensor(&scores.bias)),
        ];
        (tensors.into_iter()).map(|(name, tensor)| (format!("head.{name}"), tensor))
    }
}

impl Kernel {
    /// With the landmarks' likenesses to each other.
    fn new(samples: &[Sample], most: usize) -> (Self, Array2<f32>) {
        let views = samples.iter().enumerate().flat_map(|(photo, sample)| {
            (0..sample.features.nrows()).map(move |view| (photo, view))
        });
        let chosen = sample(views.collect(), |&(photo, _)| samples[photo].class, most);
        let rows =
            Vec::from_iter((chosen.iter()).map(|&(photo, view)| samples[photo].features.row(view)));
        let chosen = stack(Axis(0), &rows).expect("there are views, of one length");
        let mut kernel = Self {
            mean: chosen.mean_axis(Axis(0)).expect("there are views"),
            variance: chosen.var_axis(Axis(0), 0.0) + LEAST_VARIANCE,
            landmarks: Array2::default((0, 0)),
        };
        kernel.landmarks = kernel.directions(chosen.clone());
        let likenesses = kernel.likenesses(&[chosen.view()]);
        (kernel, likenesses)
    }

    /// A row per view of the photos, and a column per landmark.
    fn likenesses(&self, photos: &[ArrayView2<f32>]) -> Array2<f32> {
        let views = concatenate(Axis(0), photos).expect("there are views, of one length");
        let cosines = self.directions(views).dot(&self.landmarks.t());
        cosines.mapv_into(|cosine| (SHARPNESS * (cosine - 1.0)).exp())
    }

    fn directions(&self, views: Array2<f32>) -> Array2<f32> {
        let mut views = (views - &self.mean) / self.variance.sqrt();
        for mut view in views.rows_mut() {
            view /= view.dot(&view).sqrt().max(VectorFunction::LEAST_LENGTH);
        }
        views
    }
}

/// Whole specimens, with each class spread evenly. No fold is empty.
fn deal<'a>(samples: &'a [Sample<'a>]) -> Vec<Vec<&'a Sample<'a>>> {
    let mut by_class = Vec::from_iter(samples);
    by_class.sort_by_key(|sample| sample.class);
    let (mut folds, mut dealt) = (vec![Vec::new(); FOLDS], HashMap::new());
    for sample in by_class {
        let next = dealt.len() % FOLDS;
        folds[*dealt.entry(sample.specimen).or_insert(next)].push(sample);
    }
    folds.truncate(dealt.len());
    folds
}

/// The penalty and the temperature under which held-out labels are likeliest.
fn choose(folds: &[Fold], classes: usize) -> Option<(f32, f32)> {
    let others = |held: usize| {
        let others = folds.iter().enumerate().filter(|(index, _)| *index != held);
        Moments::join(others.map(|(_, fold)| &fold.moments))
    };
    let learned = (folds.len() > 1).then(|| Vec::from_iter((0..folds.len()).map(others)))?;
    let try_out = |ridge: f32| {
        let answer = |(fold, learned): (&Fold, &Moments)| {
            let logits = learned.solve(ridge).apply(fold.rows.view());
            by_photo(
                &logits,
                fold.samples.iter().map(|each| each.features.nrows()),
            )
        };
        let logits = Vec::from_par_iter(folds.par_iter().zip(&learned).map(answer));
        let mut scored = Vec::new();
        for ((fold, learned), logits) in folds.iter().zip(&learned).zip(&logits) {
            // The whole head will know a class that only this fold has.
            let known = (fold.samples.iter().zip(logits))
                .filter(|(sample, _)| learned.totals[sample.class] > 0.0);
            scored.extend(known.map(|(sample, logits)| Scored {
                truth: sample.class,
                specimen: sample.specimen,
                logits,
            }));
        }
        (!scored.is_empty()).then(|| (ridge, calibration::temperature(&scored, classes)))
    };
    let tried: Vec<(f32, Temperature)> = RIDGES.into_par_iter().filter_map(try_out).collect();
    let (ridge, temperature) = tried
        .into_iter()
        .min_by(|a, b| a.1.loss.total_cmp(&b.1.loss))?;
    Some((ridge, temperature.value))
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
