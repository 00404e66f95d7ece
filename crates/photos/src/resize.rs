//! Antialiased resampling of a part of an image.

use std::cell::RefCell;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x3};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::{GrayImage, RgbImage};

use crate::Region;

thread_local! {
    /// Keeps its intermediate buffer from one view to the next.
    static RESIZER: RefCell<Resizer> = RefCell::new(Resizer::new());
}

/// Resamples `region` of `source` into `out`, which holds `size` RGB pixels.
pub(crate) fn resize_into(
    source: &RgbImage,
    region: Region,
    size: (u32, u32),
    filter: FilterType,
    out: &mut [u8],
) {
    resample::<U8x3>((source, source.dimensions()), region, filter, (out, size));
}

pub(crate) fn resized(
    source: &RgbImage,
    region: Region,
    size: (u32, u32),
    filter: FilterType,
) -> RgbImage {
    let mut out = RgbImage::new(size.0, size.1);
    resize_into(source, region, size, filter, &mut out);
    out
}

pub(crate) fn resized_grey(source: &GrayImage, size: (u32, u32)) -> GrayImage {
    let mut out = GrayImage::new(size.0, size.1);
    let source = (source.as_raw().as_slice(), source.dimensions());
    resample::<U8>(
        source,
        Region::WHOLE,
        FilterType::Bilinear,
        (&mut out, size),
    );
    out
}

/// `size` times `scale`, and never empty.
pub(crate) fn scaled(size: (u32, u32), scale: f64) -> (u32, u32) {
    let side = |pixels: u32| ((f64::from(pixels) * scale).round() as u32).max(1);
    (side(size.0), side(size.1))
}

pub(crate) fn grey(pixels: &RgbImage) -> GrayImage {
    let (rgb, _) = pixels.as_chunks::<3>();
    let luma = rgb.iter().map(|&[r, g, b]| {
        ((77 * u16::from(r) + 150 * u16::from(g) + 29 * u16::from(b) + 128) >> 8) as u8
    });
    GrayImage::from_raw(pixels.width(), pixels.height(), luma.collect()).expect("a value per pixel")
}

fn resample<P: PixelTrait>(
    (source, (width, height)): (&[u8], (u32, u32)),
    region: Region,
    filter: FilterType,
    (out, size): (&mut [u8], (u32, u32)),
) {
    // Rounding must not carry the region past the edge, which the resizer refuses.
    let span = |start: f32, length: f32, pixels: u32| {
        let pixels = f64::from(pixels);
        let length = (f64::from(length) * pixels).clamp(1.0, pixels);
        let start = (f64::from(start) * pixels).min(pixels - length - 1e-6);
        (start.max(0.0), length)
    };
    let (left, crop_width) = span(region.x, region.width, width);
    let (top, crop_height) = span(region.y, region.height, height);
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(filter))
        .crop(left, top, crop_width, crop_height);
    let source = TypedImageRef::<P>::from_buffer(width, height, source).expect("a whole image");
    let mut out = TypedImage::<P>::from_buffer(size.0, size.1, out).expect("room for the output");
    RESIZER
        .with_borrow_mut(|resizer| resizer.resize_typed(&source, &mut out, &options))
        .expect("the region lies inside the image");
}
