//! Line charts in one style.

use std::borrow::Cow;
use std::ops::Range;

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use unicode_width::UnicodeWidthStr;

use crate::Result;

/// Plotters places points on whole pixels, so charts are drawn at twice the size they are shown.
const SIZE: (u32, u32) = (880, 660);
const FONT: (&str, u32) = ("sans-serif", 31);
/// A legend below a chart: the height of a row, and the width of a sample and of a letter.
const KEY: (u32, u32, u32) = (40, 76, 15);
/// A dash and the gap after it. A line with no gap is solid.
const DASHES: [(u32, u32); 3] = [(1, 0), (18, 10), (5, 7)];

type Canvas<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

const INK: RGBColor = RGBColor(38, 36, 33);
const GREY: RGBColor = RGBColor(130, 125, 117);
const GRID: RGBColor = RGBColor(235, 232, 226);

/// Okabe and Ito's colours, which stay apart under colour blindness.
pub(super) const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

pub(super) struct Chart {
    pub x: Axis,
    pub y: Axis,
    pub legend: Legend,
    pub lines: Vec<Line>,
}

pub(super) struct Axis {
    pub title: Cow<'static, str>,
    pub range: Range<f64>,
    pub decimals: usize,
}

pub(super) enum Legend {
    UpperRight,
    LowerRight,
    /// For more lines than the chart has room to name.
    Below,
}

pub(super) struct Line {
    pub label: Option<String>,
    pub stroke: Stroke,
    pub points: Vec<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub(super) enum Stroke {
    /// An index into [`COLOURS`].
    Colour(usize),
    /// `pattern` chooses the dashes, and 0 is none.
    Dashed {
        colour: usize,
        pattern: usize,
    },
    /// Points that are not joined. `pattern` chooses their shape.
    Marks {
        colour: usize,
        pattern: usize,
    },
    Bold,
    Muted,
    /// One of too many lines to tell apart.
    Faint,
    /// A reference, not data.
    Guide,
}

impl Stroke {
    fn style(self) -> ShapeStyle {
        match self {
            Self::Colour(colour) | Self::Dashed { colour, .. } | Self::Marks { colour, .. } => {
                COLOURS[colour].stroke_width(4)
            }
            Self::Bold => INK.stroke_width(6),
            Self::Muted => GREY.stroke_width(4),
            Self::Faint => COLOURS[0].mix(0.25).stroke_width(2),
            Self::Guide => GREY.mix(0.6).stroke_width(2),
        }
    }

    /// Through `points`, which are pixels of `canvas`.
    fn draw(self, canvas: &Canvas, points: Vec<(i32, i32)>) -> Result<()> {
        let style = self.style();
        let (pattern, is_joined) = match self {
            Self::Dashed { pattern, .. } => (pattern, points.len() > 1),
            Self::Marks { pattern, .. } => (pattern, false),
            _ => (0, points.len() > 1),
        };
        if is_joined {
            return Ok(match DASHES[pattern % DASHES.len()] {
                (_, 0) => canvas.draw(&PathElement::new(points, style)),
                (dash, gap) => canvas.draw(&DashedPathElement::new(points, dash, gap, style)),
            }?);
        }
        for point @ (x, y) in points {
            match pattern % 4 {
                0 => canvas.draw(&Circle::new(point, 9, style)),
                1 => canvas.draw(&TriangleMarker::new(point, 13, style)),
                2 => canvas.draw(&Rectangle::new([(x - 8, y - 8), (x + 8, y + 8)], style)),
                _ => canvas.draw(&Cross::new(point, 9, style)),
            }?;
        }
        Ok(())
    }
}

impl Axis {
    pub fn share(title: impl Into<Cow<'static, str>>) -> Self {
        Self {
            title: title.into(),
            range: 0.0..1.0,
            decimals: 1,
        }
    }

    /// Empty for a tick that would be rounded: there is no epoch 1.5.
    fn label(&self, tick: f64) -> String {
        let steps = tick * 10f64.powi(self.decimals as i32);
        if (steps - steps.round()).abs() < 1e-6 {
            format!("{tick:.*}", self.decimals)
        } else {
            String::new()
        }
    }
}

impl Chart {
    pub fn draw(self) -> Result<String> {
        self.svg(&|tick| self.x.label(tick))
    }

    /// For an x axis of logarithms to base 2, which is labelled with the numbers themselves.
    pub fn draw_doubling(self) -> Result<String> {
        self.svg(&|tick| match self.x.label(tick) {
            label if label.is_empty() => label,
            _ => tick.round().exp2().to_string(),
        })
    }

    fn svg(&self, x_label: &dyn Fn(f64) -> String) -> Result<String> {
        let is_below = matches!(self.legend, Legend::Below);
        let keys: Vec<_> = (self.lines.iter())
            .filter(|line| is_below && !line.points.is_empty())
            .filter_map(|line| Some((line.label.as_deref()?, line.stroke)))
            .collect();
        let (row, sample, letter) = KEY;
        let widest = keys.iter().map(|(label, _)| label.width()).max();
        let columns = (SIZE.0 / (sample + letter * (widest.unwrap_or(0) as u32 + 2))).max(1);
        let height = SIZE.1 + row * (keys.len() as u32).div_ceil(columns);

        let mut svg = String::new();
        {
            let canvas = SVGBackend::with_string(&mut svg, (SIZE.0, height)).into_drawing_area();
            canvas.fill(&WHITE)?;
            let (above, below) = canvas.split_vertically(SIZE.1);
            self.draw_on(&above, x_label)?;
            for ((label, stroke), index) in keys.into_iter().zip(0..) {
                let x = (8 + index % columns * (SIZE.0 / columns)) as i32;
                let (y, end) = ((index / columns * row + row / 2) as i32, x + sample as i32);
                let points = match stroke {
                    Stroke::Marks { .. } => vec![(end - 30, y)],
                    _ => vec![(x, y), (end - 12, y)],
                };
                stroke.draw(&below, points)?;
                below.draw_text(label, &FONT.into_font().color(&INK), (end, y - 11))?;
            }
            canvas.present()?;
        }
        Ok(svg)
    }

    fn draw_on(&self, canvas: &Canvas, x_label: &dyn Fn(f64) -> String) -> Result<()> {
        let font = FONT.into_font().color(&INK);
        let mut chart = ChartBuilder::on(canvas)
            .margin(8)
            .margin_top(20)
            .margin_right(28)
            .x_label_area_size(82)
            .y_label_area_size(96)
            .build_cartesian_2d(self.x.range.clone(), self.y.range.clone())?;
        chart
            .configure_mesh()
            .x_labels(7)
            .y_labels(7)
            .max_light_lines(0)
            .bold_line_style(GRID.stroke_width(2))
            .axis_style(GREY.stroke_width(2))
            .label_style(font.clone())
            .x_desc(&*self.x.title)
            .y_desc(&*self.y.title)
            .x_label_formatter(&|&tick| x_label(tick))
            .y_label_formatter(&|&tick| self.y.label(tick))
            .draw()?;
        for line in self.lines.iter().filter(|line| !line.points.is_empty()) {
            let place = |&[x, y]: &[f64; 2]| chart.backend_coord(&(x, y));
            line.stroke
                .draw(canvas, line.points.iter().map(place).collect())?;
            if let Some(label) = &line.label {
                let style = line.stroke.style();
                // An empty series, which is how plotters takes a legend's entry.
                chart
                    .draw_series(LineSeries::new([], style))?
                    .label(label)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 34, y)], style));
            }
        }
        let position = match self.legend {
            Legend::UpperRight => SeriesLabelPosition::UpperRight,
            Legend::LowerRight => SeriesLabelPosition::LowerRight,
            Legend::Below => return Ok(()),
        };
        chart
            .configure_series_labels()
            .position(position)
            .legend_area_size(46)
            .margin(14)
            .background_style(WHITE.mix(0.85))
            .label_font(font)
            .draw()?;
        Ok(())
    }
}
