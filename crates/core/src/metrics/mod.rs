//! How good a set of answers is, per photo and per specimen. Definitions are scikit-learn's.

mod interval;
mod paired;
mod reliability;
mod roc;
mod suspects;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use paired::{Paired, holm};
pub use reliability::{Bin, Coverage, Reliability};
pub use roc::{Curve, Roc};
pub use suspects::probably_mislabelled;

/// What a model said about one labelled photo.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The photo's label, as an index into the model's classes.
    pub truth: usize,
    /// Any number that the photos of one specimen share.
    pub specimen: usize,
    /// One per class.
    pub probabilities: Vec<f32>,
}

impl Answer {
    pub fn predicted(&self) -> usize {
        likeliest(&self.probabilities)
    }

    pub fn is_right(&self) -> bool {
        self.predicted() == self.truth
    }

    /// The probability of the class that was answered.
    pub fn confidence(&self) -> f32 {
        self.probabilities[self.predicted()]
    }

    /// The probability of the label.
    pub fn belief(&self) -> f32 {
        self.probabilities[self.truth]
    }
}

/// The index of the largest probability; of equals, the first.
pub fn likeliest(probabilities: &[f32]) -> usize {
    (0..probabilities.len())
        .min_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]))
        .unwrap_or(0)
}

/// The share of the answers whose label is among their `count` likeliest classes.
pub fn among_likeliest(answers: &[Answer], count: usize) -> Option<f64> {
    let is_among = |answer: &Answer| {
        let rivals = (answer.probabilities.iter()).filter(|rival| **rival >= answer.belief());
        f64::from(rivals.count() <= count)
    };
    mean(answers.iter().map(is_among))
}

pub(crate) fn cross_entropy(answers: &[Answer]) -> f32 {
    let surprise = |answer: &Answer| -answer.belief().max(f32::MIN_POSITIVE).ln();
    answers.iter().map(surprise).sum::<f32>() / answers.len() as f32
}

/// The mean of several rows of probabilities: a photo's views, or a specimen's photos.
pub fn mean_probabilities<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>) -> Vec<f32> {
    let count = rows.len() as f64;
    let mut sums = Vec::new();
    for row in rows {
        sums.resize(row.len(), 0.0);
        for (sum, &probability) in sums.iter_mut().zip(row) {
            *sum += f64::from(probability);
        }
    }
    sums.into_iter().map(|sum| (sum / count) as f32).collect()
}

/// The same answers, scored photo by photo and specimen by specimen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    pub photos: Metrics,
    pub specimens: Metrics,
}

impl Evaluation {
    /// `None` if there are no answers.
    pub fn new(classes: &[String], answers: &[Answer]) -> Option<Self> {
        Some(Self {
            photos: Metrics::new(classes, answers)?,
            specimens: Metrics::new(classes, &by_specimen(answers))?,
        })
    }
}

/// One answer per specimen, under the label that most of its photos carry; of equals, the first.
pub(crate) fn by_specimen(answers: &[Answer]) -> Vec<Answer> {
    let mut groups = BTreeMap::<_, Vec<&Answer>>::new();
    for answer in answers {
        groups.entry(answer.specimen).or_default().push(answer);
    }
    let join = |(specimen, photos): (_, Vec<&Answer>)| {
        let mut labels = vec![0.0; photos[0].probabilities.len()];
        photos.iter().for_each(|photo| labels[photo.truth] += 1.0);
        Answer {
            truth: likeliest(&labels),
            specimen,
            probabilities: mean_probabilities(photos.iter().map(|photo| &*photo.probabilities)),
        }
    };
    groups.into_iter().map(join).collect()
}

/// The first of the [`Metrics`], for groups of photos too small to bear the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub count: usize,
    pub accuracy: f64,
    /// At 95%, allowing for photos of one specimen being alike.
    pub accuracy_interval: [f64; 2],
}

impl Accuracy {
    /// `None` if there are no answers.
    pub fn new(answers: &[Answer]) -> Option<Self> {
        let right = answers.iter().filter(|answer| answer.is_right()).count();
        (!answers.is_empty()).then(|| Self {
            count: answers.len(),
            accuracy: ratio(right, answers.len()),
            accuracy_interval: interval::accuracy_interval(answers),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub count: usize,
    pub accuracy: f64,
    pub accuracy_interval: [f64; 2],
    /// Macro averages are over the classes that occur as a label or as an answer.
    pub macro_precision: f64,
    pub macro_recall: f64,
    pub macro_f1: f64,
    /// The mean over the classes that have an AUC.
    pub macro_auc: Option<f64>,
    pub micro_auc: Option<f64>,
    /// Every class of the model, in the order of the confusion matrix.
    pub classes: IndexMap<String, ClassMetrics>,
    /// `confusion[label][answer]`.
    pub confusion: Vec<Vec<usize>>,
}

/// A ratio with nothing to divide by is 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassMetrics {
    /// How many carry this label.
    pub count: usize,
    /// How many were given this answer.
    pub predicted: usize,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// One against the rest; `None` unless both occur.
    pub auc: Option<f64>,
}

impl ClassMetrics {
    /// Recall, precision, F1 and AUC, each only if there was something to measure it on.
    pub fn measured(&self) -> [Option<f64>; 4] {
        let (labelled, answered) = (self.count > 0, self.predicted > 0);
        let f1 = (labelled || answered).then_some(self.f1);
        [
            labelled.then_some(self.recall),
            answered.then_some(self.precision),
            f1,
            self.auc,
        ]
    }
}

impl Metrics {
    /// `None` if there are no answers.
    pub fn new(classes: &[String], answers: &[Answer]) -> Option<Self> {
        let Accuracy {
            count,
            accuracy,
            accuracy_interval,
        } = Accuracy::new(answers)?;
        let mut confusion = vec![vec![0; classes.len()]; classes.len()];
        for answer in answers {
            confusion[answer.truth][answer.predicted()] += 1;
        }
        let roc = Roc::new(classes.len(), answers);
        let score_class = |class: usize| {
            let right = confusion[class][class];
            let count = confusion[class].iter().sum();
            let predicted = confusion.iter().map(|row| row[class]).sum();
            ClassMetrics {
                count,
                predicted,
                precision: ratio(right, predicted),
                recall: ratio(right, count),
                f1: ratio(2 * right, count + predicted),
                auc: roc.classes[class].as_ref().map(Curve::area),
            }
        };
        let scores: Vec<_> = (0..classes.len()).map(score_class).collect();
        let macro_average = |measure: fn(&ClassMetrics) -> f64| {
            let seen = scores
                .iter()
                .filter(|class| class.count + class.predicted > 0);
            mean(seen.map(measure))
        };
        Some(Self {
            count,
            accuracy,
            accuracy_interval,
            macro_precision: macro_average(|class| class.precision)?,
            macro_recall: macro_average(|class| class.recall)?,
            macro_f1: macro_average(|class| class.f1)?,
            macro_auc: mean(scores.iter().filter_map(|class| class.auc)),
            micro_auc: roc.micro.as_ref().map(Curve::area),
            classes: classes.iter().cloned().zip(scores).collect(),
            confusion,
        })
    }

    /// How many answers were right.
    pub fn right(&self) -> usize {
        (0..self.confusion.len())
            .map(|class| self.confusion[class][class])
            .sum()
    }

    /// The accuracy of always answering the commonest label.
    pub fn baseline(&self) -> f64 {
        let commonest = self.classes.values().map(|class| class.count).max();
        ratio(commonest.unwrap_or(0), self.count)
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// `None` if there are no values.
pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(truth: usize, specimen: usize, first: f32) -> Answer {
        Answer {
            truth,
            specimen,
            probabilities: vec![first, 1.0 - first],
        }
    }

    #[test]
    fn a_specimen_is_the_mean_of_its_photos_not_their_vote() {
        let classes = ["basalt".to_owned(), "gabbro".to_owned()];
        let answers = [
            answer(0, 7, 0.45),
            answer(0, 7, 0.45),
            answer(0, 7, 0.9),
            answer(1, 3, 0.2),
        ];
        let evaluation = Evaluation::new(&classes, &answers).unwrap();
        assert_eq!(evaluation.photos.confusion, [[1, 2], [0, 1]]);
        assert_eq!(evaluation.specimens.confusion, [[1, 0], [0, 1]]);
    }

    #[test]
    fn a_specimen_with_two_labels_is_scored_once_under_the_commoner() {
        let joined = by_specimen(&[answer(0, 1, 0.75), answer(1, 1, 0.5), answer(1, 1, 0.25)]);
        assert_eq!(joined, [answer(1, 1, 0.5)]);
    }

    #[test]
    fn no_answers_give_no_metrics() {
        assert_eq!(Evaluation::new(&["basalt".to_owned()], &[]), None);
    }
}
