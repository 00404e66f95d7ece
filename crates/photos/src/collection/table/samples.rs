//! The specimen of each row, from all the columns that name one.

use std::collections::{HashMap, HashSet};

use petgraph::unionfind::UnionFind;

use super::columns::{Role, Table};
use super::value;
use crate::collection::guess::{MAX_FRAMES, mostly_shared};
use crate::text::fold;

/// Rows that share a sample or a thin section get one name, from the coarsest column that has it.
pub(super) fn of_rows(table: &Table, label: usize) -> Vec<Option<&str>> {
    let labels: Vec<String> = table.rows.iter().map(|row| fold(row.cell(label))).collect();
    let mut others = table.columns(Role::Specimen);
    others.retain(|&column| column != table.key && column != label);
    let key = (!table.matches.names_files).then_some(table.key);
    let columns = key.into_iter().chain(others);
    let mut columns: Vec<_> = columns
        .map(|column| cells(table, column, &labels))
        .collect();

    // Sections A and B of every sample, or a measured section, recur from class to class.
    let names_rocks = |cells: &Vec<Option<&str>>| {
        let uses = cells.iter().zip(&labels);
        cells.iter().any(Option::is_some)
            && !mostly_shared(uses.filter_map(|(cell, label)| Some((fold((*cell)?), label))))
    };
    if columns.iter().any(names_rocks) {
        columns.retain(names_rocks);
    } else {
        columns.sort_by_cached_key(|cells| std::cmp::Reverse(distinct(cells)));
        columns.truncate(1);
    }
    columns.sort_by_cached_key(|cells| distinct(cells));

    let mut sets = UnionFind::new(labels.len());
    for cells in &columns {
        let mut first = HashMap::new();
        for (row, cell) in filled(cells) {
            sets.union(*first.entry(fold(cell)).or_insert(row), row);
        }
    }
    let mut names = HashMap::new();
    for (row, cell) in columns.iter().flat_map(|cells| filled(cells)) {
        names.entry(sets.find(row)).or_insert(cell);
    }
    (0..labels.len())
        .map(|row| names.get(&sets.find(row)).copied())
        .collect()
}

fn filled<'a>(cells: &[Option<&'a str>]) -> impl Iterator<Item = (usize, &'a str)> {
    cells
        .iter()
        .enumerate()
        .filter_map(|(row, cell)| Some((row, (*cell)?)))
}

fn distinct(cells: &[Option<&str>]) -> usize {
    cells.iter().flatten().collect::<HashSet<_>>().len()
}

/// A column's values. Where most are written once, it holds for the empty cells of its class below.
fn cells<'a>(table: &'a Table, column: usize, labels: &[String]) -> Vec<Option<&'a str>> {
    let mut cells: Vec<_> = table
        .rows
        .iter()
        .map(|row| value(row, Some(column)))
        .collect();
    if column == table.key || 3 * distinct(&cells) < 2 * filled(&cells).count() {
        return cells;
    }
    let rows: Vec<usize> = (0..cells.len()).collect();
    let continues = |&above: &usize, &row: &usize| {
        table.rows[row].cell(column).is_empty() && labels[row] == labels[above]
    };
    for run in rows
        .chunk_by(continues)
        .filter(|run| run.len() <= MAX_FRAMES)
    {
        let first = cells[run[0]];
        cells[run[0]..][..run.len()].fill(first);
    }
    cells
}
