//! What held-out photos teach a model: how sure to be, and how far is too far.

use std::collections::HashSet;

use lithoscope_photos::Entry;
use serde::{Deserialize, Serialize};

use crate::{Response, Result};

/// The share of held-out photos that pass as familiar.
const FAMILIAR_SHARE: f64 = 0.95;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// What each view's logits are divided by. `None` if no held-out photo was there to fit it.
    pub temperature: Option<f32>,
    /// A photo further than this from every reference is unfamiliar. `None` for a single specimen.
    pub limit: Option<f32>,
}

/// A held-out photo, as a model with no temperature saw it.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub truth: usize,
    pub specimen: usize,
    pub response: &'a Response,
}

impl<'a> Trial<'a> {
    pub fn of((entry, response): (&Entry, &'a Response)) -> Self {
        Self {
            truth: entry.class,
            specimen: entry.specimen,
            response,
        }
    }
}

impl Calibration {
    /// Fitted to `trials`, if there are any. The limit only widens: a few specimens can show that
    /// it is too tight, but hardly that it is too loose.
    pub fn refined(self, trials: &[Trial]) -> Self {
        let Some(first) = trials.first() else {
            return self;
        };
        let scored = trials.iter().map(|trial| Scored {
            truth: trial.truth,
            specimen: trial.specimen,
            logits: &trial.response.logits,
        });
        let classes = first.response.probabilities.len();
        let limit = limit(trials.iter().map(|trial| trial.response.distance).collect());
        Self {
            temperature: Some(temperature(&scored.collect::<Vec<_>>(), classes).value),
            limit: self.limit.into_iter().chain(limit).reduce(f32::max),
        }
    }

    /// A response of a model with no temperature, as the calibrated model would give it.
    pub fn apply(self, mut response: Response) -> Result<Response> {
        let temperature = self.temperature.unwrap_or(1.0);
        response.logits.iter_mut().for_each(|x| *x /= temperature);
        let Response {
            probabilities,
            logits,
            embedding,
            distance,
            ..
        } = response;
        Response::new(logits, probabilities.len(), embedding, distance, self.limit)
    }
}

/// The distance within which a further photo like these lies with the chance [`FAMILIAR_SHARE`].
pub(crate) fn limit(mut distances: Vec<f32>) -> Option<f32> {
    distances.retain(|distance| distance.is_finite());
    distances.sort_by(f32::total_cmp);
    let rank = (FAMILIAR_SHARE * (distances.len() + 1) as f64).ceil() as usize;
    distances.get(rank - 1).or(distances.last()).copied()
}

/// A held-out photo's logits, `[views, classes]`.
pub(crate) struct Scored<'a> {
    pub truth: usize,
    pub specimen: usize,
    pub logits: &'a [f32],
}

#[derive(Clone, Copy)]
pub(crate) struct Temperature {
    pub value: f32,
    /// The photos' mean log loss at that temperature.
    pub loss: f64,
}

/// The one from about 0.003 to 300 under which the photos' labels are likeliest.
pub(crate) fn temperature(photos: &[Scored], classes: usize) -> Temperature {
    // As in Platt's scaling, n right answers earn (n + 1) / (n + 2) and not certainty.
    let specimens: HashSet<_> = photos.iter().map(|photo| photo.specimen).collect();
    let doubt = 1.0 / (specimens.len() + 2) as f64;
    let at = |value: f32| {
        let loss = |photo: &Scored| {
            let belief = photo.belief(classes, value).clamp(1e-9, 1.0 - 1e-9);
            -(1.0 - doubt) * belief.ln() - doubt * (1.0 - belief).ln()
        };
        let loss = photos.iter().map(loss).sum::<f64>() / photos.len() as f64;
        Temperature { value, loss }
    };
    let better = |a: Temperature, b: Temperature| if b.loss < a.loss { b } else { a };
    // The loss is flat at both ends, so a coarse grid comes before the halving.
    let mut step = 10f32.sqrt();
    let coarse = [-4, -3, -2, -1, 1, 2, 3, 4].map(|power| at(step.powi(power)));
    let mut best = coarse.into_iter().fold(at(1.0), better);
    for _ in 0..7 {
        step = step.sqrt();
        let beside = [best.value / step, best.value * step].map(at);
        best = beside.into_iter().fold(best, better);
    }
    best
}

impl Scored<'_> {
    /// The label's probability: the mean of the softmax over the views.
    fn belief(&self, classes: usize, temperature: f32) -> f64 {
        let of_view = |view: &[f32]| {
            let odds = |logit: &f32| f64::from(((logit - view[self.truth]) / temperature).exp());
            1.0 / view.iter().map(odds).sum::<f64>()
        };
        let views = self.logits.chunks(classes);
        views.clone().map(of_view).sum::<f64>() / views.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    fn fit(photos: &[(usize, [f32; 2])]) -> f32 {
        let scored = photos.iter().zip(0..).map(|(photo, specimen)| Scored {
            truth: photo.0,
            specimen,
            logits: &photo.1,
        });
        temperature(&scored.collect::<Vec<_>>(), 2).value
    }

    #[test]
    fn it_recovers_the_factor_by_which_logits_overstate() {
        let mut random = Pcg64::seed_from_u64(0);
        for factor in [0.05, 1.0, 7.0] {
            let draw = |_| {
                let odds: f32 = random.random_range(-3.0..3.0);
                let truth = random.random_bool(f64::from(1.0 / (1.0 + (-odds).exp())));
                (usize::from(truth), [0.0, odds * factor])
            };
            let found = fit(&(0..4000).map(draw).collect::<Vec<_>>());
            assert!((found / factor - 1.0).abs() < 0.1, "{found} for {factor}");
        }
    }

    #[test]
    fn eight_right_answers_earn_nine_tenths() {
        let confidence = 1.0 / (1.0 + (-20.0 / fit(&[(0, [20.0, 0.0]); 8])).exp());
        assert!((confidence - 0.9).abs() < 0.005, "{confidence}");
    }

    #[test]
    fn the_limit_passes_nineteen_further_photos_in_twenty() {
        let up_to = |count: u8| limit((1..=count).rev().map(f32::from).collect());
        assert_eq!([0, 5, 99].map(up_to), [None, Some(5.0), Some(95.0)]);
    }
}
