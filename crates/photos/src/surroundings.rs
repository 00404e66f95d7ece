//! Where a photo shows things that are not rock: its background, and any scale bar.

use std::ops::Range;

use image::RgbImage;

use crate::Photo;
use crate::resize::grey;
use crate::texture::Texture;

/// Software draws scale bars within this share of the top or the bottom.
const MARGIN: f32 = 0.18;
/// Each channel of ink is this near to nothing or to full, JPEG's smearing allowed for.
const INK: u8 = 45;

/// A coarse grid over a photo, row by row.
pub struct Surroundings {
    pub columns: usize,
    pub rows: usize,
    pub is_background: Vec<bool>,
    pub is_scale_bar: Vec<bool>,
}

/// Columns and rows of pixels.
type Extent = [Range<usize>; 2];

impl Surroundings {
    pub fn of(photo: &Photo) -> Self {
        Self::of_pixels(&photo.pixels)
    }

    fn of_pixels(pixels: &RgbImage) -> Self {
        let texture = Texture::new(pixels, &grey(pixels));
        let (columns, rows) = (texture.columns, texture.rows);
        let cells = (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row)));
        let is_background = |(x, y)| texture.ground(x..x + 1, y..y + 1).background > 0.5;
        let ink = Ink::new(pixels);
        let bar = ink.lettering().or_else(|| ink.ruled_line());
        let is_scale_bar = |(x, y): (usize, usize)| {
            let meets = |span: &Range<usize>, cell: usize, cells: usize, pixels: usize| {
                span.start * cells < (cell + 1) * pixels && cell * pixels < span.end * cells
            };
            bar.as_ref().is_some_and(|[across, down]| {
                meets(across, x, columns, ink.width) && meets(down, y, rows, ink.height)
            })
        };
        Self {
            columns,
            rows,
            is_background: cells.clone().map(is_background).collect(),
            is_scale_bar: cells.map(is_scale_bar).collect(),
        }
    }
}

/// For each pixel, the corner of the colour cube that it lies at, if any: a bit per channel.
struct Ink {
    width: usize,
    height: usize,
    colours: Vec<Option<u8>>,
}

impl Ink {
    fn new(pixels: &RgbImage) -> Self {
        let corner = |pixel: &[u8; 3]| {
            let is_pure = pixel.iter().all(|level| !(INK..=255 - INK).contains(level));
            is_pure.then(|| {
                pixel
                    .iter()
                    .fold(0, |bits, level| (bits << 1) | (level >> 7))
            })
        };
        Self {
            width: pixels.width() as usize,
            height: pixels.height() as usize,
            colours: pixels.as_chunks().0.iter().map(corner).collect(),
        }
    }

    fn margins(&self) -> [Range<usize>; 2] {
        let depth = (MARGIN * self.height as f32) as usize;
        [self.height - depth..self.height, 0..depth]
    }

    /// A pure colour that is found in one small place in a margin, and hardly anywhere else.
    fn lettering(&self) -> Option<Extent> {
        let mut places: [Vec<usize>; 8] = Default::default();
        for (at, colour) in self.colours.iter().enumerate() {
            // Rock is often black or white.
            if let Some(colour @ 1..=6) = colour {
                places[usize::from(*colour)].push(at);
            }
        }
        let enough = |places: &&Vec<usize>| places.len() >= (self.colours.len() / 5000).max(12);
        places.iter().filter(enough).find_map(|places| {
            let span = |coordinate: &dyn Fn(&usize) -> usize| {
                let mut all: Vec<usize> = places.iter().map(coordinate).collect();
                all.sort_unstable();
                all[all.len() / 20]..all[all.len() - 1 - all.len() / 20] + 1
            };
            let (across, down) = (span(&|at| at % self.width), span(&|at| at / self.width));
            let holds =
                |margin: &Range<usize>| margin.start <= down.start && down.end <= margin.end;
            // A grain is about as tall as it is wide.
            let is_bar = (2 * down.len()..self.width / 2).contains(&across.len());
            (is_bar && self.margins().iter().any(holds)).then_some([across, down])
        })
    }

    /// The longest thin, level run of one ink in a margin, with room for its label.
    fn ruled_line(&self) -> Option<Extent> {
        const APART: usize = 2;
        let row = |y: usize| &self.colours[y * self.width..][..self.width];
        let lengths = (self.width / 14).max(20)..self.width / 2;
        let thickest = self.height / 40 + APART;
        // Among grains at extinction, a black line is a twin lamella.
        let mut counts = [0; 8];
        (self.colours.iter().flatten()).for_each(|&ink| counts[usize::from(ink)] += 1);
        let is_rare = |ink: u8| counts[usize::from(ink)] < self.colours.len() / 12;
        let mut lines = Vec::new();
        for y in self.margins().into_iter().flatten() {
            let mut x = 0;
            for run in row(y).chunk_by(|a, b| a == b) {
                let across = x..x + run.len();
                x = across.end;
                // What runs off the photo is its background.
                let is_inside = across.start > 0 && across.end < self.width;
                if !run[0].is_some_and(is_rare) || !is_inside || !lengths.contains(&run.len()) {
                    continue;
                }
                let share = |y: usize| {
                    let alike = row(y)[across.clone()].iter().filter(|ink| **ink == run[0]);
                    alike.count() as f32 / run.len() as f32
                };
                let is_clear = |y: usize| y < self.height && share(y) < 0.3;
                let ends_below = (APART..=thickest).any(|depth| is_clear(y + depth));
                if y >= APART && is_clear(y - APART) && ends_below {
                    lines.push((across, y));
                }
            }
        }
        let (across, y) = lines.into_iter().max_by_key(|(across, _)| across.len())?;
        let room = self.height / 30;
        Some([across, y.saturating_sub(room)..y + room + 1])
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;
    use crate::synthetic::frames;

    #[test]
    fn scale_bars_of_any_pure_colour_are_found_and_grains_are_not() {
        for frame in frames().iter().step_by(27) {
            let clean = frame.draw(0).pixels;
            let ink = Ink::new(&clean);
            assert_eq!(
                [ink.lettering(), ink.ruled_line()],
                [None, None],
                "{frame:?}"
            );
            let contrasting = [if frame.crossed_polars { 255 } else { 0 }; 3];
            for ink in [[255, 0, 0], [250, 250, 10], contrasting] {
                let mut marked = clean.clone();
                for (x, y) in (300..360).flat_map(|x| (268..272).map(move |y| (x, y))) {
                    marked[(x, y)] = Rgb(ink);
                }
                let found = Surroundings::of_pixels(&marked);
                let cell = 270 * found.rows / 288 * found.columns + 330 * found.columns / 384;
                let cells = found.is_scale_bar.iter().filter(|&&is| is).count();
                assert!(found.is_scale_bar[cell] && cells < 60, "{frame:?} {ink:?}");
            }
        }
    }
}
