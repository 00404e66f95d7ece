use std::io;
use std::path::PathBuf;

use lithoscope_report::words::duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting that has to change, rather than a file.
    #[error("{0}")]
    Usage(String),
    #[error("cancelled")]
    Cancelled,
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} already exists; choose another folder with -o, or replace the run with --overwrite", .0.display())]
    RunExists(PathBuf),
    #[error("another training is writing to {}; wait for it, or choose another folder with -o", .0.display())]
    RunBusy(PathBuf),
    #[error("{} holds {what}, which this would spoil; choose another folder with -o", folder.display())]
    Occupied { folder: PathBuf, what: &'static str },
    #[error("{} holds no model.safetensors; give a folder that `lithoscope train` wrote, or a model file", .0.display())]
    NoModel(PathBuf),
    #[error("{} was trained with {change}; repeat the study as it was, choose another folder with -o, or replace such runs with --overwrite", folder.display())]
    RunDiffers { folder: PathBuf, change: String },
    #[error("no run of the study succeeded. The first: {0}")]
    NoRun(String),
    #[error("no photo is left to score. {0}")]
    NothingToScore(String),
    #[error("cannot resume, because {0}. Run it as it was, or leave out --resume to start anew")]
    CannotResume(String),
    #[error("even one epoch would take about {}; allow more --time", duration(*seconds))]
    TooLittleTime { seconds: f64 },
    #[error("{} exists and is another kind of table; choose another name with -o", .0.display())]
    ForeignTable(PathBuf),
    #[error("{} is missing or damaged; give the folder of a finished run, or train again", .0.display())]
    NoRecord(PathBuf),
    #[error("{0}")]
    NoPhoto(#[from] lithoscope_photos::DecodeError),
    #[error("no photo could be read")]
    NothingReadable,
    #[error("cannot start the threads ({0}); ask for fewer with --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Photos(lithoscope_photos::Error),
    #[error(transparent)]
    Core(lithoscope_core::Error),
    #[error(transparent)]
    Report(lithoscope_report::Error),
}

impl From<lithoscope_photos::Error> for Error {
    fn from(error: lithoscope_photos::Error) -> Self {
        match error {
            lithoscope_photos::Error::Cancelled => Self::Cancelled,
            lithoscope_photos::Error::Level { .. }
            | lithoscope_photos::Error::SpecimenPattern { .. } => Self::Usage(error.to_string()),
            other => Self::Photos(other),
        }
    }
}

impl From<lithoscope_core::Error> for Error {
    fn from(error: lithoscope_core::Error) -> Self {
        match error {
            lithoscope_core::Error::Cancelled => Self::Cancelled,
            lithoscope_core::Error::Setting(problem) => Self::Usage(problem),
            other => Self::Core(other),
        }
    }
}

impl From<lithoscope_report::Error> for Error {
    fn from(error: lithoscope_report::Error) -> Self {
        match error {
            lithoscope_report::Error::TableFormat(_) => Self::Usage(error.to_string()),
            other => Self::Report(other),
        }
    }
}

impl From<lithoscope_photos::Unreadable> for Error {
    fn from(unreadable: lithoscope_photos::Unreadable) -> Self {
        Self::Core(unreadable.into())
    }
}
