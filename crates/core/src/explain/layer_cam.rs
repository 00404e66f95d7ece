//! LayerCAM (Jiang et al., 2021): each activation weighs as much as its own gradient, where that
//! is positive. It is meant for early layers.

use super::{Evidence, Target};
use crate::Result;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    let gradients = evidence.gradients(target)?.into_iter();
    Ok(gradients.map(|gradient| gradient.max(0.0)).collect())
}
