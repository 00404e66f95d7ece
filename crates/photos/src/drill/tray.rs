//! One photo of core, straightened and cut into its rows.

use std::path::{Path, PathBuf};

use image::imageops::{interpolate_bilinear, rotate270};
use image::{Rgb, RgbImage};
use rayon::prelude::*;

use super::table::Line;
use super::{Heading, MOST_ROWS, Span, Unit, names};
use crate::{Area, Error, Photo, Unreadable};

/// In pixels of the upright photo, clockwise from where the shallowest row starts.
type Corners = [[f64; 2]; 4];

/// Core runs from left to right, and then down to the next row.
#[derive(Clone, Debug)]
pub struct Tray {
    pub file: PathBuf,
    pub hole: String,
    pub span: Span,
    rows: u32,
    corners: Option<Corners>,
}

/// One row, with its top on the left.
pub struct Strip {
    pub pixels: RgbImage,
    pub span: Span,
}

impl Strip {
    /// The size of its pixels that its depths imply.
    pub fn microns(&self, unit: Unit) -> f64 {
        1e6 * unit.in_metres() * self.span.length() / f64::from(self.pixels.width())
    }

    /// The depths of these columns of pixels.
    pub fn depths(&self, columns: &std::ops::Range<u32>) -> Span {
        let share = |column| f64::from(column) / f64::from(self.pixels.width());
        self.span.part(share(columns.start), share(columns.end))
    }

    /// So many rows of pixels along its middle.
    pub fn band(&self, height: u32) -> RgbImage {
        let whole = Area::whole(self.pixels.dimensions());
        let height = height.clamp(1, whole.y.end);
        let top = (whole.y.end - height) / 2;
        let band = Area {
            y: top..top + height,
            ..whole.clone()
        };
        band.cut(&self.pixels, &whole)
    }
}

impl Tray {
    /// `None` if neither a line of a table nor its name places it.
    pub(super) fn new(
        file: &Path,
        line: Option<&Line>,
        rows: Option<u32>,
    ) -> Result<Option<Self>, Error> {
        let fault = |problem| Error::Depths(format!("{}: {problem}", file.display()));
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let listed = line.map(|line| Ok((line.hole.clone(), line.span)));
        let Some((hole, span)) = listed
            .or_else(|| names::read(&stem))
            .transpose()
            .map_err(fault)?
        else {
            return Ok(None);
        };
        let own_rows = line.and_then(|line| line.cell(Heading::Rows));
        let rows = own_rows.map_or(rows.unwrap_or(1), |cell| cell.parse().unwrap_or(0));
        if !(1..=MOST_ROWS).contains(&rows) {
            return Err(fault(format!("a tray has from 1 to {MOST_ROWS} rows")));
        }
        Ok(Some(Self {
            file: file.to_owned(),
            hole,
            span,
            rows,
            corners: line.map(corners).transpose()?.flatten(),
        }))
    }

    /// From the top down. Each has an equal share of the tray's depths.
    pub fn strips(&self) -> Result<Vec<Strip>, Unreadable> {
        let unusable = |cause: &str| Unreadable {
            file: self.file.clone(),
            cause: cause.to_owned(),
        };
        let mut pixels = Photo::open(&self.file, u32::MAX)?.pixels;
        if let Some(corners) = &self.corners {
            let outside = || unusable("its corners lie outside it; give them in its own pixels");
            pixels = straighten(&pixels, corners).ok_or_else(outside)?;
        } else if self.rows == 1 && pixels.height() > pixels.width() {
            pixels = rotate270(&pixels);
        }
        let whole = Area::whole(pixels.dimensions());
        if pixels.height() < self.rows {
            return Err(unusable("it has fewer pixels than rows"));
        }
        let strip = |row: u32| {
            let area = Area {
                x: 0..1,
                y: row..row + 1,
            };
            let share = |row| f64::from(row) / f64::from(self.rows);
            Strip {
                pixels: area
                    .rescaled((1, self.rows), whole.size())
                    .cut(&pixels, &whole),
                span: self.span.part(share(row), share(row + 1)),
            }
        };
        Ok((0..self.rows).map(strip).collect())
    }
}

fn corners(line: &Line) -> Result<Option<Corners>, Error> {
    let apart = (0..8).filter_map(|index| line.cell(Heading::Coordinate(index)));
    let together = line.cell(Heading::Corners).unwrap_or_default();
    let together = together
        .split(|c| " ,;()[]".contains(c))
        .filter(|it| !it.is_empty());
    let number = |text: &str| text.replace(',', ".").parse().unwrap_or(f64::NAN);
    let numbers = Vec::from_iter(apart.chain(together).map(number));
    let is_clockwise = |corners: &Corners| {
        (0..4).all(|at| {
            let [a, b, c] = [0, 1, 2].map(|step| corners[(at + step) % 4]);
            (b[0] - a[0]) * (c[1] - b[1]) > (b[1] - a[1]) * (c[0] - b[0])
        })
    };
    match (numbers.len(), Corners::try_from(numbers.as_chunks().0)) {
        (0, _) => Ok(None),
        (8, Ok(corners)) if is_clockwise(&corners) => Ok(Some(corners)),
        _ => Err(line.fault(
            "a tray's corners are eight numbers: x and y in pixels, clockwise from where its \
             shallowest row starts",
        )),
    }
}

/// Undoes the perspective, at the resolution of the longer sides.
fn straighten(photo: &RgbImage, corners: &Corners) -> Option<RgbImage> {
    let (right, bottom) = (f64::from(photo.width()), f64::from(photo.height()));
    let is_near = |at: f64, end: f64| (-0.02 * end..=1.02 * end).contains(&at);
    if !corners
        .iter()
        .all(|&[x, y]| is_near(x, right) && is_near(y, bottom))
    {
        return None;
    }
    let [a, b, c, d] = *corners;
    let length = |p: [f64; 2], q: [f64; 2]| (p[0] - q[0]).hypot(p[1] - q[1]).ceil() as u32;
    let (width, height) = (
        length(a, b).max(length(d, c)),
        length(a, d).max(length(b, c)),
    );

    // The projection that takes the unit square to the corners (Heckbert, 1989).
    let cross = |p: [f64; 2], q: [f64; 2]| p[0] * q[1] - p[1] * q[0];
    let [first, second] = [b, d].map(|p| [p[0] - c[0], p[1] - c[1]]);
    let skew = [0, 1].map(|i| a[i] - b[i] + c[i] - d[i]);
    let [g, h] = [cross(skew, second), cross(first, skew)].map(|it| it / cross(first, second));
    let mut straight = RgbImage::new(width, height);
    let rows = straight.par_chunks_mut(3 * width as usize).enumerate();
    rows.for_each(|(row, pixels)| {
        let v = (row as f64 + 0.5) / f64::from(height);
        for (column, pixel) in pixels.as_chunks_mut().0.iter_mut().enumerate() {
            let u = (column as f64 + 0.5) / f64::from(width);
            let [x, y] = [(0, right), (1, bottom)].map(|(i, end)| {
                let along = a[i] + (b[i] * (1.0 + g) - a[i]) * u + (d[i] * (1.0 + h) - a[i]) * v;
                (along / (1.0 + g * u + h * v) - 0.5).clamp(0.0, end - 1.0) as f32
            });
            *pixel = interpolate_bilinear(photo, x, y).unwrap_or(Rgb([0; 3])).0;
        }
    });
    Some(straight)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_straightened_tray_is_where_its_diagonals_cross() {
        let photo = RgbImage::from_fn(200, 200, |x, y| Rgb([x as u8, y as u8, 0]));
        let corners = [[60.0, 20.0], [140.0, 20.0], [180.0, 140.0], [20.0, 140.0]];
        let tray = straighten(&photo, &corners).unwrap();
        let (width, height) = tray.dimensions();
        for (at, expected) in [
            ((0, 0), [60, 20]),
            ((width - 1, height - 1), [179, 139]),
            ((width / 2, height / 2), [100, 60]),
        ] {
            assert!(
                (0..2).all(|i| tray[at][i].abs_diff(expected[i]) <= 2),
                "{:?}",
                tray[at]
            );
        }
    }
}
