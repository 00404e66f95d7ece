//! The confusion matrix, which grows with its classes so that every name can be read.

use askama::Template;
use lithoscope_core::metrics::Metrics;
use unicode_width::UnicodeWidthStr;

use super::{Figure, shortened};
use crate::Result;

/// A generous width for one column of text at the matrix's font size.
const LETTER: usize = 7;
/// Room for an axis title.
const TITLE: usize = 34;

#[derive(Template)]
#[template(path = "confusion.svg")]
struct Matrix {
    /// Each class's name, and how far its middle lies along an axis.
    names: Vec<(String, usize)>,
    cells: Vec<Cell>,
    /// The sides of a cell and of the whole grid.
    cell: usize,
    side: usize,
    /// The room left of the grid and above it.
    margin: usize,
}

struct Cell {
    x: usize,
    y: usize,
    count: usize,
    fill: String,
    ink: &'static str,
    meaning: String,
}

pub(crate) fn confusion(metrics: &Metrics) -> Result<Figure> {
    let classes: Vec<String> = metrics
        .classes
        .keys()
        .map(|name| shortened(name, 36))
        .collect();
    let cell = (400 / classes.len() / 2 * 2).clamp(22, 64);
    let mut cells = Vec::new();
    for (label, row) in metrics.confusion.iter().enumerate() {
        for (answer, &count) in row.iter().enumerate().filter(|(_, count)| **count > 0) {
            let total = metrics.classes[label].count;
            let share = count as f64 / total as f64;
            let scale = if label == answer {
                colorous::BLUES
            } else {
                colorous::ORANGES
            };
            cells.push(Cell {
                x: answer * cell,
                y: label * cell,
                count,
                fill: format!("#{:x}", scale.eval_continuous(0.15 + 0.7 * share)),
                ink: if share > 0.7 { "#fff" } else { "#262421" },
                meaning: format!(
                    "{}, answered as {}: {count} of {total}",
                    classes[label], classes[answer]
                ),
            });
        }
    }
    let widest = classes.iter().map(|name| name.width()).max().unwrap_or(0);
    let matrix = Matrix {
        cells,
        cell,
        side: cell * classes.len(),
        margin: TITLE + LETTER * (widest + 1),
        names: classes
            .into_iter()
            .zip((cell / 2..).step_by(cell))
            .collect(),
    };
    Ok(Figure {
        name: "confusion",
        svg: matrix.render()?,
    })
}
