//! The files of a study, beside its runs.

use std::fs;
use std::path::Path;

use lithoscope_report::study::Written;

use crate::run_folder::{METRICS, MODEL, REPORT};
use crate::{Error, Result, output};

pub(super) const TABLE: &str = "study.csv";
/// The names of the figures and tables last written, one a line.
const LIST: &str = ".study-files";

/// Fails now, rather than after the training, if the study would replace another report.
pub(super) fn check(folder: &Path) -> Result<()> {
    let holds = |name| folder.join(name).exists();
    if holds(MODEL) || holds(METRICS) || holds(REPORT) && !holds(LIST) {
        return Err(Error::Occupied {
            folder: folder.to_owned(),
            what: "a run or another report",
        });
    }
    Ok(())
}

pub(super) fn save(folder: &Path, written: &Written) -> Result<()> {
    // An earlier study of other networks leaves no figure that this one's report does not have.
    let earlier = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    for room in ["figures", "tables"] {
        output::create_folder(&folder.join(room))?;
        let names = earlier.lines().filter_map(|line| line.strip_prefix(room));
        for name in names.filter_map(|name| Path::new(name).file_name()) {
            output::remove_if_there(&folder.join(room).join(name))?;
        }
    }
    let files: Vec<&str> = (written.figures.keys().chain(written.tables.keys()))
        .map(String::as_str)
        .collect();
    output::write(&folder.join(LIST), files.join("\n"))?;
    for (file, svg) in &written.figures {
        output::write(&folder.join(file), svg)?;
    }
    for (file, sheet) in &written.tables {
        sheet.save(&folder.join(file))?;
    }
    written.runs.save(&folder.join(TABLE))?;
    output::write(&folder.join(REPORT), &written.html)
}
