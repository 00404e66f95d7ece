//! Pieces of a slot that are small enough to stay in cache while a stage works on them.

use std::ops::Range;

use lithoscope_kernels::STRIP;

use crate::graph::Shape;

/// Some strips of either a part of one view or several whole views.
#[derive(Debug, Clone)]
pub struct Region {
    pub views: Range<usize>,
    pub pixels: Range<usize>,
    pub strips: Range<usize>,
}

impl Region {
    pub fn whole(views: usize, shape: Shape) -> Self {
        Self {
            views: 0..views,
            pixels: 0..shape.pixels(),
            strips: 0..strips(shape),
        }
    }

    /// Covers the views with regions of at most so many rows.
    pub fn tiles(views: usize, shape: Shape, most_rows: usize) -> impl Iterator<Item = Self> {
        let pixels = shape.pixels();
        // Whole register tiles, where a view is cut at all.
        let run = pixels
            .div_ceil(pixels.div_ceil(most_rows))
            .next_multiple_of(16);
        pieces(views, (most_rows / pixels).max(1)).flat_map(move |views| {
            pieces(pixels, run).map(move |pixels| Self {
                views: views.clone(),
                pixels,
                strips: 0..strips(shape),
            })
        })
    }

    pub fn rows(&self) -> usize {
        self.views.len() * self.pixels.len()
    }

    pub fn with_strips(&self, strips: Range<usize>) -> Self {
        Self {
            strips,
            ..self.clone()
        }
    }
}

pub fn strips(shape: Shape) -> usize {
    shape.channels.div_ceil(STRIP)
}

/// Cuts `0..count` into ranges of `size`, and a last one of what is left.
pub fn pieces(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..count).step_by(size);
    starts.map(move |start| start..count.min(start + size))
}

pub fn one(index: usize) -> Range<usize> {
    index..index + 1
}
