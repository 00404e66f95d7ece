//! Walking down images in bands of rows, for the stages that slide a window.

use std::ops::Range;

use lithoscope_kernels::{self as kernels, Band, Format, Matrix, MatrixMut};

use crate::{
    cpu::{
        arena::Scratch,
        region::{Region, pieces, strips},
        shard::Worker,
    },
    graph::{Shape, Window},
    plan::SlotId,
};

/// How a stage cuts its work, so that a piece stays in cache.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub window: Window,
    pub input: Shape,
    pub output: Shape,
    /// About so many output pixels make a piece: a band of one view, or several whole views.
    pub pixels: usize,
    /// A band's rows are a multiple of this, so that none cuts through Winograd's blocks.
    pub row_step: usize,
    /// Whether a piece has one strip, instead of every channel.
    pub by_strip: bool,
}

/// Some views and strips of a slot.
#[derive(Clone)]
pub struct Planes {
    pub slot: SlotId,
    pub shape: Shape,
    pub views: Range<usize>,
    pub strips: Range<usize>,
}

/// The rows that windows reach, moving down an image. Rows that two bands share are kept.
pub struct Sliding<'a> {
    planes: Planes,
    buffer: MatrixMut<'a>,
    rows: Range<usize>,
}

impl Sweep {
    pub fn kernel(self) -> kernels::Window {
        kernels::Window {
            size: self.window.size,
            stride: self.window.stride,
            top: self.window.padding.top,
            left: self.window.padding.left,
        }
    }

    /// The input's and the output's planes, in the order of memory.
    pub fn planes(self, slots: [SlotId; 2], views: usize) -> impl Iterator<Item = [Planes; 2]> {
        let passes = if self.by_strip { strips(self.input) } else { 1 };
        (0..passes).flat_map(move |strip| {
            pieces(views, self.views_together()).map(move |views| {
                [(slots[0], self.input), (slots[1], self.output)].map(|(slot, shape)| Planes {
                    slot,
                    shape,
                    views: views.clone(),
                    strips: if self.by_strip {
                        strip..strip + 1
                    } else {
                        0..strips(shape)
                    },
                })
            })
        })
    }

    /// Each band's input rows and output rows. The input rows overlap, and leave none out.
    pub fn bands(self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let Window {
            size,
            stride,
            padding,
        } = self.window;
        pieces(self.output.height, self.band_rows()).map(move |rows| {
            let end = match rows.end == self.output.height {
                true => self.input.height,
                false => ((rows.end - 1) * stride + size.max(stride) - padding.top)
                    .min(self.input.height),
            };
            [(rows.start * stride).saturating_sub(padding.top)..end, rows]
        })
    }

    /// The other way round: the input rows do not overlap, and come with the output rows that read them.
    pub fn bands_by_input(self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let Window {
            size,
            stride,
            padding,
        } = self.window;
        let step = match self.band_rows() == self.output.height {
            true => self.input.height,
            false => self.band_rows() * stride,
        };
        pieces(self.input.height, step).map(move |rows| {
            let first = (rows.start + padding.top + 1)
                .saturating_sub(size)
                .div_ceil(stride);
            let end = (rows.end - 1 + padding.top) / stride + 1;
            [
                rows,
                first.min(self.output.height)..end.min(self.output.height),
            ]
        })
    }

    /// A bound on the pixels of a band of either image, for a shard of so many views.
    pub fn most_pixels(self, views: usize) -> usize {
        let Window { size, stride, .. } = self.window;
        let height = self.input.height.max(self.output.height);
        let rows = (self.band_rows() * stride + size).min(height);
        self.views_together().min(views) * rows * self.input.width.max(self.output.width)
    }

    fn views_together(self) -> usize {
        (self.pixels / self.output.pixels()).max(1)
    }

    fn band_rows(self) -> usize {
        let bands = self.output.pixels().div_ceil(self.pixels);
        (self
            .output
            .height
            .div_ceil(bands)
            .next_multiple_of(self.row_step))
        .min(self.output.height)
    }
}

impl Planes {
    pub fn region(&self, rows: &Range<usize>) -> Region {
        Region {
            views: self.views.clone(),
            pixels: rows.start * self.shape.width..rows.end * self.shape.width,
            strips: self.strips.clone(),
        }
    }

    pub fn band<M>(&self, matrix: M, rows: &Range<usize>) -> Band<M> {
        Band {
            matrix,
            views: self.views.len(),
            rows: rows.clone(),
            width: self.shape.width,
        }
    }

    pub fn scratch_band<'a>(
        &self,
        rows: &Range<usize>,
        scratch: &mut Scratch<'a>,
    ) -> Band<MatrixMut<'a>> {
        self.band(
            scratch.take(Format::F32, self.region(rows).rows(), self.strips.len()),
            rows,
        )
    }
}

impl<'a> Sliding<'a> {
    pub fn new(sweep: Sweep, planes: &Planes, format: Format, scratch: &mut Scratch<'a>) -> Self {
        let pixels = sweep.most_pixels(planes.views.len());
        Self {
            buffer: scratch.take(format, pixels, planes.strips.len()),
            planes: planes.clone(),
            rows: 0..0,
        }
    }

    /// Moves down to these rows of the slot's chain's result.
    pub fn load(&mut self, worker: &Worker<'a>, rows: &Range<usize>) -> Band<Matrix<'a>> {
        let (slot, isa) = (self.planes.slot, worker.shared.settings.isa);
        let band = self.advance(rows, |region, target| {
            worker.loading(slot, region, target).run(isa)
        });
        band.over(*band.matrix)
    }

    /// Moves down to these rows of the gradient of what the slot stores.
    pub fn recall(&mut self, worker: &Worker<'a>, rows: &Range<usize>) -> Band<Matrix<'a>> {
        let slot = self.planes.slot;
        let band = self.advance(rows, |region, target| {
            worker.recall_into(slot, region, target)
        });
        band.over(*band.matrix)
    }

    /// Moves down to these rows of a gradient that is being summed, and deposits those left behind.
    pub fn collect(&mut self, worker: &Worker<'a>, rows: &Range<usize>) -> Band<MatrixMut<'a>> {
        self.deposit(worker, self.rows.start..rows.start);
        self.advance(rows, |_, target| target.clear())
    }

    /// Deposits the last rows that [`Self::collect`] returned.
    pub fn finish(self, worker: &Worker<'a>) {
        self.deposit(worker, self.rows.clone());
    }

    fn deposit(&self, worker: &Worker<'a>, rows: Range<usize>) {
        let region = self.planes.region(&rows);
        worker.deposit(
            self.planes.slot,
            &region,
            *self.buffer.rows(0..region.rows()),
        );
    }

    fn advance(
        &mut self,
        rows: &Range<usize>,
        fill: impl FnOnce(&Region, MatrixMut<'a>),
    ) -> Band<MatrixMut<'a>> {
        let width = self.planes.shape.width;
        let kept = self.rows.end.saturating_sub(rows.start) * width;
        let held = self.rows.len() * width;
        self.buffer.raise(held - kept..held);
        let new = self
            .planes
            .region(&(rows.start.max(self.rows.end)..rows.end));
        let total = kept + new.rows();
        fill(&new, self.buffer.rows(kept..total));
        self.rows = rows.clone();
        self.planes.band(self.buffer.rows(0..total), rows)
    }
}
