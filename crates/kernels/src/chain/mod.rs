//! The element-wise work between two convolutions, done in one visit.
//!
//! With `y` a stored value, a chain computes `z = y · scale + shift`, then `s = activation(z)`,
//! then `s · gate`. [`Apply`] is its forward pass. Backward, [`Deposit`] takes the gradient that a
//! reader of the chain computed, and [`Recall`] turns what was deposited into the gradient of `y`.
//! They are apart because batch norm needs sums over the whole batch in between.
//!
//! A matrix here holds the same number of pixels from each of several views.

mod ablation;
mod backward;
mod forward;

pub use ablation::PoolAblations;
pub use backward::{Deposit, Recall};
pub use forward::Apply;

use std::{mem::MaybeUninit, ops::Range};

use fearless_simd::prelude::*;

use crate::{
    Activation, Format, Layout, Matrix, MatrixMut,
    activation::Function,
    machine::{Element, F32, Machine, Row},
};

#[derive(Clone, Copy, Default)]
pub struct Chain<'a> {
    /// Two f32 rows: scale and shift.
    pub affine: Option<Matrix<'a>>,
    pub activation: Activation,
    /// An f32 row per view.
    pub gate: Option<Matrix<'a>>,
}

/// Running totals over pixels: an f32 matrix with a few rows per view.
#[derive(Clone, Copy)]
pub struct Sums<'a>(pub MatrixMut<'a>);

/// A chain's constants for one strip of one view.
#[derive(Clone, Copy)]
struct Constants<M: Machine> {
    scale: Row<M>,
    shift: Row<M>,
    gate: Row<M>,
}

impl<M: Machine> Constants<M> {
    #[inline(always)]
    fn argument<F: Function>(self, y: Row<M>) -> Row<M> {
        y.mul_add(self.scale * F::PRESCALE, self.shift * F::PRESCALE)
    }

    /// The activation of `y`, and its derivative with respect to `z`.
    #[inline(always)]
    fn activate<F: Function>(self, machine: M, y: Row<M>) -> (Row<M>, Row<M>) {
        let t = self.argument::<F>(y);
        F::finish(machine, t, F::start(machine, t))
    }

    /// Visits some rows of a strip, each with its `y` and what [`Self::activate`] gives for it.
    ///
    /// # Safety
    /// The strip must have those rows, in that format.
    #[inline(always)]
    unsafe fn visit<F: Function, Stored: Element>(
        self,
        machine: M,
        (strip, rows): (*const f32, Range<usize>),
        mut visit: impl FnMut(usize, Row<M>, (Row<M>, Row<M>)),
    ) {
        const BLOCK: usize = 50;
        // SAFETY: the caller's promise.
        unsafe {
            if !F::HAS_START || M::REGISTERS >= 32 {
                for row in rows {
                    let y = Stored::load(machine, strip, row);
                    visit(row, y, self.activate::<F>(machine, y));
                }
                return;
            }
            // In one loop, steps that wait for each other would fill a small processor's queue.
            let mut started = [MaybeUninit::uninit(); BLOCK];
            for first in rows.clone().step_by(BLOCK) {
                let count = BLOCK.min(rows.end - first);
                for index in 0..count {
                    let t = self.argument::<F>(Stored::load(machine, strip, first + index));
                    started[index].write(F::start(machine, t));
                }
                for index in 0..count {
                    let y = Stored::load(machine, strip, first + index);
                    let (t, started) = (self.argument::<F>(y), started[index].assume_init());
                    visit(first + index, y, F::finish(machine, t, started));
                }
            }
        }
    }
}

impl Chain<'_> {
    #[inline]
    pub fn is_identity(&self) -> bool {
        self.affine.is_none() && self.gate.is_none() && self.activation == Activation::Identity
    }

    /// Checks the chain against the matrix that it transforms, and returns the pixels per view.
    #[inline]
    fn check(&self, layout: Layout, views: usize) -> usize {
        expect_f32(self.affine, 2, layout.strips);
        expect_f32(self.gate, views, layout.strips);
        let pixels = layout.rows / views;
        assert_eq!(pixels * views, layout.rows);
        pixels
    }

    /// # Safety
    /// The strip and the view must lie in the matrix that was given to `check`.
    #[inline(always)]
    unsafe fn constants<M: Machine>(&self, machine: M, strip: usize, view: usize) -> Constants<M> {
        // SAFETY: the caller's promise.
        unsafe {
            Constants {
                scale: row_or(machine, self.affine, (strip, 0), 1.0),
                shift: row_or(machine, self.affine, (strip, 1), 0.0),
                gate: row_or(machine, self.gate, (strip, view), 1.0),
            }
        }
    }
}

impl Sums<'_> {
    /// # Safety
    /// The matrix must be f32, and have that strip and `N` rows for that view.
    #[inline(always)]
    unsafe fn add<M: Machine, const N: usize>(
        self,
        machine: M,
        (strip, view): (usize, usize),
        terms: [Row<M>; N],
    ) {
        let strip = self.0.strip_mut(strip);
        for index in 0..N {
            let row = view * N + index;
            // SAFETY: the caller's promise.
            unsafe {
                let sum = F32::load(machine, strip, row) + terms[index];
                F32::store(machine, sum, strip, row);
            }
        }
    }
}

#[track_caller]
#[inline]
fn expect_f32(matrix: Option<Matrix>, rows: usize, strips: usize) {
    if let Some(matrix) = matrix {
        matrix.expect(Format::F32, rows, strips);
    }
}

/// # Safety
/// The matrix, if any, must be f32 and have that strip and row.
#[inline(always)]
unsafe fn row_or<M: Machine>(
    machine: M,
    matrix: Option<Matrix>,
    (strip, row): (usize, usize),
    default: f32,
) -> Row<M> {
    match matrix {
        // SAFETY: the caller's promise.
        Some(matrix) => unsafe { F32::load(machine, matrix.strip(strip), row) },
        None => machine.splat(default),
    }
}
