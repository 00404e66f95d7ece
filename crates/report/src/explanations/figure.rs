//! A panel as one SVG, as wide as a journal's page, with its pictures inside.

use askama::Template;

use super::{Panel, Subject};
use crate::figures::shortened;
use crate::picture::SCALE;
use crate::{Result, words};

/// Lengths are in quarters of a millimetre, so that this is 180 mm, and text of 10 is 7 points.
const WIDTH: f32 = 720.0;
const GAP: f32 = 8.0;
/// Above the first row, above each row's pictures, and below each picture.
const TITLE: f32 = 34.0;
const HEADING: f32 = 22.0;
const CAPTION: f32 = 32.0;
const LEGEND: f32 = 44.0;
/// A generous width for one column of a caption.
const LETTER: f32 = 6.4;

#[derive(Template)]
#[template(path = "explanations/figure.svg")]
struct Figure<'a> {
    subject: Subject<'a>,
    file: String,
    ranking: String,
    photo: &'a str,
    /// Of each picture.
    size: (f32, f32),
    headings: Vec<(f32, String)>,
    cells: Vec<Cell<'a>>,
    /// Where the legend starts.
    bottom: f32,
    is_partial: bool,
    is_scored: bool,
}

struct Cell<'a> {
    x: f32,
    y: f32,
    /// `None` for the photo.
    overlay: Option<&'a str>,
    title: String,
    note: String,
}

impl Panel {
    /// The pictures are `data:` URIs, with one overlay for each map.
    pub fn figure(&self, subject: Subject, photo: &str, overlays: &[String]) -> Result<String> {
        let rows = self.rows(&subject.against);
        let columns = rows.first().map_or(1, |row| row.columns());
        let pitch = (WIDTH + GAP) / columns as f32;
        let (width, height) = (self.size.0 as f32, self.size.1 as f32);
        // A tall photo is given no more height than one and a half columns' width.
        let scale = (pitch - GAP) / width.max(height / 1.5);
        let size = (width * scale, height * scale);
        let room = ((pitch - GAP) / LETTER) as usize;

        let (mut headings, mut cells, mut top) = (Vec::new(), Vec::new(), TITLE);
        let mut overlays = overlays.iter();
        for row in &rows {
            top += HEADING;
            headings.push((top - 6.0, shortened(&row.heading, 100)));
            let maps = row.maps.iter().map(|(title, map)| {
                let note = match map.verdict() {
                    _ if map.blank => "No evidence found".to_owned(),
                    verdict => verdict.map(|(_, words)| words).unwrap_or_default(),
                };
                (overlays.next().map(String::as_str), title.as_str(), note)
            });
            let pictures = [(None, "Photo", String::new())].into_iter().chain(maps);
            for (index, (overlay, title, note)) in pictures.enumerate() {
                // A long name gives way, and not the probability after it.
                let (name, rest) = title.split_at(title.rfind(" (").unwrap_or(title.len()));
                cells.push(Cell {
                    x: (index % columns) as f32 * pitch,
                    y: top + (index / columns) as f32 * (size.1 + CAPTION),
                    overlay,
                    title: shortened(name, room - rest.len()) + rest,
                    note,
                });
            }
            top += (row.maps.len() + 1).div_ceil(columns) as f32 * (size.1 + CAPTION);
        }
        let ranking: Vec<_> = (self.ranking.iter())
            .map(|(class, share)| format!("{} {}", shortened(class, 32), words::percent(*share)))
            .collect();
        // A figure gets published, so it names the file and not the whole path.
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let figure = Figure {
            subject,
            file: shortened(name, 80),
            ranking: ranking.join(" · "),
            photo,
            size,
            headings,
            cells,
            bottom: top,
            is_partial: self.maps.iter().any(|map| map.partial),
            is_scored: self.maps.iter().any(|map| map.faithfulness.is_some()),
        };
        Ok(figure.render()?)
    }
}

impl Figure<'_> {
    fn stops(&self) -> Vec<(f64, String)> {
        let shares = (0..=10).map(|step| f64::from(step) / 10.0);
        shares
            .map(|share| (share, format!("#{:x}", SCALE.eval_continuous(share))))
            .collect()
    }
}
