//! A view's likeness to each of some training views, the landmarks.

use lithoscope_network::graph::VectorFunction;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};

use super::algebra::Linear;

/// The kernel is `exp(SHARPNESS · (cosine − 1))`.
const SHARPNESS: f32 = 1.0;
const LEAST_VARIANCE: f32 = 1e-6;

pub(super) struct Kernel {
    pub mean: Array1<f32>,
    pub variance: Array1<f32>,
    /// The layer whose exponential gives the likenesses of standardised views of unit length.
    pub exponents: Linear,
}

impl Kernel {
    /// From the landmarks' features, a row each.
    pub fn new(landmarks: ArrayView2<f32>) -> Self {
        let mean = landmarks.mean_axis(Axis(0)).expect("there are views");
        let variance = landmarks.var_axis(Axis(0), 0.0) + LEAST_VARIANCE;
        let exponents = Linear {
            weight: directions(landmarks.to_owned(), &mean, &variance) * SHARPNESS,
            bias: Array1::from_elem(landmarks.nrows(), -SHARPNESS),
        };
        Self {
            mean,
            variance,
            exponents,
        }
    }

    /// A row per view of the photos, and a column per landmark.
    pub fn likenesses(&self, photos: &[ArrayView2<f32>]) -> Array2<f32> {
        let views = concatenate(Axis(0), photos).expect("there are views, of one length");
        let directions = directions(views, &self.mean, &self.variance);
        self.exponents.apply(directions.view()).exp()
    }
}

fn directions(views: Array2<f32>, mean: &Array1<f32>, variance: &Array1<f32>) -> Array2<f32> {
    let mut views = (views - mean) / variance.sqrt();
    for mut view in views.rows_mut() {
        view /= view.dot(&view).sqrt().max(VectorFunction::LEAST_LENGTH);
    }
    views
}
