//! Where windows lie in an image that is larger than one photo.
//!
//! The image is divided into cells. A window covers a few cells each way, and moves by one.

use std::ops::Range;

use image::RgbImage;

use crate::PhotoSize;

/// A rectangle of pixels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Area {
    pub x: Range<u32>,
    pub y: Range<u32>,
}

impl Area {
    pub fn whole((width, height): (u32, u32)) -> Self {
        Self {
            x: 0..width,
            y: 0..height,
        }
    }

    pub fn size(&self) -> (u32, u32) {
        (self.x.len() as u32, self.y.len() as u32)
    }

    pub fn pixels(&self) -> u64 {
        self.x.len() as u64 * self.y.len() as u64
    }

    /// The same ground in a copy of another size. It is never empty.
    pub fn rescaled(&self, from: (u32, u32), to: (u32, u32)) -> Self {
        let span = |span: &Range<u32>, from: u32, to: u32| {
            let at = |pixel: u32| (u64::from(pixel) * u64::from(to) / u64::from(from)) as u32;
            at(span.start)..at(span.end).max(at(span.start) + 1)
        };
        Self {
            x: span(&self.x, from.0, to.0),
            y: span(&self.y, from.1, to.1),
        }
    }

    /// Its part of `source`, which shows `shown`.
    pub(crate) fn cut(&self, source: &RgbImage, shown: &Self) -> RgbImage {
        let mut pixels = RgbImage::new(self.size().0, self.size().1);
        copy((source, shown), (&mut pixels, self));
        pixels
    }
}

/// Copies what two images have in common. Each comes with the area that it shows.
pub(crate) fn copy((source, from): (&RgbImage, &Area), (target, to): (&mut RgbImage, &Area)) {
    let shared = |a: &Range<u32>, b: &Range<u32>| a.start.max(b.start)..a.end.min(b.end);
    let columns = shared(&from.x, &to.x);
    let (source, target): (&[u8], &mut [u8]) = (source, target);
    for row in shared(&from.y, &to.y).filter(|_| !columns.is_empty()) {
        let bytes = |area: &Area| {
            let start = (row - area.y.start) as usize * area.x.len()
                + (columns.start - area.x.start) as usize;
            3 * start..3 * (start + columns.len())
        };
        target[bytes(to)].copy_from_slice(&source[bytes(from)]);
    }
}

/// Windows along one side of an image. The first and the last touch its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub length: u32,
    pub window: u32,
    /// The cells under one window.
    pub steps: usize,
    pub cells: usize,
}

impl Axis {
    /// A window is cut short by an image that is shorter.
    pub fn new(length: u32, window: u32, steps: u32) -> Self {
        let window = window.clamp(1, length);
        let steps = if window == length {
            1
        } else {
            steps.clamp(1, window)
        };
        let cells = (u64::from(length) * u64::from(steps)).div_ceil(window.into());
        Self {
            length,
            window,
            steps: steps as usize,
            cells: cells as usize,
        }
    }

    pub fn windows(&self) -> usize {
        self.cells + 1 - self.steps
    }

    pub fn span(&self, window: usize) -> Range<u32> {
        let travel = u64::from(self.length - self.window);
        let start = (travel * window as u64 / (self.windows() as u64 - 1).max(1)) as u32;
        start..start + self.window
    }

    /// Where a cell starts, or the one before it ends.
    pub fn edge(&self, cell: usize) -> u32 {
        (u64::from(self.length) * cell as u64 / self.cells as u64) as u32
    }

    /// How many neighbouring windows lie within so many pixels; at least one.
    pub(crate) fn within(&self, pixels: u64) -> usize {
        let travel = pixels.saturating_sub(self.window.into());
        (1 + travel * self.steps as u64 / u64::from(self.window)).min(self.windows() as u64)
            as usize
    }
}

/// Windows and cells are both counted row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    pub across: Axis,
    pub down: Axis,
}

impl Windows {
    /// They overlap by half, unless the user says otherwise.
    pub const USUAL_STEPS: u32 = 2;

    pub fn new(image: (u32, u32), window: PhotoSize, steps: u32) -> Self {
        Self {
            across: Axis::new(image.0, window.0, steps),
            down: Axis::new(image.1, window.1, steps),
        }
    }

    pub fn count(&self) -> usize {
        self.across.windows() * self.down.windows()
    }

    pub fn cell_count(&self) -> usize {
        self.across.cells * self.down.cells
    }

    pub fn image(&self) -> (u32, u32) {
        (self.across.length, self.down.length)
    }

    pub fn area(&self, window: usize) -> Area {
        Area {
            x: self.across.span(window % self.across.windows()),
            y: self.down.span(window / self.across.windows()),
        }
    }

    pub fn cell(&self, cell: usize) -> Area {
        let (column, row) = (cell % self.across.cells, cell / self.across.cells);
        Area {
            x: self.across.edge(column)..self.across.edge(column + 1),
            y: self.down.edge(row)..self.down.edge(row + 1),
        }
    }

    pub fn cells_under(&self, window: usize) -> impl Iterator<Item = usize> {
        let Self { across, down } = *self;
        let (column, row) = (window % across.windows(), window / across.windows());
        (row..row + down.steps).flat_map(move |row| {
            (column..column + across.steps).map(move |x| row * across.cells + x)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_keep_their_size_and_leave_no_pixel_out() {
        for (length, steps) in (40..400).flat_map(|length| [(length, 1), (length, 2), (length, 3)])
        {
            let axis = Axis::new(length, 50, steps);
            let spans = Vec::from_iter((0..axis.windows()).map(|at| axis.span(at)));
            assert!(spans.iter().all(|span| span.len() as u32 == length.min(50)));
            assert!(spans.windows(2).all(|pair| pair[1].start <= pair[0].end));
            assert_eq!((spans[0].start, spans[spans.len() - 1].end), (0, length));
            assert_eq!(axis.edge(axis.cells), length);
        }
    }
}
