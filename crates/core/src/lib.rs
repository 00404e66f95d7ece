//! Recipes, training, models, prediction, metrics and explanations.
//!
//! A [`Recipe`] and a collection make a [`train::Training`], which gives a [`Model`]. Its
//! predictions are scored by [`metrics`], and an [`explain::Explainer`] shows their evidence.

mod atomic_file;
pub mod comparison;
mod error;
pub mod explain;
pub mod metrics;
mod model;
mod network_size;
mod predict;
mod recipe;
pub mod train;

pub use atomic_file::AtomicFile;
pub use error::{Error, Result};
pub use lithoscope_network::{Architecture, Optimizer, Precision};
pub use model::{Card, Model};
pub use network_size::NetworkSize;
pub use predict::{Prediction, Probabilities};
pub use recipe::{Decay, Overrides, Recipe, Size, Start};
