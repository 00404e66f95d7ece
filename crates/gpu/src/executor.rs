//! Runs, training steps and state, on the device.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use lithoscope_network::graph::Shape;
use lithoscope_network::plan::{Plan, Purpose, SlotId, Work};
use lithoscope_network::{
    Batch, Error, Executor, Graph, OptimizerState, Outputs, Precision, Request, Result,
    StepOutcome, Update, Weights,
};

use crate::device::{Buffer, Gpu};
use crate::kernels::{quads, update};
use crate::launches::Launcher;
use crate::learning::Learning;
use crate::parameters::Layout;
use crate::workspace::{Phase, Workspace, bytes};

/// A frozen run takes so many views at a time, or fewer if a layer would be larger than this.
const MOST_VIEWS: usize = 128;
const MOST_LAYER_BYTES: usize = 256 << 20;
const KEPT_WORKSPACES: usize = 6;

pub struct GpuExecutor {
    // Workspaces come first, to be dropped before the buffers that their programs read.
    frozen: Mutex<Frozen>,
    training: Option<(Workspace, Learning)>,
    state: State,
}

/// What every pass reads.
struct State {
    gpu: &'static Gpu,
    graph: Graph,
    precision: Precision,
    layout: Layout,
    banks: Vec<Buffer>,
    /// For each kind of moment, a buffer per bank.
    moments: Vec<Vec<Buffer>>,
    steps: u32,
    nothing: Buffer,
}

#[derive(Default)]
struct Frozen {
    /// The last used first, each with whether its constants are those of the present weights.
    workspaces: Vec<(Purpose, Workspace, bool)>,
}

impl GpuExecutor {
    pub fn new(graph: Graph, weights: &Weights, precision: Precision) -> Result<Self> {
        let (gpu, layout) = (Gpu::get()?, Layout::new(&graph));
        let mut state = State {
            nothing: gpu.exclusively(|| gpu.upload(&[0.0f32; 8]))?,
            gpu,
            graph,
            precision,
            layout,
            banks: Vec::new(),
            moments: Vec::new(),
            steps: 0,
        };
        state.banks = state.import(weights)?;
        Ok(Self {
            frozen: Mutex::default(),
            training: None,
            state,
        })
    }

    /// The values and then the gradients of some of a request's views.
    fn run_views(
        &self,
        request: &Request,
        purpose: &Purpose,
        views: Range<usize>,
    ) -> Result<Vec<Vec<f32>>> {
        let (State { gpu, graph, .. }, count) = (&self.state, views.len());
        let mut frozen = self.frozen.lock().unwrap_or_else(PoisonError::into_inner);
        let workspace = frozen.workspace(&self.state, purpose, count.next_power_of_two())?;
        let share = |each: usize| views.start * each..views.end * each;
        if workspace.plan.reads_views() {
            gpu.write(
                &workspace.views,
                &request.views[share(graph.view_shape().elements())],
            );
        }
        for id in 0..workspace.plan.stages.len() {
            if let Work::Supplied(index) = workspace.plan.stages[id].work {
                let shape = workspace.plan.slots[id].shape;
                let values = &request.supplied[index].1[share(shape.elements())];
                gpu.write(&workspace.supplied(gpu, id)?, &padded(values, shape));
            }
        }
        self.state.pass(Phase::Forward, count, workspace, None)?;
        if let Some(&(seed, _)) = workspace.plan.seeds.first() {
            let weights = &request.score_weights[share(workspace.plan.slots[seed].shape.channels)];
            self.state.seed(workspace, seed, weights);
            self.state.pass(Phase::Backward, count, workspace, None)?;
        }
        let values = workspace
            .plan
            .values
            .iter()
            .map(|&id| (id, &workspace.values));
        let gradients = workspace
            .plan
            .gradients
            .iter()
            .map(|&id| (id, &workspace.gradients));
        let read = |(id, buffers): (SlotId, &Vec<_>)| {
            self.state
                .read(&buffers[id], workspace.plan.slots[id].shape, count)
        };
        values.chain(gradients).map(read).collect()
    }

    fn step(&mut self, batch: &Batch, update: &Update) -> Result<StepOutcome> {
        let (gpu, views, state) = (self.state.gpu, batch.labels.len(), &mut self.state);
        if state.moments.len() != update.optimizer.moments() {
            let zeros = |_| {
                state
                    .layout
                    .banks
                    .iter()
                    .map(|quads| gpu.upload(&vec![0.0f32; 4 * quads]))
                    .collect()
            };
            self.training = None;
            state.moments = (0..update.optimizer.moments())
                .map(zeros)
                .collect::<Result<_>>()?;
        }
        self.training
            .take_if(|(workspace, _)| workspace.capacity < views);
        let (workspace, learning) = match &mut self.training {
            Some(training) => training,
            none => {
                let workspace = state.workspace(&Purpose::training(true), views)?;
                workspace.write_constants(gpu, &state.layout, &[]);
                let learning = Learning::new(gpu, &state.layout, &workspace)?;
                none.insert((workspace, learning))
            }
        };
        gpu.write(&workspace.views, batch.views);
        workspace.write_masks(gpu, batch.seeds);
        state.pass(Phase::Forward, views, workspace, Some(learning))?;
        let mut outcomes = Vec::new();
        for &(head, weight) in &workspace.plan.seeds {
            let logits = state.read(
                &workspace.values[head],
                workspace.plan.slots[head].shape,
                views,
            )?;
            let (outcome, gradient) = batch.score(0..views, logits, weight);
            state.seed(workspace, head, &gradient);
            outcomes.push(outcome);
        }
        if !outcomes[0].loss.is_finite() {
            return Err(Error::NonFiniteLoss);
        }
        state.steps += 1;
        let (method, settings) = update::settings(update.step(state.steps));
        gpu.write(&learning.settings, &settings);
        // Nothing waits for this, so the next batch's views are drawn while it runs.
        state.pass(
            Phase::BackwardAndUpdate(method),
            views,
            workspace,
            Some(learning),
        )?;
        Ok(outcomes.swap_remove(0))
    }
}

impl Frozen {
    fn workspace(
        &mut self,
        state: &State,
        purpose: &Purpose,
        capacity: usize,
    ) -> Result<&mut Workspace> {
        let kept = self
            .workspaces
            .iter()
            .position(|it| it.0 == *purpose && it.1.capacity == capacity);
        let entry = match kept {
            Some(at) => self.workspaces.remove(at),
            None => {
                self.workspaces.truncate(KEPT_WORKSPACES - 1);
                (purpose.clone(), state.workspace(purpose, capacity)?, false)
            }
        };
        self.workspaces.insert(0, entry);
        let (_, workspace, is_current) = &mut self.workspaces[0];
        if !*is_current {
            let small = state
                .gpu
                .read(&state.banks[0], state.layout.small_quads.max(1))?;
            workspace.write_constants(state.gpu, &state.layout, &small);
            *is_current = true;
        }
        Ok(workspace)
    }
}

impl State {
    fn workspace(&self, purpose: &Purpose, capacity: usize) -> Result<Workspace> {
        let plan = Plan::compile(&self.graph, purpose)?;
        Workspace::new(
            self.gpu,
            plan,
            self.graph.view_shape(),
            capacity,
            self.precision,
        )
    }

    fn pass(
        &self,
        phase: Phase,
        views: usize,
        workspace: &mut Workspace,
        learning: Option<&mut Learning>,
    ) -> Result<()> {
        if let Some(program) = workspace.programs.get(&(phase, views)) {
            return self.gpu.replay(program);
        }
        let mut launcher = Launcher {
            gpu: self.gpu,
            layout: &self.layout,
            banks: &self.banks,
            nothing: &self.nothing,
            workspace,
            learning,
            view: self.graph.view_shape(),
            views,
        };
        let program = self.gpu.record(|| match phase {
            Phase::Forward => launcher.forward(),
            Phase::Backward => launcher.backward(),
            Phase::BackwardAndUpdate(method) => {
                launcher.backward()?;
                launcher.update(method, &self.moments)
            }
        })?;
        workspace.programs.insert((phase, views), program);
        Ok(())
    }

    fn seed(&self, workspace: &Workspace, head: SlotId, gradient: &[f32]) {
        if let Some(buffer) = &workspace.gradients[head] {
            self.gpu
                .write(buffer, &padded(gradient, workspace.plan.slots[head].shape));
        }
    }

    /// Of a wanted slot, which is in f32.
    fn read(&self, buffer: &Option<Buffer>, shape: Shape, views: usize) -> Result<Vec<f32>> {
        let (buffer, quads) = (
            buffer.as_ref().expect("a wanted slot has its buffer"),
            quads(shape.channels),
        );
        let values = self.gpu.read(buffer, views * shape.pixels() * quads)?;
        Ok(Vec::from_iter(values.chunks(4 * quads).map(|row| &row[..shape.channels])).concat())
    }

    fn import(&self, tensors: &Weights) -> Result<Vec<Buffer>> {
        let banks = self.layout.import(&self.graph, tensors)?;
        self.gpu
            .exclusively(|| banks.iter().map(|bank| self.gpu.upload(bank)).collect())
    }

    fn export(&self, banks: &[Buffer]) -> Result<Weights> {
        let read = |(bank, &quads)| self.gpu.read(bank, quads);
        let banks: Vec<_> = self
            .gpu
            .exclusively(|| banks.iter().zip(&self.layout.banks).map(read).collect())?;
        Ok(self.layout.export(&self.graph, &banks))
    }
}

/// With each pixel's channels filled up to whole quads.
fn padded(values: &[f32], shape: Shape) -> Cow<'_, [f32]> {
    let padding = &[0.0; 3][..4 * quads(shape.channels) - shape.channels];
    match padding.is_empty() {
        true => values.into(),
        false => values
            .chunks(shape.channels)
            .flat_map(|row| row.iter().chain(padding))
            .copied()
            .collect(),
    }
}

impl Executor for GpuExecutor {
    fn graph(&self) -> &Graph {
        &self.state.graph
    }

    fn run(&self, request: &Request) -> Result<Outputs> {
        let State {
            gpu,
            graph,
            precision,
            ..
        } = &self.state;
        let purpose = Purpose::of(graph, request, true)?;
        let plan = Plan::compile(graph, &purpose)?;
        let count = request.count_views(graph, &plan)?;
        let largest = (0..plan.slots.len())
            .map(|slot| bytes(&plan, slot, *precision))
            .max();
        let fitting = MOST_LAYER_BYTES.min(gpu.most_buffer_bytes) / largest.unwrap_or(1);
        let at_once = 1 << fitting.clamp(1, MOST_VIEWS).ilog2();
        let run = |first: usize| {
            gpu.exclusively(|| self.run_views(request, &purpose, first..count.min(first + at_once)))
        };
        let shares: Vec<_> = (0..count)
            .step_by(at_once)
            .map(run)
            .collect::<Result<_>>()?;
        Ok(Outputs::join(&plan, count, &shares))
    }

    fn train_step(&mut self, batch: &Batch, update: &Update) -> Result<StepOutcome> {
        batch.check(&self.state.graph)?;
        let frozen = self
            .frozen
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        frozen
            .workspaces
            .iter_mut()
            .for_each(|(.., is_current)| *is_current = false);
        self.state.gpu.exclusively(|| self.step(batch, update))
    }

    fn read_weights(&self) -> Result<Weights> {
        self.state.export(&self.state.banks)
    }

    fn set_weights(&mut self, weights: &Weights) -> Result<()> {
        *self = Self::new(self.state.graph.clone(), weights, self.state.precision)?;
        Ok(())
    }

    fn read_optimizer_state(&self) -> Result<OptimizerState> {
        let moments = self
            .state
            .moments
            .iter()
            .map(|banks| self.state.export(banks));
        Ok(OptimizerState {
            steps: self.state.steps,
            moments: moments.collect::<Result<_>>()?,
        })
    }

    fn set_optimizer_state(&mut self, state: &OptimizerState) -> Result<()> {
        self.training = None;
        let moments = state.moments.iter().map(|moment| self.state.import(moment));
        (self.state.steps, self.state.moments) = (state.steps, moments.collect::<Result<_>>()?);
        Ok(())
    }
}
