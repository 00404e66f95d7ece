//! Builds a graph node by node, working out shapes and declaring parameters.

mod transformer;

use std::ops::Range;

use super::{
    Activation, BatchNorm, EMBEDDING, Graph, LOGITS, Node, NodeId, Normalization, Operation,
    Parameter, ParameterId, Role, Route, Shape, Start, VectorFunction, Window,
};

pub struct Builder {
    graph: Graph,
}

#[derive(Debug, Clone, Copy)]
pub struct Convolution {
    /// `None` filters each channel on its own.
    channels: Option<usize>,
    window: Window,
    bias: bool,
}

impl Convolution {
    pub fn dense(channels: usize, window: Window) -> Self {
        Self {
            channels: Some(channels),
            window,
            bias: false,
        }
    }

    pub fn pointwise(channels: usize) -> Self {
        Self::dense(channels, Window::POINT)
    }

    pub fn depthwise(window: Window) -> Self {
        Self {
            channels: None,
            window,
            bias: false,
        }
    }

    pub fn is_depthwise(self) -> bool {
        self.channels.is_none()
    }

    pub fn with_bias(self) -> Self {
        Self { bias: true, ..self }
    }
}

impl Builder {
    /// Starts a graph on square views, and returns the normalised views too.
    pub fn new(size: usize, normalization: Normalization) -> (Self, NodeId) {
        let graph = Graph {
            nodes: Vec::new(),
            parameters: Vec::new(),
            names: Default::default(),
            auxiliaries: Vec::new(),
        };
        let mut builder = Self { graph };
        let shape = Shape {
            height: size,
            width: size,
            channels: 3,
        };
        let views = builder.node("views", Operation::Views, &[], shape);
        let normalized = builder.map("normalize", Operation::Normalize(normalization), views);
        (builder, normalized)
    }

    pub fn shape(&self, node: NodeId) -> Shape {
        self.graph.nodes[node].shape
    }

    pub fn convolution(&mut self, name: &str, input: NodeId, layer: Convolution) -> NodeId {
        let from = self.shape(input);
        let size = layer.window.size;
        let (channels, depth, fan_out) = match layer.channels {
            Some(channels) => (channels, from.channels, channels * size * size),
            None => (from.channels, 1, size * size),
        };
        let start = Start::Random {
            deviation: (2.0 / fan_out as f32).sqrt(),
        };
        let shape = [channels, depth, size, size];
        let operation = Operation::Convolution {
            window: layer.window,
            depthwise: layer.is_depthwise(),
            weight: self.parameter(format!("{name}.weight"), &shape, Role::Body, start),
            bias: (layer.bias).then(|| self.filled(name, "bias", channels, Role::Body, 0.0)),
        };
        let shape = layer.window.output(from, channels);
        self.node(name, operation, &[input], shape)
    }

    /// A linear layer over a whole square image, which is a convolution with that window.
    pub fn linear(&mut self, name: &str, input: NodeId, outputs: usize) -> NodeId {
        let window = Window::unpadded(self.shape(input).width, 1);
        let weight = self.graph.parameters.len();
        let node = self.convolution(name, input, Convolution::dense(outputs, window).with_bias());
        self.graph.parameters[weight].start = Start::Random { deviation: 0.01 };
        node
    }

    pub fn batch_norm(&mut self, name: &str, input: NodeId, epsilon: f32) -> NodeId {
        let channels = self.shape(input).channels;
        let norm = BatchNorm {
            weight: self.filled(name, "weight", channels, Role::Body, 1.0),
            bias: self.filled(name, "bias", channels, Role::Body, 0.0),
            running_mean: self.filled(name, "running_mean", channels, Role::Statistic, 0.0),
            running_variance: self.filled(name, "running_var", channels, Role::Statistic, 1.0),
            epsilon,
            momentum: 0.1,
        };
        self.map(name, Operation::BatchNorm(norm), input)
    }

    pub fn activation(&mut self, name: &str, input: NodeId, activation: Activation) -> NodeId {
        self.map(name, Operation::Activation(activation), input)
    }

    pub fn max_pool(&mut self, name: &str, input: NodeId, window: Window) -> NodeId {
        let from = self.shape(input);
        self.node(
            name,
            Operation::MaxPool(window),
            &[input],
            window.output(from, from.channels),
        )
    }

    pub fn average_pool(&mut self, name: &str, input: NodeId, side: usize) -> NodeId {
        let shape = Shape {
            height: side,
            width: side,
            ..self.shape(input)
        };
        self.node(name, Operation::AveragePool, &[input], shape)
    }

    pub fn global_pool(&mut self, name: &str, input: NodeId) -> NodeId {
        let shape = Shape::vector(self.shape(input).channels);
        self.node(name, Operation::GlobalPool, &[input], shape)
    }

    pub fn gate(&mut self, name: &str, image: NodeId, factors: NodeId) -> NodeId {
        let shape = self.shape(image);
        assert_eq!(self.shape(factors), Shape::vector(shape.channels), "{name}");
        self.node(name, Operation::Gate, &[image, factors], shape)
    }

    pub fn add(&mut self, name: &str, left: NodeId, right: NodeId) -> NodeId {
        assert_eq!(self.shape(left), self.shape(right), "{name}");
        self.node(name, Operation::Add, &[left, right], self.shape(left))
    }

    pub fn concat(&mut self, name: &str, inputs: &[NodeId]) -> NodeId {
        let channels = inputs.iter().map(|&input| self.shape(input).channels).sum();
        self.route(name, Route::Concat, inputs, channels)
    }

    pub fn interleave(&mut self, name: &str, inputs: [NodeId; 2]) -> NodeId {
        assert_eq!(self.shape(inputs[0]), self.shape(inputs[1]), "{name}");
        self.route(
            name,
            Route::Interleave,
            &inputs,
            2 * self.shape(inputs[0]).channels,
        )
    }

    pub fn slice(&mut self, name: &str, input: NodeId, channels: Range<usize>) -> NodeId {
        assert!(channels.end <= self.shape(input).channels, "{name}");
        self.route(name, Route::Slice(channels.start), &[input], channels.len())
    }

    pub fn dropout(&mut self, name: &str, input: NodeId, rate: f32) -> NodeId {
        self.map(name, Operation::Dropout(rate), input)
    }

    pub fn stochastic_depth(&mut self, name: &str, input: NodeId, rate: f32) -> NodeId {
        self.map(name, Operation::StochasticDepth(rate), input)
    }

    /// Points a name at a node, as a module that ends there would.
    pub fn name(&mut self, name: &str, node: NodeId) {
        self.graph.names.insert(name.to_owned(), node);
    }

    /// Another node's operation, with its parameters, on an input of the same shape.
    pub fn again(&mut self, name: &str, input: NodeId, node: NodeId) -> NodeId {
        assert_eq!(self.shape(input), self.shape(node), "{name}");
        self.map(name, self.graph.nodes[node].operation, input)
    }

    /// Ends the graph with dropout and a linear layer. That layer starts at zero, so that the
    /// first steps send no noise into pretrained features.
    pub fn head(mut self, name: &str, embedding: NodeId, classes: usize, dropout: f32) -> Graph {
        self.name(EMBEDDING, embedding);
        let input = self.dropout("dropout", embedding, dropout);
        let logits = self.classifier(name, input, classes);
        self.name(LOGITS, logits);
        self.graph
    }

    /// Ends the graph with a head that is fitted, not trained: the embedding is standardised,
    /// compared with each landmark by a Gaussian kernel, and the likenesses are weighed.
    pub fn kernel_head(mut self, embedding: NodeId, landmarks: usize, classes: usize) -> Graph {
        self.name(EMBEDDING, embedding);
        let mut x = self.batch_norm("head.norm", embedding, 0.0);
        x = self.vector_function("head.unit", x, VectorFunction::UnitLength);
        x = self.classifier("head.landmarks", x, landmarks);
        x = self.vector_function("head.kernel", x, VectorFunction::Exp);
        x = self.classifier("head.fc", x, classes);
        self.name(LOGITS, x);
        self.graph
    }

    pub fn vector_function(
        &mut self,
        name: &str,
        input: NodeId,
        function: VectorFunction,
    ) -> NodeId {
        assert_eq!(self.shape(input).pixels(), 1, "{name}");
        self.map(name, Operation::Vector(function), input)
    }

    /// Further logits, whose loss joins the training's with this weight.
    pub fn auxiliary_head(&mut self, name: &str, input: NodeId, classes: usize, weight: f32) {
        let logits = self.classifier(name, input, classes);
        self.graph.auxiliaries.push((logits, weight));
    }

    fn classifier(&mut self, name: &str, input: NodeId, classes: usize) -> NodeId {
        let shape = [classes, self.shape(input).channels];
        let zero = Start::Constant(0.0);
        let operation = Operation::Convolution {
            window: Window::POINT,
            depthwise: false,
            weight: self.parameter(format!("{name}.weight"), &shape, Role::Head, zero),
            bias: Some(self.filled(name, "bias", classes, Role::Head, 0.0)),
        };
        self.node(name, operation, &[input], Shape::vector(classes))
    }

    fn route(&mut self, name: &str, route: Route, inputs: &[NodeId], channels: usize) -> NodeId {
        let shape = Shape {
            channels,
            ..self.shape(inputs[0])
        };
        assert!(
            inputs
                .iter()
                .all(|&input| self.shape(input).pixels() == shape.pixels()),
            "{name}"
        );
        self.node(name, Operation::Route(route), inputs, shape)
    }

    fn map(&mut self, name: &str, operation: Operation, input: NodeId) -> NodeId {
        self.node(name, operation, &[input], self.shape(input))
    }

    fn node(&mut self, name: &str, operation: Operation, from: &[NodeId], shape: Shape) -> NodeId {
        let id = self.graph.nodes.len();
        self.graph.nodes.push(Node {
            name: name.to_owned(),
            operation,
            inputs: from.to_vec(),
            shape,
        });
        self.name(name, id);
        id
    }

    fn filled(&mut self, of: &str, key: &str, len: usize, role: Role, value: f32) -> ParameterId {
        self.parameter(format!("{of}.{key}"), &[len], role, Start::Constant(value))
    }

    fn parameter(
        &mut self,
        name: String,
        shape: &[usize],
        role: Role,
        start: Start,
    ) -> ParameterId {
        self.graph.parameters.push(Parameter {
            name,
            shape: shape.to_vec(),
            role,
            start,
        });
        self.graph.parameters.len() - 1
    }
}
