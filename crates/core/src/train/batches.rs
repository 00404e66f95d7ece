//! The training part as shuffled batches of augmented views.

use std::ops::Range;

use lithoscope_network::Batch;
use lithoscope_photos::{Entry, PhotoCache, Region, Tiling};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use crate::{Recipe, Result};

/// A region of a photo, from which each epoch draws one view.
#[derive(Clone, Copy)]
struct Source<'a> {
    entry: &'a Entry,
    region: Region,
}

/// One view of one epoch.
#[derive(Clone, Copy)]
pub(super) struct Draw<'a> {
    source: Source<'a>,
    augmentation_seed: u64,
    network_seed: u64,
}

pub(super) struct Batches<'a> {
    recipe: &'a Recipe,
    cache: &'a PhotoCache,
    sources: Vec<Source<'a>>,
    /// Empty where all classes weigh alike.
    class_weights: Vec<f32>,
    // The current batch, kept for its memory.
    views: Vec<u8>,
    labels: Vec<usize>,
    seeds: Vec<u64>,
}

impl<'a> Batches<'a> {
    pub fn new(recipe: &'a Recipe, entries: &[&'a Entry], cache: &'a PhotoCache) -> Result<Self> {
        let sources_of = |&entry: &&'a Entry| {
            let regions = match recipe.tiles {
                // Random crops of the whole photo cover the quarters too.
                Tiling::Whole | Tiling::Quarters => vec![Region::WHOLE],
                Tiling::Adaptive(_) => recipe.views().regions(&*cache.get(&entry.file)?),
            };
            Ok(regions
                .into_iter()
                .map(|region| Source { entry, region })
                .collect())
        };
        let sources: Vec<Vec<_>> = entries.par_iter().map(sources_of).collect::<Result<_>>()?;
        let sources = sources.concat();
        let classes = sources.iter().map(|source| source.entry.class);
        let class_weights = if recipe.class_weights {
            balancing_weights(classes)
        } else {
            Vec::new()
        };
        Ok(Self {
            recipe,
            cache,
            sources,
            class_weights,
            views: Vec::new(),
            labels: Vec::new(),
            seeds: Vec::new(),
        })
    }

    pub fn views_per_epoch(&self) -> usize {
        self.sources.len()
    }

    /// The most views in a batch.
    pub fn largest(&self) -> usize {
        self.shares().next().map_or(0, |share| share.len())
    }

    fn shares(&self) -> impl Iterator<Item = Range<usize>> {
        even_shares(self.sources.len(), self.recipe.batch)
    }

    /// An epoch's batches. They depend on the recipe's seed and the epoch's number alone.
    pub fn shuffled(&self, epoch: usize) -> Vec<Vec<Draw<'a>>> {
        let mut random = Pcg64::seed_from_u64(u64::from(self.recipe.seed) << 32 | epoch as u64);
        let draw = |&source| Draw {
            source,
            augmentation_seed: random.random(),
            network_seed: random.random(),
        };
        let mut draws: Vec<Draw> = self.sources.iter().map(draw).collect();
        draws.shuffle(&mut random);
        self.shares().map(|share| draws[share].to_vec()).collect()
    }

    pub fn load(&mut self, draws: &[Draw]) -> Result<Batch<'_>> {
        let (size, augmentation) = (self.recipe.views().size, self.recipe.augmentation());
        let view_bytes = 3 * (size as usize).pow(2);
        self.views.resize(draws.len() * view_bytes, 0);
        self.views
            .par_chunks_mut(view_bytes)
            .zip(draws)
            .try_for_each(|(view, draw)| {
                let Source { entry, region } = draw.source;
                let photo = self.cache.get(&entry.file);
                photo.map(|photo| {
                    augmentation.draw(&photo, region, size, draw.augmentation_seed, view)
                })
            })?;
        self.labels = draws.iter().map(|draw| draw.source.entry.class).collect();
        self.seeds = draws.iter().map(|draw| draw.network_seed).collect();
        Ok(Batch {
            views: &self.views,
            labels: &self.labels,
            seeds: &self.seeds,
            class_weights: &self.class_weights,
            label_smoothing: self.recipe.label_smoothing as f32,
        })
    }
}

/// Weights under which every class present counts the same in all, and a view 1 on average.
pub(crate) fn balancing_weights(labels: impl Iterator<Item = usize>) -> Vec<f32> {
    let mut counts = Vec::new();
    for label in labels {
        counts.resize(counts.len().max(label + 1), 0);
        counts[label] += 1;
    }
    let present = counts.iter().filter(|&&count| count > 0).count();
    let share = counts.iter().sum::<usize>() as f32 / present as f32;
    counts
        .iter()
        .map(|&count| share / count.max(1) as f32)
        .collect()
}

/// As few as hold at most `most` each, of nearly one size. A small last batch would give batch norm
/// wild statistics, and its few views the weight of a full step.
fn even_shares(items: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    // In an odd batch, one thread waits for another. Small batches could end in a lone view.
    let unit = if most.is_multiple_of(2) && most >= 8 {
        2
    } else {
        1
    };
    let (units, shares) = (items.div_ceil(unit), items.div_ceil(most));
    let start = move |share: usize| {
        items.min(unit * (share * (units / shares) + share.min(units % shares)))
    };
    (0..shares).map(move |share| start(share)..start(share + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_weights_even_out_the_classes() {
        let weights = balancing_weights([0, 0, 0, 0, 2].into_iter());
        assert_eq!([weights[0], weights[2]], [0.625, 2.5]);
    }

    #[test]
    fn a_view_left_over_does_not_get_a_batch_to_itself() {
        let sizes = |items, most| Vec::from_iter(even_shares(items, most).map(|it| it.len()));
        assert_eq!(sizes(65, 32), [22, 22, 21]);
        assert_eq!(sizes(62, 32), [32, 30]);
        assert_eq!(sizes(9, 8), [6, 3]);
        assert_eq!(sizes(9, 4), [3, 3, 3]);
    }
}
