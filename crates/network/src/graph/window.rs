//! The geometry of convolutions and pools.

use super::Shape;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    pub padding: Padding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Padding {
    pub top: usize,
    pub left: usize,
    pub bottom: usize,
    pub right: usize,
}

impl Window {
    pub const POINT: Self = Self::centred(1, 1);

    /// An odd window, padded alike on every side.
    pub const fn centred(size: usize, stride: usize) -> Self {
        Self::padded(size, stride, [size / 2; 2])
    }

    pub const fn unpadded(size: usize, stride: usize) -> Self {
        Self::padded(size, stride, [0; 2])
    }

    /// PyTorch's `ceil_mode`: a last window may hang over the edge.
    pub const fn overhanging(size: usize, stride: usize) -> Self {
        Self::padded(size, stride, [0, stride - 1])
    }

    /// TensorFlow's `SAME` for a square image: no more padding than needed, and any odd pixel last.
    pub const fn same(size: usize, stride: usize, side: usize) -> Self {
        let total = ((side.div_ceil(stride) - 1) * stride + size).saturating_sub(side);
        Self::padded(size, stride, [total / 2, total - total / 2])
    }

    const fn padded(size: usize, stride: usize, [before, after]: [usize; 2]) -> Self {
        let padding = Padding {
            top: before,
            left: before,
            bottom: after,
            right: after,
        };
        Self {
            size,
            stride,
            padding,
        }
    }

    pub fn taps(self) -> usize {
        self.size * self.size
    }

    pub(super) fn output(self, input: Shape, channels: usize) -> Shape {
        let steps = |padded: usize| (padded - self.size) / self.stride + 1;
        Shape {
            height: steps(input.height + self.padding.top + self.padding.bottom),
            width: steps(input.width + self.padding.left + self.padding.right),
            channels,
        }
    }
}
