//! `compress`: a model with its weights in 8 bits, and what that costs on the user's photos.

use std::fs;
use std::path::PathBuf;

use lithoscope_core::Progress;
use lithoscope_core::metrics::likeliest;
use lithoscope_core::{Device, Model, Precision};
use lithoscope_photos::CollectionSettings;
use serde::{Deserialize, Serialize};

use crate::run_folder::{model_file, open_model};
use crate::scoring::Test;
use crate::{Error, Observer, Result, Stage, output, reading};

/// So many photos choose the layers that stay wide.
const PROBE_PHOTOS: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompressSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    /// A model file that does not exist yet.
    pub output: PathBuf,
    pub collection: CollectionSettings,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct CompressResult {
    pub model: String,
    pub before: Measured,
    pub after: Measured,
    /// Those that were scored.
    pub photos: usize,
    /// Whether the model met their specimens in training, so that both accuracies flatter it.
    pub seen: bool,
    /// The photos whose answer changed.
    pub changed: usize,
    /// The tensors that stay in 32 bits.
    pub wide: Vec<String>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Measured {
    pub bytes: u64,
    pub accuracy: f64,
}

pub fn compress(settings: &CompressSettings, observer: Observer) -> Result<CompressResult> {
    let CompressSettings {
        output: small,
        precision,
        ..
    } = settings;
    let model = open_model(&settings.model, *precision)?;
    if small.exists() {
        let problem = format!(
            "{} already exists; name a new file with -o",
            small.display()
        );
        return Err(Error::Usage(problem));
    }
    small.parent().map(output::create_folder).transpose()?;
    let cache = model.photo_cache(reading::CACHE_BYTES);
    let collection =
        reading::read_collection(&settings.photos, &settings.collection, &cache, observer)?;
    let known = collection.match_classes(&model.card().classes);
    let labelled = collection
        .entries
        .iter()
        .filter_map(|it| Some((it, known[it.class]?)));
    let is_seen = collection.seen_specimens(&model.card().fingerprints);
    let (met, new): (Vec<_>, Vec<_>) = labelled.partition(|(entry, _)| is_seen[entry.specimen]);
    let (seen, entries) = (new.is_empty(), if new.is_empty() { met } else { new });
    if entries.is_empty() {
        let problem = "No label is a class of the model.".to_owned();
        return Err(Error::NothingToScore(problem));
    }

    let probe = entries.iter().step_by(entries.len().div_ceil(PROBE_PHOTOS));
    let probe = probe.map(|(entry, _)| Ok(cache.get(&entry.file)?));
    let relay = |progress: Progress| observer.relay(Stage::Compressing, progress);
    let compressed = model.compress(&probe.collect::<Result<Vec<_>>>()?, &relay)?;
    output::write(small, &compressed.bytes)?;

    let test = Test::new(&collection, &cache, model.card().views.tiles);
    let measure = |model: Model, file: &PathBuf| -> Result<_> {
        let model = observer.place(model, settings.device, entries.len(), 1)?;
        let responses = test.respond(&model, &entries, observer)?.into_iter();
        let answers = Vec::from_iter(responses.map(|it| likeliest(&it.probabilities)));
        let right = answers
            .iter()
            .zip(&entries)
            .filter(|(answer, it)| **answer == it.1);
        let measured = Measured {
            bytes: fs::metadata(file).map_or(0, |file| file.len()),
            accuracy: right.count() as f64 / entries.len() as f64,
        };
        Ok((measured, answers))
    };
    let (before, old) = measure(model, &model_file(&settings.model))?;
    let (after, new) = measure(open_model(small, *precision)?, small)?;
    Ok(CompressResult {
        model: small.display().to_string(),
        before,
        after,
        photos: entries.len(),
        seen,
        changed: old.iter().zip(&new).filter(|(old, new)| old != new).count(),
        wide: compressed.wide,
    })
}
