//! Score-CAM (Wang et al., 2020): each channel, as a mask, lets part of the view through. It weighs
//! as much as that part raises the score above a blank view's, by softmax over the channels.

use super::evidence::once;
use super::{Evidence, Target};
use crate::Result;
use crate::predict::softmax;

pub(super) fn weights(evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
    let logits = once(&evidence.masked_logits, || masked_logits(evidence))?;
    let scores = logits.chunks(evidence.classes());
    let mut scores: Vec<f32> = scores.map(|logits| target.score(logits)).collect();
    let baseline = scores.pop().expect("the blank view comes last");
    scores.iter_mut().for_each(|score| *score -= baseline);
    let views = scores.chunks(evidence.shape().channels);
    Ok(views.flat_map(softmax).collect())
}

/// For each view and channel, then for the blank view.
fn masked_logits(evidence: &Evidence) -> Result<Vec<f32>> {
    let (shape, side, grey) = (
        evidence.shape(),
        evidence.view_shape().width,
        evidence.grey(),
    );
    let views = evidence.pixels.chunks(side * side * 3);
    let views: Vec<_> = views.zip(evidence.activations()).collect();
    evidence.logits_of(views.len() * shape.channels + 1, |index, masked| {
        let (pixels, mask) = match views.get(index / shape.channels) {
            Some((pixels, activations)) => {
                let cells = activations[index % shape.channels..].iter();
                let cells: Vec<f32> = cells.step_by(shape.channels).copied().collect();
                (*pixels, mask(&cells, shape.width, side))
            }
            None => (views[0].0, vec![0.0; side * side]),
        };
        // The mask multiplies the normalised view, so it fades to grey and not to black.
        let pixels = pixels.as_chunks::<3>().0.iter().zip(mask);
        for (masked, (pixel, share)) in masked.as_chunks_mut::<3>().0.iter_mut().zip(pixels) {
            for colour in 0..3 {
                let level = grey[colour] + share * (f32::from(pixel[colour]) - grey[colour]);
                masked[colour] = (level + 0.5) as u8;
            }
        }
    })
}

/// Enlarges cells bilinearly, corner to corner as pytorch-grad-cam does, and scales them from 0
/// to 1. A dead channel lets nothing through.
pub(super) fn mask(cells: &[f32], columns: usize, side: usize) -> Vec<f32> {
    let taps = |count: usize| {
        (0..side).map(move |pixel| {
            let position = (pixel * (count - 1)) as f32 / (side - 1) as f32;
            let first = position as usize;
            (first, (first + 1).min(count - 1), position.fract())
        })
    };
    let between = |a: f32, b: f32, nearness: f32| a + (b - a) * nearness;
    let widen = |row: &[f32]| -> Vec<f32> {
        let pixels = taps(columns).map(|(a, b, nearness)| between(row[a], row[b], nearness));
        pixels.collect()
    };
    let rows: Vec<_> = cells.chunks(columns).map(widen).collect();
    let mut mask = Vec::with_capacity(side * side);
    // Kept by column, so that the search is vectorised.
    let (mut lows, mut highs) = (vec![f32::MAX; side], vec![f32::MIN; side]);
    for (above, below, nearness) in taps(rows.len()) {
        let pairs = rows[above].iter().zip(&rows[below]);
        mask.extend(pairs.map(|(&a, &b)| between(a, b, nearness)));
        let row = &mask[mask.len() - side..];
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    let low = lows.into_iter().fold(f32::MAX, f32::min);
    let scale = 1.0 / (highs.into_iter().fold(f32::MIN, f32::max) - low + 1e-8);
    for value in &mut mask {
        *value = (*value - low) * scale;
    }
    mask
}
