//! What each epoch achieved, and which one to keep.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Counted from 1.
    pub epoch: usize,
    /// The rate of its last step.
    pub lr: f32,
    /// Over its augmented views, as they were learned.
    pub train_loss: f32,
    pub train_accuracy: f32,
    /// Per photo; `None` without a validation part.
    pub validation_loss: Option<f32>,
    pub validation_accuracy: Option<f32>,
    /// Training and validation together.
    pub seconds: f32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub epochs: Vec<Epoch>,
    /// The epoch whose weights the model holds, counted from 1.
    pub kept: usize,
}
