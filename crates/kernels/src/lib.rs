//! SIMD arithmetic on matrices whose channels lie in strips of sixteen.
//!
//! Each kernel is written once over [`machine::Machine`], and runs on the instruction set that an
//! [`Isa`] proves present. A public function checks shapes, and panics if they disagree; the
//! `unsafe` code below it relies on those checks. No kernel allocates or starts a thread.
#![allow(unsafe_code)]
// Register tiles are arrays indexed by constants; iterators over them hinder unrolling.
#![allow(clippy::needless_range_loop)]

mod activation;
mod chain;
mod fixed;
mod isa;
mod lanes;
mod loss;
mod machine;
mod matrix;
mod optimizer;
mod pack;
mod patches;
mod product;
mod tokens;
mod window;

pub use activation::Activation;
pub use chain::{Apply, Chain, Deposit, PoolAblations, Recall, Sums};
pub use fixed::fix_rows;
pub use isa::{Isa, UnknownIsa};
pub use lanes::add_lanes;
pub use loss::cross_entropy;
pub use matrix::{Format, Layout, Matrix, MatrixMut, OwnedMatrix, STRIP};
pub use optimizer::{BETAS, EPSILON, Rule, Step, drain};
pub use pack::{pair_rows, transpose};
pub use patches::Patches;
pub use product::{add_product, add_transposed_product, product};
pub use tokens::{softmax_columns, standardize_rows};
pub use window::{Band, Block, Blocks, Window};
