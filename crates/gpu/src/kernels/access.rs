//! Reading and writing a slot's buffers.

use cubecl::prelude::*;

use super::{Quad, chain::Chain};

type Pair = Vector<u32, Const<2>>;

/// Quads, as f32 or as bf16. The latter is packed by hand, which needs nothing of the device.
#[derive(CubeType, CubeLaunch)]
pub struct Storage {
    pub words: Box<[Pair]>,
    #[cube(comptime)]
    pub is_half: bool,
}

/// `[views, height, width, quads]`.
#[derive(CubeType, CubeLaunch)]
pub struct Image {
    pub storage: Storage,
    pub height: usize,
    pub width: usize,
    pub quads: usize,
}

/// A factor for each view and channel.
#[derive(CubeType, CubeLaunch)]
pub struct Gate {
    pub factors: Box<[Quad]>,
    pub start: usize,
    #[cube(comptime)]
    pub is_there: bool,
}

/// An image with whatever of its chain its writer has left to its readers.
#[derive(CubeType, CubeLaunch)]
pub struct Source {
    pub image: Image,
    pub chain: Chain,
    pub gate: Gate,
}

/// An image with whatever of its chain its writer applies.
#[derive(CubeType, CubeLaunch)]
pub struct Target {
    pub image: Image,
    pub chain: Chain,
    /// 1 to add to what is there, as a gradient's later readers do.
    pub accumulates: u32,
}

/// The window of a convolution or a pool.
#[derive(CubeType, CubeLaunch)]
pub struct Frame {
    pub size: usize,
    pub stride: usize,
    pub top: usize,
    pub left: usize,
}

/// A row or column of an image, or 0 if it lies outside.
#[derive(CubeType)]
pub struct Position {
    pub at: usize,
    pub is_inside: bool,
}

/// Where a padded position lies on a side of this length.
#[cube]
pub fn unpad(padded: usize, padding: usize, side: usize) -> Position {
    let is_inside = (padded >= padding) & (padded < padding + side);
    Position {
        at: select(is_inside, padded - padding, 0usize),
        is_inside,
    }
}

/// The output that reads a padded position through this tap.
#[cube]
pub fn reader(padded: usize, tap: usize, stride: usize, side: usize) -> Position {
    let at = (padded - tap) / stride;
    let is_inside = (padded >= tap) & (at * stride + tap == padded) & (at < side);
    Position {
        at: select(is_inside, at, 0usize),
        is_inside,
    }
}

#[cube]
pub fn zero() -> Quad {
    Quad::new(0.0f32)
}

/// Loads go to a safe place and are then dropped, since a branch would keep them from overlapping.
#[cube]
pub fn or_zero(is_real: bool, value: Quad) -> Quad {
    select(is_real, value, zero())
}

/// Adds half of bf16's last place, so that cutting the rest off rounds. A NaN stays one.
#[cube]
fn rounded_bits(value: Quad) -> Vector<u32, Const<4>> {
    let power = Vector::<u32, Const<4>>::reinterpret(value) & Vector::new(0xff80_0000u32);
    let nudged = fma(Quad::reinterpret(power), Quad::new(0.003_906_25f32), value);
    Vector::<u32, Const<4>>::reinterpret(nudged) & Vector::new(0xffff_0000u32)
}

#[cube]
impl Storage {
    pub fn get(&self, at: usize) -> Quad {
        let mut bits = Vector::<u32, Const<4>>::new(0u32);
        #[unroll]
        for half in 0..2usize {
            if comptime!(self.is_half) {
                let word = self.words[at].extract(half);
                bits.insert(2 * half, word << 16);
                bits.insert(2 * half + 1, word & 0xffff_0000u32);
            } else {
                let pair = self.words[2 * at + half];
                bits.insert(2 * half, pair.extract(0usize));
                bits.insert(2 * half + 1, pair.extract(1usize));
            }
        }
        Quad::reinterpret(bits)
    }

    /// Returns the value as it was stored.
    pub fn set(&mut self, at: usize, value: Quad) -> Quad {
        let mut pair = Pair::new(0u32);
        if comptime!(self.is_half) {
            let bits = rounded_bits(value);
            #[unroll]
            for half in 0..2usize {
                let low = bits.extract(2 * half) >> 16;
                pair.insert(half, low | bits.extract(2 * half + 1));
            }
            self.words[at] = pair;
            Quad::reinterpret(bits)
        } else {
            #[unroll]
            for half in 0..2usize {
                pair.insert(0usize, u32::reinterpret(value.extract(2 * half)));
                pair.insert(1usize, u32::reinterpret(value.extract(2 * half + 1)));
                self.words[2 * at + half] = pair;
            }
            value
        }
    }
}

#[cube]
impl Image {
    pub fn pixels(&self) -> usize {
        self.height * self.width
    }

    /// A pixel's place among those of all the views.
    pub fn row(&self, view: usize, y: usize, x: usize) -> usize {
        (view * self.height + y) * self.width + x
    }

    pub fn get(&self, row: usize, quad: usize) -> Quad {
        self.storage.get(row * self.quads + quad)
    }

    pub fn set(&mut self, row: usize, quad: usize, value: Quad) -> Quad {
        self.storage.set(row * self.quads + quad, value)
    }
}

#[cube]
impl Gate {
    pub fn apply(&self, value: Quad, at: usize) -> Quad {
        if comptime!(self.is_there) {
            value * self.factors[self.start + at]
        } else {
            value
        }
    }
}

#[cube]
impl Source {
    pub fn get(&self, view: usize, row: usize, quad: usize) -> Quad {
        let value = self.chain.apply(self.image.get(row, quad), quad);
        self.gate.apply(value, view * self.image.quads + quad)
    }
}

#[cube]
impl Target {
    /// Returns the value as it was stored.
    pub fn set(&mut self, row: usize, quad: usize, value: Quad) -> Quad {
        let mut total = self.chain.apply(value, quad);
        if self.accumulates == 1 {
            total += self.image.get(row, quad);
        }
        self.image.set(row, quad, total)
    }
}
