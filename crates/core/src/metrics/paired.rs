//! Whether two classifiers differ by more than chance, on the same photos.
//!
//! Photos of one specimen tend to be right or wrong together, so the specimen is the unit. If the
//! two were equally good, each specimen's lead would be as likely to go to one as to the other. The
//! test counts all such reversals exactly. With one photo a specimen it is McNemar's exact test.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Answer;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Paired {
    /// The first's accuracy less the second's, by photo.
    pub difference: f64,
    /// The specimens on which the first had more photos right, and fewer.
    pub specimens_better: usize,
    pub specimens_worse: usize,
    /// Two-sided.
    pub p: f64,
}

impl Paired {
    /// From two answers to each photo. A photo may come several times, as with several seeds, and
    /// its specimen still counts once. `None` if there are no answers.
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a Answer, &'a Answer)>) -> Option<Self> {
        let (mut leads, mut count) = (BTreeMap::<usize, isize>::new(), 0.0);
        for (first, second) in pairs {
            *leads.entry(first.specimen).or_default() +=
                isize::from(first.is_right()) - isize::from(second.is_right());
            count += 1.0;
        }
        let leads: Vec<isize> = leads.into_values().collect();
        (count > 0.0).then(|| Self {
            difference: leads.iter().sum::<isize>() as f64 / count,
            specimens_better: leads.iter().filter(|lead| **lead > 0).count(),
            specimens_worse: leads.iter().filter(|lead| **lead < 0).count(),
            p: sign_flip(&leads),
        })
    }
}

/// The chance that, with each lead's sign drawn by a coin, their sum lies at least as far from 0.
fn sign_flip(leads: &[isize]) -> f64 {
    let sizes = leads.iter().map(|lead| lead.unsigned_abs());
    let gap = leads.iter().sum::<isize>().unsigned_abs();
    let losing_side = (sizes.clone().sum::<usize>() - gap) / 2;
    // The chance of each total that one side may get, up to what the losing side did get.
    let mut chances = vec![0.0; losing_side + 1];
    chances[0] = 1.0;
    for size in sizes.filter(|size| *size > 0) {
        for total in (0..=losing_side).rev() {
            let with_it = total.checked_sub(size).map_or(0.0, |rest| chances[rest]);
            chances[total] = (chances[total] + with_it) / 2.0;
        }
    }
    (2.0 * chances.iter().sum::<f64>()).min(1.0)
}

/// Holm's correction: among these tests, the chance that any true tie falls below a level is at
/// most that level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut floor) = (vec![0.0; order.len()], 0.0_f64);
    for (done, &test) in order.iter().enumerate() {
        floor = floor.max(p_values[test] * (order.len() - done) as f64);
        corrected[test] = floor.min(1.0);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_a_count_of_every_reversal() {
        for leads in [
            &[3_isize, -1, 0, 5, 2, -2, 1, 4][..],
            &[-4, -4, 1],
            &[2, -2],
            &[0],
        ] {
            let observed = leads.iter().sum::<isize>().abs();
            let as_far = (0..1 << leads.len()).filter(|signs: &usize| {
                let signed = |(bit, lead): (usize, &isize)| match signs >> bit & 1 {
                    0 => *lead,
                    _ => -lead,
                };
                leads.iter().enumerate().map(signed).sum::<isize>().abs() >= observed
            });
            let expected = as_far.count() as f64 / f64::from(1 << leads.len());
            assert_eq!(sign_flip(leads), expected, "{leads:?}");
        }
    }

    #[test]
    fn many_photos_of_three_specimens_are_three_pieces_of_evidence() {
        let answers = |truth| -> Vec<Answer> {
            let answer = |photo: usize| Answer {
                truth,
                specimen: photo % 3,
                probabilities: vec![1.0, 0.0],
            };
            (0..300).map(answer).collect()
        };
        let expected = Paired {
            difference: 1.0,
            specimens_better: 3,
            specimens_worse: 0,
            p: 0.25,
        };
        let (right, wrong) = (answers(0), answers(1));
        assert_eq!(Paired::new(right.iter().zip(&wrong)), Some(expected));
    }

    #[test]
    fn holm_keeps_the_order_of_the_tests() {
        assert_eq!(
            holm(&[0.125, 0.03125, 0.75, 0.15625]),
            [0.375, 0.125, 0.75, 0.375]
        );
    }
}
