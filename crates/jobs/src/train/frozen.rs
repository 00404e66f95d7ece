//! A run whose network is frozen: features once, then a head per fold and the run's own.

use lithoscope_core::Model;
use lithoscope_core::frozen::{FeatureCache, Frozen};
use lithoscope_core::train::{History, Training};
use lithoscope_photos::Part;
use lithoscope_report::words::counted;

use super::{Design, Job};
use crate::scoring::Test;
use crate::{Result, Stage};

impl Job<'_> {
    /// `own` is the training of the run's model.
    pub(super) fn fit_heads<'a>(
        &self,
        design: &Design,
        own: Training<'a>,
        test: &mut Test<'a>,
    ) -> Result<(Model, History)> {
        let cache = FeatureCache::from_environment();
        let frozen = Frozen::new(own, &cache, &|progress| {
            self.observer.relay_training(progress, 1)
        })?;
        let photos = own.collection.entries.len();
        self.observer.note(&match frozen.recalled {
            0 => format!("Computed the features of {}.", counted(photos, "photo")),
            recalled => format!(
                "Computed the features of {}; the cache held those of {recalled}.",
                counted(photos - recalled, "photo"),
            ),
        });
        if let Some(cause) = &frozen.unsaved {
            self.observer.warn(format!(
                "cannot keep features in {} ({cause}), so the next training will compute them \
                 again; set LITHOSCOPE_CACHE to a folder that can be written",
                cache.folder.display()
            ));
        }

        let splits = Vec::from_iter(design.folds.iter().chain([own.split]));
        let mut fits = Vec::new();
        for split in &splits {
            (self.observer).progress(Stage::Training, fits.len(), splits.len())?;
            let fit = frozen.fit(split)?;
            let responses = frozen.respond(&fit, &split.indices(Part::Test))?;
            test.record(&super::held_out(split, own.collection), responses);
            fits.push(fit);
        }
        let own_fit = fits.pop().expect("the run's own comes last");
        for (index, fit) in fits.iter().enumerate() {
            (self.observer).progress(Stage::Explaining, index, splits.len())?;
            test.illustrate(index, &frozen.model(fit)?)?;
        }
        let model = frozen.model(&own_fit)?;
        test.illustrate(fits.len(), &model)?;
        Ok((model, frozen.history(&own_fit, own.split)?))
    }
}
