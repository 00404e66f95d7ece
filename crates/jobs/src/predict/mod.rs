//! `predict`: a class for each photo or specimen, handed on as soon as it is known.

mod identification;
mod table;

use std::ops::ControlFlow;
use std::path::PathBuf;

use lithoscope_core::{Device, Precision};
use lithoscope_photos::{Unreadable, find_photos};
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Error, Observer, Result, Stage};
pub use identification::{Candidate, Family, Identification, Naming, SpecimenIdentification};
pub(crate) use table::{Table, probability_columns};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    /// A table to write, ending in `.csv` or `.xlsx`.
    pub output: Option<PathBuf>,
    pub by: By,
    /// A regular expression that picks the specimen out of a photo's name, or `none`.
    pub specimen: Option<String>,
    pub precision: Precision,
    pub device: Device,
}

/// What gets one answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    #[default]
    Photo,
    Specimen,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Prediction {
    Identified(Identification),
    Specimen(SpecimenIdentification),
    Unreadable { file: String, error: String },
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PredictResult {
    /// Photos.
    pub identified: usize,
    /// Where answers are by specimen, how many there were.
    pub specimens: usize,
    /// Of the answers.
    pub unfamiliar: usize,
    pub unreadable: usize,
}

/// Gives each prediction to `receive`, in the order of the files. Breaking cancels the job.
pub fn predict(
    settings: &PredictSettings,
    observer: Observer,
    mut receive: impl FnMut(&Prediction) -> ControlFlow<()>,
) -> Result<PredictResult> {
    let model = open_model(&settings.model, settings.precision)?;
    let found = find_photos(&settings.photos)?;
    let model = observer.place(model, settings.device, found.files.len(), 1)?;
    let card = model.card();
    let groups = group(&found.files, settings, observer)?;
    let table = settings.output.as_deref();
    let mut table = (table.map(|path| Table::create(path, card, settings.by))).transpose()?;

    let mut result = PredictResult::default();
    let mut hand_on = |prediction: Prediction| {
        result.count(&prediction);
        if let Some(table) = &mut table {
            table.add(&prediction)?;
        }
        let flow = receive(&prediction);
        flow.continue_value().ok_or(Error::Cancelled)
    };
    let unreadable = |unreadable: Unreadable| {
        observer.warn(&unreadable);
        Prediction::Unreadable {
            file: unreadable.file.display().to_string(),
            error: unreadable.cause,
        }
    };
    (found.unreadable.into_iter().map(unreadable)).try_for_each(&mut hand_on)?;

    let members = groups.iter().flat_map(|(_, members)| members);
    let files = Vec::from_iter(members.map(|&index| &found.files[index]));
    let cache = model.photo_cache(0);
    let mut responses = files.iter().zip(model.predict(&files, &cache)).zip(1..);
    for (name, members) in &groups {
        let mut photos = Vec::new();
        for ((file, response), done) in responses.by_ref().take(members.len()) {
            let file = file.display().to_string();
            match response? {
                Ok(response) => photos.push(Identification::new(file, card, &response)),
                Err(cause) => hand_on(unreadable(cause))?,
            }
            observer.progress(Stage::Predicting, done, files.len())?;
        }
        let answer = match settings.by {
            By::Photo => photos.pop().map(Prediction::Identified),
            By::Specimen => {
                SpecimenIdentification::new(name, card, &photos).map(Prediction::Specimen)
            }
        };
        answer.map(&mut hand_on).transpose()?;
    }
    if result.identified == 0 {
        return Err(Error::NothingReadable);
    }
    table.map(Table::finish).transpose()?;
    Ok(result)
}

/// For each answer, its specimen's name and the indices of its files.
fn group(
    files: &[PathBuf],
    settings: &PredictSettings,
    observer: Observer,
) -> Result<Vec<(String, Vec<usize>)>> {
    if settings.by == By::Specimen {
        let grouping = lithoscope_photos::group_photos(files, settings.specimen.as_deref())?;
        grouping.notes.iter().for_each(|note| observer.note(note));
        return Ok(grouping.specimens);
    }
    if settings.specimen.is_some() {
        let problem = "--specimen says which photos to join, so it needs --by specimen";
        return Err(Error::Usage(problem.to_owned()));
    }
    let alone = |index| (String::new(), vec![index]);
    Ok((0..files.len()).map(alone).collect())
}

impl PredictResult {
    fn count(&mut self, prediction: &Prediction) {
        match prediction {
            Prediction::Identified(photo) => {
                self.identified += 1;
                self.unfamiliar += usize::from(photo.unfamiliar);
            }
            Prediction::Specimen(specimen) => {
                self.identified += specimen.files.len();
                self.specimens += 1;
                self.unfamiliar += usize::from(specimen.unfamiliar);
            }
            Prediction::Unreadable { .. } => self.unreadable += 1,
        }
    }
}
