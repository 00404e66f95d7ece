//! A scan's class map as pictures, tables, GeoJSON and a page.

use std::path::Path;

use askama::Template;
use image::{Rgb, RgbImage};
use lithoscope_core::sweep::{Cell, ClassMap, Ground, Outline};
use lithoscope_photos::Microns;
use serde_json::json;

use crate::legend::Legend;
use crate::table::{Cell as Field, TableWriter};
use crate::{Result, picture, words};

/// Of ground that has no confidence. It is not on the scale.
const NO_ROCK: [u8; 3] = [200; 3];

pub struct Mapped<'a> {
    pub map: &'a ClassMap,
    pub legend: Legend<'a>,
    pub microns: Option<Microns>,
}

/// How much there is of one kind of ground.
pub struct Extent<'a> {
    pub ground: Ground,
    pub name: &'a str,
    /// None for what is no rock.
    pub of_rock: Option<f64>,
    pub of_scan: f64,
    pub square_millimetres: Option<f64>,
    colour: String,
}

#[derive(Template)]
#[template(path = "class_map.html")]
pub struct MapPage<'a> {
    pub subject: &'a str,
    pub extents: &'a [Extent<'a>],
    pub scan: &'a RgbImage,
    /// PNG files of the scan's shape.
    pub classes: &'a [u8],
    pub confidence: &'a [u8],
    /// What the map rests on, in sentences.
    pub basis: &'a [String],
    pub cautions: &'a [String],
    pub synthetic: bool,
}

impl MapPage<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn headline(&self) -> String {
        let rocks = self
            .extents
            .iter()
            .filter_map(|it| Some((it.name, it.of_rock?)));
        match rocks.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((name, share)) if share > 0.0 => {
                format!("{} of the known rock is {name}", words::percent(share))
            }
            _ => "No rock that the model knows".to_owned(),
        }
    }
}

impl<'a> Mapped<'a> {
    /// Every class, and then what is no rock.
    pub fn extents(&self) -> Vec<Extent<'a>> {
        let rock: f64 = self.legend.rocks().map(|it| self.map.share(it)).sum();
        let (width, height) = self.map.windows.image();
        let extent = |ground| {
            let of_scan = self.map.share(ground);
            let pixels = of_scan * f64::from(width) * f64::from(height);
            Extent {
                ground,
                name: self.legend.name(ground),
                of_rock: matches!(ground, Ground::Rock(_))
                    .then(|| of_scan / rock.max(f64::MIN_POSITIVE)),
                of_scan,
                square_millimetres: self.microns.map(|it| pixels * (it.get() / 1000.0).powi(2)),
                colour: self.legend.css(ground),
            }
        };
        self.legend.grounds().map(extent).collect()
    }

    pub fn classes_png(&self, size: (u32, u32)) -> Result<Vec<u8>> {
        self.png(size, |cell| self.legend.colour(cell.ground))
    }

    pub fn confidence_png(&self, size: (u32, u32)) -> Result<Vec<u8>> {
        let colour = |confidence: f32| picture::SCALE.eval_continuous(confidence.into()).as_array();
        self.png(size, |cell| cell.confidence().map_or(NO_ROCK, colour))
    }

    fn png(
        &self,
        (width, height): (u32, u32),
        colour: impl Fn(&Cell) -> [u8; 3],
    ) -> Result<Vec<u8>> {
        let colours = Vec::from_iter(self.map.cells.iter().map(colour));
        let (columns, rows) = (self.map.windows.across.cells, self.map.windows.down.cells);
        let cell = |pixel: u32, pixels: u32, cells: usize| pixel as usize * cells / pixels as usize;
        picture::png(&RgbImage::from_fn(width, height, |x, y| {
            Rgb(colours[cell(y, height, rows) * columns + cell(x, width, columns)])
        }))
    }

    pub fn write_cells(&self, path: &Path) -> Result<()> {
        let header = ["x", "y", "width", "height", "class", "confidence"];
        let mut table = TableWriter::create(path, header)?;
        for (index, cell) in self.map.cells.iter().enumerate() {
            let area = self.map.windows.cell(index);
            let place = [area.x.start, area.y.start, area.size().0, area.size().1];
            let said = [
                Field::Text(self.legend.name(cell.ground)),
                cell.confidence().into(),
            ];
            table.row(
                place
                    .map(|it| Field::Count(it as usize))
                    .into_iter()
                    .chain(said),
            )?;
        }
        table.finish()
    }

    /// With QuPath's properties, and in the scan's own pixels, as QuPath expects.
    pub fn geojson(&self) -> String {
        let feature = |Outline {
                           ground,
                           rings,
                           cells,
                       }| {
            let confidences = cells
                .iter()
                .map(|&at: &usize| self.map.cells[at].confidence());
            let measurements = match confidences.sum::<Option<f32>>() {
                Some(sum) => json!({ "confidence": sum / cells.len() as f32 }),
                None => json!({}),
            };
            let (name, colour) = (self.legend.name(ground), self.legend.colour(ground));
            json!({
                "type": "Feature",
                "geometry": { "type": "Polygon", "coordinates": rings },
                "properties": {
                    "objectType": "annotation",
                    "classification": { "name": name, "color": colour },
                    "measurements": measurements,
                },
            })
        };
        let features = Vec::from_iter(self.map.outlines().into_iter().map(feature));
        json!({ "type": "FeatureCollection", "features": features }).to_string()
    }
}

pub fn write_fractions(path: &Path, extents: &[Extent]) -> Result<()> {
    let header = [
        "class",
        "share_of_rock",
        "share_of_scan",
        "square_millimetres",
    ];
    let mut table = TableWriter::create(path, header)?;
    for it in extents {
        let numbers = [it.of_rock, Some(it.of_scan), it.square_millimetres];
        let numbers = numbers.map(|number| number.map(|it| it as f32).into());
        table.row([Field::Text(it.name)].into_iter().chain(numbers))?;
    }
    table.finish()
}
