//! Results into pages, figures, pictures and tables.

pub mod assessment;
pub mod class_map;
pub mod contact_sheet;
pub mod distraction;
mod error;
pub mod explanations;
pub mod figures;
pub mod findings;
pub mod las;
pub mod legend;
mod methods;
pub mod networks;
pub mod picture;
pub mod sheet;
pub mod strip_log;
pub mod study;
pub mod table;
pub mod trust;
pub mod verdict;
pub mod words;

pub use error::{Error, Result};

/// A JavaScript module that zooms the pictures on a stage.
pub const ZOOM_SCRIPT: &str = include_str!("../templates/zoom.js");
