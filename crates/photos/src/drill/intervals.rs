//! Core that is already logged, and the labelled pieces that it gives.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use image::RgbImage;

use super::table::Table;
use super::{Core, CoreSettings, Heading, Span, Strip, Unit, holds_intervals, hole_key};
use crate::collection::table::{NearestTables, chosen_sheets};
use crate::depth::{TOUCHING, disorders, unify};
use crate::text::{fold, some_of};
use crate::{Area, Axis, CollectionSettings, Error, blanks, find_photos};

/// The share of a piece that must lie in one interval: logged contacts are seldom exact.
const LEAST_WITHIN: f64 = 0.9;

/// Core with its log.
pub struct Intervals {
    pub core: Core,
    /// By hole, from the top down, in the core's unit.
    holes: HashMap<String, Vec<(Span, String)>>,
}

/// A square of one rock, as wide as the core.
pub struct Piece<'a> {
    pub pixels: RgbImage,
    pub span: Span,
    pub label: &'a str,
}

impl Intervals {
    /// `None` unless the table of labels is one of intervals.
    pub fn read(
        paths: &[PathBuf],
        labels: &CollectionSettings,
        settings: &CoreSettings,
    ) -> Result<Option<Self>, Error> {
        let files: BTreeSet<PathBuf> = match &labels.labels {
            Some(file) => [file.clone()].into(),
            None => {
                // Reading the collection reports any fault, once the flags have been checked.
                let photos = find_photos(paths).unwrap_or_default().files;
                let mut nearest = NearestTables::named("labels");
                photos
                    .iter()
                    .filter_map(|it| nearest.of(it, paths))
                    .collect()
            }
        };
        let is_log =
            |file: &&PathBuf| chosen_sheets(file).is_ok_and(|it| it.iter().any(holds_intervals));
        let mut lines = Vec::new();
        for file in files.iter().filter(is_log) {
            lines.extend(Table::open(file, &[Heading::Hole, Heading::From, Heading::To])?.lines);
        }
        if lines.is_empty() {
            return Ok(None);
        }
        // Whichever of the photos and the table states a unit speaks for the other.
        let unstated = settings.feet.then_some(Unit::Feet);
        let unit = unify(lines.iter_mut().map(|line| &mut line.span), unstated);
        let settings = CoreSettings {
            feet: settings.feet || unit == Some(Unit::Feet),
            ..settings.clone()
        };
        let core = Core::read(paths, &settings)?;
        lines
            .iter_mut()
            .for_each(|line| line.span.convert(core.unit));
        lines.sort_by(|a, b| a.span.from.total_cmp(&b.span.from));
        lines.sort_by_cached_key(|line| hole_key(&line.hole));

        let mut holes = HashMap::new();
        for lines in lines.chunk_by(|a, b| hole_key(&a.hole) == hole_key(&b.hole)) {
            let named = lines
                .iter()
                .map(|it| (it.span, format!("row {} ({})", it.number(), it.span)));
            let problem = some_of(disorders(named.collect()));
            if !problem.is_empty() {
                let file = lines[0].table().to_owned();
                return Err(Error::Table { file, problem });
            }
            let mut beds: Vec<(Span, String)> = Vec::new();
            for line in lines {
                match (line.label(labels.level.as_deref())?, beds.last_mut()) {
                    (Some(label), Some((above, name)))
                        if fold(name) == fold(label) && above.touches(&line.span) =>
                    {
                        above.to = line.span.to;
                    }
                    (label, _) => beds.extend(label.map(|it| (line.span, it.to_owned()))),
                }
            }
            holes.insert(hole_key(&lines[0].hole), beds);
        }
        Ok(Some(Self { core, holes }))
    }

    /// Leaves out what is blank, is not logged, or lies across a contact.
    pub fn pieces(&self, hole: &str, strip: &Strip) -> Vec<Piece<'_>> {
        let beds = self
            .holes
            .get(&hole_key(hole))
            .map_or(&[][..], Vec::as_slice);
        let whole = Area::whole(strip.pixels.dimensions());
        let axis = Axis::new(whole.x.end, whole.y.end, 1);
        let piece = |window| {
            let area = Area {
                x: axis.span(window),
                ..whole.clone()
            };
            let span = strip.depths(&area.x);
            let (bed, label) = beds.get(beds.partition_point(|it| it.0.to < span.at(0.5)))?;
            let within = bed.to.min(span.to) - bed.from.max(span.from) + TOUCHING;
            let pixels = area.cut(&strip.pixels, &whole);
            let is_sound =
                within >= LEAST_WITHIN * span.length() && blanks(&pixels, 1, 1) == [None];
            is_sound.then_some(Piece {
                pixels,
                span,
                label,
            })
        };
        (0..axis.windows()).filter_map(piece).collect()
    }
}
