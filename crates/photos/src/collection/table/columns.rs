//! Finding a sheet's heading row, and what each column is for.

use std::collections::HashSet;

use super::matching::{Matches, Photos};
use super::sheet::{Row, Sheet};
use crate::text::{fold, lower};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    File,
    Specimen,
    Label,
    /// A heading that is the label only where nothing says so more plainly.
    LooseLabel,
    Family,
    Part,
    Light,
    Magnification,
    Microns,
}

impl Role {
    pub fn of(heading: &str) -> Option<Self> {
        let mut word = lower(heading.split(['(', '[']).next().unwrap_or(heading));
        word.retain(char::is_alphabetic);
        let suffixes = [
            "names", "name", "number", "code", "path", "id", "no", "nr", "s",
        ];
        let stems = suffixes
            .iter()
            .filter_map(|suffix| word.strip_suffix(suffix));
        Self::of_word(&word).or_else(|| stems.into_iter().find_map(Self::of_word))
    }

    fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "file" | "path" | "image" | "imagefile" | "img" | "photo" | "photofile"
            | "photograph" | "picture" | "foto" | "datei" | "fichier" | "archivo" | "文件"
            | "文件名" | "图片" => Self::File,
            "specimen" | "sample" | "section" | "thinsection" | "slide" | "probe" | "muestra"
            | "amostra" | "échantillon" | "样品" | "样品号" | "样品编号" | "薄片号" => {
                Self::Specimen
            }
            "label" | "class" | "rockname" | "rocktype" | "rockclass" | "lithology" | "facies"
            | "lithofacies" | "microfacies" | "gestein" | "roche" | "roca" | "rocha" | "岩性"
            | "岩石名称" | "类别" | "标签" => Self::Label,
            "rock" | "name" | "type" | "category" | "classification" => Self::LooseLabel,
            "family" | "rockfamily" | "大类" => Self::Family,
            "part" | "split" | "set" | "subset" | "partition" => Self::Part,
            "light" | "illumination" | "polarisation" | "polarization" | "nicols" => Self::Light,
            "magnification" | "objective" | "mag" => Self::Magnification,
            "microns" | "micronsperpixel" | "mpp" | "μmperpixel" | "umperpixel" | "μmpixel"
            | "umpixel" | "μmpx" | "umpx" => Self::Microns,
            "fieldno" | "fieldnumber" | "fieldid" | "samplelabel" | "specimenlabel" => {
                Self::Specimen
            }
            _ if word.ends_with("sample") || word.ends_with("specimen") => Self::Specimen,
            _ => return None,
        })
    }
}

/// A sheet whose rows have been matched to photos.
pub(super) struct Table {
    pub sheet: String,
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// The column that names photos or specimens.
    pub key: usize,
    pub matches: Matches,
}

impl Table {
    /// Fails where no column names any of the photos.
    pub fn new(sheet: Sheet, photos: &Photos) -> Result<Self, String> {
        let (headings, rows) = split_heading(sheet.rows, photos)?;
        let matched = |column: usize| {
            let cells: Vec<&str> = rows.iter().map(|row| row.cell(column)).collect();
            let matches =
                photos.match_cells(&cells, Role::of(&headings[column]) == Some(Role::File));
            (matches.count() > 0).then_some((column, matches))
        };
        let with_role = |role| {
            columns_with(&headings, role)
                .into_iter()
                .filter_map(matched)
        };
        let mut keys: Vec<(usize, Matches)> = with_role(Some(Role::File)).collect();
        if keys.is_empty() {
            keys.extend(with_role(Some(Role::Specimen)));
        }
        if keys.is_empty() {
            // Labels also turn up in photos' names, but unlike keys they repeat.
            let is_key = |(column, _): &(usize, Matches)| {
                let values: HashSet<&str> = rows.iter().map(|row| row.cell(*column)).collect();
                2 * values.len() > rows.len()
            };
            keys.extend(
                with_role(None)
                    .chain(with_role(Some(Role::LooseLabel)))
                    .filter(is_key),
            );
        }
        let merit = |(_, matches): &(usize, Matches)| (matches.names_files, matches.count());
        keys.sort_by_key(|key| std::cmp::Reverse(merit(key)));
        if let [first, second, ..] = keys.as_slice()
            && merit(first) == merit(second)
            && first.1.rows != second.1.rows
        {
            return Err(format!(
                "both \"{}\" and \"{}\" could name the photos; head the right column \"file\" or \"specimen\"",
                headings[first.0], headings[second.0]
            ));
        }
        let Some((key, matches)) = keys.into_iter().next() else {
            return Err(format!(
                "no column names any of the photos (such as {}) or their specimens. The columns are {}",
                photos.example(),
                quoted(&headings)
            ));
        };
        Ok(Self {
            sheet: sheet.name,
            headings,
            rows,
            key,
            matches,
        })
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns(role).first().copied()
    }

    pub fn columns(&self, role: Role) -> Vec<usize> {
        columns_with(&self.headings, Some(role))
    }

    /// The column that holds the most detailed labels, if it is clear which that is.
    pub fn label_column(&self) -> Option<usize> {
        let by_role = |role| columns_with(&self.headings, role);
        let mut unknown = by_role(None);
        unknown.retain(|&column| self.rows.iter().any(|row| !row.cell(column).is_empty()));
        let tiers = [
            self.named("label"),
            by_role(Some(Role::Label)),
            by_role(Some(Role::LooseLabel)),
            unknown,
        ];
        let mut tiers = tiers.into_iter().map(|mut tier| {
            tier.retain(|&column| column != self.key);
            tier
        });
        match tiers.find(|tier| !tier.is_empty())?.as_slice() {
            &[column] => Some(column),
            _ => None,
        }
    }

    /// The column that `--level` names, or the label column without it.
    pub fn learnt_column(&self, level: Option<&str>) -> Result<usize, String> {
        let column = match level.map(|level| (self.named(level), fold(level))) {
            Some((named, _)) if named.len() > 1 => {
                return Err(format!(
                    "{} columns are headed \"{}\"; rename one",
                    named.len(),
                    self.headings[named[0]]
                ));
            }
            Some((named, _)) if named.len() == 1 => Some(named[0]),
            Some((_, level)) if level == "family" => self.column(Role::Family),
            Some((_, level)) if level != "label" && level != "class" => None,
            _ => self.label_column(),
        };
        column.ok_or_else(|| {
            let problem = match level {
                Some(level) => format!("it has no column \"{level}\""),
                None => "it is not clear which column holds the labels".to_owned(),
            };
            format!(
                "{problem}. The columns are {}; choose one with --level COLUMN",
                quoted(&self.headings)
            )
        })
    }

    fn named(&self, name: &str) -> Vec<usize> {
        (0..self.headings.len())
            .filter(|&column| fold(&self.headings[column]) == fold(name))
            .collect()
    }
}

fn columns_with(headings: &[String], role: Option<Role>) -> Vec<usize> {
    (0..headings.len())
        .filter(|&column| Role::of(&headings[column]) == role)
        .collect()
}

pub(crate) fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names
        .into_iter()
        .map(|name| format!("\"{name}\""))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Separates the headings from the rows below them, and drops any titles above.
fn split_heading(mut rows: Vec<Row>, photos: &Photos) -> Result<(Vec<String>, Vec<Row>), String> {
    const MAX_TITLE_ROWS: usize = 50;
    const MAX_COLUMNS: usize = 1000;
    let names_a_file = |row: &Row| row.filled().any(|cell| photos.has_file(cell));
    let above_data = rows
        .iter()
        .take(MAX_TITLE_ROWS)
        .take_while(|row| !names_a_file(row));
    let merit = |row: &Row| {
        let roles: Vec<Role> = row.filled().filter_map(|cell| Role::of(cell)).collect();
        (
            roles.len(),
            if roles.is_empty() {
                row.filled().count().min(2)
            } else {
                row.filled().count()
            },
        )
    };
    let candidates = above_data
        .enumerate()
        .filter(|(_, row)| row.filled().count() > 1);
    let heading = candidates
        .min_by_key(|(_, row)| std::cmp::Reverse(merit(row)))
        .filter(|(_, row)| merit(row).0 > 0 || !row.filled().any(|cell| photos.has_specimen(cell)))
        .map(|(at, _)| at);
    let mut headings = heading
        .and_then(|at| rows.drain(..=at).next_back())
        .map(|row| row.cells)
        .unwrap_or_default();
    // Tables pasted one below another repeat their headings.
    rows.retain(|row| row.cells != headings);
    repeat_dittos(&mut rows);

    let used = |cells: &[String]| {
        cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1)
    };
    let width = rows
        .iter()
        .map(|row| used(&row.cells))
        .max()
        .ok_or("it has no rows")?;
    if let Some(row) = rows
        .iter()
        .find(|row| heading.is_some() && used(&row.cells) > headings.len())
    {
        return Err(format!(
            "row {} has more cells than there are headings; put quotes around any text that holds the separator",
            row.number
        ));
    }
    if width > MAX_COLUMNS {
        return Err(format!(
            "it has {width} columns, over the limit of {MAX_COLUMNS}"
        ));
    }
    headings.resize(width.max(used(&headings)), String::new());
    for (number, heading) in (1..)
        .zip(&mut headings)
        .filter(|(_, heading)| heading.is_empty())
    {
        *heading = format!("column {number}");
    }
    Ok((headings, rows))
}

/// Replaces each ditto mark by the cell above it.
fn repeat_dittos(rows: &mut [Row]) {
    const DITTOS: [&str; 15] = [
        "\"",
        "''",
        "”",
        "“",
        "„",
        "〃",
        "-\"-",
        "↑",
        "ditto",
        "do",
        "idem",
        "same",
        "asabove",
        "sameasabove",
        "同上",
    ];
    for below in 1..rows.len() {
        for column in 0..rows[below].cells.len() {
            let cell = rows[below].cell(column);
            if cell.len() <= 16 && DITTOS.contains(&fold(cell).as_str()) {
                rows[below].cells[column] = rows[below - 1].cell(column).to_owned();
            }
        }
    }
}
