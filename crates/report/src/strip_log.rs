//! The log of each hole, as a page with the core beside it.

use askama::Template;
use image::RgbImage;
use image::imageops::{rotate90, thumbnail};
use lithoscope_core::sweep::{Bed, Ground, Slice};
use lithoscope_photos::drill::{Span, Unit};

use crate::legend::Legend;
use crate::{Result, picture, words};

/// Of a row of core in the page, in pixels.
const CORE_WIDTH: u32 = 56;
/// A longer row is shown in several columns.
const MOST_HEIGHT: u32 = 900;

pub struct Hole {
    pub name: String,
    /// From the top down. There is at least one of each.
    pub slices: Vec<Slice>,
    pub columns: Vec<Column>,
    pub beds: Vec<Bed>,
}

/// A length of core, upright.
pub struct Column {
    span: Span,
    height: u32,
    picture: String,
}

impl Column {
    /// Of a row whose top is on the left.
    pub fn all(row: &RgbImage, span: Span) -> Result<Vec<Self>> {
        let length = (u64::from(row.width()) * u64::from(CORE_WIDTH)).div_ceil(row.height().into());
        let count = length.div_ceil(MOST_HEIGHT.into()).min(row.width().into());
        let column = |index: u64| {
            let [start, end] =
                [index, index + 1].map(|it| (it * u64::from(row.width()) / count) as u32);
            let part = image::imageops::crop_imm(row, start, 0, end - start, row.height());
            let height = (length / count) as u32;
            // Twice the size at which it is shown, for fine screens.
            let small = thumbnail(
                &*part,
                (2 * height).min(end - start),
                (2 * CORE_WIDTH).min(row.height()),
            );
            let share = |pixel| f64::from(pixel) / f64::from(row.width());
            Ok(Self {
                span: span.part(share(start), share(end)),
                height,
                picture: picture::jpeg_data_uri(&rotate90(&small))?,
            })
        };
        (0..count).map(column).collect()
    }
}

impl Hole {
    pub(crate) fn span(&self) -> Span {
        let mut span = self.slices[0].span;
        span.to = self.slices[self.slices.len() - 1].span.to;
        span
    }

    /// The bed's ground and the slice's probabilities, unless the depth lies in a gap.
    pub(crate) fn at(&self, depth: f64) -> Option<(Ground, &[f32])> {
        let point = Span::new(depth, depth);
        let bed = within(&self.beds, |it| it.span, &point).first()?;
        let slice = within(&self.slices, |it| it.span, &point).first()?;
        Some((bed.ground, &slice.cell.probabilities))
    }

    fn thickness(&self, ground: Ground) -> f64 {
        let beds = self.beds.iter().filter(|bed| bed.ground == ground);
        beds.map(|bed| bed.span.length()).sum()
    }
}

/// Those of some items, in order of depth, that reach into a span.
fn within<'a, T>(items: &'a [T], span: impl Fn(&T) -> Span, of: &Span) -> &'a [T] {
    let items = &items[items.partition_point(|it| span(it).to <= of.from)..];
    &items[..items.partition_point(|it| span(it).from < of.to)]
}

#[derive(Template)]
#[template(path = "strip_log.html")]
pub struct LogPage<'a> {
    pub subject: &'a str,
    pub holes: &'a [Hole],
    pub legend: Legend<'a>,
    pub unit: Unit,
    /// What the log rests on, in sentences.
    pub basis: &'a [String],
    pub cautions: &'a [String],
    pub synthetic: bool,
}

/// A bed or a slice, placed in a column or along a hole.
struct Mark {
    style: String,
    /// The depth of its top, if that is a contact within the column.
    contact: Option<f64>,
    title: String,
}

impl LogPage<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn headline(&self) -> String {
        let beds = self.holes.iter().flat_map(|hole| &hole.beds);
        let length = beds.clone().fold(0.0, |sum, bed| sum + bed.span.length());
        let intervals = words::counted(beds.count(), "interval");
        format!("{intervals} in {length:.1} {} of core", self.unit)
    }

    /// The colour, the name and the thickness of what a hole has.
    fn totals(&self, hole: &Hole) -> Vec<(String, &str, f64)> {
        let total = |it| {
            (
                self.legend.css(it),
                self.legend.name(it),
                hole.thickness(it),
            )
        };
        self.legend
            .grounds()
            .map(total)
            .filter(|it| it.2 > 0.0)
            .collect()
    }

    fn beds(&self, hole: &Hole, shown: &Span) -> Vec<Mark> {
        let mark = |bed: &Bed| {
            let sureness = bed.confidence.map(|it| format!(", {}", words::percent(it)));
            let is_clear = |depth| (shown.at(0.03)..shown.at(0.97)).contains(&depth);
            Mark {
                style: format!(
                    "{}; --colour: {}",
                    place(&bed.span, shown),
                    self.legend.css(bed.ground)
                ),
                contact: is_clear(bed.span.from).then_some(bed.span.from),
                title: format!(
                    "{}: {}{}",
                    bed.span,
                    self.legend.name(bed.ground),
                    sureness.unwrap_or_default()
                ),
            }
        };
        within(&hole.beds, |it| it.span, shown)
            .iter()
            .map(mark)
            .collect()
    }

    /// Each slice's probability of its bed's class.
    fn curve(&self, hole: &Hole, shown: &Span) -> Vec<String> {
        let bar = |slice: &Slice| match hole.at(slice.span.at(0.5))? {
            (Ground::Rock(class), probabilities) => Some(format!(
                "{}; --share: {:.2}",
                place(&slice.span, shown),
                probabilities.get(class)?
            )),
            _ => None,
        };
        within(&hole.slices, |it| it.span, shown)
            .iter()
            .filter_map(bar)
            .collect()
    }
}

/// The custom properties that place a span in what is shown.
fn place(span: &Span, shown: &Span) -> String {
    let [from, to] =
        [span.from, span.to].map(|it| ((it - shown.from) / shown.length()).clamp(0.0, 1.0));
    format!(
        "--from: {:.3}%; --length: {:.3}%",
        100.0 * from,
        100.0 * (to - from)
    )
}
