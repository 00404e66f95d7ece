//! Random views for training: a crop, flips and a rotation.

use std::f32::consts::TAU;

use fast_image_resize::FilterType;
use image::RgbImage;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::resize::{resize_into, resized};
use crate::{Photo, Region};

/// The widest a crop may be for its height, and the tallest for its width.
const MAX_ASPECT: f32 = 4.0 / 3.0;

/// How training views vary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Augmentation {
    /// The least share of the area that a random crop keeps. 1 turns cropping off.
    pub min_area: f32,
    /// Mirror left to right, and top to bottom, each half the time.
    pub flip: bool,
    /// Turn by any angle. Corners that leave the photo show its mirror image.
    pub rotate: bool,
}

impl Augmentation {
    /// Writes the view of `region` that `seed` stands for into `out`: `size`² RGB pixels.
    pub fn draw(&self, photo: &Photo, region: Region, size: u32, seed: u64, out: &mut [u8]) {
        assert_eq!(out.len(), 3 * (size as usize).pow(2), "out holds one view");
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let crop = self.crop(&photo.pixels, region, &mut random);
        if self.rotate {
            turn(
                &photo.pixels,
                crop,
                random.random_range(0.0..TAU),
                size,
                out,
            );
        } else {
            resize_into(&photo.pixels, crop, (size, size), FilterType::Bilinear, out);
        }
        if self.flip {
            let (pixels, _) = out.as_chunks_mut::<3>();
            // A half turn and a mirror, each half the time, give the four flips.
            if random.random() {
                pixels.reverse();
            }
            if random.random() {
                pixels
                    .chunks_exact_mut(size as usize)
                    .for_each(<[_]>::reverse);
            }
        }
    }

    /// A part of `region`, distributed as torchvision's `RandomResizedCrop`.
    fn crop(&self, pixels: &RgbImage, region: Region, random: &mut impl RngExt) -> Region {
        if self.min_area >= 1.0 {
            return region;
        }
        let shape =
            (region.width * pixels.width() as f32) / (region.height * pixels.height() as f32);
        let fitting = (0..10).find_map(|_| {
            let area = random.random_range(self.min_area.max(0.0)..=1.0);
            let aspect = MAX_ASPECT.powf(random.random_range(-1.0..=1.0)) / shape;
            let (width, height) = ((area * aspect).sqrt(), (area / aspect).sqrt());
            (width <= 1.0 && height <= 1.0).then_some((width, height))
        });
        // Where torchvision falls back on the centre, any place will do: all of a core strip is seen.
        let (width, height) =
            fitting.unwrap_or(((MAX_ASPECT / shape).min(1.0), (MAX_ASPECT * shape).min(1.0)));
        Region {
            x: region.x + region.width * (1.0 - width) * random.random::<f32>(),
            y: region.y + region.height * (1.0 - height) * random.random::<f32>(),
            width: region.width * width,
            height: region.height * height,
        }
    }
}

/// One axis of the patch of a photo that a turned view reaches.
struct Reach {
    start: f32,
    length: f32,
    /// The patch's size: at the view's scale, unless the photo has fewer pixels than that.
    pixels: u32,
    /// The view's centre, in patch pixels.
    centre: f32,
    /// Patch pixels per view pixel.
    step: f32,
}

impl Reach {
    fn new((start, length): (f32, f32), photo_pixels: u32, spread: f32, size: u32) -> Self {
        let photo_pixels = photo_pixels as f32;
        let length = (length * photo_pixels).max(1.0);
        let centre = start * photo_pixels + length / 2.0;
        let half = length * spread / 2.0 + 1.0;
        let first = (centre - half).floor().clamp(0.0, photo_pixels - 1.0);
        let extent = (centre + half).ceil().min(photo_pixels) - first;
        let pixels = (extent * (size as f32 / length).min(1.0)).round().max(1.0);
        let scale = pixels / extent;
        Self {
            start: first / photo_pixels,
            length: extent / photo_pixels,
            pixels: pixels as u32,
            centre: (centre - first) * scale,
            step: length * scale / size as f32,
        }
    }
}

/// Draws `crop` turned about its centre.
///
/// Bilinear interpolation blurs as much as the bilinear resize of an unturned view. So the patch
/// is shrunk with a filter that keeps its sharpness, and both kinds of view come out equally sharp.
fn turn(photo: &RgbImage, crop: Region, angle: f32, size: u32, out: &mut [u8]) {
    let (sin, cos) = angle.sin_cos();
    let spread = sin.abs() + cos.abs();
    let across = Reach::new((crop.x, crop.width), photo.width(), spread, size);
    let down = Reach::new((crop.y, crop.height), photo.height(), spread, size);
    let reach = Region {
        x: across.start,
        y: down.start,
        width: across.length,
        height: down.length,
    };
    let patch = resized(
        photo,
        reach,
        (across.pixels, down.pixels),
        FilterType::Lanczos3,
    );
    let patch = Patch::new(patch);

    let fixed = |value: f32| (value * 65536.0) as i32;
    let first = 0.5 - size as f32 / 2.0;
    let (step_x, step_y) = (fixed(cos * across.step), fixed(sin * down.step));
    let (pixels, _) = out.as_chunks_mut::<3>();
    for (row, pixels) in pixels.chunks_exact_mut(size as usize).enumerate() {
        let offset = first + row as f32;
        let mut x = fixed(across.centre + (first * cos - offset * sin) * across.step - 0.5);
        let mut y = fixed(down.centre + (first * sin + offset * cos) * down.step - 0.5);
        for pixel in pixels {
            *pixel = patch.sample(x, y);
            x += step_x;
            y += step_y;
        }
    }
}

/// An image that is sampled between its pixels, and mirrored beyond its edges.
struct Patch {
    bytes: Vec<u8>,
    row_bytes: usize,
    last_x: i32,
    last_y: i32,
}

impl Patch {
    fn new(image: RgbImage) -> Self {
        let (width, height) = image.dimensions();
        let row_bytes = 3 * width as usize;
        let mut bytes = image.into_raw();
        // Samples on the last row and column read their neighbours too, with weight zero.
        bytes.resize(bytes.len() + row_bytes + 8, 0);
        let last = |pixels: u32| (pixels as i32 - 1) << 16;
        Self {
            bytes,
            row_bytes,
            last_x: last(width),
            last_y: last(height),
        }
    }

    /// The colour at a point given in 16.16 fixed point.
    #[inline]
    fn sample(&self, x: i32, y: i32) -> [u8; 3] {
        // Eight bytes hold two pixels. Masked, they are 16-bit lanes that blend in one multiplication.
        const LANES: u64 = 0x00ff_00ff_00ff_00ff;
        let blend = |a: u64, b: u64, share: u64| {
            ((a * (256 - share) + b * share + 0x0080_0080_0080_0080) >> 8) & LANES
        };
        let mirror = |at: i32, last: i32| (last - (last - at.abs()).abs()).max(0) as usize;
        let (x, y) = (mirror(x, self.last_x), mirror(y, self.last_y));
        let (right, down) = ((x >> 8) as u64 & 0xff, (y >> 8) as u64 & 0xff);
        let pair =
            |at: usize| u64::from_le_bytes(self.bytes[at..at + 8].try_into().expect("8 bytes"));
        let at = (y >> 16) * self.row_bytes + (x >> 16) * 3;
        let (top, bottom) = (pair(at), pair(at + self.row_bytes));
        let even = blend(top & LANES, bottom & LANES, down); // red, blue, next green
        let odd = blend((top >> 8) & LANES, (bottom >> 8) & LANES, down); // green, next red, next blue
        let here = (even & 0xffff_ffff) | (odd << 48);
        let next = ((odd >> 16) & 0xffff_ffff) | ((even >> 32) << 48);
        let [red, _, blue, _, _, _, green, _] = blend(here, next, right).to_le_bytes();
        [red, green, blue]
    }
}
