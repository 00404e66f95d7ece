//! One thread's share of a batch, and its walk through a plan.

use std::{
    cell::Cell,
    ops::Range,
    time::{Duration, Instant},
};

use super::{
    CpuSettings,
    arena::{Arena, Placement},
    gradients::Share,
    norms::Affines,
    parameters::Parameters,
};
use crate::{
    Graph,
    plan::{Plan, SlotId},
};

/// What lasts from one call to the next.
pub struct Shard {
    pub arena: Arena,
    /// In training, this shard's share of each parameter's gradient.
    pub gradients: Vec<Share>,
    /// Per node, forward and backward.
    pub times: Vec<[Duration; 2]>,
    /// Per slot, whether the backward pass has sent it a gradient yet.
    reached: Vec<bool>,
}

/// What all shards read.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub settings: CpuSettings,
    pub plan: &'a Plan,
    pub placement: &'a Placement,
    pub parameters: &'a Parameters,
    pub affines: &'a Affines,
    pub inputs: Inputs<'a>,
}

/// The whole batch's inputs.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub view_size: usize,
    pub views: &'a [u8],
    pub supplied: &'a [(&'a str, &'a [f32])],
    pub seeds: &'a [u64],
}

/// A shard at work on some of a batch's views.
pub struct Worker<'a> {
    pub shared: Shared<'a>,
    /// Which of the batch's views these are. The arena counts them from zero.
    pub views: Range<usize>,
    pub cells: &'a [Cell<f32>],
    pub reached: &'a mut Vec<bool>,
    /// Empty unless training.
    pub gradients: &'a mut [Share],
    times: &'a mut [[Duration; 2]],
}

impl Shard {
    pub fn new(graph: &Graph, gradients: Vec<Share>) -> Self {
        Self {
            arena: Arena::default(),
            gradients,
            times: vec![[Duration::ZERO; 2]; graph.nodes().len()],
            reached: Vec::new(),
        }
    }

    pub fn worker<'a>(&'a mut self, shared: Shared<'a>, views: Range<usize>) -> Worker<'a> {
        Worker {
            shared,
            views,
            cells: self.arena.cells(),
            reached: &mut self.reached,
            gradients: &mut self.gradients,
            times: &mut self.times,
        }
    }
}

impl Worker<'_> {
    pub fn forward(&mut self, stages: Range<SlotId>) {
        for id in stages {
            let start = Instant::now();
            self.forward_stage(id);
            self.times[self.shared.plan.stages[id].node][0] += start.elapsed();
        }
    }

    /// Starts a backward pass from a gradient, `[views, classes]`, for each of the plan's seeds.
    pub fn seed(&mut self, gradients: &[impl AsRef<[f32]>]) {
        let plan = self.shared.plan;
        *self.reached = vec![false; plan.slots.len()];
        for (&(seed, _), gradient) in plan.seeds.iter().zip(gradients) {
            self.write_gradient(seed, gradient.as_ref());
            self.reached[seed] = true;
        }
    }

    /// Runs these stages backward, the last first. The slot before each is then complete, and its
    /// chain's parameters get their gradients.
    pub fn backward(&mut self, stages: Range<SlotId>) {
        for id in stages.rev() {
            let (stage, start) = (&self.shared.plan.stages[id], Instant::now());
            if stage.backward && self.reached[id] {
                self.backward_stage(id);
            }
            if let Some(complete) = id.checked_sub(1) {
                self.settle(complete);
            }
            self.times[stage.node][1] += start.elapsed();
        }
    }
}
