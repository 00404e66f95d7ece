//! How far an answer's confidence can be trusted.

use lithoscope_core::metrics::{Bin, Coverage, Reliability};

use super::Figure;
use super::chart::{Axis, Chart, Legend, Line, Stroke};
use crate::Result;

/// A bin of fewer photos is drawn faintly apart: its accuracy is mostly chance.
const ENOUGH_PHOTOS: usize = 10;

pub(crate) fn reliability(reliability: &Reliability) -> Result<Figure> {
    let marks = |label: &str, pattern, is_large: bool| {
        let bins = reliability.bins.iter();
        let bins = bins.filter(|bin| (bin.count >= ENOUGH_PHOTOS) == is_large);
        Line {
            label: Some(label.to_owned()),
            stroke: Stroke::Marks {
                colour: if is_large { 0 } else { 5 },
                pattern,
            },
            points: Vec::from_iter(bins.map(|bin: &Bin| [bin.confidence, bin.accuracy])),
        }
    };
    let diagonal = Line {
        label: Some("As sure as it is right".to_owned()),
        stroke: Stroke::Guide,
        points: vec![[0.0, 0.0], [1.0, 1.0]],
    };
    let chart = Chart {
        x: Axis::share("Confidence"),
        y: Axis::share("Share right"),
        legend: Legend::Below,
        lines: vec![
            marks("10 photos or more", 0, true),
            marks("Fewer", 2, false),
            diagonal,
        ],
    };
    Ok(Figure {
        name: "reliability",
        svg: chart.draw()?,
    })
}

pub(crate) fn coverage(reliability: &Reliability) -> Result<Figure> {
    let line = |label: Option<&str>, stroke, measure: fn(&Coverage) -> f64| Line {
        label: label.map(str::to_owned),
        stroke,
        points: Vec::from_iter(
            (reliability.coverage.iter()).map(|at| [1.0 - at.share, measure(at)]),
        ),
    };
    let chart = Chart {
        x: Axis::share("Share left to a person"),
        y: Axis::share("Accuracy on the rest"),
        legend: Legend::Below,
        lines: vec![
            line(Some("Accuracy"), Stroke::Colour(0), |at| at.kept.accuracy),
            line(Some("95% interval"), Stroke::Faint, |at| {
                at.kept.accuracy_interval[0]
            }),
            line(None, Stroke::Faint, |at| at.kept.accuracy_interval[1]),
        ],
    };
    Ok(Figure {
        name: "coverage",
        svg: chart.draw()?,
    })
}
