//! What finished runs say of themselves, to list and compare them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use lithoscope_core::Recipe;
use lithoscope_photos::CollectionSettings;
use lithoscope_report::table::read_csv;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use crate::run_folder::{HISTORY, METRICS, MODEL, RECIPE, SOURCE, read_json};
use crate::{Result, TrainSettings};

/// Deep enough for a study's runs, and too shallow to search a whole disk.
const DEEPEST: usize = 4;
const MOST_FOLDERS: usize = 20_000;

/// A run's photos, and how they were read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Source {
    pub photos: Vec<PathBuf>,
    pub collection: CollectionSettings,
}

/// The contents of `source.json`, with the paths that the training was given.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    source: Source,
    #[serde(default)]
    output: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RunSummary {
    pub run: String,
    /// In seconds since 1970.
    pub finished: u64,
    pub architecture: &'static str,
    pub photos: Vec<PathBuf>,
    /// Of its own model's training.
    pub seconds: f32,
    /// As in `metrics.json`; null if nothing was held out.
    pub scores: Value,
    /// As in `metrics.json`.
    pub corrected: u64,
}

impl Record {
    pub fn of(settings: &TrainSettings) -> Self {
        let lossy = |path: &Path| PathBuf::from(&*path.to_string_lossy());
        let source = Source {
            photos: settings.photos.clone(),
            collection: settings.collection.clone(),
        };
        Self {
            source: source.with_paths(lossy),
            output: Some(lossy(&settings.output)),
        }
    }

    /// The folder that its paths start from. If the run has been renamed, it is the current one.
    fn origin(&self, run: &Path) -> PathBuf {
        let output = self.output.as_deref().unwrap_or(Path::new(""));
        let output = output.strip_prefix(".").unwrap_or(output);
        let depth = output.components().count();
        let is_in_place = depth > 0 && run.ends_with(output);
        let origin = run.ancestors().nth(depth).filter(|_| is_in_place);
        origin.map(Path::to_owned).unwrap_or_default()
    }
}

impl Source {
    /// With paths from the current folder.
    pub fn open(run: &Path) -> Result<Self> {
        let record: Record = read_json(&run.join(SOURCE))?;
        let origin = record.origin(run);
        Ok(record.source.with_paths(|path| origin.join(path)))
    }

    fn with_paths(mut self, change: impl Fn(&Path) -> PathBuf) -> Self {
        for path in self.photos.iter_mut().chain(&mut self.collection.labels) {
            *path = change(path);
        }
        self
    }
}

/// The folder that a run's paths start from.
pub(crate) fn trained_in(run: &Path) -> PathBuf {
    let record = read_json::<Record>(&run.join(SOURCE));
    record.map(|it| it.origin(run)).unwrap_or_default()
}

impl RunSummary {
    fn open(run: &Path) -> Option<Self> {
        let modified = fs::metadata(run.join(MODEL)).ok()?.modified().ok()?;
        let epochs = read_csv(&run.join(HISTORY))?.into_iter();
        let seconds = |[.., seconds]: [String; 8]| seconds.parse::<f32>().ok();
        let metrics: Value = read_json(&run.join(METRICS)).ok()?;
        Some(Self {
            run: run.display().to_string(),
            finished: modified.duration_since(UNIX_EPOCH).ok()?.as_secs(),
            architecture: Recipe::load(&run.join(RECIPE)).ok()?.arch.title(),
            photos: Source::open(run).ok()?.photos,
            seconds: epochs.filter_map(seconds).sum(),
            scores: metrics["photos"].clone(),
            corrected: metrics["corrected"].as_u64().unwrap_or_default(),
        })
    }
}

/// The runs in and below the current folder that `is_allowed`, the newest first.
pub fn runs(is_allowed: impl Fn(&Path) -> bool) -> Vec<RunSummary> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
        entry.file_type().is_dir() && !is_hidden
    };
    let folders = WalkDir::new(".").max_depth(DEEPEST).into_iter();
    let folders = folders
        .filter_entry(is_searched)
        .flatten()
        .take(MOST_FOLDERS);
    let open = |entry: walkdir::DirEntry| {
        let below = entry
            .path()
            .strip_prefix(".")
            .ok()
            .filter(|_| entry.depth() > 0);
        let run = below.unwrap_or(entry.path());
        (run.join(MODEL).exists() && is_allowed(run)).then(|| RunSummary::open(run))?
    };
    let mut runs = Vec::from_iter(folders.filter_map(open));
    runs.sort_by(|a, b| (b.finished, &b.run).cmp(&(a.finished, &a.run)));
    runs
}
