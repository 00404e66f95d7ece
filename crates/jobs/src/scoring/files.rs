//! The files that a test is written up in.

use std::path::Path;

use lithoscope_core::Card;
use lithoscope_report::assessment::{Assessment, Breakdown, Suspect, Training};
use lithoscope_report::findings::THUMBNAIL_SIDE;
use lithoscope_report::table::{Cell, TableWriter};

use super::{Scores, Test};
use crate::audit::illustrate;
use crate::predict::probability_columns;
use crate::run_folder::{METRICS, MISLABELLED, PREDICTIONS, REPORT, figure_path};
use crate::{Result, output};

/// Of each kind: a report has to stay small enough to send.
const FINDINGS_SHOWN: usize = 12;
const SUSPECTS_SHOWN: usize = 20;

impl Test<'_> {
    pub fn save(
        &self,
        scores: &Scores,
        card: &Card,
        folder: &Path,
        subject: &str,
        training: Option<Training>,
    ) -> Result<()> {
        let json = serde_json::to_string_pretty(scores).expect("scores are JSON's values");
        output::write(&folder.join(METRICS), json + "\n")?;
        self.save_predictions(&card.classes, &folder.join(PREDICTIONS))?;
        save_suspects(&scores.mislabelled, &folder.join(MISLABELLED))?;

        let breakdowns = [
            ("light", &scores.by_light),
            ("magnification", &scores.by_magnification),
        ];
        let picture = |suspect: &Suspect| {
            Some(
                self.cache
                    .get(&suspect.file)
                    .ok()?
                    .thumbnail(THUMBNAIL_SIDE),
            )
        };
        let suspects = scores.mislabelled.iter().take(SUSPECTS_SHOWN);
        let report = Assessment {
            subject,
            synthetic: scores.synthetic,
            quarters: card.marks_quarters(),
            grouped: scores.grouped,
            corrected: scores.corrected,
            classes: &card.classes,
            views: scores.views.as_ref(),
            answers: &self.answers,
            evaluation: scores.evaluation.as_ref(),
            levels: &scores.levels,
            top_three: scores.top_three,
            calibrated: card.calibration.temperature.is_some(),
            reliability: scores.calibration.as_ref(),
            unfamiliar: scores.unfamiliar.as_ref(),
            mislabelled: &scores.mislabelled,
            suspect_pictures: &Vec::from_iter(suspects.map_while(picture)),
            basis: &scores.basis,
            breakdowns: &breakdowns.map(|(condition, groups)| Breakdown { condition, groups }),
            examples: &self.examples,
            distractions: &self.watch.warnings(&card.classes, self.cache)?,
            findings: &illustrate(&scores.findings, FINDINGS_SHOWN, self.cache),
            training,
        }
        .render()?;
        output::create_folder(&folder.join("figures"))?;
        for figure in report.figures {
            output::write(&figure_path(folder, figure.name), figure.svg)?;
        }
        output::write(&folder.join(REPORT), report.html)
    }

    fn save_predictions(&self, classes: &[String], path: &Path) -> Result<()> {
        let columns = probability_columns(classes);
        let header = [
            "file",
            "label",
            "specimen",
            "predicted",
            "confidence",
            "unfamiliar",
        ];
        let header = header.into_iter().chain(columns.iter().map(String::as_str));
        let mut table = TableWriter::create(path, header)?;
        for ((entry, answer), &unfamiliar) in
            self.entries.iter().zip(&self.answers).zip(&self.unfamiliar)
        {
            let file = entry.file.to_string_lossy();
            let cells = [
                Cell::Text(&file),
                Cell::Text(&classes[answer.truth]),
                Cell::Text(&self.collection.specimens[entry.specimen]),
                Cell::Text(&classes[answer.predicted()]),
                Cell::Number(answer.confidence()),
                unfamiliar.into(),
            ];
            let probabilities = answer.probabilities.iter().copied().map(Cell::Number);
            table.row(cells.into_iter().chain(probabilities))?;
        }
        Ok(table.finish()?)
    }
}

fn save_suspects(suspects: &[Suspect], path: &Path) -> Result<()> {
    let header = [
        "file",
        "label",
        "specimen",
        "predicted",
        "confidence",
        "label_probability",
    ];
    let mut table = TableWriter::create(path, header)?;
    for suspect in suspects {
        table.row([
            Cell::Text(&suspect.file.to_string_lossy()),
            Cell::Text(&suspect.label),
            Cell::Text(&suspect.specimen),
            Cell::Text(&suspect.predicted),
            Cell::Number(suspect.confidence),
            Cell::Number(suspect.label_probability),
        ])?;
    }
    Ok(table.finish()?)
}
