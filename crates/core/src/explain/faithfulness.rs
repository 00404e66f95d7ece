//! Whether a heatmap marks what the model uses: deletion and insertion (Petsiuk et al., 2018).
//!
//! Hiding the hottest ground should lower the target's probability more than hiding ground at
//! random does. Showing only the hottest ground should keep more of it.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;

use super::evidence::once;
use super::{Evidence, Explanation, Target};
use crate::Result;
use crate::predict::mean_softmax;

/// The shares of the ground that are hidden, or shown. Each costs two passes of every view.
const SHARES: [f32; 3] = [0.25, 0.5, 0.75];
/// Ground is ranked on a square grid of this side, stretched over the photo.
const GRID: usize = 112;
/// A score smaller than this is no evidence either way.
const LEAST_SCORE: f32 = 0.05;

/// Mean probabilities of the target, as ever more ground is hidden or shown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Faithfulness {
    /// Insertion less deletion, from -1 to 1. A random map scores 0 on average.
    pub score: f32,
    /// With the hottest ground hidden. Lower is better.
    pub deletion: f32,
    /// With only the hottest ground shown. Higher is better.
    pub insertion: f32,
    /// Either of them for a random map, for which the two are the same on average.
    pub random: f32,
    pub standing: Standing,
}

/// How a heatmap compares with a random one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Better,
    Level,
    Worse,
}

/// A random map's trial, which serves all of a photo's methods and classes.
pub(super) struct Baseline {
    heat: Vec<f32>,
    trial: Trial,
}

/// Every class's probability at each share: first for deletion, then for insertion.
struct Trial(Vec<Vec<f32>>);

impl Trial {
    fn means(&self, target: Target) -> [f32; 2] {
        [0, 1].map(|half| {
            let steps = self.0[half * SHARES.len()..][..SHARES.len()].iter();
            steps.map(|step| target.probability(step)).sum::<f32>() / SHARES.len() as f32
        })
    }
}

impl Evidence<'_> {
    /// `None` for a map with no evidence in it.
    pub fn faithfulness(&self, explanation: &Explanation) -> Result<Option<Faithfulness>> {
        if explanation.is_blank() {
            return Ok(None);
        }
        let baseline = once(&self.baseline, || self.random_baseline())?;
        let trial = self.trial(explanation, &baseline.heat)?;
        let [deletion, insertion] = trial.means(explanation.target);
        let by_chance = baseline.trial.means(explanation.target);
        let (score, random) = (insertion - deletion, (by_chance[0] + by_chance[1]) / 2.0);
        // What the random map scored by luck shows how much this photo's scores scatter.
        let margin = (by_chance[1] - by_chance[0]).abs().max(LEAST_SCORE);
        let standing = match score {
            _ if score > margin => Standing::Better,
            _ if score < -margin => Standing::Worse,
            _ => Standing::Level,
        };
        Ok(Some(Faithfulness {
            score,
            deletion,
            insertion,
            random,
            standing,
        }))
    }

    /// The map has the layer's cells, so that its patches are as large as a real one's. It is
    /// seeded by the photo, so that a photo always gets the same scores.
    fn random_baseline(&self) -> Result<Baseline> {
        let seed = self.pixels.iter().map(|&level| u64::from(level)).sum();
        let (mut random, shape) = (Pcg64Mcg::seed_from_u64(seed), self.shape());
        let cells = (0..self.regions.len() * shape.pixels()).map(|_| random.random());
        let map = Explanation::new(0.into(), self.regions.clone(), shape, cells.collect());
        let heat = map.heatmap((GRID as u32, GRID as u32)).values;
        Ok(Baseline {
            trial: self.trial(&map, &heat)?,
            heat,
        })
    }

    /// Ground of equal heat, such as all that has none, is ordered by `ties`.
    fn trial(&self, explanation: &Explanation, ties: &[f32]) -> Result<Trial> {
        let map = explanation.heatmap((GRID as u32, GRID as u32));
        let mut order: Vec<usize> = (0..GRID * GRID).filter(|&at| map.seen[at]).collect();
        order.sort_unstable_by(|&a, &b| {
            (map.values[b].total_cmp(&map.values[a])).then(ties[b].total_cmp(&ties[a]))
        });
        // For each place, the share of the ground that is hotter.
        let mut hotter = vec![1.0; GRID * GRID];
        for (rank, &at) in order.iter().enumerate() {
            hotter[at] = rank as f32 / order.len() as f32;
        }

        let (side, views) = (self.view_shape().width, self.regions.len());
        let grey = self.grey().map(|level| level.round() as u8);
        let (pixels, regions) = (&self.pixels, &self.regions);
        let logits = self.logits_of(2 * SHARES.len() * views, |index, altered| {
            let (step, view) = (index / views, index % views);
            let (share, is_deletion) = (SHARES[step % SHARES.len()], step < SHARES.len());
            let places = |start: f32, span: f32| {
                let place = move |pixel| start + span * (pixel as f32 + 0.5) / side as f32;
                (0..side).map(move |pixel| ((place(pixel) * GRID as f32) as usize).min(GRID - 1))
            };
            let region = regions[view];
            let columns: Vec<usize> = places(region.x, region.width).collect();
            altered.copy_from_slice(&pixels[view * altered.len()..][..altered.len()]);
            let rows = altered.as_chunks_mut::<3>().0.chunks_mut(side);
            for (pixels, row) in rows.zip(places(region.y, region.height)) {
                for (pixel, column) in pixels.iter_mut().zip(&columns) {
                    if (hotter[row * GRID + column] < share) == is_deletion {
                        *pixel = grey;
                    }
                }
            }
        })?;
        let steps = logits.chunks(views * self.classes());
        let answers = steps.map(|step| mean_softmax(step.chunks(self.classes())));
        answers.collect::<Result<_>>().map(Trial)
    }
}
