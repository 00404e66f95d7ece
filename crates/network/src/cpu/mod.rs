//! The CPU's executor.
//!
//! A batch is cut into shards of whole views. Each shard has its own arena and runs the whole plan
//! on one thread. In training, shards meet only to join batch norm's sums and the weights'
//! gradients, always in the same order, so a given thread count gives the same bits.

mod ablation;
mod access;
mod arena;
mod arrangement;
mod factors;
mod gradients;
mod inference;
mod norms;
mod parameters;
mod region;
mod shard;
mod stages;
mod training;
mod update;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use lithoscope_kernels::{Format, Isa, OwnedMatrix};

use self::{
    inference::Compiled,
    parameters::Parameters,
    shard::Shard,
    training::Training,
    update::{Moments, join_gradients},
};
use crate::{
    Ablation, Batch, Error, Executor, Graph, Optimizer, OptimizerState, Outputs, Precision,
    Request, Result, StepOutcome, Update, Weights,
    graph::{Operation, Window},
};

pub struct CpuExecutor {
    graph: Graph,
    settings: CpuSettings,
    parameters: Parameters,
    training: Option<Training>,
    moments: Moments,
    /// Arenas that no call is using. Keeping them saves faulting their pages in again.
    idle: Mutex<Vec<Shard>>,
    /// Frozen plans, until the weights change.
    compiled: Mutex<Vec<Arc<Compiled>>>,
}

#[derive(Debug, Clone, Copy)]
pub struct CpuSettings {
    pub precision: Precision,
    pub isa: Isa,
    /// Off, every operation runs on its own: slow, and a check on fusion.
    pub fuse: bool,
}

/// The time that the stages made from one node have taken, summed over threads.
#[derive(Debug, Clone)]
pub struct StageTime {
    pub name: String,
    pub kind: &'static str,
    pub forward: Duration,
    pub backward: Duration,
}

impl CpuSettings {
    /// With the best instruction set that the processor has and `LITHOSCOPE_ISA` allows.
    pub fn best(precision: Precision) -> Result<Self> {
        let isa = Isa::best().map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self {
            precision,
            isa,
            fuse: true,
        })
    }

    /// The memory that an executor takes to train on batches of so many views, in the current pool.
    pub fn training_bytes(
        self,
        graph: &Graph,
        optimizer: Optimizer,
        views: usize,
    ) -> Result<usize> {
        let (parameters, copies) = Parameters::bytes(graph, self);
        let held = (1 + optimizer.moments()) * parameters.iter().sum::<usize>() + copies;
        Ok(held + Training::new(graph, self)?.bytes(views, &parameters))
    }

    /// The format of images between stages.
    fn storage(self) -> Format {
        match self.precision {
            Precision::Auto => Format::Bf16,
            Precision::F32 => Format::F32,
        }
    }

    /// The paired rows that products may take.
    fn pairs(self) -> Option<Format> {
        self.isa
            .pairs()
            .filter(|_| self.precision == Precision::Auto)
    }

    /// The format in which a product's operands are loaded.
    fn operands(self) -> Format {
        self.pairs().map_or(Format::F32, Format::operands)
    }
}

impl CpuExecutor {
    pub fn new(graph: Graph, weights: &Weights, precision: Precision) -> Result<Self> {
        Self::with_settings(graph, weights, CpuSettings::best(precision)?)
    }

    pub fn with_settings(graph: Graph, weights: &Weights, settings: CpuSettings) -> Result<Self> {
        Ok(Self {
            parameters: Parameters::new(&graph, weights, settings)?,
            graph,
            settings,
            training: None,
            moments: Moments::default(),
            idle: Mutex::default(),
            compiled: Mutex::default(),
        })
    }

    pub fn weights(&self) -> Weights {
        self.parameters
            .export(&self.graph, |id| self.parameters.values(id))
    }

    pub fn optimizer_state(&self) -> OptimizerState {
        let export =
            |moment: &Vec<OwnedMatrix>| self.parameters.export(&self.graph, |id| moment[id].view());
        OptimizerState {
            steps: self.moments.steps,
            moments: self.moments.matrices.iter().map(export).collect(),
        }
    }

    pub fn settings(&self) -> CpuSettings {
        self.settings
    }

    /// A batch's outcome and each parameter's gradient, as a training step sees them. Like a step,
    /// it moves the running statistics.
    pub fn gradients(&mut self, batch: &Batch) -> Result<(StepOutcome, Weights)> {
        self.compiled = Mutex::default();
        let mut training = Training::new(&self.graph, self.settings)?;
        let outcome = training.gather_gradients(&self.graph, &mut self.parameters, batch)?;
        let gradients = join_gradients(self.settings.isa, &self.parameters, training.shards());
        Ok((
            outcome,
            self.parameters
                .export(&self.graph, |id| gradients[id].view()),
        ))
    }

    /// Where the time has gone since the last call, in the graph's order.
    pub fn take_profile(&mut self) -> Vec<StageTime> {
        let mut totals = vec![[Duration::ZERO; 2]; self.graph.nodes().len()];
        let mut idle = lock(&self.idle);
        let training = self.training.iter_mut().flat_map(Training::shards);
        for shard in idle.iter_mut().chain(training) {
            for (total, time) in totals.iter_mut().zip(&mut shard.times) {
                let [forward, backward] = std::mem::take(time);
                *total = [total[0] + forward, total[1] + backward];
            }
        }
        (self.graph.nodes().iter().zip(totals))
            .filter(|(_, [forward, _])| !forward.is_zero())
            .map(|(node, [forward, backward])| StageTime {
                name: node.name.clone(),
                kind: match node.operation {
                    Operation::Convolution {
                        depthwise: true, ..
                    } => "depthwise",
                    Operation::Convolution {
                        window: Window::POINT,
                        ..
                    } => "pointwise",
                    Operation::Convolution { .. } => "wide",
                    Operation::MaxPool(_) | Operation::AveragePool | Operation::GlobalPool => {
                        "pool"
                    }
                    Operation::Attention { .. } => "attention",
                    Operation::LayerNorm { .. } => "layer norm",
                    _ => "copy or add",
                },
                forward,
                backward,
            })
            .collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Executor for CpuExecutor {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(&self, request: &Request) -> Result<Outputs> {
        self.infer(request)
    }

    fn ablate(&self, ablation: &Ablation) -> Result<Vec<f32>> {
        self.ablate_channels(ablation)
    }

    fn train_step(&mut self, batch: &Batch, update: &Update) -> Result<StepOutcome> {
        self.compiled = Mutex::default();
        let (graph, settings) = (&self.graph, self.settings);
        let training = match &mut self.training {
            Some(training) => training,
            none => none.insert(Training::new(graph, settings)?),
        };
        let outcome = training.gather_gradients(graph, &mut self.parameters, batch)?;
        self.moments.update(
            settings.isa,
            (graph, &mut self.parameters),
            training.shards(),
            update,
        );
        Ok(outcome)
    }

    fn read_weights(&self) -> Result<Weights> {
        Ok(self.weights())
    }

    fn set_weights(&mut self, weights: &Weights) -> Result<()> {
        (self.training, self.moments, self.compiled) = Default::default();
        self.parameters = Parameters::new(&self.graph, weights, self.settings)?;
        Ok(())
    }

    fn read_optimizer_state(&self) -> Result<OptimizerState> {
        Ok(self.optimizer_state())
    }

    fn set_optimizer_state(&mut self, state: &OptimizerState) -> Result<()> {
        let import = |moment| self.parameters.import(&self.graph, moment);
        self.moments = Moments {
            steps: state.steps,
            matrices: state.moments.iter().map(import).collect::<Result<_>>()?,
        };
        Ok(())
    }
}
