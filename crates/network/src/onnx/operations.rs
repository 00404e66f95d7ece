//! Each of the graph's operations in ONNX's.

use std::f32::consts::FRAC_1_SQRT_2;

use super::messages::{Attribute, FLOAT};
use super::{INPUT, Writer};
use crate::Result;
use crate::graph::{
    Activation, Node, Operation, Padding, ParameterId, Route, Shape, VectorFunction, Window,
};

impl<'a> Writer<'a> {
    /// The name of the node's value, and whether that holds tokens.
    pub(super) fn translate(&mut self, node: &Node) -> Result<(String, bool)> {
        let Some(&first) = node.inputs.first() else {
            return Ok((INPUT.to_owned(), false));
        };
        let names = Vec::from_iter(node.inputs.iter().map(|&id| self.values[id].0.clone()));
        let inputs = Vec::from_iter(names.iter().map(String::as_str));
        let (x, from, of_tokens) = (
            inputs[0],
            self.graph.nodes()[first].shape,
            self.values[first].1,
        );
        let Shape {
            height,
            width,
            channels,
        } = node.shape;
        let value = match node.operation {
            Operation::Views | Operation::Dropout(_) | Operation::StochasticDepth(_) => {
                x.to_owned()
            }
            Operation::Normalize(it) => {
                let x = self.node("Cast", &[x], [Attribute::int("to", FLOAT as usize)]);
                let x = self.with("Sub", &x, &[3], &it.mean.map(|mean| 255.0 * mean));
                let x = self.with("Div", &x, &[3], &it.deviation.map(|each| 255.0 * each));
                self.transpose(&x, &[0, 3, 1, 2])
            }
            Operation::Convolution { weight, bias, .. } if of_tokens => {
                let weight = self.parameter(weight, &[channels, from.channels])?;
                let weight = self.transpose(&weight, &[1, 0]);
                let x = self.node("MatMul", &[x, &weight], []);
                match bias {
                    Some(bias) => self.with("Add", &x, &[channels], self.values_of(bias)?),
                    None => x,
                }
            }
            Operation::Convolution {
                window,
                depthwise,
                weight,
                bias,
            } => {
                let groups = if depthwise { channels } else { 1 };
                let shape = [channels, from.channels / groups, window.size, window.size];
                let weight = self.parameter(weight, &shape)?;
                let bias = bias.map(|id| self.parameter(id, &[channels])).transpose()?;
                let inputs = Vec::from_iter([x, &weight].into_iter().chain(bias.as_deref()));
                let [size, stride, padding] = geometry(window);
                self.node(
                    "Conv",
                    &inputs,
                    [size, stride, padding, Attribute::int("group", groups)],
                )
            }
            Operation::BatchNorm(it) => {
                let ids = [it.weight, it.bias, it.running_mean, it.running_variance];
                let [weight, bias, mean, variance] = ids.map(|id| self.parameter(id, &[channels]));
                let inputs = [x, &weight?, &bias?, &mean?, &variance?];
                self.node(
                    "BatchNormalization",
                    &inputs,
                    [Attribute::float("epsilon", it.epsilon)],
                )
            }
            Operation::Activation(activation) => self.activate(x, activation),
            Operation::MaxPool(window) => self.node("MaxPool", &[x], geometry(window)),
            Operation::AveragePool => {
                // ONNX has no pool whose cells differ in size.
                let means = self.floats(&[height, from.height], &cell_means(height, from.height));
                let x = self.node("MatMul", &[&means, x], []);
                let across = self.transpose(&means, &[1, 0]);
                self.node("MatMul", &[&x, &across], [])
            }
            Operation::GlobalPool => self.node("GlobalAveragePool", &[x], []),
            Operation::Gate => self.node("Mul", &inputs, []),
            Operation::Add => self.node("Add", &inputs, []),
            Operation::Route(Route::Concat) => {
                self.node("Concat", &inputs, [Attribute::int("axis", 1)])
            }
            Operation::Route(Route::Interleave) => {
                // With each channel's planes one below the other, they are in turn already.
                let pairs = self.node("Concat", &inputs, [Attribute::int("axis", 2)]);
                self.reshape(&pairs, &[channels, height, width])
            }
            Operation::Route(Route::Slice(first)) => self.slice(x, 1, first, channels),
            Operation::Tokens {
                class_token,
                positions,
            } => {
                let x = self.reshape(x, &[channels, from.pixels()]);
                let x = self.transpose(&x, &[0, 2, 1]);
                let room = self.integers(&[0, 1, 0, 0, 0, 0]);
                let x = self.node("Pad", &[&x, &room], []);
                let mut offsets = self.values_of(positions)?.to_vec();
                (offsets.iter_mut().zip(self.values_of(class_token)?)).for_each(|(a, b)| *a += b);
                return Ok((self.with("Add", &x, &[width, channels], &offsets), true));
            }
            Operation::TakeTokens(first) => {
                let x = self.slice(x, 1, first, height * width);
                let x = self.transpose(&x, &[0, 2, 1]);
                return Ok((self.reshape(&x, &[channels, height, width]), false));
            }
            Operation::LayerNorm {
                weight,
                bias,
                epsilon,
            } => {
                let [weight, bias] = [weight, bias].map(|id| self.parameter(id, &[channels]));
                let epsilon = Attribute::float("epsilon", epsilon);
                self.node("LayerNormalization", &[x, &weight?, &bias?], [epsilon])
            }
            Operation::Scale(factors) => self.with("Mul", x, &[channels], self.values_of(factors)?),
            Operation::Attention { heads } => self.attend(x, node.shape, heads),
            Operation::Vector(VectorFunction::Exp) => self.node("Exp", &[x], []),
            Operation::Vector(VectorFunction::UnitLength) => {
                let length = self.node("ReduceL2", &[x], [Attribute::ints("axes", &[1])]);
                let length = self.with("Max", &length, &[], &[VectorFunction::LEAST_LENGTH]);
                self.node("Div", &[x, &length], [])
            }
            Operation::Temperature(temperature) => self.with("Div", x, &[], &[temperature]),
        };
        Ok((value, of_tokens))
    }

    fn activate(&mut self, x: &str, activation: Activation) -> String {
        let gate = match activation {
            Activation::Relu => return self.node("Relu", &[x], []),
            Activation::Sigmoid => return self.node("Sigmoid", &[x], []),
            Activation::Relu6 => {
                let [least, most] = [0.0, 6.0].map(|bound| self.floats(&[], &[bound]));
                return self.node("Clip", &[x, &least, &most], []);
            }
            Activation::Silu => self.node("Sigmoid", &[x], []),
            Activation::Gelu => {
                let gate = self.with("Mul", x, &[], &[FRAC_1_SQRT_2]);
                let gate = self.node("Erf", &[&gate], []);
                let gate = self.with("Add", &gate, &[], &[1.0]);
                self.with("Mul", &gate, &[], &[0.5])
            }
        };
        self.node("Mul", &[x, &gate], [])
    }

    fn attend(&mut self, x: &str, shape: Shape, heads: usize) -> String {
        let (tokens, each) = (shape.width, shape.channels / heads);
        let x = self.reshape(x, &[tokens, 3 * heads, each]);
        let x = self.transpose(&x, &[0, 2, 1, 3]);
        let [queries, keys, values] = [0, 1, 2].map(|part| self.slice(&x, 1, part * heads, heads));
        let queries = self.with("Div", &queries, &[], &[(each as f32).sqrt()]);
        let keys = self.transpose(&keys, &[0, 1, 3, 2]);
        let scores = self.node("MatMul", &[&queries, &keys], []);
        let shares = self.node("Softmax", &[&scores], []);
        let mixed = self.node("MatMul", &[&shares, &values], []);
        let mixed = self.transpose(&mixed, &[0, 2, 1, 3]);
        self.reshape(&mixed, &[tokens, shape.channels])
    }

    fn values_of(&self, id: ParameterId) -> Result<&'a [f32]> {
        self.weights.get(&self.graph.parameters()[id])
    }

    fn parameter(&mut self, id: ParameterId, shape: &[usize]) -> Result<String> {
        Ok(self.floats(shape, self.values_of(id)?))
    }
}

fn geometry(
    Window {
        size,
        stride,
        padding,
    }: Window,
) -> [Attribute; 3] {
    let Padding {
        top,
        left,
        bottom,
        right,
    } = padding;
    [
        Attribute::ints("kernel_shape", &[size; 2]),
        Attribute::ints("strides", &[stride; 2]),
        Attribute::ints("pads", &[top, left, bottom, right]),
    ]
}

/// `[cells, pixels]`: each row takes the mean of a cell, as PyTorch's adaptive pool cuts it.
fn cell_means(cells: usize, pixels: usize) -> Vec<f32> {
    let row = |cell: usize| {
        let span = cell * pixels / cells..((cell + 1) * pixels).div_ceil(cells);
        (0..pixels).map(move |pixel| f32::from(span.contains(&pixel)) / span.len() as f32)
    };
    (0..cells).flat_map(row).collect()
}
