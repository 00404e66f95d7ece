//! Class activation maps: where in a photo the evidence for a class lies.

mod heatmap;

pub use heatmap::Heatmap;
