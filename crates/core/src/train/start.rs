//! The weights that a training starts from.

use lithoscope_network::graph::Operation;
use lithoscope_network::{Graph, Hub, Weights};

use crate::progress::{Observer, Progress};
use crate::{Error, Recipe, Result, Start};

pub(crate) fn weights(recipe: &Recipe, graph: &Graph, observer: Observer) -> Result<Weights> {
    match &recipe.weights {
        Start::Random => Ok(from_scratch(graph, recipe.seed.into())),
        Start::Pretrained => {
            // A download runs to its end; the first step will notice a cancellation.
            let mut report = |done, total| _ = observer(Progress::Download { done, total });
            let checkpoint =
                Hub::from_environment().load(&recipe.arch.pretrained()?, &mut report)?;
            Ok(checkpoint.with_new_head(graph)?)
        }
        Start::File(path) => Weights::read_checkpoint(path)
            .and_then(|checkpoint| checkpoint.with_new_head(graph))
            .map_err(|cause| Error::Weights {
                path: path.clone(),
                cause,
            }),
    }
}

/// Random weights in which each residual branch starts silent, its last batch norm scaled by zero.
/// The network is then shallow at first, and learns from few photos in far fewer steps.
pub(super) fn from_scratch(graph: &Graph, seed: u64) -> Weights {
    let mut weights = Weights::random(graph, seed);
    let nodes = graph.nodes();
    for sum in nodes.iter().filter(|node| node.operation == Operation::Add) {
        let mut branch = &nodes[sum.inputs[0]];
        if let Operation::StochasticDepth(_) = branch.operation {
            branch = &nodes[branch.inputs[0]];
        }
        if let Operation::BatchNorm(norm) = branch.operation
            && let Some(scale) = weights
                .tensors
                .get_mut(&graph.parameters()[norm.weight].name)
        {
            scale.data.fill(0.0);
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use lithoscope_network::{Architecture, GraphSettings};

    use super::*;

    #[test]
    fn only_blocks_with_a_shortcut_start_silent() {
        let architecture = Architecture::EfficientNetB0;
        for stochastic_depth in [0.0, 0.2] {
            let settings = GraphSettings {
                stochastic_depth,
                ..architecture.settings(2)
            };
            let weights = from_scratch(&architecture.graph(&settings).unwrap(), 0);
            let scale = |block| weights.tensors[&format!("blocks.5.{block}.bn3.weight")].data[0];
            assert_eq!([0, 1, 2, 3].map(scale), [1.0, 0.0, 0.0, 0.0]);
        }
    }
}
