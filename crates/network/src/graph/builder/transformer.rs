//! The layers of a transformer. Its tokens are an image one pixel high.

use lithoscope_kernels::STRIP;

use super::{Builder, Convolution};
use crate::graph::{NodeId, Operation, Role, Shape, Start};

const SMALL: Start = Start::Random { deviation: 0.02 };

impl Builder {
    pub fn tokens(&mut self, name: &str, image: NodeId) -> NodeId {
        let from = self.shape(image);
        let shape = Shape {
            height: 1,
            width: 1 + from.pixels(),
            ..from
        };
        let mut learned = |name: &str, tokens| {
            let shape = [1, tokens, from.channels];
            self.parameter(name.to_owned(), &shape, Role::Body, SMALL)
        };
        let operation = Operation::Tokens {
            class_token: learned("cls_token", 1),
            positions: learned("pos_embed", shape.width),
        };
        self.node(name, operation, &[image], shape)
    }

    pub fn take_tokens(&mut self, name: &str, input: NodeId, first: usize, shape: Shape) -> NodeId {
        let from = self.shape(input);
        assert!(first + shape.pixels() <= from.pixels(), "{name}");
        assert_eq!(shape.channels, from.channels, "{name}");
        self.node(name, Operation::TakeTokens(first), &[input], shape)
    }

    /// One linear layer for every token.
    pub fn token_linear(&mut self, name: &str, input: NodeId, outputs: usize) -> NodeId {
        let weight = self.graph.parameters.len();
        let node = self.convolution(name, input, Convolution::pointwise(outputs).with_bias());
        self.graph.parameters[weight].shape.truncate(2);
        self.graph.parameters[weight].start = SMALL;
        node
    }

    pub fn layer_norm(&mut self, name: &str, input: NodeId, epsilon: f32) -> NodeId {
        let channels = self.shape(input).channels;
        assert!(channels.is_multiple_of(STRIP), "{name}");
        let operation = Operation::LayerNorm {
            weight: self.filled(name, "weight", channels, Role::Body, 1.0),
            bias: self.filled(name, "bias", channels, Role::Body, 0.0),
            epsilon,
        };
        self.map(name, operation, input)
    }

    pub fn layer_scale(&mut self, name: &str, input: NodeId) -> NodeId {
        let factors = self.filled(name, "gamma", self.shape(input).channels, Role::Body, 1.0);
        self.map(name, Operation::Scale(factors), input)
    }

    pub fn attention(&mut self, name: &str, input: NodeId, heads: usize) -> NodeId {
        let from = self.shape(input);
        assert!(from.channels.is_multiple_of(3 * heads * STRIP), "{name}");
        let shape = Shape {
            channels: from.channels / 3,
            ..from
        };
        self.node(name, Operation::Attention { heads }, &[input], shape)
    }
}
