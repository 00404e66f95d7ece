//! Logistic regression from views to classes, for all of a cross-validation's folds at once.
//!
//! Side by side, the folds' models turn many thin products into a few wide ones, and they share
//! one bound on the curvature, which is factored once for each penalty.

use std::iter::repeat_n;

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::algebra::{Cholesky, add_gram};
use crate::predict::softmax;

/// For each penalty, from the solution under the one before.
const STEPS: usize = 20;
/// The softmax curves by up to a half, but only where two classes tie.
const CURVATURE: f32 = 0.4;

#[derive(Clone, Copy)]
pub(super) struct Label {
    pub class: usize,
    pub specimen: usize,
    /// Its photo's views share it.
    pub weight: f32,
    pub views: usize,
}

/// Some photos of one fold.
pub(super) struct Block {
    pub fold: usize,
    pub photos: Vec<Label>,
    /// Their views, end to end.
    pub rows: Array2<f32>,
}

/// A model without each fold, and last one without none.
pub(super) struct Models<'a> {
    blocks: &'a [Block],
    classes: usize,
    /// The lower triangle of a bound on every model's Hessian.
    curvature: Array2<f32>,
    /// `[models × classes, inputs]`.
    weights: Array2<f32>,
}

impl<'a> Models<'a> {
    /// There is at least one block.
    pub fn new(blocks: &'a [Block], folds: usize, classes: usize) -> Self {
        let inputs = blocks[0].rows.ncols();
        let curvature = sum(blocks, |block| {
            let mut scaled = block.rows.clone();
            for (mut row, (_, weight)) in scaled.rows_mut().into_iter().zip(block.labels()) {
                row *= weight.sqrt();
            }
            let mut gram = Array2::zeros((inputs, inputs));
            add_gram(gram.view_mut(), CURVATURE, scaled.view());
            gram
        });
        Self {
            blocks,
            classes,
            curvature,
            weights: Array2::zeros(((folds + 1) * classes, inputs)),
        }
    }

    /// Lowers the log loss plus `penalty / 2 · |weights|²`, by Nesterov's accelerated descent.
    pub fn descend(&mut self, penalty: f32) {
        let bound = Cholesky::new(self.curvature.clone(), penalty);
        let mut previous = self.weights.clone();
        for step in 0..STEPS {
            let momentum = step as f32 / (step + 3) as f32;
            let ahead = &self.weights + (&self.weights - &previous) * momentum;
            let slope = sum(self.blocks, |block| self.slope(block, &ahead)) + &ahead * penalty;
            previous = std::mem::replace(&mut self.weights, ahead - bound.solve(slope));
        }
    }

    /// `[classes, inputs]`.
    pub fn without(&self, fold: usize) -> ArrayView2<'_, f32> {
        (self.weights).slice(s![fold * self.classes..(fold + 1) * self.classes, ..])
    }

    fn slope(&self, block: &Block, weights: &Array2<f32>) -> Array2<f32> {
        let mut errors = block.rows.dot(&weights.t());
        for (mut row, (class, weight)) in errors.rows_mut().into_iter().zip(block.labels()) {
            for (fold, mut logits) in row.axis_chunks_iter_mut(Axis(0), self.classes).enumerate() {
                let mut error = softmax(&logits.to_vec());
                error[class] -= 1.0;
                let weight = if fold == block.fold { 0.0 } else { weight };
                (logits.iter_mut().zip(error)).for_each(|(each, error)| *each = weight * error);
            }
        }
        errors.t().dot(&block.rows)
    }
}

impl Block {
    /// Each view's class and weight.
    fn labels(&self) -> impl Iterator<Item = (usize, f32)> {
        let of_views = |it: &Label| repeat_n((it.class, it.weight / it.views as f32), it.views);
        self.photos.iter().flat_map(of_views)
    }
}

/// In the blocks' order, so that the threads cannot change the result.
fn sum(blocks: &[Block], term: impl Fn(&Block) -> Array2<f32> + Sync) -> Array2<f32> {
    let terms = Vec::from_par_iter(blocks.par_iter().with_max_len(1).map(&term));
    let total = terms.into_iter().reduce(|total, term| total + term);
    total.expect("there is a block")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With one constant input and next to no penalty, probabilities are the labels' shares.
    #[test]
    fn each_model_learns_from_every_fold_but_its_own() {
        let label = |class| Label {
            class,
            specimen: 0,
            weight: 1.0,
            views: 1,
        };
        let blocks = [(0, [0, 0, 0, 1]), (1, [0, 1, 0, 1])].map(|(fold, classes)| Block {
            fold,
            photos: classes.map(label).to_vec(),
            rows: Array2::ones((4, 1)),
        });
        let mut models = Models::new(&blocks, 2, 2);
        models.descend(1e-4);
        for (fold, share) in [0.5, 0.75, 0.625].into_iter().enumerate() {
            let found = softmax(&models.without(fold).column(0).to_vec())[0];
            assert!((found - share).abs() < 1e-3, "{fold}: {found}");
        }
    }
}
