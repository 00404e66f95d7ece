//! Tables written row by row, as CSV or xlsx, in constant memory.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use calamine::{Reader, Xlsx};
use lithoscope_core::AtomicFile;
use lithoscope_photos::text::unguarded;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub enum Cell<'a> {
    /// Never read as a formula by a spreadsheet.
    Text(&'a str),
    Number(f32),
    /// Stays as it is typed in a workbook, where 0.1 in 32 bits would grow digits.
    Exact(f64),
    Count(usize),
    Empty,
}

impl From<Option<f32>> for Cell<'_> {
    fn from(number: Option<f32>) -> Self {
        number.map_or(Self::Empty, Self::Number)
    }
}

impl From<bool> for Cell<'_> {
    fn from(flag: bool) -> Self {
        Self::Text(if flag { "true" } else { "false" })
    }
}

/// The file appears, whole, at [`finish`](Self::finish).
pub struct TableWriter {
    path: PathBuf,
    sheet: Sheet,
}

enum Sheet {
    Csv(Box<csv::Writer<AtomicFile>>),
    Xlsx {
        file: AtomicFile,
        workbook: Box<Workbook>,
        rows: u32,
    },
}

impl TableWriter {
    /// The extension of `path` chooses the format.
    pub fn create<'a>(path: &Path, header: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let file = || AtomicFile::create(path);
        let sheet = match extension.to_str() {
            Some("csv") => file().map(|file| Sheet::Csv(Box::new(csv::Writer::from_writer(file)))),
            Some("xlsx") => file().and_then(|file| Sheet::xlsx(file).map_err(io::Error::other)),
            _ => return Err(Error::TableFormat(path.to_owned())),
        };
        let mut table = Self {
            path: path.to_owned(),
            sheet: sheet.map_err(failed(path))?,
        };
        table.row(header.into_iter().map(Cell::Text))?;
        Ok(table)
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        let written = match &mut self.sheet {
            Sheet::Csv(writer) => writer
                .write_record(cells.into_iter().map(csv_field))
                .map_err(io::Error::from),
            Sheet::Xlsx { workbook, rows, .. } => {
                *rows += 1;
                xlsx_row(workbook, *rows - 1, cells).map_err(io::Error::other)
            }
        };
        written.map_err(failed(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let file = match self.sheet {
            Sheet::Csv(writer) => writer.into_inner().map_err(|error| error.into_error()),
            Sheet::Xlsx {
                mut file,
                mut workbook,
                ..
            } => workbook
                .save_to_writer(&mut file)
                .map(|()| file)
                .map_err(io::Error::other),
        };
        file.and_then(AtomicFile::commit)
            .map_err(failed(&self.path))
    }
}

impl Sheet {
    fn xlsx(file: AtomicFile) -> std::result::Result<Self, XlsxError> {
        let mut workbook = Box::new(Workbook::new());
        workbook
            .add_worksheet_with_constant_memory()?
            .set_freeze_panes(1, 0)?
            .set_row_format(0, &Format::new().set_bold())?
            .set_column_width(0, 48)?
            .set_column_range_width(1, 4, 18)?;
        Ok(Self::Xlsx {
            file,
            workbook,
            rows: 0,
        })
    }
}

/// The first row of a CSV or xlsx file; `None` if it is neither.
pub fn header(path: &Path) -> Option<Vec<String>> {
    if let Ok(mut workbook) = calamine::open_workbook::<Xlsx<_>, _>(path) {
        return workbook.worksheet_range_at(0)?.ok()?.headers();
    }
    Some(
        csv::Reader::from_path(path)
            .ok()?
            .headers()
            .ok()?
            .iter()
            .map(String::from)
            .collect(),
    )
}

/// The rows below the header of a CSV file that a [`TableWriter`] wrote; `None` if it cannot be read.
pub fn read_csv<const COLUMNS: usize>(path: &Path) -> Option<Vec<[String; COLUMNS]>> {
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.ok()?;
        let cell = |column| record.get(column).unwrap_or_default();
        Some(std::array::from_fn(|at| unguarded(cell(at)).to_owned()))
    };
    csv::Reader::from_path(path)
        .ok()?
        .records()
        .map(row)
        .collect()
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Write {
        path: path.to_owned(),
        cause,
    }
}

fn csv_field(cell: Cell<'_>) -> Cow<'_, [u8]> {
    let text = match cell {
        // CSV has no types: a leading apostrophe is what keeps a spreadsheet from running the text.
        Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}")
        }
        Cell::Text(text) => return text.as_bytes().into(),
        Cell::Number(number) => number.to_string(),
        Cell::Exact(number) => number.to_string(),
        Cell::Count(count) => count.to_string(),
        Cell::Empty => String::new(),
    };
    text.into_bytes().into()
}

fn xlsx_row<'a>(
    workbook: &mut Workbook,
    row: u32,
    cells: impl IntoIterator<Item = Cell<'a>>,
) -> std::result::Result<(), XlsxError> {
    let sheet = workbook.worksheet_from_index(0)?;
    for (cell, column) in cells.into_iter().zip(0..) {
        match cell {
            Cell::Text(text) => sheet.write_string(row, column, text)?,
            Cell::Number(number) => sheet.write_number(row, column, number)?,
            Cell::Exact(number) => sheet.write_number(row, column, number)?,
            Cell::Count(count) => sheet.write_number(row, column, count as f64)?,
            Cell::Empty => continue,
        };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use calamine::Data;

    use super::*;

    fn write(path: &Path) -> TableWriter {
        let mut table = TableWriter::create(path, ["file", "label", "p", "note"]).unwrap();
        let row = [
            Cell::Text("=1+1"),
            Cell::Text("糜棱岩, 007"),
            Cell::Number(-0.25),
            Cell::Empty,
        ];
        table.row(row).unwrap();
        table
    }

    #[test]
    fn text_stays_text_in_csv() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.CSV");
        write(&path).finish().unwrap();
        let expected = "file,label,p,note\n'=1+1,\"糜棱岩, 007\",-0.25,\n";
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }

    #[test]
    fn text_stays_text_in_xlsx() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.xlsx");
        write(&path).finish().unwrap();
        let mut workbook: Xlsx<_> = calamine::open_workbook(path).unwrap();
        let sheet = workbook.worksheet_range_at(0).unwrap().unwrap();
        let text = |text: &str| Data::String(text.into());
        let expected = [
            text("=1+1"),
            text("糜棱岩, 007"),
            Data::Float(-0.25),
            Data::Empty,
        ];
        assert_eq!(sheet.rows().nth(1).unwrap(), expected);
    }

    #[test]
    fn an_unfinished_table_leaves_the_old_one_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        fs::write(&path, "old").unwrap();
        drop(write(&path));
        assert_eq!(fs::read_to_string(path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
