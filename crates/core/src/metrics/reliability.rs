//! Whether an answer's confidence means what it says, and what leaving the least sure gains.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::Serialize;

use super::{Accuracy, Answer};

const BINS: usize = 10;
const SIMULATIONS: usize = 400;
/// Coverage is given in so many steps.
const STEPS: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reliability {
    /// The expected calibration error: the gap between confidence and accuracy, over ten bins.
    pub error: f64,
    /// Perfectly calibrated answers as sure as these stay under this error 19 times in 20.
    pub noise: f64,
    /// The mean over the answers.
    pub confidence: f64,
    /// Those that hold any answer, the least sure first.
    pub bins: Vec<Bin>,
    /// From all the answers down to the surest twentieth.
    pub coverage: Vec<Coverage>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Bin {
    pub count: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// The answers whose confidence is at least `threshold`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Coverage {
    pub threshold: f32,
    pub share: f64,
    #[serde(flatten)]
    pub kept: Accuracy,
}

impl Reliability {
    /// `None` if there are no answers.
    pub fn new(answers: &[Answer]) -> Option<Self> {
        let confidence = super::mean(answers.iter().map(|each| each.confidence().into()))?;
        let mut sorted = answers.to_vec();
        sorted.sort_by(|a, b| a.confidence().total_cmp(&b.confidence()));
        let confidences: Vec<f64> = sorted.iter().map(|each| each.confidence().into()).collect();
        let found = bins(&confidences, |index| sorted[index].is_right());

        let mut random = Pcg64::seed_from_u64(0);
        let mut by_chance = |index: usize| random.random::<f64>() < confidences[index];
        let simulate = |_| error(&bins(&confidences, &mut by_chance));
        let mut errors: Vec<f64> = (0..SIMULATIONS).map(simulate).collect();
        errors.sort_by(f64::total_cmp);
        Some(Self {
            error: error(&found),
            noise: errors[SIMULATIONS * 19 / 20],
            confidence,
            bins: found,
            coverage: coverage(&sorted),
        })
    }
}

/// `confidences` are in rising order.
fn bins(confidences: &[f64], mut is_right: impl FnMut(usize) -> bool) -> Vec<Bin> {
    let place = |confidence: &f64| ((confidence * BINS as f64) as usize).min(BINS - 1);
    let mut indices = 0..;
    let bin = |members: &[f64]| {
        let (count, own) = (members.len(), indices.by_ref().take(members.len()));
        Bin {
            count,
            confidence: members.iter().sum::<f64>() / count as f64,
            accuracy: super::ratio(own.filter(|&index| is_right(index)).count(), count),
        }
    };
    let groups = confidences.chunk_by(|a, b| place(a) == place(b));
    groups.map(bin).collect()
}

fn error(bins: &[Bin]) -> f64 {
    let gap = |bin: &Bin| bin.count as f64 * (bin.confidence - bin.accuracy).abs();
    bins.iter().map(gap).sum::<f64>() / bins.iter().map(|bin| bin.count).sum::<usize>() as f64
}

/// `answers` come the least sure first. Equally sure ones are kept or left together.
fn coverage(answers: &[Answer]) -> Vec<Coverage> {
    let at = |step: usize| {
        let threshold = answers[step * answers.len() / STEPS].confidence();
        let kept = &answers[answers.partition_point(|answer| answer.confidence() < threshold)..];
        Some(Coverage {
            threshold,
            share: super::ratio(kept.len(), answers.len()),
            kept: Accuracy::new(kept)?,
        })
    };
    let mut points: Vec<_> = (0..STEPS).filter_map(at).collect();
    points.dedup();
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `(confidence, right, wrong)`.
    fn reliability(groups: &[(f32, usize, usize)]) -> Reliability {
        let mut answers = Vec::new();
        for &(confidence, right, wrong) in groups {
            for index in 0..right + wrong {
                answers.push(Answer {
                    truth: usize::from(index >= right),
                    specimen: answers.len(),
                    probabilities: vec![confidence, 1.0 - confidence],
                });
            }
        }
        Reliability::new(&answers).unwrap()
    }

    #[test]
    fn opposite_errors_do_not_cancel() {
        let found = reliability(&[(1.0, 150, 50), (0.625, 175, 25)]);
        assert_eq!((found.error, found.confidence), (0.25, 0.8125));
        // Half of 1.96 standard errors of 200 draws at 0.625.
        assert!((found.noise - 0.0335).abs() < 0.006, "{}", found.noise);
    }

    #[test]
    fn leaving_the_least_sure_never_parts_equals() {
        let points = reliability(&[(0.75, 9, 1), (0.5625, 15, 15)]).coverage;
        let point = |at: &Coverage| (at.threshold, at.share, at.kept.accuracy);
        assert_eq!(
            Vec::from_iter(points.iter().map(point)),
            [(0.5625, 1.0, 0.6), (0.75, 0.25, 0.9)]
        );
    }
}
