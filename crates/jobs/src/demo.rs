//! `demo`: draws synthetic thin sections, trains on them and explains a few.

use std::path::PathBuf;

use lithoscope_core::{Device, Overrides, Precision};
use lithoscope_photos::synthetic;
use serde::{Deserialize, Serialize};

use crate::run_folder::{MODEL, open_model};
use crate::train::{Origin, train_on};
use crate::{
    Error, ExplainSettings, Observer, Result, TrainResult, TrainSettings, explain, output,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DemoSettings {
    pub output: PathBuf,
    /// In place of the demo recipe's.
    pub epochs: Option<usize>,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct DemoResult {
    /// The folder of synthetic photos.
    pub collection: String,
    /// The page of heatmaps.
    pub explanations: String,
    #[serde(flatten)]
    pub training: TrainResult,
}

pub fn demo(settings: &DemoSettings, observer: Observer) -> Result<DemoResult> {
    let [photos, run, explanations] =
        ["synthetic-thin-sections", "run", "why"].map(|name| settings.output.join(name));
    // An earlier demo is replaced, and nothing else is.
    let overwrite = run.join(MODEL).exists();
    if overwrite && !open_model(&run, settings.precision)?.card().synthetic {
        return Err(Error::Occupied {
            folder: run,
            what: "a run on other photos",
        });
    }

    observer.note("Drawing synthetic thin sections.");
    output::create_picture_folder(&photos)?;
    synthetic::write_collection(&photos, 0).map_err(output::cannot_write(&photos))?;

    let training = TrainSettings {
        photos: vec![photos.clone()],
        output: run.clone(),
        recipe: Some("demo".into()),
        overrides: Overrides {
            epochs: settings.epochs,
            ..Overrides::default()
        },
        precision: settings.precision,
        device: settings.device,
        overwrite,
        ..TrainSettings::default()
    };
    let training = train_on(Origin::Drawn, &training, observer)?;

    let explaining = ExplainSettings {
        model: run,
        photos: training.tested.clone(),
        output: explanations,
        precision: settings.precision,
        device: settings.device,
        ..ExplainSettings::default()
    };
    let explanations = explain(&explaining, observer, drop)?.page;
    Ok(DemoResult {
        collection: photos.display().to_string(),
        explanations,
        training,
    })
}
