//! Scoring the validation part after each epoch.

use lithoscope_network::Executor;
use lithoscope_photos::{Entry, PhotoCache, View, ViewSettings};
use rayon::prelude::*;

use crate::Result;
use crate::metrics::likeliest;
use crate::predict::{photos_at_once, probabilities};

/// Views are cut once and kept up to this; those of further photos are cut at every epoch.
const KEPT_BYTES: usize = 64 << 20;

pub(super) struct Validation<'a> {
    entries: &'a [&'a Entry],
    views: ViewSettings,
    cache: &'a PhotoCache,
    /// The views of the first few groups of photos.
    kept: Vec<Vec<Vec<View>>>,
    kept_bytes: usize,
}

pub(super) struct Score {
    pub loss: f32,
    pub accuracy: f32,
}

impl<'a> Validation<'a> {
    pub fn new(entries: &'a [&'a Entry], views: ViewSettings, cache: &'a PhotoCache) -> Self {
        Self {
            entries,
            views,
            cache,
            kept: Vec::new(),
            kept_bytes: 0,
        }
    }

    /// Answers as the finished model will. `None` if the part is empty.
    pub fn score(&mut self, executor: &dyn Executor) -> Result<Option<Score>> {
        let (mut loss, mut right) = (0.0, 0);
        for (group, entries) in self.entries.chunks(photos_at_once(self.views)).enumerate() {
            let answers = match self.kept.get(group) {
                Some(views) => probabilities(executor, views)?,
                None => self.cut_and_answer(entries, executor)?,
            };
            for (entry, answer) in entries.iter().zip(answers) {
                loss -= answer[entry.class].max(f32::MIN_POSITIVE).ln();
                right += usize::from(likeliest(&answer) == entry.class);
            }
        }
        let count = self.entries.len() as f32;
        Ok((count > 0.0).then(|| Score {
            loss: loss / count,
            accuracy: right as f32 / count,
        }))
    }

    fn cut_and_answer(
        &mut self,
        entries: &[&Entry],
        executor: &dyn Executor,
    ) -> Result<Vec<Vec<f32>>> {
        let cut = |entry: &&Entry| Ok(self.views.cut(&*self.cache.get(&entry.file)?));
        let views: Vec<Vec<View>> = entries.par_iter().map(cut).collect::<Result<_>>()?;
        let answers = probabilities(executor, &views)?;
        if self.kept_bytes < KEPT_BYTES {
            self.kept_bytes += views
                .iter()
                .flatten()
                .map(|view| view.pixels.len())
                .sum::<usize>();
            self.kept.push(views);
        }
        Ok(answers)
    }
}
