//! Matching a column's cells to photos: by file name, or by the specimen in a name or folder.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::collection::folders::{Place, names};
use crate::collection::name::{self, Token};
use crate::collection::specimens::Rule;
use crate::find::is_photo_extension;
use crate::text::fold;

/// For each photo, the rows that name it.
pub(super) struct Matches {
    pub rows: Vec<Vec<usize>>,
    /// Whether the rows are photos, rather than specimens.
    pub names_files: bool,
}

impl Matches {
    pub fn count(&self) -> usize {
        self.rows.iter().filter(|rows| !rows.is_empty()).count()
    }
}

/// The ways in which a cell may name one photo, each list with the likeliest first.
struct Aliases {
    /// The folders of its absolute path and its file name, folded.
    path: Vec<String>,
    /// How many of those lie below the folder that the user named.
    depth: usize,
    stem: String,
    folders: Vec<String>,
    parts_of_name: Vec<String>,
}

pub(super) struct Photos<'a> {
    places: &'a [Place],
    aliases: Vec<Aliases>,
    file_names: HashSet<String>,
}

impl<'a> Photos<'a> {
    pub fn new(places: &'a [Place], rule: &Rule) -> Self {
        let aliases = |place: &Place| Aliases {
            path: split_path(
                &names(&std::path::absolute(&place.file).unwrap_or_default()).join("/"),
            ),
            depth: place.relative().split('/').count(),
            stem: fold(&place.stem()),
            folders: place
                .levels
                .iter()
                .rev()
                .map(|folder| specimen_key(folder))
                .collect(),
            parts_of_name: (rule
                .capture(place)
                .iter()
                .map(|captured| specimen_key(captured)))
            .chain(beginnings(place))
            .chain(windows(&place.name.tokens))
            .collect(),
        };
        let file_names = places
            .iter()
            .map(|place| fold(&place.file_name()))
            .collect();
        Self {
            places,
            aliases: places.iter().map(aliases).collect(),
            file_names,
        }
    }

    pub fn example(&self) -> String {
        self.places.first().map(Place::relative).unwrap_or_default()
    }

    pub fn has_file(&self, cell: &str) -> bool {
        split_path(cell)
            .last()
            .is_some_and(|name| self.file_names.contains(name))
    }

    pub fn has_specimen(&self, cell: &str) -> bool {
        let key = specimen_key(cell);
        key.contains(char::is_numeric)
            && self
                .aliases
                .iter()
                .any(|photo| photo.folders.contains(&key) || photo.parts_of_name.contains(&key))
    }

    /// Reads the cells as files if they or their heading say so, and else as specimens.
    pub fn match_cells(&self, cells: &[&str], is_file_column: bool) -> Matches {
        let files = Matches {
            rows: self.match_files(cells),
            names_files: true,
        };
        if is_file_column || cells.iter().any(|cell| has_photo_extension(cell)) {
            return files;
        }
        // A row for each photo says nothing of specimens, whatever its heading.
        let specimens = self.match_specimens(cells);
        let rows_used: HashSet<&usize> = files.rows.iter().flatten().collect();
        if rows_used.len() >= files.count() && files.count() >= specimens.count() {
            files
        } else {
            specimens
        }
    }

    fn match_specimens(&self, cells: &[&str]) -> Matches {
        let rows = rows_by_key(cells.iter().map(|cell| [specimen_key(cell)]));
        let first = |keys: &[String]| keys.iter().find_map(|key| rows.get(key));
        let in_folders = self
            .aliases
            .iter()
            .filter(|photo| first(&photo.folders).is_some())
            .count();
        // In a folder per specimen, the 3 of 3.jpg is not specimen 3.
        let only_folders = 2 * in_folders > self.aliases.len()
            && self
                .aliases
                .iter()
                .any(|photo| photo.folders.first() != self.aliases[0].folders.first());
        let cells: Vec<Vec<Token>> = cells.iter().map(|cell| specimen_tokens(cell)).collect();
        let in_names: HashSet<char> = self
            .aliases
            .iter()
            .flat_map(|photo| photo.stem.chars())
            .collect();
        let rows_of = |(photo, place): (&Aliases, &Place)| {
            let path = name::tokens(&place.relative());
            let best = |keys: &[String]| {
                let fitting = keys.iter().filter_map(|key| {
                    let mut rows = rows.get(key)?.clone();
                    rows.retain(|&row| has_decimals(&path, &cells[row]));
                    (!rows.is_empty()).then_some(rows)
                });
                fitting.min_by_key(|rows| !has_links(&path, &cells[rows[0]], &in_names))
            };
            let by_name = best(&photo.parts_of_name).filter(|_| !only_folders);
            by_name.or_else(|| best(&photo.folders)).unwrap_or_default()
        };
        Matches {
            rows: self.aliases.iter().zip(self.places).map(rows_of).collect(),
            names_files: false,
        }
    }

    /// A cell may hold more of the path than lies here, or less, with or without the extension.
    fn match_files(&self, cells: &[&str]) -> Vec<Vec<usize>> {
        let paths: Vec<Vec<String>> = cells.iter().map(|cell| split_path(cell)).collect();
        let endings = |path: &[String]| {
            (0..path.len())
                .map(|from| path[from..].join("/"))
                .collect::<Vec<_>>()
        };
        let rows = rows_by_key(paths.iter().map(|path| endings(path)));
        let longest = |path: &[String], depth: usize| {
            (1..=path.len()).rev().find_map(|length| {
                let mut rows = rows.get(&path[path.len() - length..].join("/"))?.clone();
                rows.retain(|&row| length >= depth || length == paths[row].len());
                (!rows.is_empty()).then_some((length, rows))
            })
        };
        let found = self.aliases.iter().map(|photo| {
            let without_extension = || {
                [
                    &photo.path[..photo.path.len() - 1],
                    std::slice::from_ref(&photo.stem),
                ]
                .concat()
            };
            longest(&photo.path, photo.depth).or_else(|| longest(&without_extension(), photo.depth))
        });
        let found: Vec<(usize, Vec<usize>)> = found.map(Option::unwrap_or_default).collect();
        // A row belongs to the photo that shares the most of its path.
        let mut best = vec![0; cells.len()];
        for (length, rows) in &found {
            rows.iter()
                .for_each(|&row| best[row] = best[row].max(*length));
        }
        let closest = |(length, rows): (usize, Vec<usize>)| {
            rows.into_iter()
                .filter(|&row| best[row] == length)
                .collect()
        };
        found.into_iter().map(closest).collect()
    }
}

fn has_photo_extension(cell: &str) -> bool {
    Path::new(cell)
        .extension()
        .is_some_and(|extension| is_photo_extension(&extension.to_string_lossy()))
}

fn rows_by_key<K: IntoIterator<Item = String>>(
    keys: impl Iterator<Item = K>,
) -> HashMap<String, Vec<usize>> {
    let mut rows: HashMap<String, Vec<usize>> = HashMap::new();
    for (row, keys) in keys.enumerate() {
        keys.into_iter()
            .filter(|key| !key.is_empty())
            .for_each(|key| rows.entry(key).or_default().push(row));
    }
    rows
}

fn split_path(path: &str) -> Vec<String> {
    path.split(['/', '\\'])
        .filter(|name| !matches!(*name, "" | "." | ".."))
        .map(fold)
        .collect()
}

/// Spreadsheets write specimen 023 as 23 or as 23.0.
fn specimen_tokens(cell: &str) -> Vec<Token> {
    name::tokens(cell.strip_suffix(".0").unwrap_or(cell))
}

fn specimen_key(cell: &str) -> String {
    name::key(&specimen_tokens(cell))
}

/// Whether a path has a cell's decimals digit for digit: 1203.05 is not 1203.5.
fn has_decimals(path: &[Token], cell: &[Token]) -> bool {
    let mut decimals = cell
        .windows(2)
        .filter(|pair| pair[1].is_fraction_of(&pair[0]));
    decimals.all(|pair| spellings(path, pair).any(|(_, digits)| digits == pair[1].spelling().1))
}

/// Whether a path links a cell's numbers as the cell does: `KM-1_2` is a frame of `KM-1` sooner
/// than `KM-1-2`. A separator that no name uses has been replaced throughout, and tells nothing.
fn has_links(path: &[Token], cell: &[Token], in_names: &HashSet<char>) -> bool {
    let mut numbers = cell
        .windows(2)
        .filter(|pair| pair.iter().all(Token::is_number));
    numbers.all(|pair| {
        let link = pair[1].spelling().0;
        !link.chars().all(|c| in_names.contains(&c))
            || spellings(path, pair).any(|(found, _)| found == link)
    })
}

/// How a path spells the second of two tokens, wherever it has them both.
fn spellings<'a>(path: &'a [Token], pair: &'a [Token]) -> impl Iterator<Item = (&'a str, &'a str)> {
    path.windows(2)
        .filter(|found| found[0].text == pair[0].text && found[1].text == pair[1].text)
        .map(|found| found[1].spelling())
}

/// The starts of a name that reach into its frame's words, longest first: `KM1 top` may have a row.
fn beginnings(place: &Place) -> Vec<String> {
    let all = name::tokens(&place.stem());
    let is_whole = |&length: &usize| all[length..].iter().take(2).all(|next| next.text != "x");
    let lengths = (place.name.head.max(1) + 1..=all.len())
        .rev()
        .filter(is_whole);
    lengths.map(|length| name::key(&all[..length])).collect()
}

/// The runs of a name's tokens that may be a specimen, longest first.
///
/// A bare number qualifies only as the name's first: in `sample_99_1`, a photo of a specimen that
/// has no row, the 1 must not be taken for specimen 1.
fn windows(tokens: &[Token]) -> Vec<String> {
    const MAX_TOKENS: usize = 10;
    let first_number = tokens
        .iter()
        .position(|token| token.is_number() && !token.is_date());
    let mut windows = Vec::new();
    for length in (1..=tokens.len().min(MAX_TOKENS)).rev() {
        for (start, window) in tokens.windows(length).enumerate() {
            let is_counter = start > 0 && tokens[start - 1].is_stock_word();
            let may_be_specimen = match window {
                [first, ..] if first.is_number() => {
                    first_number.is_none_or(|at| start <= at) && !is_counter
                }
                [word] => start == 0 || word.text.len() > 2,
                _ => true,
            };
            windows.extend(may_be_specimen.then(|| name::key(window)));
        }
    }
    windows
}
