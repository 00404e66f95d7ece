//! Writing into the folders that users name.

use std::fs;
use std::io;
use std::path::Path;

use lithoscope_core::AtomicFile;
use lithoscope_photos::OUTPUT_MARK;
use lithoscope_report::table;

use crate::{Error, Result};

pub(crate) fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Write {
        path: path.to_owned(),
        cause,
    }
}

pub(crate) fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(cannot_write(folder))
}

/// A folder for pictures of ours, marked so that they are never taken for photos. A folder that
/// holds anything else is refused, since the mark would hide it.
pub(crate) fn create_picture_folder(folder: &Path) -> Result<()> {
    create_folder(folder)?;
    let mark = folder.join(OUTPUT_MARK);
    if !mark.exists()
        && fs::read_dir(folder)
            .map_err(cannot_write(folder))?
            .next()
            .is_some()
    {
        return Err(Error::Occupied {
            folder: folder.to_owned(),
            what: "other files",
        });
    }
    write_picture(&mark, &[])
}

/// The extension keeps a slip of the hand from replacing a photo or a model.
pub(crate) fn prepare_file(path: &Path, extension: &str) -> Result<()> {
    if !path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(extension))
    {
        let problem = format!("{} must end in .{extension}", path.display());
        return Err(Error::Usage(problem));
    }
    path.parent().map_or(Ok(()), create_folder)
}

/// Another table might be the user's own labels. `is_ours` is given its headings.
pub(crate) fn prepare_table(path: &Path, is_ours: impl Fn(&[String]) -> bool) -> Result<()> {
    if path.exists() && !table::header(path).is_some_and(|it| it.is_empty() || is_ours(&it)) {
        return Err(Error::ForeignTable(path.to_owned()));
    }
    path.parent().map_or(Ok(()), create_folder)
}

/// Replaces a file whole, or not at all.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    AtomicFile::save(path, contents.as_ref()).map_err(cannot_write(path))
}

/// For files that come by the thousand and are quickly made again: no wait for the disk.
pub(crate) fn write_picture(path: &Path, contents: &[u8]) -> Result<()> {
    fs::write(path, contents).map_err(cannot_write(path))
}

pub(crate) fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot_write(path)(error)),
        _ => Ok(()),
    }
}
