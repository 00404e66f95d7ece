//! Grad-CAM (Selvaraju et al., 2017): a channel weighs as much as the score rises with it, on
//! average over the view.

use super::{Evidence, Target};
use crate::Result;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    let shape = evidence.shape();
    let mut weights = Vec::new();
    for view in evidence.gradients(target)?.chunks(shape.elements()) {
        let mean = |channel| {
            let sum: f32 = view[channel..].iter().step_by(shape.channels).sum();
            sum / shape.pixels() as f32
        };
        weights.extend((0..shape.channels).map(mean));
    }
    Ok(weights)
}
