//! Photos and heatmaps as image files.

use base64::Engine;
use image::codecs::png::PngEncoder;
use image::{Pixel, Rgb, RgbImage};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use lithoscope_core::explain::{Explanation, Heatmap};

use crate::Result;

const JPEG_QUALITY: u8 = 85;

/// Dark to bright, so that it reads in greyscale print and with any colour vision.
/// `.scale` in `style.css` draws the same colours.
pub(crate) const SCALE: colorous::Gradient = colorous::INFERNO;

/// How much of an overlay's colour is the heatmap's.
pub(crate) const OPACITY: f32 = 0.55;

/// The greys of the stripes on ground that no view covered. Neither is on the scale.
const HATCHING: [u8; 2] = [120, 240];
/// The longer side at which a heatmap's colours are sent to a browser, which enlarges them.
const COLOURS_SIDE: u32 = 320;

pub fn jpeg(picture: &RgbImage) -> Result<Vec<u8>> {
    jpeg_of_quality(picture, JPEG_QUALITY)
}

pub fn jpeg_of_quality(picture: &RgbImage, quality: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, quality);
    // Small grains keep their colours.
    encoder.set_sampling_factor(SamplingFactor::F_1_1);
    let (width, height) = (picture.width().try_into()?, picture.height().try_into()?);
    encoder.encode(picture, width, height, ColorType::Rgb)?;
    Ok(bytes)
}

pub fn png(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    picture.write_with_encoder(PngEncoder::new(&mut bytes))?;
    Ok(bytes)
}

/// The `src` of an `<img>` in a self-contained page.
pub fn jpeg_data_uri(picture: &RgbImage) -> Result<String> {
    Ok(data_uri(&jpeg(picture)?))
}

/// As [`jpeg_data_uri`], for a picture that is a JPEG already.
pub fn data_uri(jpeg: &[u8]) -> String {
    encoded("jpeg", jpeg)
}

pub(crate) fn encoded(format: &str, file: &[u8]) -> String {
    let mut uri = format!("data:image/{format};base64,");
    base64::engine::general_purpose::STANDARD.encode_string(file, &mut uri);
    uri
}

/// A heatmap on the colour scale, hatched where no view covered the ground.
pub fn colours(heatmap: &Heatmap) -> RgbImage {
    let scale: Vec<_> = (0..256)
        .map(|level| SCALE.eval_rational(level, 256).as_array())
        .collect();
    let stripe = (heatmap.width.max(heatmap.height) / 120).max(1);
    RgbImage::from_fn(heatmap.width, heatmap.height, |x, y| {
        let at = (y * heatmap.width + x) as usize;
        Rgb(match heatmap.seen[at] {
            true => scale[usize::from((heatmap.values[at] * 255.0) as u8)],
            false => [HATCHING[usize::from(!((x + y) / stripe).is_multiple_of(3))]; 3],
        })
    })
}

/// A few kilobytes, for a page to stretch over a photo of this size at any opacity.
pub fn colours_data_uri(explanation: &Explanation, (width, height): (u32, u32)) -> Result<String> {
    let side = |pixels: u32| (pixels * COLOURS_SIDE).div_ceil(width.max(height));
    jpeg_data_uri(&colours(&explanation.heatmap((side(width), side(height)))))
}

/// A heatmap over the photo that it was drawn for. The photo is turned grey, since interference
/// colours would be taken for evidence.
pub fn overlay(photo: &RgbImage, heatmap: &Heatmap) -> RgbImage {
    let mut picture = colours(heatmap);
    for (pixel, beneath) in picture.pixels_mut().zip(photo.pixels()) {
        let grey = f32::from(beneath.to_luma()[0]) * (1.0 - OPACITY);
        pixel.apply(|channel| (grey + OPACITY * f32::from(channel)) as u8);
    }
    picture
}

/// A heatmap as a NumPy file: `float32`, `[height, width]`.
pub fn npy(heatmap: &Heatmap) -> Vec<u8> {
    // Format 1.0: magic, version, the header's length, then the header, padded to align the data.
    const PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00\x76\x00";
    let Heatmap {
        width,
        height,
        values,
        ..
    } = heatmap;
    let header =
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({height}, {width})}}");
    let mut bytes = [PREAMBLE, format!("{header:<117}\n").as_bytes()].concat();
    bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evidence_is_bright_whatever_the_colour_beneath() {
        let photo = RgbImage::from_raw(2, 1, vec![255, 255, 0, 0, 0, 160]).unwrap();
        let picture = overlay(
            &photo,
            &Heatmap {
                width: 2,
                height: 1,
                values: vec![0.0, 1.0],
                seen: vec![true; 2],
            },
        );
        assert!(picture[(1, 0)].to_luma()[0] > picture[(0, 0)].to_luma()[0]);
    }

    #[test]
    fn ground_in_no_view_is_hatched_and_ground_with_no_evidence_is_dark() {
        let picture = colours(&Heatmap {
            width: 20,
            height: 1,
            values: vec![0.0; 20],
            seen: (0..20).map(|column| column < 10).collect(),
        });
        let reds: Vec<u8> = picture.pixels().map(|pixel| pixel[0]).collect();
        assert_eq!(reds[..10], [0; 10]);
        assert!(HATCHING.iter().all(|grey| reds[10..].contains(grey)));
    }

    #[test]
    fn npy_data_starts_where_its_header_says() {
        let bytes = npy(&Heatmap {
            width: 2,
            height: 1,
            values: vec![0.5, 1.0],
            seen: vec![true; 2],
        });
        let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        assert_eq!((start % 64, bytes[start - 1]), (0, b'\n'));
        assert_eq!(
            bytes[start..],
            [0.5f32.to_le_bytes(), 1f32.to_le_bytes()].concat()
        );
    }
}
