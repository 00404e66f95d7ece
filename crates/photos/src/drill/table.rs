//! Tables whose rows have a hole and two depths.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Span, Unit};
use crate::Error;
use crate::collection::table::depth_columns::{Heading, heading_row, words};
use crate::collection::table::{Row, chosen_sheets, quoted, value};
use crate::text::fold;

/// The rows of every sheet that has the needed columns.
pub(super) struct Table {
    pub lines: Vec<Line>,
}

pub(super) struct Line {
    pub hole: String,
    pub span: Span,
    row: Row,
    head: Arc<Head>,
}

struct Head {
    file: PathBuf,
    cells: Vec<String>,
    kinds: Vec<Option<Heading>>,
}

impl Table {
    pub fn open(file: &Path, needed: &[Heading]) -> Result<Self, Error> {
        let unusable = |problem| Error::Table {
            file: file.to_owned(),
            problem,
        };
        let mut lines: Vec<Line> = Vec::new();
        for mut sheet in chosen_sheets(file).map_err(unusable)? {
            let Some(at) = heading_row(&sheet, needed) else {
                continue;
            };
            let rows = sheet.rows.split_off(at + 1);
            let cells = sheet.rows.swap_remove(at).cells;
            let head = Arc::new(Head {
                file: file.to_owned(),
                kinds: cells.iter().map(|cell| Heading::of(cell)).collect(),
                cells,
            });
            let first = lines.len();
            for row in rows.into_iter().filter(|row| row.cells != head.cells) {
                let above = lines[first..].last().map(|line| line.hole.as_str());
                lines.extend(Line::new(row, &head, above)?);
            }
        }
        if lines.is_empty() {
            let needed = Vec::from_iter(needed.iter().map(|it| format!("{it:?}").to_lowercase()));
            let needed = quoted(&needed);
            return Err(unusable(format!(
                "it needs rows under the columns {needed}"
            )));
        }
        Ok(Self { lines })
    }
}

impl Head {
    fn columns(&self, heading: Heading) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(move |&column| self.kinds[column] == Some(heading))
    }

    fn cell<'a>(&self, row: &'a Row, heading: Heading) -> Option<&'a str> {
        value(row, self.columns(heading).next())
    }

    fn fault(&self, row: &Row, problem: &str) -> Error {
        Error::Table {
            file: self.file.clone(),
            problem: format!("row {}: {problem}", row.number),
        }
    }
}

impl Line {
    /// `None` for a note. A row without a hole has the one `above`.
    fn new(row: Row, head: &Arc<Head>, above: Option<&str>) -> Result<Option<Self>, Error> {
        let [hole, from, to, unit] = [Heading::Hole, Heading::From, Heading::To, Heading::Unit]
            .map(|it| head.cell(&row, it));
        let fault = |problem: &str| head.fault(&row, problem);
        if from.or(to).is_none() {
            return Ok(None);
        } else if row
            .filled()
            .any(|it| it.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(fault(
                "it is not UTF-8 text; save the table as \"CSV UTF-8\" or as xlsx",
            ));
        } else if row
            .cells
            .iter()
            .skip(head.cells.len())
            .any(|it| !it.is_empty())
        {
            return Err(fault(
                "it has more cells than there are headings; use decimal points",
            ));
        }
        let headed = [Heading::From, Heading::To]
            .map(|it| head.columns(it))
            .into_iter()
            .flatten();
        let mut headed = headed.flat_map(|column| words(&head.cells[column]));
        let unit = (unit.and_then(Unit::named)).or_else(|| headed.find_map(|it| Unit::named(&it)));
        let span = Span::parse(from.unwrap_or_default(), to.unwrap_or_default(), unit);
        Ok(Some(Self {
            span: span.map_err(|problem| fault(&problem))?,
            hole: hole
                .or(above)
                .ok_or_else(|| fault("it names no hole"))?
                .to_owned(),
            head: Arc::clone(head),
            row,
        }))
    }

    pub fn table(&self) -> &Path {
        &self.head.file
    }

    pub fn number(&self) -> u64 {
        self.row.number
    }

    pub fn cell(&self, heading: Heading) -> Option<&str> {
        self.head.cell(&self.row, heading)
    }

    /// From the column that `level` names, or from the only one that holds labels.
    pub fn label(&self, level: Option<&str>) -> Result<Option<&str>, Error> {
        let Head { file, cells, .. } = &*self.head;
        let wanted = fold(level.unwrap_or("label"));
        let named = cells.iter().position(|cell| fold(cell) == wanted);
        match (
            named,
            level,
            &Vec::from_iter(self.head.columns(Heading::Label))[..],
        ) {
            (Some(column), _, _) | (None, None, &[column]) => Ok(value(&self.row, Some(column))),
            _ => Err(Error::Table {
                file: file.clone(),
                problem: format!(
                    "it is not clear which column holds the labels. The columns are {}; choose \
                     one with --level COLUMN",
                    quoted(cells)
                ),
            }),
        }
    }

    pub fn fault(&self, problem: &str) -> Error {
        self.head.fault(&self.row, problem)
    }
}
