//! Figures as SVG. Text stays text, so the viewer's fonts draw names in any script.

mod chart;
mod confusion;
pub(crate) mod overlay;
mod trust;

use lithoscope_core::metrics::{Curve, Roc};
use lithoscope_core::train::{Epoch, History};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::Result;
use crate::words::score;
use chart::{Axis, Chart, Legend, Line, Stroke};
pub(crate) use confusion::confusion;
pub(crate) use trust::{coverage, reliability};

/// Every figure that a report may have.
pub const NAMES: [&str; 7] = [
    "accuracy",
    "loss",
    "precision",
    "confusion",
    "roc",
    "reliability",
    "coverage",
];

#[derive(Debug, Clone)]
pub struct Figure {
    /// The stem of its file.
    pub name: &'static str,
    pub svg: String,
}

pub(crate) fn loss(history: &History) -> Result<Figure> {
    let losses = history
        .epochs
        .iter()
        .flat_map(|epoch| [Some(epoch.train_loss), epoch.validation_loss]);
    let highest = losses.flatten().fold(0.1, f32::max);
    let axis = Axis {
        title: "Loss".into(),
        range: 0.0..f64::from(highest) * 1.05,
        decimals: 1,
    };
    let chart = learning(history, axis, Legend::UpperRight, |epoch| {
        [Some(epoch.train_loss), epoch.validation_loss]
    });
    Ok(Figure {
        name: "loss",
        svg: chart.draw()?,
    })
}

pub(crate) fn accuracy(history: &History) -> Result<Figure> {
    let measure = |epoch: &Epoch| [Some(epoch.train_accuracy), epoch.validation_accuracy];
    let chart = learning(
        history,
        Axis::share("Accuracy"),
        Legend::LowerRight,
        measure,
    );
    Ok(Figure {
        name: "accuracy",
        svg: chart.draw()?,
    })
}

/// Each class's precision on the test part; `None` unless that was logged.
pub(crate) fn precision(history: &History, classes: &[String]) -> Result<Option<Figure>> {
    if history
        .epochs
        .iter()
        .any(|epoch| epoch.test_precision.is_empty())
    {
        return Ok(None);
    }
    let few = classes.len() <= chart::COLOURS.len();
    let line = |(class, name): (usize, &String)| {
        let point = |epoch: &Epoch| [epoch.epoch as f64, f64::from(epoch.test_precision[class])];
        Line {
            label: if few {
                Some(shortened(name, 32))
            } else {
                (class == 0).then(|| "Each class".to_owned())
            },
            stroke: if few {
                Stroke::Colour(class)
            } else {
                Stroke::Faint
            },
            points: history.epochs.iter().map(point).collect(),
        }
    };
    let mut chart = learning(
        history,
        Axis::share("Test precision"),
        Legend::LowerRight,
        |_| [None; 2],
    );
    chart.lines = classes.iter().enumerate().map(line).collect();
    Ok(Some(Figure {
        name: "precision",
        svg: chart.draw()?,
    }))
}

/// `measure` gives an epoch's value in training and in validation.
fn learning(
    history: &History,
    y: Axis,
    legend: Legend,
    measure: impl Fn(&Epoch) -> [Option<f32>; 2],
) -> Chart {
    let line = |part: usize, label: &str| {
        let point = |epoch: &Epoch| Some([epoch.epoch as f64, f64::from(measure(epoch)[part]?)]);
        let points = history.epochs.iter().filter_map(point).collect();
        Line {
            label: Some(label.to_owned()),
            stroke: Stroke::Colour(part),
            points,
        }
    };
    let kept = Line {
        label: Some(format!("Epoch kept ({})", history.kept)),
        stroke: Stroke::Guide,
        points: [y.range.start, y.range.end]
            .map(|y| [history.kept as f64, y])
            .into(),
    };
    let last = history.epochs.len().max(2) as f64;
    let x = Axis {
        title: "Epoch".into(),
        range: 1.0..last,
        decimals: 0,
    };
    Chart {
        x,
        y,
        legend,
        lines: vec![line(0, "Training"), line(1, "Validation"), kept],
    }
}

/// `None` where every photo has the same label.
pub(crate) fn roc(roc: &Roc, classes: &[String], macro_auc: Option<f64>) -> Result<Option<Figure>> {
    let (Some(mean), Some(micro)) = (roc.macro_average(400), &roc.micro) else {
        return Ok(None);
    };
    let line = |label, stroke, curve: &Curve| Line {
        label,
        stroke,
        points: thinned(curve),
    };
    let labelled =
        |name: &str, auc: Option<f64>| Some(format!("{} ({})", shortened(name, 32), score(auc)));

    let curves = classes.iter().zip(&roc.classes);
    let curves: Vec<_> = curves
        .filter_map(|(name, curve)| Some((name, curve.as_ref()?)))
        .collect();
    let mut lines = vec![line(
        None,
        Stroke::Guide,
        &Curve(vec![[0.0, 0.0], [1.0, 1.0]]),
    )];
    for (index, &(name, curve)) in curves.iter().enumerate() {
        lines.push(if curves.len() <= chart::COLOURS.len() {
            line(
                labelled(name, Some(curve.area())),
                Stroke::Colour(index),
                curve,
            )
        } else {
            line(
                (index == 0).then(|| "Each class".to_owned()),
                Stroke::Faint,
                curve,
            )
        });
    }
    lines.push(line(
        labelled("Micro average", Some(micro.area())),
        Stroke::Muted,
        micro,
    ));
    lines.push(line(
        labelled("Macro average", macro_auc),
        Stroke::Bold,
        &mean,
    ));
    let (x, y) = (
        Axis::share("False-positive rate"),
        Axis::share("True-positive rate"),
    );
    let chart = Chart {
        x,
        y,
        legend: Legend::LowerRight,
        lines,
    };
    Ok(Some(Figure {
        name: "roc",
        svg: chart.draw()?,
    }))
}

/// A curve has a point per photo and class; those that would share a pixel are dropped.
fn thinned(curve: &Curve) -> Vec<[f64; 2]> {
    let mut points = curve.0.clone();
    points.dedup_by(|next, kept| (next[0] - kept[0]) + (next[1] - kept[1]) < 0.002);
    points
}

/// `name` in at most `columns`, where a Chinese character takes two. Control characters, which
/// XML forbids, are dropped.
pub(crate) fn shortened(name: &str, columns: usize) -> String {
    let printable = name.chars().filter(|letter| !letter.is_control());
    if name.width() <= columns {
        return printable.collect();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used < columns
    };
    printable.take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_shortened_by_their_width() {
        let names = ["granite", "granodiorite", "黑云母花岗岩", "a\u{7}b"];
        assert_eq!(
            names.map(|name| shortened(name, 7)),
            ["granite", "granod…", "黑云母…", "ab"]
        );
    }
}
