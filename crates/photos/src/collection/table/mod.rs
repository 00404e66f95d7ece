//! Labels from a table whose rows are photos or specimens.

mod columns;
pub(crate) mod depth_columns;
mod matching;
mod nearest;
mod samples;
mod sheet;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::classes::Label;
use super::folders::Place;
use super::frame::{Frame, Magnification};
use super::name::Name;
use super::specimens::{Rule, Source, Specimen};
use super::{CollectionSettings, Listed, Listing};
use crate::text::{fold, short_name};
use crate::{Error, Microns, Part};
use columns::Table;
pub(crate) use columns::{Role, quoted};
use matching::Photos;
pub(crate) use nearest::{NearestTables, folders_above};
pub(crate) use sheet::{Row, Sheet};

/// What programs write in a cell that has no value.
const BLANKS: [&str; 11] = [
    "", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none",
];

/// Labels the photos that have a table, and returns the others.
pub(super) fn label(
    places: Vec<Place>,
    settings: &CollectionSettings,
    rule: &Rule,
    listing: &mut Listing,
) -> Result<Vec<Place>, Error> {
    let mut by_table: BTreeMap<Option<PathBuf>, Vec<Place>> = BTreeMap::new();
    let mut nearest = NearestTables::named("labels");
    for place in places {
        let table = settings
            .labels
            .clone()
            .or_else(|| nearest.of(&place.file, &[&place.root]));
        by_table.entry(table).or_default().push(place);
    }
    let without_table = by_table.remove(&None).unwrap_or_default();
    for (file, places) in by_table
        .into_iter()
        .filter_map(|(file, places)| Some((file?, places)))
    {
        let way_out = if settings.labels.is_none() {
            ". To take labels from the folders instead, rename this file"
        } else {
            ""
        };
        let unusable = |problem| Error::Table {
            file: file.clone(),
            problem,
        };
        let table = open(&file, &Photos::new(&places, rule))
            .map_err(|problem| unusable(problem + way_out))?;
        let columns = Columns::new(&table, settings.level.as_deref());
        let columns = columns.map_err(|problem| match settings.level.clone() {
            Some(level) => Error::Level {
                level,
                problem: unusable(problem).to_string(),
            },
            None => unusable(problem),
        })?;
        apply(&table, &columns, &file, places, listing).map_err(unusable)?;
    }
    Ok(without_table)
}

pub(super) fn read_sheets(file: &Path) -> Result<Vec<sheet::Sheet>, String> {
    if fs::metadata(file).is_ok_and(|file| file.len() > sheet::MAX_BYTES) {
        let megabytes = sheet::MAX_BYTES >> 20;
        return Err(format!("a table may be at most {megabytes} MB"));
    }
    sheet::read(&fs::read(file).map_err(|error| error.to_string())?)
}

/// The sheets of `FILE`, or the one of `FILE#Sheet`.
pub(crate) fn chosen_sheets(spec: &Path) -> Result<Vec<Sheet>, String> {
    let text = spec.to_string_lossy();
    let Some((file, wanted)) = text.rsplit_once('#').filter(|_| !spec.exists()) else {
        return read_sheets(spec);
    };
    let mut sheets = read_sheets(Path::new(file))?;
    let names: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
    sheets.retain(|sheet| fold(wanted) == fold(&sheet.name));
    if sheets.is_empty() {
        let choice = choose(Path::new(file), &names);
        return Err(format!("there is no such sheet. The sheets are {choice}"));
    }
    Ok(sheets)
}

fn choose(file: &Path, sheets: &[String]) -> String {
    let example = sheets.first().map_or("", String::as_str);
    let (sheets, file) = (quoted(sheets), file.display());
    format!("{sheets}; choose one with --labels '{file}#{example}'")
}

/// Finds the one sheet that names the photos.
fn open(spec: &Path, photos: &Photos) -> Result<Table, String> {
    let sheets = chosen_sheets(spec)?;
    if sheets.iter().any(depth_columns::holds_intervals) {
        return Err(
            "it holds depth intervals, which `train` alone reads; the pieces that it cuts \
                    (RUN/pieces) are a collection like any other"
                .to_owned(),
        );
    }
    let is_one_of_many = sheets.len() > 1;
    let (mut tables, mut problems) = (Vec::new(), Vec::new());
    for sheet in sheets {
        let prefix = if is_one_of_many {
            format!("sheet \"{}\": ", sheet.name)
        } else {
            String::new()
        };
        match Table::new(sheet, photos) {
            Ok(table) => tables.push(table),
            Err(problem) => problems.push(prefix + &problem),
        }
    }
    if tables.len() > 1 {
        let names: Vec<String> = tables.into_iter().map(|table| table.sheet).collect();
        return Err(format!(
            "several sheets name these photos: {}",
            choose(spec, &names)
        ));
    }
    tables.pop().ok_or_else(|| problems.join("; "))
}

/// The columns in use, besides the key.
struct Columns {
    learnt: usize,
    finest: usize,
    family: Option<usize>,
    part: Option<usize>,
    light: Option<usize>,
    magnification: Option<usize>,
    microns: Option<usize>,
}

impl Columns {
    fn new(table: &Table, level: Option<&str>) -> Result<Self, String> {
        let learnt = table.learnt_column(level)?;
        let finest = table.label_column().unwrap_or(learnt);
        // A "Set" column may as well count field seasons.
        let holds_parts = |&column: &usize| {
            let cells = table.rows.iter().filter_map(|row| value(row, Some(column)));
            2 * cells.clone().filter_map(Part::named).count() > cells.count()
        };
        Ok(Self {
            learnt,
            finest,
            family: table
                .column(Role::Family)
                .filter(|&family| learnt == finest && family != learnt),
            part: table.column(Role::Part).filter(holds_parts),
            light: table.column(Role::Light),
            magnification: table.column(Role::Magnification),
            microns: table.column(Role::Microns),
        })
    }

    fn listed(&self, row: &Row, label: &str, sample: Option<&str>, mut place: Place) -> Listed {
        let magnification = value(row, self.magnification);
        let frame = Frame {
            light: value(row, self.light).and_then(|light| Name::new(light).frame.light),
            magnification: magnification
                .and_then(|text| Magnification::parse(text.trim_matches(['x', 'X', '×']))),
        };
        place.frame = frame.or(place.frame);
        place.part = value(row, self.part).and_then(Part::named).or(place.part);
        let specimen = |name: &str| Specimen {
            key: fold(name),
            name: name.to_owned(),
            source: Source::Table,
        };
        Listed {
            place,
            label: Label {
                name: label.to_owned(),
                family: value(row, self.family).unwrap_or("").to_owned(),
            },
            finest: fold(row.cell(self.finest)),
            specimen: sample.map(specimen),
            microns: value(row, self.microns).and_then(|cell| cell.parse().ok()),
        }
    }
}

pub(crate) fn value(row: &Row, column: Option<usize>) -> Option<&str> {
    Some(row.cell(column?))
        .filter(|cell| !BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank)))
}

fn apply(
    table: &Table,
    columns: &Columns,
    file: &Path,
    places: Vec<Place>,
    listing: &mut Listing,
) -> Result<(), String> {
    check_encoding(table, columns)?;
    check_one_photo_per_row(table, &places)?;
    for row in &table.rows {
        let microns = value(row, columns.microns).map(str::parse::<Microns>);
        (microns.transpose()).map_err(|problem| format!("row {}: {problem}", row.number))?;
    }
    let samples = samples::of_rows(table, columns.finest);
    let labelled_before = listing.photos.len();
    for (place, rows) in places.into_iter().zip(&table.matches.rows) {
        let sample = rows.iter().find_map(|&row| samples[row]);
        let rows = rows.iter().map(|&row| &table.rows[row]);
        let mut labels = rows.filter_map(|row| Some((row, value(row, Some(columns.learnt))?)));
        let Some((row, label)) = labels.next() else {
            listing.unlabelled.push(place);
            continue;
        };
        if let Some((other_row, other)) = labels.find(|(_, other)| fold(other) != fold(label)) {
            return Err(format!(
                "rows {} and {} give {} two labels, {label} and {other}; correct one, or name each photo with its folder",
                row.number,
                other_row.number,
                place.relative()
            ));
        }
        listing
            .photos
            .push(columns.listed(row, label, sample, place));
    }
    let [key, learnt] = [table.key, columns.learnt].map(|column| &table.headings[column]);
    if listing.photos.len() == labelled_before {
        return Err(format!(
            "column \"{learnt}\" is empty for every photo; choose another with --level COLUMN"
        ));
    }
    listing.notes.push(format!(
        "Labels come from column \"{learnt}\" of {}, with a row per {} (column \"{key}\"). --level COLUMN learns another.", short_name(file),
        if table.matches.names_files { "photo" } else { "specimen" },
    ));
    listing.rows_without_photos.extend(unused_rows(table));
    Ok(())
}

fn check_encoding(table: &Table, columns: &Columns) -> Result<(), String> {
    let used = [
        Some(table.key),
        Some(columns.learnt),
        columns.family,
        table.column(Role::Specimen),
    ];
    let mut cells = table.rows.iter().flat_map(|row| {
        used.into_iter()
            .flatten()
            .map(move |column| (row, row.cell(column)))
    });
    cells
        .find(|(_, cell)| cell.contains(char::REPLACEMENT_CHARACTER))
        .map_or(Ok(()), |(row, cell)| {
            Err(format!(
                "row {} (\"{cell}\") is not UTF-8 text; save the table as \"CSV UTF-8\" or as xlsx",
                row.number
            ))
        })
}

/// A row that says `1.jpg` cannot label the `1.jpg` of two folders.
fn check_one_photo_per_row(table: &Table, places: &[Place]) -> Result<(), String> {
    let mut first_match: HashMap<usize, &Place> = HashMap::new();
    for (place, rows) in places
        .iter()
        .zip(&table.matches.rows)
        .filter(|_| table.matches.names_files)
    {
        for &row in rows {
            let first = *first_match.entry(row).or_insert(place);
            if (&first.levels, first.part) != (&place.levels, place.part) {
                let row = &table.rows[row];
                return Err(format!(
                    "row {} (\"{}\") fits both {} and {}; name each photo with its folder",
                    row.number,
                    row.cell(table.key),
                    first.file.display(),
                    place.file.display()
                ));
            }
        }
    }
    Ok(())
}

/// Leaves out notes and totals, which fill one cell of their row.
fn unused_rows(table: &Table) -> impl Iterator<Item = String> {
    let mut is_used = vec![false; table.rows.len()];
    table
        .matches
        .rows
        .iter()
        .flatten()
        .for_each(|&row| is_used[row] = true);
    let unused = table
        .rows
        .iter()
        .zip(is_used)
        .filter(|(row, is_used)| !is_used && row.filled().count() > 1);
    unused.map(|(row, _)| format!("{} (row {})", row.cell(table.key), row.number))
}
