//! What can go wrong with one file, and with a whole collection.

use std::path::PathBuf;

use serde::Serialize;

/// A file that gave no photo. The others go on without it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct Unreadable {
    pub file: PathBuf,
    pub cause: String,
}

/// Why a set of photos cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open {}: {source}", path.display())]
    Open {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error(
        "found no photos in {0}; Lithoscope reads JPEG, PNG, TIFF, WebP, BMP, GIF and HEIC files"
    )]
    NoPhotos(String),
    #[error("none of the {count} photos can be read; the first is {first}")]
    NoneReadable { count: usize, first: Unreadable },
    #[error(
        "the photos in {} have no class: train, validation and test are parts of a split. Put the \
         photos in a folder per class (train/granite/…), or give their classes with --labels TABLE",
        .0.display()
    )]
    PartsWithoutClasses(PathBuf),
    #[error("corrections.csv leaves out every labelled photo; give some a label there")]
    AllLeftOut,
    #[error("--level {level}: {problem}")]
    Level { level: String, problem: String },
    #[error("--specimen '{pattern}': {problem}")]
    SpecimenPattern { pattern: String, problem: String },
    #[error("{}: {problem}", file.display())]
    Table { file: PathBuf, problem: String },
    #[error("{0}")]
    Depths(String),
    #[error("{0}")]
    Scale(String),
    #[error("cancelled")]
    Cancelled,
}
