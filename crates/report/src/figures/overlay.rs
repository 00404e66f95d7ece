//! Several trainings in one figure. Each function gives `None` if there is nothing to draw.

use super::chart::{Axis, COLOURS, Chart, Legend, Line, Stroke};
use crate::Result;

pub(crate) struct Series {
    pub label: String,
    pub look: Look,
    pub points: Vec<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Look {
    colour: usize,
    pattern: usize,
}

impl Look {
    /// Where the colours run out, they come again in the next pattern.
    pub fn new(colour: usize, pattern: usize) -> Self {
        Self {
            colour: colour % COLOURS.len(),
            pattern: pattern + colour / COLOURS.len(),
        }
    }
}

impl From<Series> for Line {
    fn from(series: Series) -> Self {
        let Look { colour, pattern } = series.look;
        Self {
            label: Some(series.label),
            stroke: Stroke::Dashed { colour, pattern },
            points: series.points,
        }
    }
}

pub(crate) fn by_epoch(title: &str, is_loss: bool, series: Vec<Series>) -> Result<Option<String>> {
    let points = || series.iter().flat_map(|series| &series.points);
    let mut y = Axis::share(title.to_owned());
    if is_loss {
        let highest = points().map(|[_, loss]| *loss).fold(0.0, f64::max);
        // One wild epoch would flatten every other curve.
        let starts = series.iter().filter_map(|series| series.points.first());
        let least_start = starts.map(|[_, loss]| *loss).fold(f64::MAX, f64::min);
        y.range.end = highest.min(3.0 * least_start).max(0.1) * 1.05;
    }
    let x = Axis {
        title: "Epoch".into(),
        range: 1.0..points().map(|[epoch, _]| *epoch).fold(2.0, f64::max),
        decimals: 0,
    };
    let mut lines: Vec<_> = series.into_iter().map(Line::from).collect();
    for line in &mut lines {
        line.points = capped(&line.points, y.range.end);
    }
    chart(x, y, lines).map(Chart::draw).transpose()
}

/// A line that meets `top` at its true slope, and runs along it for as long as it is higher.
fn capped(points: &[[f64; 2]], top: f64) -> Vec<[f64; 2]> {
    let mut line = Vec::new();
    for (index, &[x, y]) in points.iter().enumerate() {
        line.push([x, y.min(top)]);
        if let Some(&[next_x, next_y]) = points.get(index + 1)
            && (y > top) != (next_y > top)
        {
            line.push([x + (next_x - x) * (top - y) / (next_y - y), top]);
        }
    }
    line
}

pub(crate) fn roc(series: Vec<Series>) -> Result<Option<String>> {
    let guessing = Line {
        label: None,
        stroke: Stroke::Guide,
        points: vec![[0.0, 0.0], [1.0, 1.0]],
    };
    let curves = series.into_iter().map(Line::from);
    let x = Axis::share("False-positive rate");
    let y = Axis::share("True-positive rate");
    let lines = [guessing].into_iter().chain(curves).collect();
    chart(x, y, lines).map(Chart::draw).transpose()
}

/// From points `[cost, accuracy]`. Costs differ a hundredfold, so their axis doubles.
pub(crate) fn against_cost(title: &str, series: Vec<Series>) -> Result<Option<String>> {
    let marks = |series: Series| {
        let Look { colour, pattern } = series.look;
        let place = |[cost, accuracy]: [f64; 2]| [cost.max(1e-3).log2(), accuracy];
        Line {
            label: Some(series.label),
            stroke: Stroke::Marks { colour, pattern },
            points: series.points.into_iter().map(place).collect(),
        }
    };
    let lines: Vec<Line> = series.into_iter().map(marks).collect();
    let all = |axis: usize| {
        let points = lines.iter().flat_map(|line| &line.points);
        points.map(move |point| point[axis])
    };
    let x = Axis {
        title: format!("{title}, log scale").into(),
        range: (all(0).fold(f64::MAX, f64::min) - 0.1).floor()
            ..(all(0).fold(f64::MIN, f64::max) + 0.1).ceil(),
        decimals: 0,
    };
    let mut y = Axis::share("Test accuracy");
    y.range.start = ((all(1).fold(1.0, f64::min) * 10.0 - 0.5).floor() / 10.0).max(0.0);
    chart(x, y, lines).map(Chart::draw_doubling).transpose()
}

fn chart(x: Axis, y: Axis, lines: Vec<Line>) -> Option<Chart> {
    let has_data = |line: &Line| line.label.is_some() && !line.points.is_empty();
    lines.iter().any(has_data).then_some(Chart {
        x,
        y,
        legend: Legend::Below,
        lines,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capped_line_keeps_its_slope() {
        assert_eq!(
            capped(&[[1.0, 5.0], [2.0, 1.0]], 2.0),
            [[1.0, 2.0], [1.75, 2.0], [2.0, 1.0]]
        );
    }
}
