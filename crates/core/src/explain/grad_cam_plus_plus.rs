//! Grad-CAM++ (Chattopadhay et al., 2018): a channel weighs as much as its positive gradients,
//! each scaled so that a small grain counts as much as a large one.

use super::{Evidence, Target};
use crate::Result;

/// pytorch-grad-cam's. A mean over pixels makes gradients small enough for its size to matter.
const EPSILON: f32 = 1e-6;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    let (shape, gradients) = (evidence.shape(), evidence.gradients(target)?);
    let mut weights = Vec::new();
    for (activations, gradients) in (evidence.activations()).zip(gradients.chunks(shape.elements()))
    {
        let weight = |channel| {
            let total: f32 = activations[channel..].iter().step_by(shape.channels).sum();
            let gradients = gradients[channel..].iter().step_by(shape.channels);
            let terms = (gradients.filter(|&&g| g > 0.0))
                .map(|g| g.powi(3) / (2.0 * g.powi(2) + total * g.powi(3) + EPSILON));
            // On a signed layer, the divisor can be zero.
            terms.filter(|term| term.is_finite()).sum::<f32>()
        };
        weights.extend((0..shape.channels).map(weight));
    }
    Ok(weights)
}
