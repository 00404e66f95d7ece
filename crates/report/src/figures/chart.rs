//! Line charts in one style.

use std::ops::Range;

use plotters::prelude::*;

use crate::Result;

/// Plotters places points on whole pixels, so charts are drawn at twice the size they are shown.
const SIZE: (u32, u32) = (880, 660);
const FONT: (&str, u32) = ("sans-serif", 31);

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
    pub title: &'static str,
    pub range: Range<f64>,
    pub decimals: usize,
}

pub(super) enum Legend {
    UpperRight,
    LowerRight,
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
            Self::Colour(index) => COLOURS[index].stroke_width(4),
            Self::Bold => INK.stroke_width(6),
            Self::Muted => GREY.stroke_width(4),
            Self::Faint => COLOURS[0].mix(0.25).stroke_width(2),
            Self::Guide => GREY.mix(0.6).stroke_width(2),
        }
    }
}

impl Axis {
    pub fn share(title: &'static str) -> Self {
        Self {
            title,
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
        let mut svg = String::new();
        self.draw_on(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())?;
        Ok(svg)
    }

    fn draw_on(self, canvas: DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result<()> {
        let font = FONT.into_font().color(&INK);
        canvas.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&canvas)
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
            .x_desc(self.x.title)
            .y_desc(self.y.title)
            .x_label_formatter(&|&tick| self.x.label(tick))
            .y_label_formatter(&|&tick| self.y.label(tick))
            .draw()?;
        for line in self
            .lines
            .into_iter()
            .filter(|line| !line.points.is_empty())
        {
            let style = line.stroke.style();
            let dot = if line.points.len() == 1 { 8 } else { 0 };
            let points = line.points.into_iter().map(|[x, y]| (x, y));
            let series = chart.draw_series(LineSeries::new(points, style).point_size(dot))?;
            if let Some(label) = line.label {
                series
                    .label(label)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 34, y)], style));
            }
        }
        let position = match self.legend {
            Legend::UpperRight => SeriesLabelPosition::UpperRight,
            Legend::LowerRight => SeriesLabelPosition::LowerRight,
        };
        chart
            .configure_series_labels()
            .position(position)
            .legend_area_size(46)
            .margin(14)
            .background_style(WHITE.mix(0.85))
            .label_font(font)
            .draw()?;
        Ok(canvas.present()?)
    }
}
