//! Depthwise convolution: one strip at a time, in bands of image rows that stay in cache.

use std::ops::Range;

use lithoscope_kernels::{Band, Depthwise, Format, Matrix, MatrixMut};

use crate::{
    cpu::{
        arena::Scratch,
        region::{Region, pieces, strips},
        shard::Worker,
    },
    graph::{ParameterId, Shape, Window},
    plan::{Mode, SlotId},
};

/// The input pixels in a band. In f32, a strip of them takes 50 kB.
const BAND_PIXELS: usize = 800;

/// A bound on the pixels of any band of an image, with the rows that windows reach beyond it.
pub fn most_pixels(shape: Shape) -> usize {
    2 * BAND_PIXELS + 8 * shape.width
}

/// Some views of one strip of a slot.
#[derive(Clone)]
struct Planes {
    shape: Shape,
    views: Range<usize>,
    strip: usize,
}

/// The rows that windows reach, moving down an image. Rows that two bands share are kept.
struct Sliding<'a> {
    planes: Planes,
    buffer: MatrixMut<'a>,
    rows: Range<usize>,
}

impl<'a> Worker<'a> {
    pub(super) fn depthwise(&self, id: SlotId, window: Window, weight: ParameterId) {
        let (isa, input) = (
            self.shared.settings.isa,
            self.shared.plan.stages[id].inputs[0],
        );
        for [from, to] in self.planes(input, id) {
            let weights = self
                .shared
                .parameters
                .values(weight)
                .strips(to.strip..to.strip + 1);
            let step = from.band_rows().div_ceil(window.stride);
            let mut scratch = self.scratch();
            let mut inputs = Sliding::new(from, &mut scratch);
            for rows in pieces(to.shape.height, step) {
                let first = (rows.start * window.stride).saturating_sub(window.padding.top);
                let end = (rows.end - 1) * window.stride + window.size - window.padding.top;
                let source = inputs.advance(first..end, |region, target| {
                    self.loading(input, region, target).run(isa);
                });
                let computed = to.scratch_band(&rows, &mut { scratch });
                kernel(window).forward(isa, weights, &source, &computed);
                self.store(id, &to.region(&rows), *computed.matrix);
            }
        }
    }

    pub(super) fn depthwise_backward(&mut self, id: SlotId, window: Window, weight: ParameterId) {
        let (isa, input) = (
            self.shared.settings.isa,
            self.shared.plan.stages[id].inputs[0],
        );
        let wanted = (self.shared.plan.mode == Mode::Training).then_some(Format::F32);
        for [from, to] in self.planes(input, id) {
            let strip = to.strip..to.strip + 1;
            let weights = self.shared.parameters.values(weight).strips(strip.clone());
            let mut scratch = self.scratch();
            let mut outputs = Sliding::new(to, &mut scratch);
            for rows in pieces(from.shape.height, from.band_rows()) {
                let first = (rows.start + window.padding.top + 1).saturating_sub(window.size);
                let last = (rows.end - 1 + window.padding.top) / window.stride;
                let gradient =
                    outputs.advance(first.div_ceil(window.stride)..last + 1, |region, target| {
                        self.recall_into(id, region, target);
                    });
                let (mut scratch, region) = (scratch, from.region(&rows));
                let values = if self.slot(input).tracked {
                    let computed = from.scratch_band(&rows, &mut scratch);
                    kernel(window).input_gradient(isa, weights, &computed, &gradient);
                    self.deposit((input, &region), *computed.matrix, wanted, &mut scratch)
                } else {
                    Some(self.load(input, &region, Format::F32, &mut scratch))
                };
                if let Some(values) = values {
                    let target = self.gradients[weight].view_mut().strips(strip.clone());
                    let values = from.band(values, &rows);
                    kernel(window).add_weight_gradient(isa, target, &values, &gradient);
                }
            }
        }
    }

    /// The input's and the output's planes, in the order of memory. Small views go together.
    fn planes(&self, input: SlotId, output: SlotId) -> impl Iterator<Item = [Planes; 2]> + use<> {
        let shapes = [input, output].map(|slot| self.slot(slot).shape);
        let (count, together) = (self.views.len(), (BAND_PIXELS / shapes[0].pixels()).max(1));
        (0..strips(shapes[0])).flat_map(move |strip| {
            pieces(count, together).map(move |views| {
                shapes.map(|shape| Planes {
                    shape,
                    views: views.clone(),
                    strip,
                })
            })
        })
    }
}

fn kernel(window: Window) -> Depthwise {
    Depthwise {
        size: window.size,
        stride: window.stride,
        top: window.padding.top,
        left: window.padding.left,
    }
}

impl Planes {
    fn band_rows(&self) -> usize {
        BAND_PIXELS.div_ceil(self.shape.width)
    }

    fn region(&self, rows: &Range<usize>) -> Region {
        Region {
            views: self.views.clone(),
            pixels: rows.start * self.shape.width..rows.end * self.shape.width,
            strips: self.strip..self.strip + 1,
        }
    }

    fn band<M>(&self, matrix: M, rows: &Range<usize>) -> Band<M> {
        Band {
            matrix,
            views: self.views.len(),
            rows: rows.clone(),
            width: self.shape.width,
        }
    }

    fn scratch_band<'a>(
        &self,
        rows: &Range<usize>,
        scratch: &mut Scratch<'a>,
    ) -> Band<MatrixMut<'a>> {
        self.band(scratch.take(Format::F32, self.region(rows).rows(), 1), rows)
    }
}

impl<'a> Sliding<'a> {
    fn new(planes: Planes, scratch: &mut Scratch<'a>) -> Self {
        Self {
            buffer: scratch.take(Format::F32, most_pixels(planes.shape), 1),
            planes,
            rows: 0..0,
        }
    }

    /// Moves down to these rows, and has the new ones filled.
    fn advance(
        &mut self,
        rows: Range<usize>,
        fill: impl FnOnce(&Region, MatrixMut<'a>),
    ) -> Band<Matrix<'a>> {
        let Shape { height, width, .. } = self.planes.shape;
        let rows = rows.start.min(height)..rows.end.min(height);
        let kept = self.rows.end.saturating_sub(rows.start) * width;
        let held = self.rows.len() * width;
        self.buffer.raise(held - kept..held);
        let new = self
            .planes
            .region(&(rows.start.max(self.rows.end)..rows.end));
        let total = kept + new.rows();
        fill(&new, self.buffer.rows(kept..total));
        self.rows = rows;
        self.planes.band(*self.buffer.rows(0..total), &self.rows)
    }
}
