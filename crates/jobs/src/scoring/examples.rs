//! The photos that a report shows with their heatmaps.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lithoscope_core::explain::{Explainer, Method};
use lithoscope_core::metrics::Answer;
use lithoscope_core::{Model, in_groups};
use lithoscope_photos::PhotoCache;
use lithoscope_report::assessment::Example;

use crate::Result;

const MISTAKES: usize = 6;
const SUCCESSES: usize = 6;
/// Sharp on a page, and small enough for the report to go by email.
const PICTURE_SIDE: u32 = 480;

/// The telling ones among a model's answers for `files`.
pub(super) fn draw(
    model: &Model,
    cache: &PhotoCache,
    files: &[&Path],
    answers: &[Answer],
) -> Result<Vec<Example>> {
    let explainer = Explainer::new(model, None)?;
    let illustrate = |index: usize| {
        let (file, answer) = (files[index], &answers[index]);
        let photo = cache.get(file)?;
        let (evidence, picture) = (explainer.examine(&photo)?, photo.thumbnail(PICTURE_SIDE));
        let mut classes = vec![answer.predicted(), answer.truth];
        classes.dedup();
        let heatmap = |class| {
            Ok((
                class,
                (evidence.explain(Method::GradCam, class)?).heatmap(picture.dimensions()),
            ))
        };
        // A report gets forwarded, so it names the photo's folder and not the whole path.
        let last_two: PathBuf = file
            .iter()
            .skip(file.iter().count().saturating_sub(2))
            .collect();
        Ok(Example {
            file: last_two.display().to_string(),
            answer: answer.clone(),
            heatmaps: classes.into_iter().map(heatmap).collect::<Result<_>>()?,
            photo: picture,
        })
    };
    in_groups(&telling(answers), 2, |&index| illustrate(index)).collect()
}

/// Chooses again among the examples of several folds.
pub(super) fn keep_telling(examples: &mut Vec<Example>) {
    let answers: Vec<_> = examples
        .iter()
        .map(|example| example.answer.clone())
        .collect();
    let mut all: Vec<_> = examples.drain(..).map(Some).collect();
    examples.extend(
        telling(&answers)
            .into_iter()
            .filter_map(|index| all[index].take()),
    );
}

/// The worst mistakes, of different specimens while there are any; then the surest right
/// answer of each class.
pub(super) fn telling(answers: &[Answer]) -> Vec<usize> {
    let belief = |index: usize| answers[index].probabilities[answers[index].truth];
    let mut order: Vec<usize> = (0..answers.len()).collect();
    order.sort_by(|&a, &b| belief(a).total_cmp(&belief(b)));
    let (right, wrong): (Vec<_>, Vec<_>) = order
        .into_iter()
        .partition(|&index| answers[index].is_right());

    let mut specimens = HashSet::new();
    let (firsts, repeats): (Vec<_>, Vec<_>) = wrong
        .into_iter()
        .partition(|&index| specimens.insert(answers[index].specimen));
    let mut classes = HashSet::new();
    let surest = right
        .into_iter()
        .rev()
        .filter(|&index| classes.insert(answers[index].truth));
    firsts
        .into_iter()
        .chain(repeats)
        .take(MISTAKES)
        .chain(surest.take(SUCCESSES))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_specimens_worst_mistake_comes_before_any_repeat() {
        let answer = |(specimen, belief): (usize, f32)| Answer {
            truth: 0,
            specimen,
            probabilities: vec![belief, 1.0 - belief],
        };
        let answers = [(1, 0.2), (1, 0.1), (2, 0.4), (3, 0.7), (3, 0.9)].map(answer);
        assert_eq!(telling(&answers), [1, 2, 0, 4]);
    }
}
