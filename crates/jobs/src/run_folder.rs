//! The folder that one training writes.
//!
//! Until a training has its model it writes only checkpoints, so one that fails or is cancelled
//! neither harms an earlier run nor stands in the way of the next.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use lithoscope_core::train::{History, Training};
use lithoscope_core::{AtomicFile, Model, Precision, Recipe};
use lithoscope_photos::Collection;
use lithoscope_report::figures;
use lithoscope_report::table::{Cell, TableWriter};
use serde::de::DeserializeOwned;

use crate::runs::Record;
use crate::train::Design;
use crate::{Error, Result, output};

pub(crate) const MODEL: &str = "model.safetensors";
pub const REPORT: &str = "report.html";
pub(crate) const METRICS: &str = "metrics.json";
pub(crate) const PREDICTIONS: &str = "predictions.csv";
pub(crate) const MISLABELLED: &str = "mislabelled.csv";
pub(crate) const RECIPE: &str = "recipe.toml";
pub(crate) const HISTORY: &str = "history.csv";
pub(crate) const REFERENCES: &str = "references.csv";
pub(crate) const SOURCE: &str = "source.json";
const SPLIT: &str = "split.csv";
const CHECKPOINT_PREFIX: &str = "checkpoint-";
const LOCK: &str = ".training.lock";

/// A model file itself, or that of a run.
pub fn model_file(path: &Path) -> PathBuf {
    match path.is_dir() {
        true => path.join(MODEL),
        false => path.to_owned(),
    }
}

/// Opens a model file, or the model of a run.
pub(crate) fn open_model(path: &Path, precision: Precision) -> Result<Model> {
    let file = model_file(path);
    if path.is_dir() && !file.exists() {
        return Err(Error::NoModel(path.to_owned()));
    }
    Ok(Model::open(&file, precision)?)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = fs::read(path).ok();
    let value = json.and_then(|json| serde_json::from_slice(&json).ok());
    value.ok_or_else(|| Error::NoRecord(path.to_owned()))
}

pub(crate) fn figure_path(folder: &Path, name: &str) -> PathBuf {
    folder.join("figures").join(name).with_extension("svg")
}

/// What an evaluation writes, and a run too.
pub(crate) fn score_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = [METRICS, PREDICTIONS, MISLABELLED, REPORT].map(|name| folder.join(name));
    files
        .into_iter()
        .chain(figures::NAMES.map(|name| figure_path(folder, name)))
}

/// Held for the length of a training.
pub(crate) struct RunFolder<'a> {
    path: &'a Path,
    existed: bool,
    _lock: File,
}

impl<'a> RunFolder<'a> {
    /// Fails now, rather than after the training, if the run could not be written.
    pub fn claim(path: &'a Path, overwrite: bool, resume: bool) -> Result<Self> {
        let existed = path.exists();
        output::create_folder(path)?;
        let lock = File::create(path.join(LOCK)).map_err(output::cannot_write(path))?;
        // Some network drives have no locks, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::RunBusy(path.to_owned()));
        }
        let folder = Self {
            path,
            existed,
            _lock: lock,
        };
        folder.remove_files(|name| name.starts_with(AtomicFile::DRAFT_PREFIX))?;
        // What is being resumed was allowed to replace the run when it began. The report comes
        // last, so without it the files are those of a training that was stopped as it wrote them.
        let goes_on = resume || !path.join(REPORT).exists();
        let overwrite = overwrite || goes_on && folder.checkpoint(0).exists();
        match folder.files().find(|file| file.exists()) {
            Some(file) if !overwrite => Err(Error::RunExists(file)),
            _ => Ok(folder),
        }
    }

    /// Of the run's first training, its second, and so on.
    pub fn checkpoint(&self, index: usize) -> PathBuf {
        self.path
            .join(format!("{CHECKPOINT_PREFIX}{}.lithoscope", index + 1))
    }

    pub fn remove_checkpoints(&self) -> Result<()> {
        self.remove_files(|name| {
            name.starts_with(CHECKPOINT_PREFIX) && name.ends_with(".lithoscope")
        })
    }

    fn remove_files(&self, is_ours: impl Fn(&str) -> bool) -> Result<()> {
        let files = fs::read_dir(self.path)
            .map_err(output::cannot_write(self.path))?
            .flatten();
        let mut ours = files.filter(|file| is_ours(&file.file_name().to_string_lossy()));
        ours.try_for_each(|file| output::remove_if_there(&file.path()))
    }

    /// The model first.
    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let records = [MODEL, RECIPE, HISTORY, SPLIT, REFERENCES, SOURCE];
        let records = records.map(|name| self.path.join(name));
        records.into_iter().chain(score_files(self.path))
    }

    /// Saves the model, and clears away all that described an earlier one.
    pub fn save_model(&self, model: &Model) -> Result<()> {
        output::write(&self.path.join(MODEL), model.to_bytes()?)?;
        self.files()
            .skip(1)
            .try_for_each(|file| output::remove_if_there(&file))
    }

    pub fn save_recipe(&self, recipe: &Recipe) -> Result<()> {
        output::write(&self.path.join(RECIPE), recipe.to_toml())
    }

    pub fn save_source(&self, source: &Record) -> Result<()> {
        let path = self.path.join(SOURCE);
        let json = serde_json::to_string_pretty(source).map_err(std::io::Error::from);
        output::write(&path, json.map_err(output::cannot_write(&path))? + "\n")
    }

    /// A row for each of the model's references, in their order.
    pub fn save_references(&self, training: &Training) -> Result<()> {
        let mut table = TableWriter::create(&self.path.join(REFERENCES), ["file", "label"])?;
        for entry in training.references() {
            let label = &training.collection.classes[entry.class];
            table.row([&*entry.file.to_string_lossy(), label].map(Cell::Text))?;
        }
        Ok(table.finish()?)
    }

    pub fn save_history(&self, history: &History, classes: &[String]) -> Result<()> {
        let header = [
            "epoch",
            "views",
            "lr",
            "train_loss",
            "train_accuracy",
            "validation_loss",
            "validation_accuracy",
            "seconds",
        ];
        let logged = history
            .epochs
            .first()
            .map_or(0, |epoch| epoch.test_precision.len());
        let logged: Vec<_> = classes[..logged]
            .iter()
            .map(|class| format!("test_precision({class})"))
            .collect();
        let header = header.into_iter().chain(logged.iter().map(String::as_str));
        let mut table = TableWriter::create(&self.path.join(HISTORY), header)?;
        for epoch in &history.epochs {
            let cells = [
                Cell::Count(epoch.epoch),
                Cell::Count(epoch.views),
                Cell::Number(epoch.lr),
                Cell::Number(epoch.train_loss),
                Cell::Number(epoch.train_accuracy),
                epoch.validation_loss.into(),
                epoch.validation_accuracy.into(),
                Cell::Number(epoch.seconds),
            ];
            table.row(
                cells
                    .into_iter()
                    .chain(epoch.test_precision.iter().copied().map(Cell::Number)),
            )?;
        }
        Ok(table.finish()?)
    }

    pub fn save_split(&self, collection: &Collection, design: &Design) -> Result<()> {
        let fold = (!design.folds.is_empty()).then_some("fold");
        let header = ["file", "label", "specimen", "part"]
            .into_iter()
            .chain(fold);
        let mut table = TableWriter::create(&self.path.join(SPLIT), header)?;
        for (index, entry) in collection.entries.iter().enumerate() {
            let (file, part) = (
                entry.file.to_string_lossy(),
                design.split.parts[index].to_string(),
            );
            let label = &collection.classes[entry.class];
            let cells =
                [&*file, label, &collection.specimens[entry.specimen], &part].map(Cell::Text);
            table.row(
                cells
                    .into_iter()
                    .chain(design.fold_of(index).map(Cell::Count)),
            )?;
        }
        Ok(table.finish()?)
    }
}

impl Drop for RunFolder<'_> {
    fn drop(&mut self) {
        _ = fs::remove_file(self.path.join(LOCK));
        if !self.existed {
            // This fails, as it should, unless the folder is still empty.
            _ = fs::remove_dir(self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_trainings_cannot_share_a_folder_and_a_failed_one_leaves_nothing() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("run");
        let first = RunFolder::claim(&path, false, false).unwrap();
        assert!(matches!(
            RunFolder::claim(&path, true, false),
            Err(Error::RunBusy(_))
        ));
        drop(first);
        assert!(!path.exists());
    }

    #[test]
    fn the_lock_of_a_killed_training_is_no_obstacle() {
        let run = tempfile::tempdir().unwrap();
        fs::write(run.path().join(LOCK), "").unwrap();
        assert!(RunFolder::claim(run.path(), false, false).is_ok());
    }
}
