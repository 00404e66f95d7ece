//! A training step: shards run from one batch norm to the next, where they join their sums.

use lithoscope_kernels::{Adam, OwnedMatrix, cross_entropy, drain};
use rayon::prelude::*;

use super::{
    CpuSettings,
    arena::Placement,
    norms::Affines,
    parameters::Parameters,
    shard::{Inputs, Shard, Shared, Worker},
};
use crate::{
    Batch, Error, Graph, LOGITS, Optimizer, Result, StepOutcome, Update,
    graph::Role,
    plan::{Mode, Part, Plan, Purpose},
};

pub struct Training {
    settings: CpuSettings,
    plan: Plan,
    placement: Placement,
    shards: Vec<Shard>,
    /// How many shards the last batch used.
    busy: usize,
    moments: [Vec<OwnedMatrix>; 2],
    steps: u32,
}

impl Training {
    pub fn new(graph: &Graph, settings: CpuSettings, parameters: &Parameters) -> Result<Self> {
        let purpose = Purpose {
            mode: Mode::Training,
            supplied: Vec::new(),
            values: Vec::new(),
            gradients: Vec::new(),
            fuse: settings.fuse,
        };
        let plan = Plan::compile(graph, &purpose)?;
        Ok(Self {
            settings,
            placement: Placement::new(&plan, settings, 1),
            plan,
            shards: Vec::new(),
            busy: 0,
            moments: [parameters.zeros(), parameters.zeros()],
            steps: 0,
        })
    }

    pub fn shards(&mut self) -> &mut [Shard] {
        &mut self.shards
    }

    /// Runs a batch forward and backward, which leaves each shard with its share of the gradients.
    pub fn gather_gradients(
        &mut self,
        graph: &Graph,
        parameters: &mut Parameters,
        batch: &Batch,
    ) -> Result<StepOutcome> {
        check(graph, batch)?;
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
            let gradients: Vec<_> = team.shards.iter().map(|shard| &*shard.gradients).collect();
            team.affines.correct((slot, norm), &gradients, values(slot));
            end = slot + 1;
        }
        team.each(|worker| worker.backward(0..end));
        Ok(outcome)
    }

    /// The sum of the shards' gradients.
    pub fn into_gradients(self) -> Vec<OwnedMatrix> {
        let mut shares = self.shards.into_iter().map(|shard| shard.gradients);
        let mut totals = shares.next().unwrap_or_default();
        for share in shares {
            for (mut share, total) in share.into_iter().zip(&mut totals) {
                drain(self.settings.isa, share.words_mut(), total.words_mut());
            }
        }
        totals
    }

    /// Joins the shards' gradients and moves the weights, each parameter while it is in cache.
    pub fn update(&mut self, graph: &Graph, parameters: &mut Parameters, update: &Update) {
        self.steps += 1;
        let (penalty, decay) = match update.optimizer {
            Optimizer::Adam => (update.weight_decay, 0.0),
            Optimizer::AdamW => (0.0, update.weight_decay),
        };
        let adam = Adam {
            learning_rate: update.learning_rate,
            penalty,
            decay,
            step: self.steps,
        };
        let mut shares: Vec<Vec<&mut [f32]>> = parameters.0.iter().map(|_| Vec::new()).collect();
        for shard in &mut self.shards[..self.busy] {
            for (shares, gradient) in shares.iter_mut().zip(&mut shard.gradients) {
                shares.push(gradient.words_mut());
            }
        }
        let (isa, [means, squares]) = (self.settings.isa, &mut self.moments);
        (
            graph.parameters(),
            &mut parameters.0,
            shares,
            means,
            squares,
        )
            .into_par_iter()
            .with_max_len(1)
            .filter(|(declared, ..)| declared.role != Role::Statistic)
            .for_each(|(_, parameter, mut shares, mean, square)| {
                let (total, others) = shares.split_first_mut().expect("a batch has a shard");
                others.iter_mut().for_each(|share| drain(isa, share, total));
                let moments = [mean.words_mut(), square.words_mut()];
                adam.run(isa, parameter.values.words_mut(), moments, total);
                parameter.repack(isa);
            });
    }

    /// Makes room for a batch. Arenas only grow, so a short last batch costs nothing.
    fn prepare(&mut self, graph: &Graph, parameters: &Parameters, views: usize) -> Result<()> {
        self.busy = views.min(rayon::current_num_threads());
        let most = views.div_ceil(self.busy);
        if most > self.placement.views {
            self.placement = Placement::new(&self.plan, self.settings, most);
        }
        while self.shards.len() < self.busy {
            self.shards.push(Shard::new(graph, parameters.zeros()));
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

/// A shard's share of the mean loss. Its gradient starts the backward pass.
fn score(worker: &mut Worker, batch: &Batch) -> StepOutcome {
    let seed = worker.shared.plan.seed.expect("training runs backward");
    let (logits, classes) = (
        worker.read(seed, Part::Value),
        worker.slot(seed).shape.channels,
    );
    let share = 1.0 / batch.labels.len() as f32;
    let mut gradient = vec![0.0; logits.len()];
    let views = logits.chunks(classes).zip(gradient.chunks_mut(classes));
    let loss: f32 = (views.zip(&batch.labels[worker.views.clone()]))
        .map(|((logits, gradient), &label)| {
            cross_entropy(logits, label, batch.label_smoothing, gradient)
        })
        .sum();
    gradient.iter_mut().for_each(|value| *value *= share);
    worker.seed(&gradient);
    let loss = loss * share;
    StepOutcome { loss, logits }
}

fn check(graph: &Graph, batch: &Batch) -> Result<()> {
    let (count, classes) = (batch.labels.len(), graph.shape_of(LOGITS)?.channels);
    let fault = if count == 0 {
        "a batch has no views"
    } else if batch.views.len() != count * graph.view_shape().elements()
        || batch.seeds.len() != count
    {
        "a batch needs one view and one seed for each label"
    } else if batch.labels.iter().any(|&label| label >= classes) {
        "a label is not one of the network's classes"
    } else {
        return Ok(());
    };
    Err(Error::Invalid(fault.to_owned()))
}
