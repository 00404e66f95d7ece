//! The cells of a CSV, TSV or workbook file, as text.

use std::io::Cursor;

use calamine::{Data, Range, Reader, SheetVisible, Sheets};

use super::columns::Role;
use super::depth_columns::Heading;
use crate::text::{tidy, unguarded};

/// Far above a million rows of labels.
pub(super) const MAX_BYTES: u64 = 256 << 20;

pub(crate) struct Sheet {
    pub name: String,
    /// Only rows that hold something.
    pub rows: Vec<Row>,
}

pub(crate) struct Row {
    /// As a spreadsheet shows it, from 1.
    pub number: u64,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sheet>, String> {
    let is_workbook = bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0");
    let mut sheets = if is_workbook {
        workbook(bytes).map_err(|error| format!("the workbook cannot be read: {error}"))?
    } else {
        vec![delimited(&encoding_rs::UTF_8.decode(bytes).0)]
    };
    sheets
        .iter_mut()
        .for_each(|sheet| sheet.rows.retain(|row| row.filled().next().is_some()));
    Ok(sheets)
}

fn workbook(bytes: &[u8]) -> Result<Vec<Sheet>, calamine::Error> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let visible = book
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible);
    let names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
    let mut sheets = Vec::new();
    for name in names {
        let range = book.worksheet_range(&name)?;
        let merged = match &mut book {
            Sheets::Xlsx(book) if !range.is_empty() => book.merge_cells_by_sheet_name(&name)?,
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(&name).unwrap_or_default(),
            _ => Vec::new(),
        };
        sheets.push(Sheet {
            name,
            rows: rows(&range, &merged),
        });
    }
    Ok(sheets)
}

/// A cell merged down several rows speaks for each of them.
fn rows(range: &Range<Data>, merged: &[calamine::Dimensions]) -> Vec<Row> {
    let (top, left) = range.start().unwrap_or_default();
    let row = |(number, cells): (u64, &[Data])| Row {
        number,
        cells: cells.iter().map(|cell| tidy(&cell.to_string())).collect(),
    };
    let mut rows: Vec<Row> = (u64::from(top) + 1..).zip(range.rows()).map(row).collect();
    for block in merged {
        let (Some(first), Some(column)) = (
            block.start.0.checked_sub(top),
            block.start.1.checked_sub(left),
        ) else {
            continue;
        };
        let height = block.end.0.saturating_sub(block.start.0) as usize + 1;
        let spanned = rows.iter_mut().skip(first as usize).take(height);
        let mut cells = spanned.filter_map(|row| row.cells.get_mut(column as usize));
        if let Some(value) = cells.next() {
            cells.for_each(|cell| cell.clone_from(value));
        }
    }
    rows
}

/// Splits at the separator that brings out the most known headings, or else the most rows.
fn delimited(text: &str) -> Sheet {
    const SAMPLE: usize = 50;
    // A space after the separator would hide the quotes of the next cell from the reader.
    let text = text.replace(", \"", ",\"").replace("; \"", ";\"");
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // The reader places a record before the empty lines that lead up to it.
    let line = |position: &csv::Position| {
        let rest = text.as_bytes().iter().skip(position.byte() as usize);
        position.line() + rest.take_while(|&&byte| byte == b'\n').count() as u64
    };
    let split = |separator: u8| {
        let mut reader = csv::ReaderBuilder::new();
        reader
            .delimiter(separator)
            .has_headers(false)
            .flexible(true);
        // Reading text from memory, with rows of any length, has no way to fail.
        reader
            .from_reader(text.as_bytes())
            .into_records()
            .flatten()
            .map(|record| Row {
                number: record.position().map_or(0, line),
                cells: record.iter().map(unguarded).map(tidy).collect(),
            })
    };
    let merit = |separator: &u8| {
        let rows: Vec<Row> = split(*separator)
            .take(SAMPLE)
            .filter(|row| row.filled().count() > 1)
            .collect();
        let is_known = |cell: &&String| Role::of(cell).is_some() || Heading::of(cell).is_some();
        let known = |row: &Row| row.filled().filter(is_known).count();
        (
            rows.iter().map(known).max().filter(|&known| known > 1),
            rows.len(),
        )
    };
    let separator = (*b"|,;\t").into_iter().max_by_key(merit).unwrap_or(b',');
    Sheet {
        name: String::new(),
        rows: split(separator).collect(),
    }
}
