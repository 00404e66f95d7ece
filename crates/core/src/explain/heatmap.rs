//! Evidence from a photo's views, joined into one map of the photo.

use lithoscope_network::graph::Shape;
use lithoscope_photos::Region;

use super::Target;

/// Evidence for a class that is weaker than this share of the evidence against it is noise.
const FAINT: f32 = 0.02;

/// The evidence for one target in each view, at its layer's resolution.
#[derive(Debug, Clone)]
pub struct Explanation {
    pub target: Target,
    maps: Vec<ViewMap>,
}

/// Row by row over the whole upright photo.
#[derive(Debug, Clone, PartialEq)]
pub struct Heatmap {
    pub width: u32,
    pub height: u32,
    /// From 0, where there is no evidence or no view, to 1 at the strongest.
    pub values: Vec<f32>,
    /// Whether any view covered the ground.
    pub seen: Vec<bool>,
}

#[derive(Debug, Clone)]
struct ViewMap {
    region: Region,
    width: usize,
    height: usize,
    values: Vec<f32>,
}

/// Where one row or column of the photo falls in a view's map.
struct Tap {
    pixel: usize,
    /// The cells on either side, and how near the second is.
    cells: [usize; 2],
    nearness: f32,
    weight: f32,
    /// False in the rim around the view, where it only blends with its neighbours.
    is_inside: bool,
}

impl Explanation {
    /// From signed `cells`, `[views, height, width]`. The evidence against the target is dropped.
    pub(super) fn new(target: Target, regions: Vec<Region>, shape: Shape, cells: Vec<f32>) -> Self {
        let peak = cells.iter().copied().fold(0.0, f32::max);
        let trough = cells.iter().copied().fold(0.0, f32::min);
        let is_evident = peak.is_normal() && peak > FAINT * -trough;
        let kept = |cell: &f32| {
            if is_evident {
                cell.max(0.0) / peak
            } else {
                0.0
            }
        };
        let map = |(region, cells): (Region, &[f32])| ViewMap {
            region,
            width: shape.width,
            height: shape.height,
            values: cells.iter().map(kept).collect(),
        };
        let views = regions.into_iter().zip(cells.chunks(shape.pixels()));
        Self {
            target,
            maps: views.map(map).collect(),
        }
    }

    /// Whether nothing in the photo speaks for the target.
    pub fn is_blank(&self) -> bool {
        let mut cells = self.maps.iter().flat_map(|map| &map.values);
        cells.all(|&cell| cell == 0.0)
    }

    /// Draws it at a width and height.
    pub fn heatmap(&self, size: (u32, u32)) -> Heatmap {
        Heatmap::stitch(&self.maps, size)
    }
}

impl Heatmap {
    /// Enlarges each map bilinearly over its region, and takes the mean where they overlap.
    fn stitch(maps: &[ViewMap], (width, height): (u32, u32)) -> Self {
        let columns = width as usize;
        let mut values = vec![0.0; columns * height as usize];
        let (mut weights, mut seen) = (values.clone(), vec![false; values.len()]);
        for map in maps {
            let across = taps(map.region.x, map.region.width, map.width, width);
            let Some(first) = across.first().map(|tap| tap.pixel) else {
                continue;
            };
            let widen = |row: &[f32]| -> Vec<f32> {
                let weighted = |tap: &Tap| tap.weight * tap.blend(tap.cells.map(|at| row[at]));
                across.iter().map(weighted).collect()
            };
            let rows: Vec<_> = map.values.chunks(map.width).map(widen).collect();
            for down in taps(map.region.y, map.region.height, map.height, height) {
                let start = down.pixel * columns + first;
                let [above, below] = down.cells.map(|at| &rows[at]);
                for ((value, &above), &below) in values[start..].iter_mut().zip(above).zip(below) {
                    *value += down.weight * down.blend([above, below]);
                }
                let ground = weights[start..].iter_mut().zip(&mut seen[start..]);
                for ((weight, seen), tap) in ground.zip(&across) {
                    *weight += down.weight * tap.weight;
                    *seen |= down.is_inside & tap.is_inside;
                }
            }
        }
        for ((value, weight), &seen) in values.iter_mut().zip(weights).zip(&seen) {
            *value = if seen { *value / weight } else { 0.0 };
        }
        let peak = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        values.iter_mut().for_each(|value| *value /= peak);
        Self {
            width,
            height,
            values,
            seen,
        }
    }

    /// Whether nothing in the photo speaks for the target.
    pub fn is_blank(&self) -> bool {
        self.values.iter().all(|&value| value == 0.0)
    }

    /// Whether some ground lies in no view.
    pub fn is_partial(&self) -> bool {
        self.seen.contains(&false)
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
            is_inside: at_border || beyond.abs() <= 0.5,
        })
    };
    (0..pixels as usize).filter_map(tap).collect()
}

impl Tap {
    fn blend(&self, [first, second]: [f32; 2]) -> f32 {
        first * (1.0 - self.nearness) + second * self.nearness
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
        let seen: Vec<u8> = heatmap.seen.into_iter().map(u8::from).collect();
        assert_eq!(seen, [0, 0, 0, 0, 1, 1, 0, 0]);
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
        let shape = Shape {
            height: 1,
            width: 2,
            channels: 1,
        };
        for (cells, is_blank) in [
            ([0.0, 0.0], true),
            ([-3.0, -1.0], true),
            ([-3.0, 0.001], true),
            ([f32::NAN, 0.0], true),
            ([0.0, 0.001], false),
            ([-3.0, 1.0], false),
        ] {
            let explanation = Explanation::new(0.into(), vec![Region::WHOLE], shape, cells.into());
            assert_eq!(explanation.is_blank(), is_blank, "{cells:?}");
            assert_eq!(explanation.heatmap((5, 3)).is_blank(), is_blank);
        }
    }
}
