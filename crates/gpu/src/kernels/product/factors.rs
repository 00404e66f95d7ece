//! Where a product's factors come from.

use cubecl::prelude::*;

use crate::kernels::{
    Quad,
    access::{Frame, Source, Storage, or_zero, reader, unpad},
};

/// A line for each pixel of a grid: what the source holds under each tap of that pixel's window.
#[derive(CubeType, CubeLaunch)]
pub struct Patches {
    pub source: Source,
    /// The source's quads that each tap takes.
    pub first_quad: usize,
    pub quads: usize,
    pub frame: Frame,
    /// Of the grid.
    pub height: usize,
    pub width: usize,
    /// Whether a line is one pixel, as it lies.
    #[cube(comptime)]
    pub is_pointwise: bool,
    /// Whether the grid is the layer's input, and the source the gradient of its output.
    #[cube(comptime)]
    pub is_backward: bool,
}

/// `[taps, lines, stride]` from `start`, in quads.
#[derive(CubeType, CubeLaunch)]
pub struct Matrix {
    pub storage: Storage,
    pub start: usize,
    pub lines: usize,
    pub stride: usize,
}

#[cube]
impl Patches {
    pub fn get(&self, line: usize, quad: usize, is_inside: bool) -> Quad {
        let view = line / (self.height * self.width);
        if comptime!(self.is_pointwise) {
            or_zero(
                is_inside,
                self.source.get(view, line, self.first_quad + quad),
            )
        } else {
            let (pixel, tap) = (line - view * self.height * self.width, quad / self.quads);
            let (top, down) = (pixel / self.width, tap / self.frame.size);
            let (left, across) = (pixel - top * self.width, tap - down * self.frame.size);
            let (frame, image) = (&self.frame, &self.source.image);
            let is_backward = comptime!(self.is_backward);
            let y = if is_backward {
                reader(top + frame.top, down, frame.stride, image.height)
            } else {
                unpad(top * frame.stride + down, frame.top, image.height)
            };
            let x = if is_backward {
                reader(left + frame.left, across, frame.stride, image.width)
            } else {
                unpad(left * frame.stride + across, frame.left, image.width)
            };
            let at = self.first_quad + quad - tap * self.quads;
            let found = self.source.get(view, image.row(view, y.at, x.at), at);
            or_zero(is_inside & y.is_inside & x.is_inside, found)
        }
    }
}

#[cube]
impl Matrix {
    /// With `spans_taps`, a line goes on through every tap.
    pub fn get(&self, line: usize, quad: usize, #[comptime] spans_taps: bool) -> Quad {
        let mut at = self.start + line * self.stride + quad;
        if comptime!(spans_taps) {
            at += quad / self.stride * (self.lines - 1) * self.stride;
        }
        self.storage.get(at)
    }
}
