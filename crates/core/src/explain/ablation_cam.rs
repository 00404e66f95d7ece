//! Ablation-CAM (Desai and Ramaswamy, 2020): a channel weighs as much as the score `y` falls
//! without it, `(y - y_k) / y`.

use super::{Evidence, Target};
use crate::Result;

/// A score nearer zero than this is not divided by.
const LEAST_SCORE: f32 = 1e-3;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    let channels = evidence.shape().channels;
    let logits = evidence.ablated_logits()?.chunks(evidence.classes());
    let scores: Vec<f32> = logits.map(|logits| target.score(logits)).collect();
    let views = scores.chunks(channels + 1);
    // Dividing by a negative `y` would show the evidence against the class. And all views share
    // one divisor, or the view whose `y` is nearest zero would outshine the rest.
    let sizes = views.clone().map(|view| view[channels].abs());
    let divisor = (sizes.sum::<f32>() / views.len() as f32).max(LEAST_SCORE);
    let falls = views.flat_map(|view| view[..channels].iter().map(|y_k| view[channels] - y_k));
    Ok(falls.map(|fall| fall / divisor).collect())
}
