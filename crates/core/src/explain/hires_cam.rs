//! HiResCAM (Draelos and Carin, 2020): each activation weighs as much as its own gradient, so that
//! no mean over the view moves evidence from one place to another.

use super::{Evidence, Target};
use crate::Result;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    evidence.gradients(target)
}
