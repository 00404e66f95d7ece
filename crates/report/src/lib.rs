//! Results into pages, figures, pictures and tables.

pub mod assessment;
pub mod contact_sheet;
pub mod distraction;
mod error;
pub mod explanations;
pub mod figures;
pub mod findings;
mod methods;
pub mod networks;
pub mod picture;
pub mod sheet;
pub mod study;
pub mod table;
pub mod trust;
pub mod verdict;
pub mod words;

pub use error::{Error, Result};
