//! Every photo's features, from the cache or from the network.

use std::time::Instant;

use lithoscope_network::{EMBEDDING, Executor, Request};
use lithoscope_photos::Entry;
use rayon::prelude::*;

use super::cache::Extractor;
use super::typical::typical;
use super::{FeatureCache, Frozen};
use crate::model::TYPICAL;
use crate::predict::pixels;
use crate::progress::{Observer, Progress, report};
use crate::train::{Training, start};
use crate::{Error, Result, in_groups};

/// Between two reports of progress, each of which can cancel.
const PHOTOS_PER_THREAD: usize = 8;

impl<'a> Frozen<'a> {
    /// Each photo's features are kept as soon as they are known, so a training that is stopped
    /// goes on where it was.
    pub fn new(training: Training<'a>, cache: &FeatureCache, observer: Observer) -> Result<Self> {
        let (started, card) = (Instant::now(), training.card()?);
        let graph = card.architecture.graph(&card.graph_settings())?;
        graph.find(&card.heatmap_layer)?;
        let channels = graph.shape_of(EMBEDDING)?.elements();
        let mut weights = start::weights(training.recipe, &graph, observer)?;
        let extractor = Extractor::new(&card, &graph, &weights, training.precision)?;

        let entries = &training.collection.entries;
        let recall = |entry: &Entry| cache.read(extractor.key(&entry.fingerprint));
        let mut features = Vec::from_par_iter(
            entries
                .par_iter()
                .map(|entry| recall(entry).unwrap_or_default()),
        );
        let missing =
            Vec::from_iter((0..entries.len()).filter(|&index| features[index].is_empty()));
        let executor = training
            .device
            .executor(graph, &weights, training.precision)?;
        let mut unsaved = None;
        let compute = |&index: &usize| compute(&training, &*executor, &entries[index]);
        let computed = in_groups(&missing, PHOTOS_PER_THREAD, compute);
        for ((&index, values), done) in missing.iter().zip(computed).zip(1..) {
            features[index] = values?;
            let key = extractor.key(&entries[index].fingerprint);
            unsaved = cache.write(key, &features[index]).err().or(unsaved);
            let total = missing.len();
            report(observer, Progress::Photos { done, total })?;
        }
        if !missing.is_empty() {
            cache.prune();
        }
        let typical = typical(&training, &*executor, &card.heatmap_layer)?;
        weights.tensors.insert(TYPICAL.to_owned(), typical);
        Ok(Self {
            training,
            weights,
            features,
            channels,
            started,
            recalled: entries.len() - missing.len(),
            unsaved,
        })
    }
}

fn compute(training: &Training, executor: &dyn Executor, entry: &Entry) -> Result<Vec<f32>> {
    let photo = training.cache.get(&entry.file)?;
    // Its features would be kept under the name of what it was before.
    if !entry.fingerprint.is_of(&photo) {
        return Err(Error::Changed(entry.file.clone()));
    }
    let request = Request {
        views: &pixels(&training.recipe.views().cut(&photo)),
        values: &[EMBEDDING],
        ..Request::default()
    };
    let features = executor.run(&request)?.values.swap_remove(0).data;
    let are_finite = features.iter().all(|x| x.is_finite());
    are_finite.then_some(features).ok_or(Error::NonFiniteScores)
}
