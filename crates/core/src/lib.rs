//! Recipes, training, models, prediction, metrics and explanations.
//!
//! A [`Recipe`] and a collection make a [`train::Training`], which gives a [`Model`]. Its
//! predictions are scored by [`metrics`], and an [`explain::Explainer`] shows their evidence.
//! A [`sweep`] answers for each part of a larger image.

mod atomic_file;
mod calibration;
pub mod comparison;
mod compress;
mod device;
mod error;
pub mod explain;
mod families;
pub mod frozen;
mod groups;
pub mod metrics;
mod model;
mod network_size;
mod predict;
mod progress;
mod recipe;
mod references;
pub mod sweep;
pub mod train;
mod worth_labelling;

pub use atomic_file::AtomicFile;
pub use calibration::{Calibration, Trial};
pub use compress::Compressed;
pub use device::Device;
pub use error::{Error, Result};
pub use families::Level;
pub use groups::in_groups;
pub use lithoscope_network::{Architecture, Optimizer, Precision};
pub use model::{Card, Model};
pub use network_size::NetworkSize;
pub use predict::{Prediction, Response};
pub use progress::{Observer, Progress};
pub use recipe::{Decay, Folds, Overrides, Recipe, Schedule, Size, Start};
pub use worth_labelling::worth_labelling;
