//! Photos of drill core: their holes and depths, their rows, and any log that has been made of them.

mod gauge;
mod intervals;
mod matching;
mod names;
mod table;
mod tray;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::collection::table::depth_columns::{Heading, holds_intervals};
pub use crate::depth::{Span, Unit};
use crate::text::{counted, fold, short_name, some_of};
use crate::{Error, depth, find_photos};
pub use gauge::Gauge;
pub use intervals::{Intervals, Piece};
use matching::{lines_of, tables_for};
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
        let tables = tables_for(&found.files, paths, settings)?;
        let mut lines = HashMap::new();
        for (table, files) in &tables {
            lines.extend(lines_of(files, table)?);
        }

        let (mut placed, mut unplaced) = (Vec::new(), Vec::new());
        for file in &found.files {
            let line = lines.get(&**file);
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
