//! One function per command: settings in, files and a result out.
//!
//! A job never prints. It tells an [`Observer`] what it is doing, and the observer can cancel it.
//! It computes in the caller's rayon pool, which [`with_threads`] sets.

mod audit;
mod classifier;
mod compress;
mod demo;
mod error;
mod evaluate;
mod explain;
mod export;
mod file_names;
mod log;
mod map;
mod networks;
mod observer;
mod output;
mod predict;
mod reading;
mod review;
mod run_folder;
mod runs;
mod scoring;
mod study;
mod tiles;
mod train;

use std::num::NonZeroUsize;

pub use audit::{AuditResult, AuditSettings, audit};
pub use classifier::{Answered, Classifier, Drawing, Examination, Input, Question, thumbnail};
pub use compress::{CompressResult, CompressSettings, Measured, compress};
pub use demo::{DemoResult, DemoSettings, demo};
pub use error::{Error, Result};
pub use evaluate::{EvaluateResult, EvaluateSettings, evaluate};
pub use explain::{ExplainResult, ExplainSettings, ExplainedPhoto, HeatmapFile, explain};
pub use export::{ExportResult, ExportSettings, export};
pub use lithoscope_core::explain::Method;
pub use lithoscope_core::train::Epoch;
pub use lithoscope_core::{Architecture, Device, Optimizer, Overrides, Precision, Schedule, Start};
pub use lithoscope_photos::drill::CoreSettings;
pub use lithoscope_photos::{
    CollectionSettings, Finding, Microns, PHOTO_EXTENSIONS, Photo, PhotoSize, Ratios, Tiling,
    find_photos,
};
pub use lithoscope_report::explanations::Tally;
pub use lithoscope_report::sheet::Sheet;
pub use lithoscope_report::verdict::Verdict;
pub use lithoscope_report::{ZOOM_SCRIPT, findings, trust, words};
pub use log::{Interval, LogResult, LogSettings, log};
pub use map::{MapResult, MapSettings, map};
pub use networks::{NetworksResult, NetworksSettings, networks};
pub use observer::{Event, Observer, Stage};
pub use predict::{
    By, Candidate, Family, Identification, Naming, PredictResult, PredictSettings, Prediction,
    SpecimenIdentification, predict,
};
pub use review::{Doubt, Queue, Review};
pub use run_folder::{REPORT, model_file};
pub use runs::{RunSummary, Source, runs};
pub use scoring::{LeftOut, Scores};
pub use study::{
    Grid, Levels, Preset, StudyResult, StudyRun, StudySettings, StudySetup, study, study_run,
    study_runs,
};
pub use tiles::{TiledPhoto, TilesResult, TilesSettings, tiles};
pub use train::{TrainResult, TrainSettings, train};

/// Runs `job` on this many threads; by default, one for each processor.
pub fn with_threads<T: Send>(
    threads: Option<NonZeroUsize>,
    job: impl FnOnce() -> T + Send,
) -> Result<T> {
    Ok(pool(threads)?.install(job))
}

/// For callers that run many jobs on the same threads.
pub fn pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    Ok(pool.build()?)
}
