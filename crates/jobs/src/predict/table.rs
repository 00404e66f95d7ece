//! Predictions as the rows of a table.

use std::path::Path;

use lithoscope_core::Card;
use lithoscope_report::table::{Cell, TableWriter};

use super::{By, Naming, Prediction};
use crate::{Result, output};

/// With the last, these tell a table of ours. The file or the specimen comes before them.
const SECOND_COLUMNS: [&str; 2] = ["label", "confidence"];
const LAST_COLUMN: &str = "error";

pub(crate) struct Table {
    writer: TableWriter,
    columns: usize,
}

pub(crate) fn probability_columns(classes: &[String]) -> Vec<String> {
    classes.iter().map(|class| format!("p({class})")).collect()
}

impl Table {
    pub fn create(path: &Path, card: &Card, by: By) -> Result<Self> {
        output::prepare_table(path, |header| match header {
            [_, label, confidence, .., last] => {
                [label, confidence] == SECOND_COLUMNS && last == LAST_COLUMN
            }
            _ => false,
        })?;

        let mut header = vec![if by == By::Photo { "file" } else { "specimen" }];
        header.extend(SECOND_COLUMNS);
        header.push("unfamiliar");
        if !card.levels().is_empty() {
            header.extend(["family", "family_confidence"]);
        }
        header.extend(["second", "third"]);
        let probabilities = probability_columns(&card.classes);
        header.extend(probabilities.iter().map(String::as_str));
        header.extend((by == By::Specimen).then_some("photos"));
        header.push(LAST_COLUMN);
        Ok(Self {
            columns: header.len(),
            writer: TableWriter::create(path, header)?,
        })
    }

    pub fn add(&mut self, prediction: &Prediction) -> Result<()> {
        let (mut row, error) = match prediction {
            Prediction::Identified(it) => (cells(&it.file, &it.naming, it.unfamiliar), Cell::Empty),
            Prediction::Specimen(it) => {
                let mut row = cells(&it.specimen, &it.naming, it.unfamiliar);
                row.push(Cell::Count(it.files.len()));
                (row, Cell::Empty)
            }
            Prediction::Unreadable { file, error } => (vec![Cell::Text(file)], Cell::Text(error)),
        };
        row.resize(self.columns - 1, Cell::Empty);
        Ok(self.writer.row(row.into_iter().chain([error]))?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.writer.finish()?)
    }
}

fn cells<'a>(name: &'a str, naming: &'a Naming, unfamiliar: bool) -> Vec<Cell<'a>> {
    let mut row = vec![
        Cell::Text(name),
        Cell::Text(&naming.label),
        Cell::Number(naming.confidence),
        unfamiliar.into(),
    ];
    if let Some(family) = &naming.family {
        row.extend([Cell::Text(&family.name), Cell::Number(family.confidence)]);
    }
    let runner_up = |rank: usize| naming.top.get(rank).map(|each| Cell::Text(&each.label));
    row.extend([1, 2].map(|rank| runner_up(rank).unwrap_or(Cell::Empty)));
    row.extend(naming.probabilities.values().copied().map(Cell::Number));
    row
}
