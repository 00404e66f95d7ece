//! Kernels that slide a square window over one strip of a band of image rows.
//!
//! Nothing is padded in memory: whatever lies outside the band that a kernel is given is skipped.

mod depthwise;
mod max_pool;
mod taps;
mod winograd;

use std::ops::Range;

pub use winograd::{Block, Blocks};

use crate::{Format, Matrix, STRIP};

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    /// How far above and to the left of the image the first window starts.
    pub top: usize,
    pub left: usize,
}

/// The same image rows of one or more views.
#[derive(Clone)]
pub struct Band<M> {
    pub matrix: M,
    pub views: usize,
    pub rows: Range<usize>,
    pub width: usize,
}

/// One checked strip of a band. Only a kernel that was given it as a `MatrixMut` writes to it.
#[derive(Clone, Copy)]
struct Plane {
    start: *mut f32,
    views: usize,
    first_row: isize,
    end_row: isize,
    width: isize,
}

impl<M> Band<M> {
    /// The same pixels in another matrix.
    pub fn over<N>(&self, matrix: N) -> Band<N> {
        Band {
            matrix,
            views: self.views,
            rows: self.rows.clone(),
            width: self.width,
        }
    }
}

impl<'a, M: Copy + Into<Matrix<'a>>> Band<M> {
    #[inline]
    fn plane(&self, format: Format) -> Plane {
        let matrix: Matrix = self.matrix.into();
        let pixels = self.rows.len().checked_mul(self.width);
        let rows = pixels.and_then(|pixels| pixels.checked_mul(self.views));
        matrix.expect(format, rows.expect("a band fits in memory"), 1);
        Plane {
            start: matrix.strip(0).cast_mut(),
            views: self.views,
            first_row: self.rows.start as isize,
            end_row: (self.rows.start + self.rows.len()) as isize,
            width: self.width as isize,
        }
    }
}

impl Plane {
    #[inline(always)]
    fn pixels(self) -> usize {
        ((self.end_row - self.first_row) * self.width) as usize
    }

    #[inline(always)]
    fn has_row(self, row: isize) -> bool {
        self.first_row <= row && row < self.end_row
    }

    /// The matrix row of a pixel that the plane has.
    #[inline(always)]
    fn index(self, view: usize, row: isize, column: isize) -> usize {
        view * self.pixels() + ((row - self.first_row) * self.width + column) as usize
    }

    /// The same rows of one view of an f32 plane, from some lane of the strip on.
    #[inline(always)]
    fn select(mut self, view: usize, lane: usize) -> Self {
        self.start = self.start.wrapping_add(view * self.pixels() * STRIP + lane);
        self
    }

    /// A pixel of an f32 plane's first view. It may lie outside; `columns` says what exists.
    #[inline(always)]
    fn at(self, row: isize, column: isize) -> *mut f32 {
        let pixel = (row - self.first_row) * self.width + column;
        self.start.wrapping_offset(pixel * STRIP as isize)
    }

    /// Bit `i` is set if column `first + i` exists.
    #[inline(always)]
    fn columns(self, first: isize) -> u32 {
        let below = |column: isize| (1u32 << (column - first).clamp(0, 31)) - 1;
        below(self.width) & !below(0)
    }
}
