//! Results on standard output, to read or as JSON.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use lithoscope_jobs::words::{counted, percent, score};
use lithoscope_jobs::{Scores, Sheet, Verdict, trust};
use serde::Serialize;

pub struct Printer {
    pub json: bool,
}

impl Printer {
    /// One line of JSON, or else `readable`.
    pub fn print(
        &self,
        result: &impl Serialize,
        readable: impl FnOnce() -> String,
    ) -> io::Result<()> {
        let text = if self.json {
            serde_json::to_string(result)?
        } else {
            readable()
        };
        writeln!(io::stdout(), "{text}")
    }
}

/// The first `names` columns are text, and the rest numbers.
pub fn table(header: &[&str], names: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= names {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub fn sheet(sheet: &Sheet) -> String {
    table(&sheet.headings(), sheet.name_columns(), sheet.lines())
}

/// The verdict, then each class.
pub fn scores(scores: &Scores) -> String {
    let mut lines = Vec::new();
    if scores.synthetic {
        lines.push(
            "This model learned from synthetic thin sections, not from real rocks.".to_owned(),
        );
    }
    let Some(evaluation) = &scores.evaluation else {
        lines.push("No photo was held out, so the model's accuracy is unknown.".to_owned());
        return lines.join("\n");
    };
    let rows = evaluation.photos.classes.iter().map(|(name, class)| {
        let mut row = vec![name.clone(), class.count.to_string()];
        row.extend(class.measured().map(score));
        row
    });
    lines.push(format!(
        "\n{}\n",
        table(
            &["Class", "Photos", "Recall", "Precision", "F1", "AUC"],
            1,
            rows
        )
    ));

    let verdict = Verdict::new(evaluation, scores.grouped);
    lines.extend([format!("{}.", verdict.headline), verdict.outlook]);
    if scores.grouped {
        let specimens = &evaluation.specimens;
        lines.push(format!(
            "With each specimen's photos taken together, it is right on {} of {} ({}).",
            specimens.right(),
            counted(specimens.count, "specimen"),
            percent(specimens.accuracy),
        ));
    }
    if let Some(views) = &scores.views {
        let tiles = counted(views.count, "tile");
        lines.push(format!(
            "Tile by tile, it is right on {} of {tiles}.",
            percent(views.accuracy)
        ));
    }
    if let Some(level) = scores.levels.get("family") {
        let share = percent(level.photos.accuracy);
        lines.push(format!("It puts {share} of photos in the right family."));
    }
    lines.extend(verdict.cautions);
    let distractions = scores.evidence.distractions.iter();
    lines.extend(distractions.map(|it| it.message.clone()));
    let (tested, unfamiliar) = (evaluation.photos.count, scores.unfamiliar.as_ref());
    lines.extend(trust::cautions(tested, unfamiliar, scores.corrected));
    lines.join("\n")
}
