//! Evidence from a photo's views, joined into one map of the photo.

use lithoscope_photos::Region;

/// Row by row, from 0 to 1 at the strongest evidence; 0 where there is none, or no view.
#[derive(Debug, Clone, PartialEq)]
pub struct Heatmap {
    pub width: u32,
    pub height: u32,
    pub values: Vec<f32>,
}

/// One view's evidence, at its layer's resolution.
pub(super) struct ViewMap {
    pub region: Region,
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

/// Where one row or column of the photo falls in a view's map.
struct Tap {
    pixel: usize,
    /// The cells on either side, and how near the second is.
    cells: [usize; 2],
    nearness: f32,
    weight: f32,
}

impl Heatmap {
    /// Enlarges each map bilinearly over its region, and takes the mean where they overlap.
    pub(super) fn stitch(maps: &[ViewMap], (width, height): (u32, u32)) -> Self {
        let columns = width as usize;
        let mut values = vec![0.0; columns * height as usize];
        let mut weights = values.clone();
        for map in maps {
            let across = taps(map.region.x, map.region.width, map.width, width);
            for down in taps(map.region.y, map.region.height, map.height, height) {
                let cell = |row: usize, column: usize| map.values[row * map.width + column];
                let row: Vec<f32> = (0..map.width)
                    .map(|column| down.blend(|row| cell(row, column)))
                    .collect();
                for tap in &across {
                    let (pixel, weight) =
                        (down.pixel * columns + tap.pixel, down.weight * tap.weight);
                    values[pixel] += weight * tap.blend(|column| row[column]);
                    weights[pixel] += weight;
                }
            }
        }
        // A weight under 1 is the rim of a lone tile, which is left to fade.
        for (value, weight) in values.iter_mut().zip(weights) {
            *value /= weight.max(1.0);
        }
        let peak = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        values.iter_mut().for_each(|value| *value /= peak);
        Self {
            width,
            height,
            values,
        }
    }

    /// Whether nothing in the photo speaks for the class.
    pub fn is_blank(&self) -> bool {
        self.values.iter().all(|&value| value == 0.0)
    }
}

/// Along one axis of a photo of so many `pixels`, for a span that `cells` divide evenly.
///
/// Inside the photo, a view's weight falls from its last cell's centre to where the next would be.
/// So views that meet join as if they were one map, and their weights sum to 1 across the seam.
fn taps(start: f32, span: f32, cells: usize, pixels: u32) -> Vec<Tap> {
    let cell_at =
        |pixel: usize| ((pixel as f32 + 0.5) / pixels as f32 - start) / span * cells as f32 - 0.5;
    let last = (cells - 1) as f32;
    let half_pixel = 0.5 / pixels as f32;
    let tap = |pixel: usize| {
        let position = cell_at(pixel).clamp(0.0, last);
        let beyond = cell_at(pixel) - position;
        let at_border = if beyond < 0.0 {
            start < half_pixel
        } else {
            start + span > 1.0 - half_pixel
        };
        let weight = if at_border { 1.0 } else { 1.0 - beyond.abs() };
        (weight > 0.0).then(|| Tap {
            pixel,
            cells: [position as usize, position.ceil() as usize],
            nearness: position.fract(),
            weight,
        })
    };
    (0..pixels as usize).filter_map(tap).collect()
}

impl Tap {
    fn blend(&self, cell: impl Fn(usize) -> f32) -> f32 {
        cell(self.cells[0]) * (1.0 - self.nearness) + cell(self.cells[1]) * self.nearness
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(region: Region, width: usize, values: &[f32]) -> ViewMap {
        ViewMap {
            region,
            width,
            height: values.len() / width,
            values: values.to_vec(),
        }
    }

    fn rounded(heatmap: &Heatmap) -> Vec<f32> {
        heatmap
            .values
            .iter()
            .map(|value| (value * 1000.0).round() / 1000.0)
            .collect()
    }

    #[test]
    fn one_view_is_enlarged_between_pixel_centres() {
        let heatmap = Heatmap::stitch(&[map(Region::WHOLE, 2, &[0.0, 8.0])], (4, 1));
        assert_eq!(rounded(&heatmap), [0.0, 0.25, 0.75, 1.0]);
    }

    #[test]
    fn a_tile_lands_on_its_own_ground() {
        let lower_left = Region {
            x: 0.0,
            y: 0.5,
            width: 0.5,
            height: 0.5,
        };
        let heatmap = Heatmap::stitch(&[map(lower_left, 2, &[1.0, 2.0])], (4, 2));
        assert_eq!(rounded(&heatmap), [0.0, 0.0, 0.0, 0.0, 0.5, 1.0, 0.0, 0.0]);
    }

    #[test]
    fn ground_seen_twice_is_no_hotter_for_it() {
        let middle = Region {
            x: 0.25,
            y: 0.0,
            width: 0.5,
            height: 1.0,
        };
        let heatmap = Heatmap::stitch(
            &[map(Region::WHOLE, 1, &[3.0]), map(middle, 1, &[3.0])],
            (8, 1),
        );
        assert_eq!(rounded(&heatmap), [1.0; 8]);
    }

    #[test]
    fn seams_do_not_show() {
        let half = |x, values: &[f32]| {
            map(
                Region {
                    x,
                    width: 0.5,
                    ..Region::WHOLE
                },
                2,
                values,
            )
        };
        let whole = || map(Region::WHOLE, 1, &[5.0]);
        let halves = Heatmap::stitch(
            &[whole(), half(0.0, &[1.0, 0.0]), half(0.5, &[3.0, 2.0])],
            (32, 1),
        );
        let joined = Heatmap::stitch(
            &[whole(), map(Region::WHOLE, 4, &[1.0, 0.0, 3.0, 2.0])],
            (32, 1),
        );
        assert_eq!(rounded(&halves), rounded(&joined));
    }

    #[test]
    fn no_evidence_is_a_blank_map() {
        assert!(Heatmap::stitch(&[map(Region::WHOLE, 2, &[0.0; 4])], (5, 3)).is_blank());
    }
}
