//! Symmetric positive definite systems, solved by halves so that nearly all the work is products.
//!
//! ndarray, which holds the features, has no solver without LAPACK. These cut their work in the
//! same places on any number of threads, so a model does not depend on that number.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};
use rayon::prelude::*;

/// `[outputs, inputs]`, and a bias per output.
pub(super) struct Linear {
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Linear {
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        rows.dot(&self.weight.t()) + &self.bias
    }
}

/// The lower triangle `L` of a matrix `L Lᵀ`. What lies above the diagonal is never read.
pub(super) struct Cholesky(Array2<f32>);

impl Cholesky {
    /// Of `matrix + ridge · I`, where `matrix` has no negative eigenvalue and `ridge` is above 0.
    pub fn new(mut matrix: Array2<f32>, ridge: f32) -> Self {
        matrix.diag_mut().mapv_inplace(|x| x + ridge);
        factor(matrix.view_mut(), ridge);
        Self(matrix)
    }

    /// `rows · L⁻ᵀ`.
    pub fn whiten(&self, mut rows: Array2<f32>) -> Array2<f32> {
        divide_by_transpose(rows.view_mut(), self.0.view());
        rows
    }

    /// `rows · L⁻¹`.
    pub fn unwhiten(&self, mut rows: Array2<f32>) -> Array2<f32> {
        // With both its axes reversed, `Lᵀ` is a lower triangle.
        let reversed = self.0.t().slice_move(s![..;-1, ..;-1]);
        divide_by_transpose(rows.slice_mut(s![.., ..;-1]), reversed);
        rows
    }

    /// `rows · (L Lᵀ)⁻¹`.
    pub fn solve(&self, rows: Array2<f32>) -> Array2<f32> {
        self.unwhiten(self.whiten(rows))
    }
}

/// `rowsᵀ · rows`, of which only the lower triangle is to be read.
pub(super) fn add_gram(mut target: ArrayViewMut2<f32>, factor: f32, rows: ArrayView2<f32>) {
    const SMALL: usize = 128;
    if rows.ncols() <= SMALL {
        return general_mat_mul(factor, &rows.t(), &rows, 1.0, &mut target);
    }
    let half = rows.ncols() / 2;
    let (left, right) = rows.split_at(Axis(1), half);
    let [first, mut below, second] = blocks(target, half);
    add_gram(first, factor, left);
    general_mat_mul(factor, &right.t(), &left, 1.0, &mut below);
    add_gram(second, factor, right);
}

fn factor(mut matrix: ArrayViewMut2<f32>, ridge: f32) {
    if matrix.nrows() <= 1 {
        // No pivot is under the ridge but by rounding.
        return matrix.mapv_inplace(|pivot| pivot.max(ridge).sqrt());
    }
    let half = matrix.nrows() / 2;
    let [mut first, mut below, mut second] = blocks(matrix, half);
    factor(first.view_mut(), ridge);
    divide_by_transpose(below.view_mut(), first.view());
    add_gram(second.view_mut(), -1.0, below.t());
    factor(second, ridge);
}

/// Rows are independent, so threads take bands of them, each copied so that its columns are runs.
fn divide_by_transpose(mut rows: ArrayViewMut2<f32>, lower: ArrayView2<f32>) {
    const BAND: usize = 96;
    let bands = Vec::from_iter(rows.axis_chunks_iter_mut(Axis(0), BAND));
    bands.into_par_iter().for_each(|mut band| {
        let mut copy = Array2::zeros(band.dim().f());
        copy.assign(&band);
        divide_band(copy.view_mut(), lower);
        band.assign(&copy);
    });
}

fn divide_band(mut rows: ArrayViewMut2<f32>, lower: ArrayView2<f32>) {
    const TOO_SMALL_FOR_PRODUCTS: usize = 16;
    if lower.nrows() <= TOO_SMALL_FOR_PRODUCTS {
        for (at, factors) in lower.rows().into_iter().enumerate() {
            let (known, mut rest) = rows.view_mut().split_at(Axis(1), at);
            let mut column = rest.column_mut(0);
            for (earlier, factor) in known.columns().into_iter().zip(factors) {
                column.scaled_add(-factor, &earlier);
            }
            column /= factors[at];
        }
        return;
    }
    let half = lower.nrows() / 2;
    let (mut left, mut right) = rows.split_at(Axis(1), half);
    divide_band(left.view_mut(), lower.slice(s![..half, ..half]));
    general_mat_mul(
        -1.0,
        &left,
        &lower.slice(s![half.., ..half]).t(),
        1.0,
        &mut right,
    );
    divide_band(right, lower.slice(s![half.., half..]));
}

/// The upper left, lower left and lower right.
fn blocks(matrix: ArrayViewMut2<f32>, half: usize) -> [ArrayViewMut2<f32>; 3] {
    let (top, bottom) = matrix.split_at(Axis(0), half);
    let (below, second) = bottom.split_at(Axis(1), half);
    [top.split_at(Axis(1), half).0, below, second]
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn a_solution_satisfies_its_system_even_with_fewer_rows_than_columns() {
        let mut random = Pcg64::seed_from_u64(0);
        for (count, size) in [(3, 1), (20, 7), (40, 301)] {
            let mut draw = |rows| {
                Array2::from_shape_simple_fn((rows, size), || random.random_range(-1.0..1.0f32))
            };
            let (rows, wanted) = (draw(count), draw(100));
            let mut gram = Array2::zeros((size, size));
            add_gram(gram.view_mut(), 1.0, rows.view());
            let solution = Cholesky::new(gram, 0.5).solve(wanted.clone());
            let residual = solution.dot(&rows.t()).dot(&rows) + &solution * 0.5 - wanted;
            assert!(
                residual.iter().all(|x| x.abs() < 1e-3),
                "{size}: {residual}"
            );
        }
    }
}
