//! Fine-tuning a network on a collection.

mod history;

pub use history::{Epoch, History};
