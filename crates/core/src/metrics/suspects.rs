//! Labels that held-out answers speak against.

use super::Answer;

/// A label is suspect where another class is this many times as likely.
const ODDS: f32 = 5.0;

/// Indices into `answers`, the least likely label first.
pub fn probably_mislabelled(answers: &[Answer]) -> Vec<usize> {
    let is_suspect = |&index: &usize| answers[index].confidence() >= ODDS * answers[index].belief();
    let mut suspects: Vec<usize> = (0..answers.len()).filter(is_suspect).collect();
    suspects.sort_by(|&a, &b| answers[a].belief().total_cmp(&answers[b].belief()));
    suspects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_is_no_suspect() {
        let answer = |belief: f32| Answer {
            truth: 0,
            specimen: 0,
            probabilities: vec![belief, 1.0 - belief],
        };
        let answers = [0.1, 0.9, 0.4, 0.01].map(answer);
        assert_eq!(probably_mislabelled(&answers), [3, 0]);
    }
}
