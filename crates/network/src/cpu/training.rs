//! A training step: shards run from one batch norm to the next, where they join their sums.

use rayon::prelude::*;

use super::{
    CpuSettings,
    arena::Placement,
    gradients::{Share, factored},
    norms::Affines,
    parameters::Parameters,
    shard::{Inputs, Shard, Shared, Worker},
};
use crate::{
    Batch, Error, Graph, Result, StepOutcome,
    plan::{Part, Plan, Purpose},
};

pub struct Training {
    settings: CpuSettings,
    plan: Plan,
    placement: Placement,
    shards: Vec<Shard>,
    /// How many shards the last batch used.
    busy: usize,
}

impl Training {
    pub fn new(graph: &Graph, settings: CpuSettings) -> Result<Self> {
        let plan = Plan::compile(graph, &Purpose::training(settings.fuse))?;
        Ok(Self {
            settings,
            placement: Placement::new(&plan, settings, 1),
            plan,
            shards: Vec::new(),
            busy: 0,
        })
    }

    /// The shards that the last batch used.
    pub fn shards(&mut self) -> &mut [Shard] {
        &mut self.shards[..self.busy]
    }

    /// What the shards take for a batch, given the bytes of each parameter.
    pub fn bytes(&self, views: usize, parameters: &[usize]) -> usize {
        let (shards, most) = share_out(views);
        let factored: usize = factored(&self.plan)
            .into_iter()
            .map(|id| parameters[id])
            .sum();
        let arena = Placement::new(&self.plan, self.settings, most).words * size_of::<f32>();
        shards * (arena + parameters.iter().sum::<usize>() - factored)
    }

    /// Runs a batch forward and backward, which leaves each shard with its share of the gradients.
    pub fn gather_gradients(
        &mut self,
        graph: &Graph,
        parameters: &mut Parameters,
        batch: &Batch,
    ) -> Result<StepOutcome> {
        batch.check(graph)?;
        let count = batch.labels.len();
        self.prepare(graph, parameters, count)?;
        let (plan, stages) = (&self.plan, self.plan.stages.len());
        let mut team = Team {
            settings: self.settings,
            plan,
            placement: &self.placement,
            shards: &mut self.shards[..self.busy],
            affines: Affines::new(plan, parameters),
            parameters,
            inputs: Inputs {
                view_size: graph.view_shape().width,
                views: batch.views,
                supplied: &[],
                seeds: batch.seeds,
            },
        };
        let norms: Vec<_> = (0..stages)
            .filter_map(|slot| Some((slot, plan.batch_norm(slot)?)))
            .collect();
        let values = |slot: usize| count * plan.slots[slot].shape.pixels();

        let mut next = 0;
        for &(slot, norm) in &norms {
            let totals = team.each(|worker| {
                worker.forward(next..slot + 1);
                worker.totals(slot)
            });
            (team.affines).measure((slot, norm), &totals, values(slot), team.parameters);
            next = slot + 1;
        }
        let scored = team.each(|worker| {
            worker.forward(next..stages);
            score(worker, batch)
        });
        let outcome = StepOutcome {
            loss: scored.iter().map(|share| share.loss).sum(),
            logits: scored.into_iter().flat_map(|share| share.logits).collect(),
        };
        if !outcome.loss.is_finite() {
            return Err(Error::NonFiniteLoss);
        }

        let mut end = stages;
        for &(slot, norm) in norms.iter().rev() {
            team.each(|worker| worker.backward(slot + 1..end));

            team.affines
                .correct((slot, norm), team.shards, values(slot));
            end = slot + 1;
        }
        team.each(|worker| worker.backward(0..end));
        Ok(outcome)
    }

    /// Makes room for a batch. Arenas only grow, so a short last batch costs nothing.
    fn prepare(&mut self, graph: &Graph, parameters: &Parameters, views: usize) -> Result<()> {
        let (busy, most) = share_out(views);
        self.busy = busy;
        if most > self.placement.views {
            self.placement = Placement::new(&self.plan, self.settings, most);
        }
        while self.shards.len() < self.busy {
            self.shards
                .push(Shard::new(graph, Share::all(&self.plan, parameters)));
        }
        for share in self
            .shards
            .iter_mut()
            .flat_map(|shard| &mut shard.gradients)
        {
            if let Share::Factors(factors) = share {
                factors.clear();
            }
        }
        let words = self.placement.words;
        (self.shards.iter_mut()).try_for_each(|shard| shard.arena.reserve(words))
    }
}

/// The shards at work on one batch, and what they share.
struct Team<'a> {
    settings: CpuSettings,
    plan: &'a Plan,
    placement: &'a Placement,
    shards: &'a mut [Shard],
    parameters: &'a mut Parameters,
    affines: Affines,
    inputs: Inputs<'a>,
}

impl Team<'_> {
    fn each<T: Send>(&mut self, work: impl Fn(&mut Worker) -> T + Sync) -> Vec<T> {
        let shared = Shared {
            settings: self.settings,
            plan: self.plan,
            placement: self.placement,
            parameters: self.parameters,
            affines: &self.affines,
            inputs: self.inputs,
        };
        let (views, shards) = (self.inputs.seeds.len(), self.shards.len());
        let boundary = |index| index * views / shards;
        (self.shards.par_iter_mut().enumerate().with_max_len(1))
            .map(|(index, shard)| {
                work(&mut shard.worker(shared, boundary(index)..boundary(index + 1)))
            })
            .collect()
    }
}

/// How many shards a batch is cut into, and the most views in one.
fn share_out(views: usize) -> (usize, usize) {
    let shards = views.clamp(1, rayon::current_num_threads());
    (shards, views.div_ceil(shards).max(1))
}

/// A shard's share of the mean loss. Each head's gradient starts the backward pass.
fn score(worker: &mut Worker, batch: &Batch) -> StepOutcome {
    let heads = worker.shared.plan.seeds.iter().map(|&(head, weight)| {
        batch.score(worker.views.clone(), worker.read(head, Part::Value), weight)
    });
    let (mut outcomes, gradients): (Vec<_>, Vec<_>) = heads.unzip();
    worker.seed(&gradients);
    outcomes.swap_remove(0)
}
