//! The labels of a run's photos that a person should look at, and what that person decides.

use std::path::{Path, PathBuf};

use lithoscope_core::worth_labelling;
use lithoscope_photos::{AllCorrections, Corrections, unlabelled_photos};
use lithoscope_report::table::{Cell, TableWriter, read_csv};
use serde::{Deserialize, Serialize};

use crate::run_folder::MISLABELLED;
use crate::runs::trained_in;
use crate::{Candidate, Classifier, Error, Naming, Result, Source};

/// So many unlabelled photos are weighed at a time, which takes DINOv2 about ten seconds.
const UNLABELLED_AT_ONCE: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Queue {
    Mislabelled,
    Unlabelled,
}

/// A photo that waits for a decision.
#[derive(Debug, Clone, Serialize)]
pub struct Doubt {
    pub file: String,
    pub label: Option<String>,
    /// The model's likeliest classes.
    pub suggestions: Vec<Candidate>,
    pub unfamiliar: bool,
}

pub struct Review {
    run: PathBuf,
    source: Source,
}

impl Review {
    /// Of the run's photos, as [`Source::open`] gives them.
    pub fn new(run: &Path, source: Source) -> Self {
        Self {
            run: run.to_owned(),
            source,
        }
    }

    /// The most worthwhile first, without those that are decided.
    pub fn queue(&self, queue: Queue, classifier: &Classifier) -> Result<Vec<Doubt>> {
        match queue {
            Queue::Mislabelled => self.mislabelled(),
            Queue::Unlabelled => self.unlabelled(classifier),
        }
    }

    /// An empty label leaves the photo out, and `None` takes a decision back. Returns the path of
    /// the table. The caller lets one decision finish before the next begins.
    pub fn decide(&self, file: &Path, label: Option<&str>) -> Result<PathBuf> {
        let folder = self.folder_of(file);
        let foreign = || Error::Usage(format!("{} is not in this run's folders", file.display()));
        let mut corrections = Corrections::open(folder.ok_or_else(foreign)?)?;
        if corrections.has_notes {
            return Err(Error::Usage(format!(
                "{} holds more than files and labels, which saving would lose; move your notes to \
                 another file",
                corrections.path().display()
            )));
        }
        corrections.set(file, label);
        let mut table = TableWriter::create(&corrections.path(), Corrections::COLUMNS)?;
        (corrections.rows()).try_for_each(|row| table.row(row.map(Cell::Text)))?;
        table.finish()?;
        Ok(corrections.path())
    }

    fn mislabelled(&self) -> Result<Vec<Doubt>> {
        let path = self.run.join(MISLABELLED);
        let rows = read_csv(&path).ok_or(Error::NoRecord(path))?;
        let (origin, mut tables, mut doubts) =
            (trained_in(&self.run), AllCorrections::default(), Vec::new());
        for [file, label, _, predicted, confidence] in rows {
            let file = origin.join(file);
            let root = self.folder_of(&file);
            let decision = root.map(|root| tables.find(root, &file)).transpose()?;
            if let Ok(probability) = confidence.parse()
                && decision.flatten().is_none()
                && file.exists()
            {
                doubts.push(Doubt {
                    file: file.display().to_string(),
                    label: Some(label),
                    suggestions: vec![Candidate {
                        label: predicted,
                        probability,
                    }],
                    unfamiliar: false,
                });
            }
        }
        Ok(doubts)
    }

    fn folder_of(&self, file: &Path) -> Option<&PathBuf> {
        (self.source.photos.iter()).find(|it| file.starts_with(it) && it.is_dir())
    }

    fn unlabelled(&self, classifier: &Classifier) -> Result<Vec<Doubt>> {
        let all = unlabelled_photos(&self.source.photos, &self.source.collection)?;
        let step = all.len().div_ceil(UNLABELLED_AT_ONCE).max(1);
        let chosen = Vec::from_iter(all.iter().step_by(step));
        let (model, mut files, mut responses) = (&classifier.model, Vec::new(), Vec::new());
        for (file, prediction) in chosen
            .iter()
            .zip(model.predict(&chosen, &model.photo_cache(0)))
        {
            if let Ok(response) = prediction? {
                files.push(file);
                responses.push(response);
            }
        }
        let doubt = |index: usize| Doubt {
            file: files[index].display().to_string(),
            label: None,
            suggestions: Naming::new(model.card(), &responses[index].probabilities).top,
            unfamiliar: responses[index].unfamiliar,
        };
        Ok(worth_labelling(&responses).into_iter().map(doubt).collect())
    }
}
