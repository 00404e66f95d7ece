//! Photos that are answered after every epoch.

use lithoscope_network::Executor;
use lithoscope_photos::{Entry, PhotoCache, View, ViewSettings};
use rayon::prelude::*;

use crate::Result;
use crate::metrics::Answer;
use crate::predict::{photos_at_once, probabilities};

/// Views are cut once and kept up to this; those of further photos are cut at every epoch.
const KEPT_BYTES: usize = 64 << 20;

pub(super) struct HeldOut<'a> {
    entries: Vec<&'a Entry>,
    views: ViewSettings,
    cache: &'a PhotoCache,
    /// The views of the first few groups of photos.
    kept: Vec<Vec<Vec<View>>>,
}

impl<'a> HeldOut<'a> {
    pub fn new(entries: Vec<&'a Entry>, views: ViewSettings, cache: &'a PhotoCache) -> Self {
        Self {
            entries,
            views,
            cache,
            kept: Vec::new(),
        }
    }

    /// Answers as the finished model will.
    pub fn answers(&mut self, executor: &dyn Executor) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        for (group, entries) in self.entries.chunks(photos_at_once(self.views)).enumerate() {
            let cut = |entry: &&Entry| Ok(self.views.cut(&*self.cache.get(&entry.file)?));
            let fresh = (group >= self.kept.len())
                .then(|| entries.par_iter().map(cut).collect::<Result<_>>());
            let fresh: Option<Vec<Vec<View>>> = fresh.transpose()?;
            let views = fresh.as_ref().unwrap_or_else(|| &self.kept[group]);
            let answer = |(entry, probabilities): (&&Entry, _)| Answer {
                truth: entry.class,
                specimen: entry.specimen,
                probabilities,
            };
            answers.extend(
                entries
                    .iter()
                    .zip(probabilities(executor, views)?)
                    .map(answer),
            );
            let kept = self.kept.iter().flatten().flatten();
            if kept.map(|view| view.pixels.len()).sum::<usize>() < KEPT_BYTES {
                self.kept.extend(fresh);
            }
        }
        Ok(answers)
    }
}
