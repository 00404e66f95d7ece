//! What the rest of the program may ask of a network, whatever device it runs on.

use serde::{Deserialize, Serialize};

use crate::{Graph, LOGITS, OptimizerState, Result, Tensor, Update, Weights};

/// Owns a graph's weights, optimiser state and activations. Work runs in the caller's rayon pool.
pub trait Executor: Send + Sync {
    fn graph(&self) -> &Graph;

    /// Runs any number of views with the running statistics and no dropout. A view's result does
    /// not depend on the others.
    fn run(&self, request: &Request) -> Result<Outputs>;

    /// One view's logits with each channel of a layer zeroed in turn, and last with none:
    /// `[channels + 1, classes]`.
    fn ablate(&self, ablation: &Ablation) -> Result<Vec<f32>>;

    /// Learns from one batch. After an error the weights are not to be used.
    fn train_step(&mut self, batch: &Batch, update: &Update) -> Result<StepOutcome>;

    fn weights(&self) -> Weights;

    /// Replaces the weights, and forgets the optimiser's state.
    fn set_weights(&mut self, weights: &Weights) -> Result<()>;

    fn optimizer_state(&self) -> OptimizerState;

    fn set_optimizer_state(&mut self, state: &OptimizerState) -> Result<()>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Images are stored as bf16, and multiplied as bf16 where the processor can.
    #[default]
    Auto,
    F32,
}

/// Which values and gradients are wanted, by layer name.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    /// RGB bytes, `[views, size, size, 3]`. May be empty where supplied values are enough.
    pub views: &'a [u8],
    /// Values that stand in for their layers' own, `[views, height, width, channels]`.
    pub supplied: &'a [(&'a str, &'a [f32])],
    pub values: &'a [&'a str],
    /// The layers with respect to which each view's score is differentiated.
    pub gradients: &'a [&'a str],
    /// `[views, classes]`, needed with `gradients`: a view's score is its logits times these.
    pub score_weights: &'a [f32],
}

impl<'a> Request<'a> {
    pub fn logits(views: &'a [u8]) -> Self {
        Self {
            views,
            values: &[LOGITS],
            ..Self::default()
        }
    }
}

/// One view's values by name, each `[height, width, channels]`.
#[derive(Debug, Clone, Copy)]
pub struct Ablation<'a> {
    pub layer: (&'a str, &'a [f32]),
    /// Those of [`Graph::bypasses`], in its order.
    pub bypasses: &'a [(&'a str, &'a [f32])],
}

/// In the request's order, each `[views, height, width, channels]`.
#[derive(Debug, Clone)]
pub struct Outputs {
    pub values: Vec<Tensor>,
    pub gradients: Vec<Tensor>,
}

#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// RGB bytes, `[views, size, size, 3]`.
    pub views: &'a [u8],
    /// Each view's class.
    pub labels: &'a [usize],
    /// One per view, for dropout and stochastic depth.
    pub seeds: &'a [u64],
    /// What a view's loss is multiplied by, by its label. It is 1 for a class past the end.
    pub class_weights: &'a [f32],
    pub label_smoothing: f32,
}

#[derive(Debug, Clone)]
pub struct StepOutcome {
    /// The mean cross-entropy before the step, without that of any auxiliary head.
    pub loss: f32,
    /// `[views, classes]`, before the step.
    pub logits: Vec<f32>,
}
