//! Which row of which table gives a photo its depths.

use std::collections::{BTreeMap, HashMap};
use std::path::{self, Path, PathBuf};

use super::table::{Line, Table};
use super::{CoreSettings, Heading};
use crate::Error;
use crate::collection::table::NearestTables;
use crate::text::fold;

/// The table that was asked for, or else each photo's nearest `depths.csv` within `paths`.
pub(super) fn tables_for<'a>(
    files: &'a [PathBuf],
    paths: &[PathBuf],
    settings: &CoreSettings,
) -> Result<Vec<(Table, Vec<&'a Path>)>, Error> {
    let mut nearest = NearestTables::named("depths");
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        if let Some(table) = (settings.depths.clone()).or_else(|| nearest.of(file, paths)) {
            by_table.entry(table).or_default().push(&**file);
        }
    }
    let needed = [Heading::File, Heading::Hole, Heading::From, Heading::To];
    let open = |(table, files): (PathBuf, _)| Ok((Table::open(&table, &needed)?, files));
    by_table.into_iter().map(open).collect()
}

/// A line names a photo by the end of its path, with or without the extension. If it gives folders,
/// the last must agree, since every hole may have a `box1`. The line that agrees furthest counts.
pub(super) fn lines_of<'a>(
    files: &[&'a Path],
    table: &'a Table,
) -> Result<HashMap<&'a Path, &'a Line>, Error> {
    let parts =
        |path: &str| Vec::from_iter(path.split(['/', '\\']).filter(|it| *it != ".").map(fold));
    let mut by_ending: HashMap<Vec<String>, Vec<&Path>> = HashMap::new();
    for &file in files {
        let whole = path::absolute(file).unwrap_or_default();
        for path in [&whole, &whole.with_extension("")].map(|it| parts(&it.to_string_lossy())) {
            for start in 0..path.len() {
                let named = by_ending.entry(path[start..].to_vec()).or_default();
                named.extend((named.last() != Some(&file)).then_some(file));
            }
        }
    }
    let ending = |line: &'a Line| {
        let path = parts(line.cell(Heading::File).unwrap_or_default());
        let agreeing = |length| Some((length, by_ending.get(&path[path.len() - length..])?, line));
        (path.len().min(2)..=path.len()).rev().find_map(agreeing)
    };
    let mut matches = Vec::from_iter(table.lines.iter().filter_map(ending));
    matches.sort_by_key(|&(length, ..)| std::cmp::Reverse(length));
    let mut lines: HashMap<&Path, (usize, &Line)> = HashMap::new();
    for (length, named, line) in matches {
        let is_free = |file: &&&Path| lines.get(*file).is_none_or(|it| it.0 == length);
        match Vec::from_iter(named.iter().filter(is_free))[..] {
            [first, second, ..] => {
                let (first, second) = (first.display(), second.display());
                return Err(line.fault(&format!(
                    "it fits both {first} and {second}; name each photo with its folder"
                )));
            }
            [file] if lines.insert(file, (length, line)).is_some() => {
                return Err(line.fault(&format!("an earlier row names {} too", file.display())));
            }
            _ => {}
        }
    }
    Ok(lines.into_iter().map(|(file, it)| (file, it.1)).collect())
}
