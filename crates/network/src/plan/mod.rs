//! A graph fused for one purpose.
//!
//! A plan is a list of stages. Each stage does one heavy operation and writes one slot. The light
//! operations that follow it (a norm or a bias, an activation, a gate, in that order) make no slot
//! of their own: they become the slot's chain, which whoever touches the slot applies in passing.

mod lifetimes;
mod lowering;
mod shortcut;

pub use lifetimes::{Lifetime, Part};
pub use shortcut::{Next, Shortcut};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    Graph, Request, Result,
    graph::{
        Activation, BatchNorm, NodeId, Normalization, ParameterId, Route, Shape, VectorFunction,
        Window,
    },
};

pub type SlotId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Batch statistics, dropout, and gradients of every parameter.
    Training,
    Frozen,
}

/// What a plan is compiled for.
#[derive(Debug, Clone, PartialEq)]
pub struct Purpose {
    pub mode: Mode,
    pub supplied: Vec<NodeId>,
    pub values: Vec<NodeId>,
    pub gradients: Vec<NodeId>,
    /// Without fusion, every node's value gets a slot of its own.
    pub fuse: bool,
}

#[derive(Debug)]
pub struct Plan {
    pub mode: Mode,
    pub slots: Vec<Slot>,
    /// Stage `i` writes slot `i`.
    pub stages: Vec<Stage>,
    pub values: Vec<SlotId>,
    pub gradients: Vec<SlotId>,
    /// Where a backward pass starts, if there is one: the logits, then in training any auxiliary
    /// ones, each with the weight of its loss.
    pub seeds: Vec<(SlotId, f32)>,
}

#[derive(Debug)]
pub struct Slot {
    pub shape: Shape,
    pub affine: Option<Affine>,
    pub activation: Option<Activation>,
    /// A plain slot with a factor per view and channel.
    pub gate: Option<SlotId>,
    /// A pool that reads the chain before its gate, as in squeeze-and-excitation.
    pub squeeze: Option<SlotId>,
    /// Whether a pool reads the slot without a gate.
    pub pooled: bool,
    /// Whether its readers must send it a gradient.
    pub tracked: bool,
    /// Whether the caller reads it.
    pub wanted: bool,
    /// Whether a layer norm reads it. Such a value gathers many small terms, so it stays in f32.
    pub standardized: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Affine {
    Bias(ParameterId),
    Norm(BatchNorm),
    /// `y · scale + shift`. Like the next, it is never learned.
    ScaleThenShift([ParameterId; 2]),
    /// `(y + bias) · scale`.
    Scaled {
        bias: Option<ParameterId>,
        scale: ParameterId,
    },
    /// One factor for every channel.
    Constant(f32),
}

#[derive(Debug)]
pub struct Stage {
    pub node: NodeId,
    pub work: Work,
    pub inputs: Vec<SlotId>,
    /// Whether it has gradients to compute, for its inputs or its weights.
    pub backward: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Work {
    /// Takes the request's supplied value of this index.
    Supplied(usize),
    /// A convolution of the normalised views.
    Stem(Normalization, Window, ParameterId),
    Pointwise(ParameterId),
    /// Any other dense convolution.
    Wide(Window, ParameterId),
    Depthwise(Window, ParameterId),
    MaxPool(Window),
    AveragePool,
    GlobalPool,
    Route(Route),
    /// Adds its inputs. With one input, it writes a chain's result out.
    Sum,
    /// Draws a gate of zeros and `1 / (1 - rate)`.
    Mask {
        rate: f32,
        per_channel: bool,
    },
    /// With the class token and the positions.
    Tokens([ParameterId; 2]),
    TakeTokens(usize),
    /// A layer norm but for its weight and bias, with its epsilon.
    Standardize(f32),
    /// With so many heads.
    Attention(usize),
    Vector(VectorFunction),
}

/// So many channels, each side's from a first one by a step.
#[derive(Debug, Clone, Copy)]
pub struct Channels {
    pub count: usize,
    pub from: (usize, usize),
    pub to: (usize, usize),
}

impl Purpose {
    pub fn training(fuse: bool) -> Self {
        Self {
            mode: Mode::Training,
            supplied: Vec::new(),
            values: Vec::new(),
            gradients: Vec::new(),
            fuse,
        }
    }

    pub fn of(graph: &Graph, request: &Request, fuse: bool) -> Result<Self> {
        let find = |names: &[&str]| {
            names
                .iter()
                .map(|name| graph.find(name))
                .collect::<Result<_>>()
        };
        Ok(Self {
            mode: Mode::Frozen,
            supplied: find(&Vec::from_iter(request.supplied.iter().map(|it| it.0)))?,
            values: find(request.values)?,
            gradients: find(request.gradients)?,
            fuse,
        })
    }
}

impl Affine {
    /// One channel's scale and shift, from its values of the parameters and the running statistics.
    pub fn constants(self, value: impl Fn(ParameterId) -> f32) -> [f32; 2] {
        match self {
            Self::Bias(bias) => [1.0, value(bias)],
            Self::ScaleThenShift(both) => both.map(value),
            Self::Scaled { bias, scale } => [value(scale), bias.map_or(0.0, &value) * value(scale)],
            Self::Constant(factor) => [factor, 0.0],
            Self::Norm(norm) => {
                let scale = value(norm.weight)
                    * (value(norm.running_variance) + norm.epsilon).sqrt().recip();
                [scale, value(norm.bias) - value(norm.running_mean) * scale]
            }
        }
    }
}

impl Stage {
    /// A mask's factors for one view, channel after channel without end.
    pub fn mask(&self, seed: u64) -> impl Iterator<Item = f32> + use<> {
        let Work::Mask { rate, per_channel } = self.work else {
            unreachable!("it is no mask")
        };
        let mut random = Pcg64Mcg::seed_from_u64(seed ^ (self.node as u64).rotate_right(16));
        let mut draw = move || {
            if random.random::<f32>() < rate {
                0.0
            } else {
                1.0 / (1.0 - rate)
            }
        };
        let first = draw();
        std::iter::successors(Some(first), move |_| {
            Some(if per_channel { draw() } else { first })
        })
    }
}

impl Plan {
    pub fn compile(graph: &Graph, purpose: &Purpose) -> Result<Self> {
        lowering::lower(graph, purpose)
    }

    /// Whether a slot's writer applies its norm and activation. Otherwise it is stored raw, because
    /// the statistics are not known yet or the backward pass needs it so, and its reader does.
    pub fn is_eager(&self, slot: SlotId) -> bool {
        self.mode == Mode::Frozen && !self.slots[slot].tracked
    }

    /// The norm that needs the whole batch's statistics of this slot.
    pub fn batch_norm(&self, slot: SlotId) -> Option<BatchNorm> {
        match self.slots[slot].affine {
            Some(Affine::Norm(norm)) if self.mode == Mode::Training => Some(norm),
            _ => None,
        }
    }

    /// Whether a slot's writer sums what it stores, for a norm or for a pool.
    pub fn is_summed(&self, slot: SlotId) -> bool {
        self.batch_norm(slot).is_some() || self.is_eager(slot) && self.slots[slot].pooled
    }

    /// What a route takes from one of its inputs, and where it puts that.
    pub fn channels(&self, id: SlotId, route: Route, index: usize) -> Channels {
        let inputs = &self.stages[id].inputs;
        let channels = |&slot: &SlotId| self.slots[slot].shape.channels;
        let (count, from, to) = match route {
            Route::Concat => (
                channels(&inputs[index]),
                0,
                (inputs[..index].iter().map(channels).sum(), 1),
            ),
            Route::Interleave => (channels(&inputs[index]), 0, (index, inputs.len())),
            Route::Slice(first) => (channels(&id), first, (0, 1)),
        };
        Channels {
            count,
            from: (from, 1),
            to,
        }
    }

    pub fn reads_views(&self) -> bool {
        (self.stages.iter()).any(|stage| matches!(stage.work, Work::Stem(..)))
    }
}

impl Work {
    pub fn weight(self) -> Option<ParameterId> {
        match self {
            Self::Stem(.., weight)
            | Self::Pointwise(weight)
            | Self::Wide(_, weight)
            | Self::Depthwise(_, weight) => Some(weight),
            _ => None,
        }
    }
}

impl Slot {
    /// Whether it is stored in f32 at any precision.
    pub fn is_exact(&self) -> bool {
        self.wanted || self.standardized || self.shape.pixels() == 1
    }

    pub fn is_plain(&self) -> bool {
        self.affine.is_none() && self.activation.is_none() && self.gate.is_none()
    }
}
