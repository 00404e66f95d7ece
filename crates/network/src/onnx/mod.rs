//! A graph and its weights as an ONNX file: views in, probabilities out.

mod messages;
mod operations;

use prost::Message;

use crate::{Graph, LOGITS, Result, Weights};
use messages::{Attribute, Entry, FLOAT, INT64, OperatorSet, UINT8, Value, signed};

/// The first with layer normalisation, and the file version that came with it.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const INPUT: &str = "views";
const OUTPUT: &str = "probabilities";

/// Images and vectors lie as `[N, channels, height, width]`, and tokens as `[N, tokens, channels]`.
struct Writer<'a> {
    graph: &'a Graph,
    weights: &'a Weights,
    written: messages::Graph,
    /// For each of the graph's nodes so far: its value's name, and whether that holds tokens.
    values: Vec<(String, bool)>,
}

/// `metadata` holds keys and their values.
pub fn to_onnx(graph: &Graph, weights: &Weights, metadata: &[(&str, String)]) -> Result<Vec<u8>> {
    let logits = graph.find(LOGITS)?;
    let mut is_read = vec![false; logits + 1];
    is_read[logits] = true;
    for id in (0..=logits).rev() {
        for &input in &graph.nodes()[id].inputs {
            is_read[input] |= is_read[id];
        }
    }
    let view = graph.view_shape();
    let mut writer = Writer {
        graph,
        weights,
        values: Vec::new(),
        written: messages::Graph {
            name: "lithoscope".to_owned(),
            input: Value::batch(INPUT, UINT8, &[view.height, view.width, view.channels]),
            output: Value::batch(OUTPUT, FLOAT, &[graph.nodes()[logits].shape.channels]),
            ..messages::Graph::default()
        },
    };
    for (node, is_read) in graph.nodes().iter().zip(is_read) {
        let value = is_read.then(|| writer.translate(node)).transpose()?;
        writer.values.push(value.unwrap_or_default());
    }
    let logits = writer.values[logits].0.clone();
    let flat = writer.node("Flatten", &[&logits], []);
    writer.named_node(OUTPUT.to_owned(), "Softmax", &[&flat], []);

    let entry = |(key, value): &(&str, String)| Entry {
        key: (*key).to_owned(),
        value: value.clone(),
    };
    let model = messages::Model {
        ir_version: IR_VERSION,
        producer_name: "Lithoscope".to_owned(),
        producer_version: env!("CARGO_PKG_VERSION").to_owned(),
        graph: writer.written,
        opset_import: OperatorSet { version: OPSET },
        metadata_props: metadata.iter().map(entry).collect(),
    };
    Ok(model.encode_to_vec())
}

/// Each returns the name of the value that it adds.
impl Writer<'_> {
    fn node<const N: usize>(
        &mut self,
        kind: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        let name = format!("{kind}_{}", self.written.node.len());
        self.named_node(name, kind, inputs, attributes)
    }

    fn named_node<const N: usize>(
        &mut self,
        name: String,
        kind: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        self.written.node.push(messages::Node {
            input: inputs.iter().map(|&input| input.to_owned()).collect(),
            output: name.clone(),
            op_type: kind.to_owned(),
            attribute: attributes.into(),
        });
        name
    }

    fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(FLOAT, shape, bytemuck::cast_slice(values))
    }

    fn integers(&mut self, values: &[usize]) -> String {
        self.constant(
            INT64,
            &[values.len()],
            bytemuck::cast_slice(&signed(values)),
        )
    }

    fn constant(&mut self, data_type: i32, shape: &[usize], bytes: &[u8]) -> String {
        let name = format!("constant_{}", self.written.initializer.len());
        self.written.initializer.push(messages::Tensor {
            dims: signed(shape),
            data_type,
            name: name.clone(),
            raw_data: bytes.to_vec(),
        });
        name
    }

    /// An operation on a value and a constant.
    fn with(&mut self, kind: &str, input: &str, shape: &[usize], values: &[f32]) -> String {
        let constant = self.floats(shape, values);
        self.node(kind, &[input, &constant], [])
    }

    /// Each view to this shape.
    fn reshape(&mut self, input: &str, shape: &[usize]) -> String {
        let shape = self.integers(&[&[0], shape].concat());
        self.node("Reshape", &[input, &shape], [])
    }

    fn transpose(&mut self, input: &str, order: &[usize]) -> String {
        self.node("Transpose", &[input], [Attribute::ints("perm", order)])
    }

    fn slice(&mut self, input: &str, axis: usize, first: usize, count: usize) -> String {
        let [start, end, axis] = [first, first + count, axis].map(|it| self.integers(&[it]));
        self.node("Slice", &[input, &start, &end, &axis], [])
    }
}
