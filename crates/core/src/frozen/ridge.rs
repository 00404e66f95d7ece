//! Ridge regression from views to their classes, from sums that folds can share.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::algebra::{Cholesky, add_gram};
use super::head::Sample;

/// The score that a view's own class is drawn to. At this scale scores are roughly logits, which
/// serves where too few specimens are there to fit a temperature.
const TARGET: f32 = 8.0;

/// Weighted sums over views.
pub(super) struct Moments {
    /// Of outer products; the lower triangle.
    gram: Array2<f32>,
    /// A row per class.
    sums: Array2<f32>,
    /// Of the weights, by class.
    pub totals: Array1<f32>,
}

/// `[outputs, inputs]`, and a bias per output.
pub(super) struct Linear {
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Moments {
    /// `rows` holds the views of `samples`, end to end. A photo's views share its weight.
    pub fn new(rows: ArrayView2<f32>, samples: &[&Sample], classes: usize) -> Self {
        let mut this = Self {
            gram: Array2::zeros((rows.ncols(), rows.ncols())),
            sums: Array2::zeros((classes, rows.ncols())),
            totals: Array1::zeros(classes),
        };
        let of_views = samples.iter().flat_map(|sample| {
            let views = sample.features.nrows();
            std::iter::repeat_n((sample.class, sample.weight / views as f32), views)
        });
        let mut scaled = rows.to_owned();
        for (mut row, (class, weight)) in scaled.rows_mut().into_iter().zip(of_views) {
            this.sums.row_mut(class).scaled_add(weight, &row);
            this.totals[class] += weight;
            row *= weight.sqrt();
        }
        add_gram(this.gram.view_mut(), 1.0, scaled.view());
        this
    }

    /// Of all the parts together. There is at least one.
    pub fn join<'a>(mut parts: impl Iterator<Item = &'a Self>) -> Self {
        let first = parts.next().expect("there is a part");
        let start = Self {
            gram: first.gram.clone(),
            sums: first.sums.clone(),
            totals: first.totals.clone(),
        };
        parts.fold(start, |all, part| Self {
            gram: all.gram + &part.gram,
            sums: all.sums + &part.sums,
            totals: all.totals + &part.totals,
        })
    }

    /// The least squares, with a penalty of `ridge` on the weights and none on the bias.
    pub fn solve(&self, ridge: f32) -> Linear {
        let total = self.totals.sum();
        let mean = self.sums.sum_axis(Axis(0)) / total;
        let as_row = mean.view().insert_axis(Axis(0));
        let mut scatter = self.gram.clone();
        add_gram(scatter.view_mut(), -total, as_row);
        let pulls = &self.sums - self.totals.view().insert_axis(Axis(1)).dot(&as_row);
        let weight = Cholesky::new(scatter, ridge).solve(pulls * TARGET);
        let bias = &self.totals * (TARGET / total) - weight.dot(&mean);
        Linear { weight, bias }
    }
}

impl Linear {
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        rows.dot(&self.weight.t()) + &self.bias
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_photo_weighs_the_same_however_many_views_it_has() {
        let rows = array![[1.0], [1.0], [1.0], [3.0]];
        let (first, second) = rows.view().split_at(Axis(0), 3);
        let [first, second] = [(first, 0), (second, 1)].map(|(features, class)| Sample {
            features,
            class,
            specimen: class,
            weight: 1.0,
        });
        // The scatter about the mean is 2, so a ridge of 2 halves the exact line's slope.
        let line = Moments::new(rows.view(), &[&first, &second], 2).solve(2.0);
        let found = line.apply(array![[1.0], [2.0]].view()) / TARGET;
        let off = found - array![[0.75, 0.25], [0.5, 0.5]];
        assert!(off.iter().all(|x| x.abs() < 1e-5), "{off}");
    }
}
