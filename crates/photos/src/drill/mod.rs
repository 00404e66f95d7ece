//! Photos of drill core: their holes and depths, their rows, and any log that has been made of them.

mod depth;
mod gauge;
mod intervals;
mod names;
mod table;
mod tray;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::collection::table::table_in;
use crate::text::{counted, fold, short_name, some_of};
use crate::{Error, find_photos};
pub use depth::{Span, Unit};
pub use gauge::Gauge;
pub use intervals::{Intervals, Piece};
pub(crate) use table::{Heading, holds_intervals};
use table::{Line, Table};
pub use tray::{Strip, Tray};

pub const MOST_ROWS: u32 = 50;

/// The flags of the commands that read core.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoreSettings {
    /// The even rows of each tray; by default, each photo is one strip.
    pub rows: Option<u32>,
    /// A table with a row per photo.
    pub depths: Option<PathBuf>,
    /// Whether depths that state no unit are in feet.
    pub feet: bool,
}

#[derive(Debug)]
pub struct Core {
    /// By hole, and from the top down. No two overlap.
    pub trays: Vec<Tray>,
    /// That of all their depths.
    pub unit: Unit,
    /// What was left out, in sentences.
    pub warnings: Vec<String>,
}

impl Core {
    /// Opens no photo.
    pub fn read(paths: &[PathBuf], settings: &CoreSettings) -> Result<Self, Error> {
        let found = find_photos(paths)?;
        let mut warnings = Vec::from_iter(found.unreadable.iter().map(ToString::to_string));
        let in_folders = || paths.iter().find_map(|path| table_in(path, "depths"));
        let table = settings.depths.clone().or_else(in_folders);
        let needed = [Heading::File, Heading::Hole, Heading::From, Heading::To];
        let table = (table.map(|file| Table::open(&file, &needed))).transpose()?;
        let lines = (table.as_ref().map(|table| lines_of(&found.files, table))).transpose()?;

        let (mut placed, mut unplaced) = (Vec::new(), Vec::new());
        for file in &found.files {
            let line = lines.as_ref().and_then(|lines| lines.get(&**file));
            match Tray::new(file, line.copied(), settings.rows)? {
                Some(tray) => placed.push(tray),
                None => unplaced.push(short_name(file)),
            }
        }
        let advice = format!(
            "{}. Name photos as HOLE_BOX_FROM_TO (DDH7_12_30.5_33.5.jpg), or give a table of \
             file, hole, from and to with --depths",
            some_of(&unplaced)
        );
        if placed.is_empty() {
            return Err(Error::Depths(format!(
                "no photo has a hole and depths: {advice}"
            )));
        } else if !unplaced.is_empty() {
            let count = counted(unplaced.len(), "photo");
            warnings.push(format!(
                "left out {count} with no hole and depths: {advice}"
            ));
        }

        let unstated = settings.feet.then_some(Unit::Feet);
        let unit = depth::unify(placed.iter_mut().map(|tray| &mut tray.span), unstated);
        placed.sort_by(|a, b| a.span.from.total_cmp(&b.span.from));
        placed.sort_by_cached_key(|tray| hole_key(&tray.hole));
        let core = Self {
            trays: placed,
            unit: unit.unwrap_or(Unit::Metres),
            warnings,
        };
        core.check_depths().map(|()| core)
    }

    pub fn holes(&self) -> impl Iterator<Item = &[Tray]> {
        (self.trays).chunk_by(|a, b| hole_key(&a.hole) == hole_key(&b.hole))
    }

    fn check_depths(&self) -> Result<(), Error> {
        let named = |tray: &Tray| {
            format!(
                "{} (hole {}, {})",
                tray.file.display(),
                tray.hole,
                tray.span
            )
        };
        let problems = self.holes().flat_map(|trays| {
            depth::disorders(
                trays
                    .iter()
                    .map(move |tray| (tray.span, named(tray)))
                    .collect(),
            )
        });
        match some_of(problems) {
            none if none.is_empty() => Ok(()),
            problems => Err(Error::Depths(format!(
                "{problems}. Correct the depths, and keep one photo of each tray"
            ))),
        }
    }
}

/// Equal for `DDH-7`, `ddh_7` and `DDH 7`.
fn hole_key(hole: &str) -> String {
    fold(&hole.replace(['_', ' '], "-"))
}

/// A line names a photo by the end of its path, with or without the extension.
fn lines_of<'a>(
    files: &'a [PathBuf],
    table: &'a Table,
) -> Result<HashMap<&'a Path, &'a Line>, Error> {
    let parts =
        |path: &str| Vec::from_iter(path.split(['/', '\\']).filter(|it| *it != ".").map(fold));
    let mut by_ending: HashMap<Vec<String>, Vec<&Path>> = HashMap::new();
    for file in files {
        for path in [file, &file.with_extension("")].map(|it| parts(&it.to_string_lossy())) {
            for start in 0..path.len() {
                let named = by_ending.entry(path[start..].to_vec()).or_default();
                named.extend((named.last() != Some(&&**file)).then_some(&**file));
            }
        }
    }
    let mut lines = HashMap::new();
    for line in &table.lines {
        let path = parts(line.cell(Heading::File).unwrap_or_default());
        let named = (0..path.len()).find_map(|start| by_ending.get(&path[start..]));
        match named.map(Vec::as_slice) {
            Some([first, second, ..]) => {
                let (first, second) = (first.display(), second.display());
                return Err(line.fault(&format!(
                    "it fits both {first} and {second}; name each photo with its folder"
                )));
            }
            Some(&[file]) if lines.insert(file, line).is_some() => {
                return Err(line.fault(&format!("an earlier row names {} too", file.display())));
            }
            _ => {}
        }
    }
    Ok(lines)
}
