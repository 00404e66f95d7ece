//! Finding the photos among any mix of files and folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::text::some_of;
use crate::{Error, Format, Unreadable};

/// Names that promise a photo: such a file is reported if it turns out to hold none.
pub const PHOTO_EXTENSIONS: [&str; 22] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "btf", "webp", "bmp", "gif", "heic",
    "heif", "hif", "avif", "jxl", "jp2", "cr2", "cr3", "nef", "arw", "dng",
];
/// What operating systems, archivers and file servers leave among photos.
const LITTER: [&str; 7] = [
    "__macosx",
    "__pycache__",
    "thumbs.db",
    "desktop.ini",
    "@eadir",
    "$recycle.bin",
    "system volume information",
];

/// An empty file of this name keeps a folder of our own pictures from being read as photos.
pub const OUTPUT_MARK: &str = ".lithoscope";

/// The files that may hold photos, in a stable order, and the places that could not be searched.
#[derive(Debug, Default)]
pub struct Found {
    pub files: Vec<PathBuf>,
    pub unreadable: Vec<Unreadable>,
    /// For each file, the index of the path under which it was found.
    pub(crate) origins: Vec<usize>,
}

/// Lists the files named in `paths` and the photos anywhere below the folders among them.
pub fn find_photos(paths: &[PathBuf]) -> Result<Found, Error> {
    let mut found = Found::default();
    let mut listed = HashSet::new();
    for (origin, path) in paths.iter().enumerate() {
        let cannot_open = |source| Error::Open {
            path: path.clone(),
            source,
        };
        let real_path = path.canonicalize().map_err(cannot_open)?;
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
        for step in walk
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !is_ignored(entry))
        {
            match step {
                Ok(entry) if is_photo(&entry) => {
                    let below = entry.path().strip_prefix(path).unwrap_or(entry.path());
                    if listed.insert(real_path.join(below)) {
                        found.files.push(entry.into_path());
                        found.origins.push(origin);
                    }
                }
                Ok(_) => {}
                // An error with no system error behind it is a link to a folder above itself.
                Err(error) => found
                    .unreadable
                    .extend(error.io_error().map(|cause| Unreadable {
                        file: error.path().unwrap_or(path).to_owned(),
                        cause: cause.to_string(),
                    })),
            }
        }
    }
    if !found.files.is_empty() {
        return Ok(found);
    }
    Err(match found.unreadable.first() {
        Some(first) => Error::NoneReadable {
            count: found.unreadable.len(),
            first: first.clone(),
        },
        None => Error::NoPhotos(some_of(paths.iter().map(|path| path.to_string_lossy()))),
    })
}

pub(crate) fn is_photo_extension(extension: &str) -> bool {
    PHOTO_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_ignored(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    name.starts_with('.')
        || LITTER.contains(&name.as_str())
        || entry.file_type().is_dir() && is_output(entry.path())
}

/// A run's only pictures are its figures. To skip the whole of it would hide a class whose folder
/// a run was written to, or a model copied to.
fn is_output(folder: &Path) -> bool {
    folder.join(OUTPUT_MARK).exists()
        || folder.ends_with("figures") && folder.with_file_name("report.html").exists()
}

fn is_photo(entry: &DirEntry) -> bool {
    let extension = entry
        .path()
        .extension()
        .unwrap_or_default()
        .to_string_lossy();
    let is_named = entry.depth() == 0;
    entry.file_type().is_file()
        && (is_named || is_photo_extension(&extension) || Format::of_file(entry.path()).is_some())
}
