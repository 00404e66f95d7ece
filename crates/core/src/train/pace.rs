//! How fast a network learns and answers on this machine.

use std::time::{Duration, Instant};

use lithoscope_network::Request;
use lithoscope_photos::Part;

use super::{Training, start};
use crate::Result;
use crate::predict::{photos_at_once, pixels};
use crate::progress::Observer;

/// Quick answers are repeated for this long.
const ENOUGH: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// To read the weights, lay out the network, and compute the training photos' features.
    pub starting_seconds: f64,
    /// Validation included.
    pub epoch_seconds: f64,
    pub answering_views_per_second: f64,
    pub views_per_photo: f64,
}

impl Training<'_> {
    /// It fetches the starting weights, so it fails wherever the training would fail to start.
    pub fn pace(&self, observer: Observer) -> Result<Pace> {
        let card = self.card()?;
        let (graph, batches) = match card.architecture.is_frozen() {
            true => (card.architecture.graph(&card.graph_settings())?, None),
            false => self
                .prepare(&card)
                .map(|(graph, batches)| (graph, Some(batches)))?,
        };
        let weights = start::weights(self.recipe, &graph, observer)?;
        let started = Instant::now();
        let executor = self.device.executor(graph, &weights, self.precision)?;
        drop(weights);
        let starting_seconds = started.elapsed().as_secs_f64();

        let (settings, mut views, mut photos) = (self.recipe.views(), Vec::new(), 0.0);
        for entry in self.entries(Part::Train) {
            if views.len() < photos_at_once(settings) {
                views.extend(settings.cut(&*self.cache.get(&entry.file)?));
                photos += 1.0;
            }
        }
        let pixels = pixels(&views);
        // The first call also reserves memory.
        executor.run(&Request::logits(&pixels))?;
        let (started, mut answered) = (Instant::now(), 0);
        while answered == 0 || started.elapsed() < ENOUGH {
            executor.run(&Request::logits(&pixels))?;
            answered += views.len();
        }
        let answering_views_per_second = answered as f64 / started.elapsed().as_secs_f64();
        let views_per_photo = views.len() as f64 / photos;
        // Fine-tuned or frozen, a network answers its training photos once.
        let learned = self.entries(Part::Train).len() as f64 * views_per_photo;
        let epoch = batches.map(|batches| self.trainer(executor, batches).seconds_per_epoch());
        Ok(Pace {
            starting_seconds: starting_seconds + learned / answering_views_per_second,
            answering_views_per_second,
            views_per_photo,
            epoch_seconds: epoch.transpose()?.unwrap_or(0.0),
        })
    }
}
