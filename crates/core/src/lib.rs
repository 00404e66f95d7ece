//! Recipes, training, models, prediction, metrics and explanations.

mod atomic_file;
pub mod explain;
pub mod metrics;
pub mod train;

pub use atomic_file::AtomicFile;
