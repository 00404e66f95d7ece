//! A hole's curves as a LAS 2.0 file.

use std::fmt::Write;

use deunicode::deunicode;
use lithoscope_core::sweep::Ground;
use lithoscope_photos::drill::Unit;

use crate::strip_log::Hole;

const NULL: f64 = -999.25;
/// The sampling steps to choose from, in thousandths of the unit.
const STEPS: [u64; 7] = [500, 200, 100, 50, 20, 10, 5];

/// Sampled evenly, since many readers take no other. Gaps hold the null value.
pub fn las(hole: &Hole, classes: &[String], unit: Unit) -> String {
    let thinnest = hole
        .slices
        .iter()
        .map(|it| it.span.length())
        .fold(f64::MAX, f64::min);
    let step = STEPS
        .into_iter()
        .find(|&step| step as f64 <= 1000.0 * thinnest);
    let step = step.unwrap_or(STEPS[STEPS.len() - 1]) as f64 / 1000.0;
    let first = (hole.span().from / step - 1e-6).ceil() as u64;
    let last = ((hole.span().to / step - 1e-6).floor() as u64).max(first);
    let unit = unit.to_string().to_uppercase();

    let mut text = format!(
        "~Version\nVERS. 2.0 : CWLS log ASCII standard\nWRAP. NO : One line per depth step\n\
         ~Well\nSTRT.{unit} {:.3} : First depth\nSTOP.{unit} {:.3} : Last depth\n\
         STEP.{unit} {step:.3} : Step\nNULL. {NULL} : Null value\nWELL. {} : Hole\n",
        first as f64 * step,
        last as f64 * step,
        plain(&hole.name),
    );
    // The standard requires these lines, even where they are empty.
    for field in ["COMP", "FLD", "LOC", "CTRY", "SRVC", "DATE", "UWI"] {
        _ = writeln!(text, "{field}.  :");
    }
    _ = writeln!(
        text,
        "~Curve\nDEPT.{unit}  : Depth\nCLASS.  : The bed's class, numbered as the P curves are; \
         0 is unfamiliar\nCONF.  : The probability of that class here"
    );
    for (number, class) in (1..).zip(classes) {
        _ = writeln!(text, "P{number}.  : Probability of {}", plain(class));
    }
    text += "~ASCII\n";
    for depth in (first..=last).map(|index| index as f64 * step) {
        let (ground, probabilities) = hole.at(depth + 1e-6).unzip();
        let probability = |class: usize| probabilities?.get(class).copied().map(f64::from);
        let (code, confidence) = match ground {
            Some(Ground::Rock(class)) => (Some(class as f64 + 1.0), probability(class)),
            other => (other.map(|_| 0.0), None),
        };
        _ = write!(text, "{depth:.3}");
        for value in [code, confidence]
            .into_iter()
            .chain((0..classes.len()).map(probability))
        {
            _ = write!(text, " {:9.4}", value.unwrap_or(NULL));
        }
        text += "\n";
    }
    text.replace('\n', "\r\n")
}

/// The format is ASCII, and a colon ends a field.
fn plain(name: &str) -> String {
    deunicode(name).replace(|c: char| c == ':' || c.is_control(), " ")
}
