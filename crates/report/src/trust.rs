//! What a model's confidence and its `unfamiliar` flag are worth, in plain words.

use lithoscope_core::metrics::{Accuracy, Coverage, Reliability};

use crate::words::{counted, percent};

/// A calibration error under this changes no decision.
const SMALL: f64 = 0.05;
/// Where chance alone gives a larger error, a test says nothing of calibration.
const TOO_NOISY: f64 = 0.12;
/// Three times the share of held-out photos that a model flags by design.
const MANY_UNFAMILIAR: f64 = 0.15;
/// A held-out photo is flagged one time in twenty; far more is a sign of another scale or camera.
const MUCH_UNFAMILIAR_GROUND: f64 = 0.25;

/// For a scan or a hole, from the amounts of its unfamiliar and its named ground.
pub fn unfamiliar_ground(unfamiliar: f64, rock: f64, suspects: &str) -> Option<String> {
    let share = unfamiliar / (unfamiliar + rock);
    (share > MUCH_UNFAMILIAR_GROUND).then(|| {
        format!(
            "{} of the ground is unlike the training photos. Check {suspects} and the light, or \
             train on photos that were taken in this way.",
            percent(share)
        )
    })
}

/// Whether the confidence can be read as a chance of being right.
pub(crate) fn confidence(reliability: &Reliability) -> String {
    let Reliability { error, noise, .. } = *reliability;
    let accuracy = reliability.coverage[0].kept.accuracy;
    let judgement = if error > noise.max(SMALL) {
        match reliability.confidence - accuracy {
            gap if gap > error / 2.0 => "On these photos it is surer than it should be.",
            gap if gap < -error / 2.0 => "On these photos it is less sure than it could be.",
            _ => "On these photos its confidence is only a rough guide.",
        }
    } else if noise > TOO_NOISY {
        "Too few photos were tested to tell whether its confidence means what it says."
    } else {
        "Its confidence means about what it says: of answers given at 80%, near four in five are right."
    };
    format!(
        "{judgement} Confidence and the share right differ by {} on average, and chance alone \
         can make that {} in a test of this size.",
        points(error),
        points(noise),
    )
}

fn points(share: f64) -> String {
    counted((100.0 * share).round() as usize, "point")
}

/// All the answers, then the surest 90%, 75% and 50%, as nearly as ties allow.
pub(crate) fn cuts(reliability: &Reliability) -> Vec<&Coverage> {
    let nearest = |share: f64| {
        let miss = |at: &&Coverage| (at.share - share).abs();
        (reliability.coverage.iter()).min_by(|a, b| miss(a).total_cmp(&miss(b)))
    };
    let mut cuts: Vec<_> = [1.0, 0.9, 0.75, 0.5]
        .into_iter()
        .filter_map(nearest)
        .collect();
    cuts.dedup();
    cuts
}

/// What puts a test of so many photos in doubt, whatever its score.
pub fn cautions(tested: usize, unfamiliar: Option<&Accuracy>, corrected: usize) -> Vec<String> {
    let unfamiliar = unfamiliar.and_then(|flagged| unfamiliar_caution(flagged.count, tested));
    let corrected = corrections_caution(corrected);
    unfamiliar.into_iter().chain(corrected).collect()
}

pub(crate) fn corrections_caution(corrected: usize) -> Option<String> {
    (corrected > 0).then(|| {
        format!(
            "Corrections relabel or leave out {}, and so change the test too. If they follow a \
             model's suggestions unchecked, this score flatters it.",
            counted(corrected, "photo")
        )
    })
}

fn unfamiliar_caution(unfamiliar: usize, tested: usize) -> Option<String> {
    let share = unfamiliar as f64 / tested as f64;
    (share > MANY_UNFAMILIAR && unfamiliar > 2).then(|| {
        format!(
            "{} of these photos are unfamiliar: unlike any that the model learned from. Another \
             camera, microscope or kind of rock does that, and its confidence then says little.",
            percent(share)
        )
    })
}

#[cfg(test)]
mod tests {
    use lithoscope_core::metrics::Answer;

    use super::*;

    fn sentence(sure: f32, right: usize, wrong: usize) -> String {
        let answer = |specimen| Answer {
            truth: usize::from(specimen >= right),
            specimen,
            probabilities: vec![sure, 1.0 - sure],
        };
        confidence(&Reliability::new(&Vec::from_iter((0..right + wrong).map(answer))).unwrap())
    }

    #[test]
    fn confidence_is_vouched_for_only_by_a_large_test() {
        assert!(sentence(0.8, 400, 100).starts_with("Its confidence means about"));
        assert!(sentence(0.8, 8, 2).starts_with("Too few photos"));
        assert!(sentence(0.99, 400, 100).contains(
            "surer than it should be. Confidence and the share right differ by 19 points"
        ));
        assert!(sentence(0.6, 400, 100).contains("less sure"));
    }
}
