//! What the metrics mean, in plain words.

use lithoscope_core::metrics::{Evaluation, Metrics};

use crate::words::{counted, percent, some_of};

/// An interval wider than this says little about the model.
const WIDE: f64 = 0.25;
/// Fewer photos than this are too few to call a class the weakest.
const ENOUGH_PHOTOS: usize = 3;

pub(crate) const UNGROUPED: &str = "Each photo was taken as its own specimen. If several are of one \
    piece of rock, the model has met what it was tested on, and will do worse on new specimens.";

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub headline: String,
    /// What to expect of new specimens.
    pub outlook: String,
    /// The reasons, if any, not to take the headline at face value.
    pub cautions: Vec<String>,
}

impl Verdict {
    /// `grouped` is false where each photo was taken as its own specimen.
    pub fn new(evaluation: &Evaluation, grouped: bool) -> Self {
        let Evaluation { photos, specimens } = evaluation;
        let [low, high] = photos.accuracy_interval;
        let mut cautions = Vec::new();
        if !grouped {
            cautions.push(UNGROUPED.into());
        }
        if labelled_classes(photos) == 1 {
            cautions.push(
                "Every photo tested has the same label, so the figure holds for that class alone."
                    .into(),
            );
        } else if low <= photos.baseline() {
            cautions.push(format!(
                "This test does not show that the model beats always giving the commonest answer, which scores {}.",
                percent(photos.baseline()),
            ));
        }
        if high - low > WIDE {
            cautions.push(format!(
                "The range is wide because it rests on {}. More specimens narrow it; more photos of the same ones hardly do.",
                counted(specimens.count, "specimen"),
            ));
        }
        let untested = photos.classes.iter().filter(|(_, class)| class.count == 0);
        let untested: Vec<_> = untested.map(|(name, _)| name).collect();
        if !untested.is_empty() {
            cautions.push(format!(
                "Not tested, for want of photos: {}.",
                some_of(&untested)
            ));
        }
        Self {
            headline: format!(
                "Right on {} of {} that it had never seen ({})",
                photos.right(),
                counted(photos.count, "photo"),
                percent(photos.accuracy),
            ),
            outlook: format!(
                "On new specimens like these, expect it to name between {} and {} of photos correctly (95% interval).",
                percent(low),
                percent(high),
            ),
            cautions,
        }
    }
}

fn labelled_classes(metrics: &Metrics) -> usize {
    metrics
        .classes
        .values()
        .filter(|class| class.count > 0)
        .count()
}

/// A label and the wrong answer that some of its photos were given.
pub(crate) struct Confusion<'a> {
    pub label: &'a str,
    pub answer: &'a str,
    pub count: usize,
    /// How many photos carry the label.
    pub total: usize,
}

/// Commonest first.
pub(crate) fn confusions(metrics: &Metrics) -> Vec<Confusion<'_>> {
    let mut confusions = Vec::new();
    for ((label, class), row) in metrics.classes.iter().zip(&metrics.confusion) {
        for (answer, &count) in metrics.classes.keys().zip(row) {
            if count > 0 && answer != label {
                confusions.push(Confusion {
                    label,
                    answer,
                    count,
                    total: class.count,
                });
            }
        }
    }
    confusions.sort_by_key(|confusion| (std::cmp::Reverse(confusion.count), confusion.total));
    confusions
}

/// The class that is recognised least often, and what it is taken for.
pub(crate) fn weakest_class(metrics: &Metrics) -> Option<String> {
    let judged = metrics
        .classes
        .iter()
        .filter(|(_, class)| class.count >= ENOUGH_PHOTOS);
    let (name, class) = judged.min_by(|a, b| a.1.recall.total_cmp(&b.1.recall))?;
    let usual = confusions(metrics)
        .into_iter()
        .find(|confusion| confusion.label == name)?;
    Some(format!(
        "It did worst on {name}, recognising {} of its {} and most often taking it for {}.",
        percent(class.recall),
        counted(class.count, "photo"),
        usual.answer,
    ))
}

#[cfg(test)]
mod tests {
    use lithoscope_core::metrics::Answer;

    use super::*;

    /// From `(label, answer, how many)`, each photo its own specimen.
    fn evaluation(counts: &[(usize, usize, usize)]) -> Evaluation {
        let pairs = counts
            .iter()
            .flat_map(|&(truth, answer, count)| vec![(truth, answer); count]);
        let answer = |(specimen, (truth, answer))| Answer {
            truth,
            specimen,
            probabilities: (0..3).map(|class| f32::from(class == answer)).collect(),
        };
        let answers: Vec<_> = pairs.enumerate().map(answer).collect();
        Evaluation::new(&["basalt", "chert", "coal"].map(String::from), &answers).unwrap()
    }

    #[test]
    fn a_large_good_test_needs_no_caution() {
        let evaluation = evaluation(&[(0, 0, 40), (1, 1, 30), (1, 2, 8), (1, 0, 2), (2, 2, 20)]);
        let verdict = Verdict::new(&evaluation, true);
        assert_eq!(
            verdict.headline,
            "Right on 90 of 100 photos that it had never seen (90%)"
        );
        assert!(
            verdict.outlook.contains("between 83% and 94%"),
            "{verdict:?}"
        );
        assert!(verdict.cautions.is_empty(), "{verdict:?}");
        assert_eq!(
            weakest_class(&evaluation.photos).unwrap(),
            "It did worst on chert, recognising 75% of its 40 photos and most often taking it for coal."
        );
    }

    #[test]
    fn unknown_specimens_are_the_first_caution() {
        let verdict = Verdict::new(&evaluation(&[(0, 0, 50), (1, 1, 50)]), false);
        assert!(verdict.cautions[0].starts_with("Each photo was taken as its own specimen."));
    }

    #[test]
    fn a_perfect_score_on_three_photos_is_not_oversold() {
        let evaluation = evaluation(&[(0, 0, 2), (1, 1, 1)]);
        let cautions = Verdict::new(&evaluation, true).cautions.join(" ");
        for warning in [
            "commonest answer, which scores 67%",
            "rests on 3 specimens",
            "photos: coal.",
        ] {
            assert!(cautions.contains(warning), "{cautions}");
        }
        assert_eq!(weakest_class(&evaluation.photos), None);
    }
}
