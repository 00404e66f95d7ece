//! A 95% interval for accuracy when photos of one specimen tend to be right or wrong together.
//!
//! It is Wilson's interval on an effective number of photos: their count divided by the design
//! effect, the factor by which specimens inflate the variance. A bootstrap over specimens would
//! give [100%, 100%] for three specimens that are all right; this gives [44%, 100%].

use std::collections::BTreeMap;

use super::Answer;

/// The normal quantile that leaves 2.5% in each tail.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Default)]
struct Tally {
    photos: f64,
    right: f64,
}

pub(super) fn accuracy_interval(answers: &[Answer]) -> [f64; 2] {
    let mut specimens = BTreeMap::<usize, Tally>::new();
    for answer in answers {
        let tally = specimens.entry(answer.specimen).or_default();
        tally.photos += 1.0;
        tally.right += f64::from(answer.is_right());
    }
    let specimens: Vec<Tally> = specimens.into_values().collect();
    let all = total(&specimens);
    wilson(
        all.right / all.photos,
        all.photos / design_effect(specimens),
    )
}

/// Between 1 (photos are independent) and the typical specimen's size (they stand or fall together).
///
/// Few specimens, or few mistakes, say little about which holds. So two wholly right and two wholly
/// wrong specimens are added, which keeps the cautious end until the data outweigh them.
fn design_effect(mut specimens: Vec<Tally>) -> f64 {
    let squares: f64 = specimens.iter().map(|tally| tally.photos.powi(2)).sum();
    let size = squares / total(&specimens).photos;
    specimens.extend([0.0, 0.0, size, size].map(|right| Tally {
        photos: size,
        right,
    }));

    let all = total(&specimens);
    let accuracy = all.right / all.photos;
    let deviation = |tally: &Tally| (tally.right - accuracy * tally.photos).powi(2);
    let observed: f64 = specimens.iter().map(deviation).sum();
    let if_independent = all.photos * accuracy * (1.0 - accuracy);
    (observed / if_independent).clamp(1.0, size)
}

fn total(specimens: &[Tally]) -> Tally {
    Tally {
        photos: specimens.iter().map(|tally| tally.photos).sum(),
        right: specimens.iter().map(|tally| tally.right).sum(),
    }
}

fn wilson(share: f64, count: f64) -> [f64; 2] {
    let shrink = Z * Z / count;
    let centre = (share + shrink / 2.0) / (1.0 + shrink);
    let radius = (shrink * share * (1.0 - share) + shrink * shrink / 4.0).sqrt() / (1.0 + shrink);
    [
        (centre - radius).clamp(0.0, share),
        (centre + radius).clamp(share, 1.0),
    ]
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    fn interval(specimens: usize, photos: usize, mut right: impl FnMut(usize) -> bool) -> [f64; 2] {
        let answer = |photo| Answer {
            truth: usize::from(!right(photo)),
            specimen: photo / photos,
            probabilities: vec![1.0, 0.0],
        };
        accuracy_interval(&(0..specimens * photos).map(answer).collect::<Vec<_>>())
    }

    #[test]
    fn more_photos_of_the_same_right_specimens_prove_nothing_more() {
        for photos in [1, 5, 100] {
            let [low, high] = interval(3, photos, |_| true);
            assert!(
                (low - 0.4385).abs() < 1e-4 && high == 1.0,
                "{photos}: {low}, {high}"
            );
        }
    }

    #[test]
    fn a_mistake_does_not_raise_the_lower_end() {
        let lows: Vec<f64> = (0..6)
            .map(|wrong| interval(7, 5, |photo| photo >= wrong)[0])
            .collect();
        assert!(lows.is_sorted_by(|a, b| a > b), "{lows:?}");
    }

    #[test]
    fn independent_photos_of_many_specimens_count_almost_in_full() {
        let mut random = Pcg64::seed_from_u64(1);
        let [low, high] = interval(400, 5, |_| random.random_bool(0.8));
        let [least, most] = wilson(0.8, 2000.0);
        assert!(high - low < 1.15 * (most - least), "{low}, {high}");
    }

    #[test]
    fn it_covers_the_true_accuracy_when_specimens_differ() {
        // One specimen in five is hard.
        let (hard, easy) = (0.2, 0.97);
        let truth = 0.2 * hard + 0.8 * easy;
        let mut random = Pcg64::seed_from_u64(2);
        for specimens in [2, 7, 40] {
            let covered = (0..1000).filter(|_| {
                let mut chance = 0.0;
                let [low, high] = interval(specimens, 6, |photo| {
                    if photo % 6 == 0 {
                        chance = if random.random_bool(0.2) { hard } else { easy };
                    }
                    random.random_bool(chance)
                });
                (low..=high).contains(&truth)
            });
            let covered = covered.count();
            assert!(covered >= 935, "{specimens} specimens: {covered} of 1000");
        }
    }
}
