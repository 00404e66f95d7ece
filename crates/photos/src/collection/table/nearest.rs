//! The tables that are read without being asked for, because they lie in a folder above a photo.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// In order of preference.
const EXTENSIONS: [&str; 3] = ["csv", "tsv", "xlsx"];

/// Finds the tables of one name, in any letter case. Each folder is searched once.
pub(crate) struct NearestTables {
    stem: &'static str,
    searched: HashMap<PathBuf, Option<PathBuf>>,
}

impl NearestTables {
    pub fn named(stem: &'static str) -> Self {
        Self {
            stem,
            searched: HashMap::new(),
        }
    }

    pub fn of(&mut self, file: &Path, roots: &[impl AsRef<Path>]) -> Option<PathBuf> {
        folders_above(file, roots).find_map(|folder| {
            let table = self.searched.entry(folder.to_owned());
            table.or_insert_with(|| table_in(folder, self.stem)).clone()
        })
    }
}

/// From a file's own folder up to the outermost of `roots` that holds it.
pub(crate) fn folders_above<'a>(
    file: &'a Path,
    roots: &[impl AsRef<Path>],
) -> impl Iterator<Item = &'a Path> {
    let is_within = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root));
    file.ancestors().skip(1).take_while(is_within)
}

fn table_in(folder: &Path, stem: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(folder.join(".")).ok()?.flatten();
    let rank = |name: &OsStr| {
        (EXTENSIONS.iter()).position(|it| name.eq_ignore_ascii_case(format!("{stem}.{it}")))
    };
    let (_, name) = entries
        .filter_map(|entry| Some((rank(&entry.file_name())?, entry.file_name())))
        .min()?;
    Some(folder.join(name))
}
