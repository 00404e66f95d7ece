//! What the logits read besides one layer.

use super::{Graph, LOGITS, NodeId};
use crate::{Error, Result};

impl Graph {
    /// The values that go round a layer on their way to the logits, such as a block's input.
    /// Supplied along with the layer, they let a run start there, with no views.
    pub fn bypasses(&self, layer: &str) -> Result<Vec<&str>> {
        let (start, logits) = (self.find(layer)?, self.find(LOGITS)?);
        let mut follows = vec![false; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            follows[id] = id == start || node.inputs.iter().any(|&input| follows[input]);
        }
        if !follows[logits] {
            let message = format!("the layer {layer} has no part in the network's answer");
            return Err(Error::Invalid(message));
        }
        let mut is_read = vec![false; self.nodes.len()];
        is_read[logits] = true;
        for id in (start + 1..=logits).rev() {
            if is_read[id] && follows[id] {
                let inputs = self.nodes[id].inputs.iter();
                inputs.for_each(|&input| is_read[input] = true);
            }
        }
        (0..logits)
            .filter(|&id| is_read[id] && !follows[id])
            .map(|id| self.name_of(id))
            .collect()
    }

    /// A name that [`Self::find`] takes to this node. Its own may have passed to a later one.
    pub(crate) fn name_of(&self, node: NodeId) -> Result<&str> {
        let found = self.names.iter().find(|(_, id)| **id == node);
        found.map(|(name, _)| name.as_str()).ok_or_else(|| {
            let name = &self.nodes[node].name;
            Error::Invalid(format!("the value inside {name} has no name"))
        })
    }
}
