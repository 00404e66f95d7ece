//! What the rest of the program may ask of a network, whatever device it runs on.

use std::ops::Range;

use lithoscope_kernels::cross_entropy;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::{Error, Graph, LOGITS, OptimizerState, Result, Tensor, Update, Weights};

/// Owns a graph's weights, optimiser state and activations. Work runs in the caller's rayon pool.
pub trait Executor: Send + Sync {
    fn graph(&self) -> &Graph;

    /// Runs any number of views with the running statistics and no dropout. A view's result does
    /// not depend on the others.
    fn run(&self, request: &Request) -> Result<Outputs>;

    /// One view's logits with each channel of a layer zeroed in turn, and last with none:
    /// `[channels + 1, classes]`.
    fn ablate(&self, ablation: &Ablation) -> Result<Vec<f32>> {
        ablation.check(self.graph())?;
        ablation.one_by_one(self, ablation.layer)
    }

    /// Learns from one batch. After an error the weights are not to be used.
    fn train_step(&mut self, batch: &Batch, update: &Update) -> Result<StepOutcome>;

    fn read_weights(&self) -> Result<Weights>;

    /// Replaces the weights, and forgets the optimiser's state.
    fn set_weights(&mut self, weights: &Weights) -> Result<()>;

    fn read_optimizer_state(&self) -> Result<OptimizerState>;

    fn set_optimizer_state(&mut self, state: &OptimizerState) -> Result<()>;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Images are stored as bf16, and multiplied in 16 bits where that is faster.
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

    /// The number of views, on which everything that the plan reads must agree.
    pub fn count_views(&self, graph: &Graph, plan: &Plan) -> Result<usize> {
        let mut inputs = Vec::new();
        if plan.reads_views() {
            inputs.push(("the views", self.views.len(), graph.view_shape()));
        }
        for (name, data) in self.supplied {
            inputs.push((name, data.len(), graph.shape_of(name)?));
        }
        if !plan.seeds.is_empty() {
            let shape = graph.shape_of(LOGITS)?;
            inputs.push(("the score weights", self.score_weights.len(), shape));
        }
        let count = inputs
            .first()
            .map_or(0, |(_, len, shape)| len / shape.elements());
        for (name, len, shape) in inputs {
            let each = shape.elements();
            if len != count * each {
                let message = format!("{name}: {len} values are not {count} views of {each}");
                return Err(Error::Invalid(message));
            }
        }
        Ok(count)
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

impl Outputs {
    /// From shares of the views, in order. Each has the plan's values and then its gradients.
    pub fn join(plan: &Plan, views: usize, shares: &[Vec<Vec<f32>>]) -> Self {
        let wanted = plan.values.iter().chain(&plan.gradients);
        let mut tensors = wanted.enumerate().map(|(index, &slot)| {
            let shape = plan.slots[slot].shape;
            Tensor {
                shape: vec![views, shape.height, shape.width, shape.channels],
                data: Vec::from_iter(shares.iter().map(|share| &*share[index])).concat(),
            }
        });
        Self {
            values: tensors.by_ref().take(plan.values.len()).collect(),
            gradients: tensors.collect(),
        }
    }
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

impl Batch<'_> {
    pub fn check(&self, graph: &Graph) -> Result<()> {
        let (count, classes) = (self.labels.len(), graph.shape_of(LOGITS)?.channels);
        let fault = if count == 0 {
            "a batch has no views"
        } else if self.views.len() != count * graph.view_shape().elements()
            || self.seeds.len() != count
        {
            "a batch needs one view and one seed for each label"
        } else if self.labels.iter().any(|&label| label >= classes) {
            "a label is not one of the network's classes"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(fault.to_owned()))
    }

    /// Some views' share of the mean loss, and its gradient times the weight of their logits' head.
    pub fn score(
        &self,
        views: Range<usize>,
        logits: Vec<f32>,
        weight: f32,
    ) -> (StepOutcome, Vec<f32>) {
        let (classes, share) = (logits.len() / views.len(), 1.0 / self.labels.len() as f32);
        let (mut loss, mut gradient) = (0.0, vec![0.0; logits.len()]);
        let rows = logits.chunks(classes).zip(gradient.chunks_mut(classes));
        for ((logits, gradient), &label) in rows.zip(&self.labels[views]) {
            let share = share * self.class_weights.get(label).unwrap_or(&1.0);
            loss += share * cross_entropy(logits, label, self.label_smoothing, gradient);
            gradient
                .iter_mut()
                .for_each(|value| *value *= share * weight);
        }
        (StepOutcome { loss, logits }, gradient)
    }
}

#[derive(Debug, Clone)]
pub struct StepOutcome {
    /// The mean cross-entropy before the step, without that of any auxiliary head.
    pub loss: f32,
    /// `[views, classes]`, before the step.
    pub logits: Vec<f32>,
}
