//! Frozen runs: threads take a few views at a time through the whole plan, and never wait.

use std::{array, sync::Arc};

use rayon::prelude::*;

use super::{
    CpuExecutor,
    arena::Placement,
    lock,
    norms::Affines,
    region::pieces,
    shard::{Inputs, Shard, Shared},
};
use crate::{
    Outputs, Request, Result,
    plan::{Part, Plan, Purpose},
};

/// More views at once share each late layer's weights, but push the early layers out of cache.
const MOST_VIEWS: usize = 2;

/// Callers repeat a few kinds of request, and compiling one costs a tenth of running a view.
const KEPT_PLANS: usize = 8;

/// A plan with all that is derived from it. It holds for one set of weights.
pub struct Compiled {
    purpose: Purpose,
    plan: Plan,
    /// For one view at a time, for two, and so on.
    placements: [Placement; MOST_VIEWS],
    affines: Affines,
}

impl CpuExecutor {
    pub(super) fn infer(&self, request: &Request) -> Result<Outputs> {
        let graph = &self.graph;
        let compiled = self.compiled(Purpose::of(graph, request, self.settings.fuse)?)?;
        let plan = &compiled.plan;
        let count = request.count_views(graph, plan)?;
        let together = (count / (2 * rayon::current_num_threads())).clamp(1, MOST_VIEWS);
        let shared = Shared {
            settings: self.settings,
            plan,
            placement: &compiled.placements[together - 1],
            parameters: &self.parameters,
            affines: &compiled.affines,
            inputs: Inputs {
                view_size: graph.view_shape().width,
                views: request.views,
                supplied: request.supplied,
                seeds: &[],
            },
        };

        let values = plan.values.iter().map(|&slot| (slot, Part::Value));
        let gradients = plan.gradients.iter().map(|&slot| (slot, Part::Gradient));
        let wanted: Vec<_> = values.chain(gradients).collect();
        let groups: Vec<_> = pieces(count, together).collect();
        let results = groups.into_par_iter().with_max_len(1).map(|views| {
            let idle = lock(&self.idle).pop();
            let mut shard = idle.unwrap_or_else(|| Shard::new(graph, Vec::new()));
            shard.arena.reserve(shared.placement.words)?;
            let mut worker = shard.worker(shared, views.clone());
            worker.forward(0..plan.stages.len());
            if let Some(&(seed, _)) = plan.seeds.first() {
                let classes = plan.slots[seed].shape.channels;
                worker.seed(&[&request.score_weights[views.start * classes..views.end * classes]]);
                worker.backward(0..plan.stages.len());
            }
            let read = wanted.iter().map(|&(slot, part)| worker.read(slot, part));
            let result: Vec<_> = read.collect();
            lock(&self.idle).push(shard);
            Ok(result)
        });
        let results: Vec<_> = results.collect::<Result<_>>()?;
        Ok(Outputs::join(plan, count, &results))
    }

    fn compiled(&self, purpose: Purpose) -> Result<Arc<Compiled>> {
        let mut kept = lock(&self.compiled);
        if let Some(compiled) = kept.iter().find(|each| each.purpose == purpose) {
            return Ok(compiled.clone());
        }
        let plan = Plan::compile(&self.graph, &purpose)?;
        let compiled = Arc::new(Compiled {
            placements: array::from_fn(|index| Placement::new(&plan, self.settings, index + 1)),
            affines: Affines::new(&plan, &self.parameters),
            purpose,
            plan,
        });
        kept.insert(0, compiled.clone());
        kept.truncate(KEPT_PLANS);
        Ok(compiled)
    }
}
