//! What a study keeps of each finished run, so that it never trains one twice.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lithoscope_core::comparison::Outcome;
use lithoscope_core::{Precision, Recipe};
use serde::{Deserialize, Serialize};

use super::grid::Planned;
use crate::{Error, Result, output};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    photos: String,
    recipe: Recipe,
    time: Option<Duration>,
    precision: Precision,
    outcome: Outcome,
}

impl Planned {
    fn record_path(&self) -> PathBuf {
        self.settings.output.join("outcome.json")
    }

    /// The outcome of this very run, if it is there. That of another is refused, unless it may be
    /// overwritten.
    pub(super) fn recall(&self, photos: &str) -> Result<Option<Outcome>> {
        let Ok(bytes) = fs::read(self.record_path()) else {
            return Ok(None);
        };
        let change = match serde_json::from_slice::<Record>(&bytes) {
            Ok(record) if record.format > FORMAT => "a newer Lithoscope".to_owned(),
            Ok(record) if record.photos != photos => "other photos or labels".to_owned(),
            Ok(record) if record.precision != self.settings.precision => {
                "another --precision".to_owned()
            }
            Ok(record) if record.time != self.settings.time => "another --time".to_owned(),
            Ok(record) if record.recipe == self.recipe => return Ok(Some(record.outcome)),
            Ok(record) => record.recipe.differences(&self.recipe).join(", "),
            Err(_) => "settings that can no longer be read".to_owned(),
        };
        if self.settings.overwrite {
            return Ok(None);
        }
        Err(Error::RunDiffers {
            folder: self.settings.output.clone(),
            change,
        })
    }

    /// Before the run is replaced, so that an old record never stands beside a new model.
    pub(super) fn forget(&self) -> Result<()> {
        output::remove_if_there(&self.record_path())
    }

    pub(super) fn remember(&self, photos: &str, outcome: &Outcome) -> Result<()> {
        let record = Record {
            format: FORMAT,
            photos: photos.to_owned(),
            recipe: self.recipe.clone(),
            time: self.settings.time,
            precision: self.settings.precision,
            outcome: outcome.clone(),
        };
        let json = serde_json::to_vec(&record).expect("a record's values are JSON's");
        output::write(&self.record_path(), json)
    }
}
