//! A network's structure as unfused, immutable data.

mod builder;
mod bypass;
mod complexity;
mod window;

use std::collections::BTreeMap;

pub use builder::{Builder, Convolution};
pub use complexity::Complexity;
pub use window::{Padding, Window};

use crate::{Error, Result};

/// The name of the class scores, before softmax.
pub const LOGITS: &str = "logits";
/// The name of the features that the head reads.
pub const EMBEDDING: &str = "embedding";

/// A node's place in [`Graph::nodes`], which also stands for the value that it computes.
pub type NodeId = usize;
/// A parameter's place in [`Graph::parameters`].
pub type ParameterId = usize;

#[derive(Debug, Clone)]
pub struct Graph {
    nodes: Vec<Node>,
    parameters: Vec<Parameter>,
    names: BTreeMap<String, NodeId>,
    auxiliaries: Vec<(NodeId, f32)>,
}

#[derive(Debug, Clone)]
pub struct Node {
    /// The path of the module that returns this value in timm or torchvision.
    pub name: String,
    pub operation: Operation,
    pub inputs: Vec<NodeId>,
    pub shape: Shape,
}

/// The shape of one view's value, channels last. A vector is one pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Operation {
    /// The input: RGB bytes.
    Views,
    /// `(byte / 255 - mean) / deviation`.
    Normalize(Normalization),
    /// A linear layer is a convolution of one pixel.
    Convolution {
        window: Window,
        depthwise: bool,
        weight: ParameterId,
        bias: Option<ParameterId>,
    },
    BatchNorm(BatchNorm),
    Activation(Activation),
    MaxPool(Window),
    /// Means over a grid of cells, as PyTorch's adaptive pool cuts them. The node's shape is the grid.
    AveragePool,
    /// The mean over all pixels.
    GlobalPool,
    /// An image times a vector with one factor per channel.
    Gate,
    Add,
    Route(Route),
    /// In training, zeroes each channel of each view with this probability.
    Dropout(f32),
    /// In training, zeroes each view's whole value with this probability.
    StochasticDepth(f32),
    /// A class token and then an image's pixels, in one row, each plus its position's vector.
    Tokens {
        class_token: ParameterId,
        positions: ParameterId,
    },
    /// The tokens from this one on, laid out in the node's shape.
    TakeTokens(usize),
    /// Standardises each pixel over its channels.
    LayerNorm {
        weight: ParameterId,
        bias: ParameterId,
        epsilon: f32,
    },
    /// A factor for each channel.
    Scale(ParameterId),
    /// Scaled dot-product attention. The input's channels are the queries, the keys and the values.
    Attention {
        heads: usize,
    },
    Vector(VectorFunction),
    /// Divides by this, which calibrates the logits.
    Temperature(f32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activation {
    Relu,
    Relu6,
    Silu,
    Sigmoid,
    Gelu,
}

/// Functions of a value that is one vector a view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum VectorFunction {
    /// Divides by its length, or by [`Self::LEAST_LENGTH`] if that is more.
    UnitLength,
    Exp,
}

impl VectorFunction {
    pub const LEAST_LENGTH: f32 = 1e-12;
}

/// Ways of taking channels from the inputs, unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// Each input's channels after those of the one before.
    Concat,
    /// A channel from each input in turn.
    Interleave,
    /// The channels from this one on.
    Slice(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Normalization {
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BatchNorm {
    pub weight: ParameterId,
    pub bias: ParameterId,
    pub running_mean: ParameterId,
    pub running_variance: ParameterId,
    pub epsilon: f32,
    /// The share of a batch's statistics in the running ones.
    pub momentum: f32,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    /// Its key in a checkpoint.
    pub name: String,
    /// In PyTorch's layout.
    pub shape: Vec<usize>,
    pub role: Role,
    pub start: Start,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Learned, and taken from a pretrained checkpoint.
    Body,
    /// Learned, and particular to the classes.
    Head,
    /// Gathered from the batches, not learned.
    Statistic,
}

/// A parameter's values where no checkpoint gives them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    Constant(f32),
    Random { deviation: f32 },
}

impl Graph {
    /// Every node comes after its inputs; the first is the views.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Logits that only training uses, each with the weight of its loss.
    pub fn auxiliaries(&self) -> &[(NodeId, f32)] {
        &self.auxiliaries
    }

    pub fn view_shape(&self) -> Shape {
        self.nodes[0].shape
    }

    /// The node that a layer's name stands for. A block or a stage stands for its last node.
    pub fn find(&self, name: &str) -> Result<NodeId> {
        self.names.get(name).copied().ok_or_else(|| {
            let depth = |name: &str| name.matches('.').count();
            // There are hundreds of names: offer those beside the one asked for, else the top ones.
            let parent = name.rsplit_once('.').map_or("", |(parent, _)| parent);
            let beside = |known: &&String| known.starts_with(parent) && depth(known) == depth(name);
            let mut known: Vec<_> = self.names.keys().filter(beside).cloned().collect();
            if known.is_empty() || parent.is_empty() {
                let top = self.names.keys().filter(|known| depth(known) <= 1);
                known = top.cloned().collect();
            }
            Error::UnknownName {
                kind: "layer",
                name: name.to_owned(),
                known,
            }
        })
    }

    /// The same graph, with its logits divided by `temperature`.
    pub fn with_temperature(mut self, temperature: f32) -> Result<Self> {
        if !(temperature.is_normal() && temperature > 0.0) {
            let message = format!("a temperature must be above 0, not {temperature}");
            return Err(Error::Invalid(message));
        }
        let (logits, name) = (self.find(LOGITS)?, "temperature".to_owned());
        let names = [LOGITS.to_owned(), name.clone()];
        (self.names).extend(names.map(|name| (name, self.nodes.len())));
        self.nodes.push(Node {
            name,
            operation: Operation::Temperature(temperature),
            inputs: vec![logits],
            shape: self.nodes[logits].shape,
        });
        Ok(self)
    }

    pub fn shape_of(&self, name: &str) -> Result<Shape> {
        Ok(self.nodes[self.find(name)?].shape)
    }
}

impl Parameter {
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Shape {
    pub fn vector(channels: usize) -> Self {
        Self {
            height: 1,
            width: 1,
            channels,
        }
    }

    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn elements(self) -> usize {
        self.pixels() * self.channels
    }
}

impl Normalization {
    pub const IMAGENET: Self = Self {
        mean: [0.485, 0.456, 0.406],
        deviation: [0.229, 0.224, 0.225],
    };
}
