//! The headings of tables whose rows have a hole and two depths.

use super::{Role, Row, Sheet};
use crate::depth::Unit;
use crate::text::lower;

const MOST_TITLE_ROWS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Heading {
    File,
    Hole,
    From,
    To,
    Unit,
    Label,
    Rows,
    Corners,
    /// One of the eight numbers of the corners: x1, y1, x2 and so on.
    Coordinate(u8),
}

impl Heading {
    pub fn of(heading: &str) -> Option<Self> {
        let words = words(heading);
        let plain = words
            .iter()
            .filter(|it| Unit::named(it).is_none() && *it != "depth");
        Some(
            match String::from_iter(plain.map(String::as_str)).as_str() {
                "hole" | "holeid" | "holename" | "holeno" | "borehole" | "drillhole" | "bhid"
                | "dhid" | "well" | "wellname" | "孔号" | "钻孔" => Self::Hole,
                "from" | "top" | "start" | "depthfrom" | "fromdepth" | "mfrom" | "topdepth" => {
                    Self::From
                }
                "to" | "bottom" | "base" | "end" | "depthto" | "todepth" | "mto"
                | "bottomdepth" => Self::To,
                "unit" | "units" => Self::Unit,
                "rows" => Self::Rows,
                "corners" => Self::Corners,
                "lith" | "litho" | "lithcode" | "rockcode" => Self::Label,
                word => match (word.as_bytes(), Role::of(heading)) {
                    ([axis @ (b'x' | b'y'), corner @ b'1'..=b'4'], _) => {
                        Self::Coordinate(2 * (corner - b'1') + (axis - b'x'))
                    }
                    (_, Some(Role::File)) => Self::File,
                    (_, Some(Role::Label | Role::LooseLabel)) => Self::Label,
                    _ => return None,
                },
            },
        )
    }
}

pub(crate) fn words(heading: &str) -> Vec<String> {
    let words = heading.split(|c: char| !c.is_alphanumeric());
    words.filter(|it| !it.is_empty()).map(lower).collect()
}

fn has(row: &Row, heading: Heading) -> bool {
    row.filled().any(|cell| Heading::of(cell) == Some(heading))
}

pub(crate) fn heading_row(sheet: &Sheet, needed: &[Heading]) -> Option<usize> {
    let mut rows = sheet.rows.iter().take(MOST_TITLE_ROWS);
    rows.position(|row| needed.iter().all(|&heading| has(row, heading)))
}

/// Whether its rows are depths of a hole, and name no photo or specimen.
pub(crate) fn holds_intervals(sheet: &Sheet) -> bool {
    let names_photos = |cell: &String| matches!(Role::of(cell), Some(Role::File | Role::Specimen));
    heading_row(sheet, &[Heading::Hole, Heading::From, Heading::To])
        .is_some_and(|at| !sheet.rows[at].filled().any(names_photos))
}
