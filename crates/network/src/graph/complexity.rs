//! A graph's size and arithmetic, for the table that papers print.

use serde::Serialize;

use super::{Graph, Operation, Role};

/// For one view. Memory is counted in f32, with nothing fused, so that it compares with the papers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Complexity {
    /// Learned ones, auxiliary heads included.
    pub parameters: usize,
    /// In the convolutions, linear layers and attention that lead to the logits.
    pub multiply_adds: usize,
    pub input_bytes: usize,
    /// The outputs of the layers that have parameters, and their gradients, as torchinfo counts.
    pub forward_backward_bytes: usize,
    pub parameter_bytes: usize,
}

impl Complexity {
    pub fn total_bytes(&self) -> usize {
        self.input_bytes + self.forward_backward_bytes + self.parameter_bytes
    }
}

impl Graph {
    pub fn complexity(&self) -> Complexity {
        let learned = self
            .parameters
            .iter()
            .filter(|each| each.role != Role::Statistic);
        let parameters: usize = learned.map(|each| each.elements()).sum();
        let (mut multiply_adds, mut outputs) = (0, 0);
        let mut needed = vec![false; self.nodes.len()];
        // The logits come last.
        needed[self.nodes.len() - 1] = true;
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if needed[id] {
                node.inputs.iter().for_each(|&input| needed[input] = true);
                multiply_adds += node.shape.pixels()
                    * match node.operation {
                        Operation::Convolution { weight, .. } => self.parameters[weight].elements(),
                        Operation::Attention { .. } => 2 * node.shape.elements(),
                        _ => 0,
                    };
                if matches!(
                    node.operation,
                    Operation::Convolution { .. }
                        | Operation::BatchNorm(_)
                        | Operation::LayerNorm { .. }
                        | Operation::Scale(_)
                ) {
                    outputs += node.shape.elements();
                }
            }
        }
        let bytes = |values: usize| values * size_of::<f32>();
        Complexity {
            parameters,
            multiply_adds,
            input_bytes: bytes(self.view_shape().elements()),
            forward_backward_bytes: 2 * bytes(outputs),
            parameter_bytes: bytes(parameters),
        }
    }
}
