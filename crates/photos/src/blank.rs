//! Ground with nothing on it, told from its own pixels alone.

use fast_image_resize::FilterType;
use image::{GrayImage, RgbImage};

use crate::Region;
use crate::resize::{grey, resized};

/// A cell is judged as so many patches each way, and is what most of them are.
const PATCHES: u32 = 4;
/// A patch is shrunk to this side, which averages a sensor's noise away.
const PATCH_SIDE: u32 = 12;
/// The grey level above which even ground is glass, and the most detail that it may have.
const GLASS: (f32, f32) = (200.0, 1.5);
/// Dark rock can be nearly even, so other ground must have still less detail.
const BACKGROUND_DETAIL: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blank {
    /// Even and bright.
    Glass,
    /// Even, in any other tone.
    Background,
}

/// For each cell of a grid over a picture, row by row.
pub fn blanks(picture: &RgbImage, columns: usize, rows: usize) -> Vec<Option<Blank>> {
    let (across, down) = (columns as u32 * PATCHES, rows as u32 * PATCHES);
    let side = (picture.width() / across).min(picture.height() / down);
    let side = side.clamp(2, PATCH_SIDE);
    let size = (across * side, down * side);
    let small = grey(&resized(picture, Region::WHOLE, size, FilterType::Box));
    let cell = |cell: u32| {
        let (left, top) = (
            cell % columns as u32 * PATCHES,
            cell / columns as u32 * PATCHES,
        );
        let patch = |at| patch(&small, [left + at % PATCHES, top + at / PATCHES], side);
        let blank = Vec::from_iter((0..PATCHES.pow(2)).filter_map(patch));
        let glass = blank.iter().filter(|&&it| it == Blank::Glass).count();
        (2 * blank.len() as u32 > PATCHES.pow(2)).then_some(match 2 * glass > blank.len() {
            true => Blank::Glass,
            false => Blank::Background,
        })
    };
    (0..(columns * rows) as u32).map(cell).collect()
}

fn patch(picture: &GrayImage, [column, row]: [u32; 2], side: u32) -> Option<Blank> {
    let at = |x, y| picture[(column * side + x, row * side + y)][0];
    let (mut level, mut detail) = (0, 0);
    for (x, y) in (1..side).flat_map(|y| (1..side).map(move |x| (x, y))) {
        level += u32::from(at(x, y));
        detail += u32::from(at(x, y).abs_diff(at(x - 1, y)));
        detail += u32::from(at(x, y).abs_diff(at(x, y - 1)));
    }
    let count = (side - 1).pow(2) as f32;
    let (level, detail) = (level as f32 / count, detail as f32 / count / 2.0);
    match level > GLASS.0 {
        true => (detail < GLASS.1).then_some(Blank::Glass),
        false => (detail < BACKGROUND_DETAIL).then_some(Blank::Background),
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn noisy_glass_and_black_are_blank_and_faint_dark_rock_is_not() {
        let mut random = Pcg64::seed_from_u64(0);
        let picture = RgbImage::from_fn(720, 240, |x, y| {
            let grain = ((x / 6 * 7 + y / 6 * 13) % 5) as u8;
            Rgb([[235 + random.random_range(0..12), 0, 20 + grain][x as usize / 240]; 3])
        });
        let expected = [Some(Blank::Glass), Some(Blank::Background), None];
        assert_eq!(blanks(&picture, 3, 1), expected);
    }
}
