//! A small table that is said once, and then shown on a page or a terminal, or saved.

use std::path::Path;

use askama::Template;

use crate::Result;
use crate::table::{Cell, TableWriter};
use crate::words::score;

/// Every row has the same fields.
#[derive(Debug, Clone, Default, Template)]
#[template(path = "sheet.html")]
pub struct Sheet {
    rows: Vec<Vec<Field>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Field {
    /// Its column's name in a file. Without one, it is only shown.
    key: String,
    /// Its column's heading. Without one, it is only saved.
    title: String,
    value: Value,
}

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Text(String),
    Link {
        text: String,
        target: String,
    },
    /// Words that line up as numbers do.
    Figure(Option<String>),
    Count(Option<usize>),
    /// Shown to a tenth of a percent, since good networks differ by less than one.
    Share(Option<f64>),
    Score(Option<f64>),
    /// Shown with so many decimals.
    Number(Option<f64>, usize),
}

impl Value {
    pub fn both(self, key: &str, title: &str) -> Field {
        Field {
            key: key.to_owned(),
            title: title.to_owned(),
            value: self,
        }
    }

    pub fn shown(self, title: &str) -> Field {
        self.both("", title)
    }

    pub fn saved(self, key: &str) -> Field {
        self.both(key, "")
    }

    fn words(&self) -> Option<String> {
        match self {
            Self::Text(text) | Self::Link { text, .. } => Some(text.clone()),
            Self::Figure(text) => text.clone(),
            Self::Count(count) => count.map(|count| count.to_string()),
            Self::Share(share) => share.map(|share| format!("{:.1}%", 100.0 * share)),
            Self::Score(value) => value.map(score),
            Self::Number(number, decimals) => number.map(|number| format!("{number:.decimals$}")),
        }
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Text(text) | Self::Link { text, .. } => Cell::Text(text),
            Self::Figure(text) => text.as_deref().map_or(Cell::Empty, Cell::Text),
            Self::Count(count) => count.map_or(Cell::Empty, Cell::Count),
            Self::Share(number) | Self::Score(number) | Self::Number(number, _) => {
                number.map(|number| number as f32).into()
            }
        }
    }
}

impl Field {
    /// Saved, and not shown.
    pub fn hidden(self) -> Self {
        self.value.saved(&self.key)
    }

    fn is_name(&self) -> bool {
        matches!(self.value, Value::Text(_) | Value::Link { .. })
    }

    fn words(&self) -> String {
        self.value.words().unwrap_or_else(|| "–".to_owned())
    }
}

impl FromIterator<Vec<Field>> for Sheet {
    fn from_iter<T: IntoIterator<Item = Vec<Field>>>(rows: T) -> Self {
        Self {
            rows: rows.into_iter().collect(),
        }
    }
}

impl Sheet {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn headings(&self) -> Vec<&str> {
        self.first_row()
            .into_iter()
            .map(|field| &*field.title)
            .collect()
    }

    /// How many of the first columns hold names, and not figures.
    pub fn name_columns(&self) -> usize {
        let last = self.first_row().into_iter().rposition(Field::is_name);
        last.map_or(0, |column| column + 1)
    }

    pub fn lines(&self) -> Vec<Vec<String>> {
        let words = |row: Vec<&Field>| row.into_iter().map(Field::words).collect();
        self.visible().into_iter().map(words).collect()
    }

    /// With every digit. The extension of `path` chooses the format.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut table = TableWriter::create(path, self.keys())?;
        for row in &self.rows {
            table.row(saved(row).map(|field| field.value.cell()))?;
        }
        table.finish()
    }

    /// The headings of its saved form.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        (self.rows.iter().take(1)).flat_map(|row| saved(row).map(|field| &*field.key))
    }

    fn first_row(&self) -> Vec<&Field> {
        self.visible().into_iter().next().unwrap_or_default()
    }

    /// Without the columns in which there is nothing to see.
    fn visible(&self) -> Vec<Vec<&Field>> {
        let is_filled = |column: usize| {
            let mut fields = self.rows.iter().map(|row| &row[column]);
            fields.any(|field| !field.title.is_empty() && field.value.words().is_some())
        };
        let width = self.rows.first().map_or(0, Vec::len);
        let columns: Vec<usize> = (0..width).filter(|&column| is_filled(column)).collect();
        (self.rows.iter())
            .map(|row| columns.iter().map(|&column| &row[column]).collect())
            .collect()
    }
}

fn saved(row: &[Field]) -> impl Iterator<Item = &Field> {
    row.iter().filter(|field| !field.key.is_empty())
}
