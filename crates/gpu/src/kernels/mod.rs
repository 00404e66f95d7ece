//! The kernels, in CubeCL, each backward beside its forward.
//!
//! A thread works on quads: four neighbouring channels of one pixel, in f32 whatever is stored.
//! Sizes are arguments and only structure is compiled in, so that a network needs few programs.
//! No kernel uses atomics: sums are left in parts and joined in order, so runs repeat exactly.

pub mod access;
pub mod chain;
pub mod depthwise;
pub mod light;
pub mod norms;
pub mod pools;
pub mod product;
pub mod sweep;
pub mod tokens;
pub mod update;
pub mod vectors;

use cubecl::prelude::*;

pub type Quad = Vector<f32, Const<4>>;

/// In a workgroup.
pub const THREADS: usize = 256;

pub fn quads(channels: usize) -> usize {
    channels.div_ceil(4)
}
