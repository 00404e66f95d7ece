//! Reading the photos that a job was given, and saying what was found.

use std::path::PathBuf;

use lithoscope_photos::{Collection, CollectionSettings, PhotoCache};
use lithoscope_report::words::{counted, some_of};

use crate::{Event, Observer, Result, Stage};

/// Decoded photos are kept up to this: with a network's training, it fits a laptop's spare memory.
pub(crate) const CACHE_BYTES: usize = 384 << 20;

pub(crate) fn read_collection(
    paths: &[PathBuf],
    settings: &CollectionSettings,
    cache: &PhotoCache,
    observer: Observer,
) -> Result<Collection> {
    let progress = |done, total| {
        observer.0(Event::Progress {
            stage: Stage::Reading,
            done,
            total,
        })
    };
    let collection = Collection::read(paths, settings, cache, &progress)?;
    collection
        .unreadable
        .iter()
        .for_each(|file| observer.warn(file));
    let families = match collection.family_count() {
        0 | 1 => String::new(),
        count => format!(" of {count} families"),
    };
    let unreadable = match collection.unreadable.len() {
        0 => String::new(),
        count => format!(" {} could not be read.", counted(count, "file")),
    };
    observer.note(&format!(
        "Read {} of {} in {}{families}.{unreadable}",
        counted(collection.entries.len(), "photo"),
        counted(collection.specimens.len(), "specimen"),
        counted(collection.classes.len(), "class"),
    ));
    collection.notes.iter().for_each(|note| observer.note(note));
    Ok(collection)
}

/// What to call the photos in a title: their folders' own names, and no more of their paths.
pub(crate) fn title(paths: &[PathBuf]) -> String {
    let name = |path: &PathBuf| {
        let path = path.canonicalize().ok()?;
        let folder = if path.is_dir() { &path } else { path.parent()? };
        Some(folder.file_name()?.to_string_lossy().into_owned())
    };
    let mut names: Vec<String> = paths.iter().filter_map(name).collect();
    names.dedup();
    some_of(names)
}
