//! ROC curves, each class against the rest.

use super::Answer;

/// Points `[false-positive rate, true-positive rate]`, from (0, 0) to (1, 1).
#[derive(Debug, Clone, PartialEq)]
pub struct Curve(pub Vec<[f64; 2]>);

#[derive(Debug, Clone)]
pub struct Roc {
    /// `None` for a class that labels no answer, or all of them.
    pub classes: Vec<Option<Curve>>,
    /// Every pair of answer and class, pooled.
    pub micro: Option<Curve>,
}

impl Roc {
    pub fn new(classes: usize, answers: &[Answer]) -> Self {
        let cases = |class: usize| {
            let case = move |answer: &Answer| (answer.probabilities[class], answer.truth == class);
            answers.iter().map(case)
        };
        Self {
            classes: (0..classes)
                .map(|class| Curve::new(cases(class).collect()))
                .collect(),
            micro: Curve::new((0..classes).flat_map(cases).collect()),
        }
    }

    /// The mean of the classes' curves, at `steps` even steps of the false-positive rate.
    pub fn macro_average(&self, steps: usize) -> Option<Curve> {
        let point = |step| {
            let rate = step as f64 / steps as f64;
            let heights = self
                .classes
                .iter()
                .flatten()
                .map(|curve| curve.height(rate));
            Some([rate, super::mean(heights)?])
        };
        let points = [Some([0.0, 0.0])].into_iter().chain((0..=steps).map(point));
        points.collect::<Option<_>>().map(Curve)
    }
}

impl Curve {
    /// From scores, each marked positive or not. Equal scores pass a threshold together.
    fn new(mut cases: Vec<(f32, bool)>) -> Option<Self> {
        let positives = cases.iter().filter(|(_, positive)| *positive).count();
        let negatives = cases.len() - positives;
        if positives == 0 || negatives == 0 {
            return None;
        }
        cases.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut passed, mut hits) = (0, 0);
        let mut points = vec![[0.0, 0.0]];
        for tie in cases.chunk_by(|a, b| a.0 == b.0) {
            passed += tie.len();
            hits += tie.iter().filter(|(_, positive)| *positive).count();
            points.push([
                super::ratio(passed - hits, negatives),
                super::ratio(hits, positives),
            ]);
        }
        Some(Self(points))
    }

    pub fn area(&self) -> f64 {
        let trapezium =
            |pair: &[[f64; 2]]| (pair[1][0] - pair[0][0]) * (pair[0][1] + pair[1][1]) / 2.0;
        self.0.windows(2).map(trapezium).sum()
    }

    /// The true-positive rate at a false-positive rate; at a vertical step, its top.
    fn height(&self, rate: f64) -> f64 {
        let next = self.0.partition_point(|point| point[0] <= rate);
        let [x, y] = self.0[next - 1];
        self.0.get(next).map_or(y, |[next_x, next_y]| {
            y + (next_y - y) * (rate - x) / (next_x - x)
        })
    }
}
