//! From a file's bytes to upright sRGB pixels.

mod camera;
mod heic;
mod jpeg;
mod microns;
mod pyramid;
mod raster;
mod tiff;

use std::fmt;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use fast_image_resize::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};

pub(crate) use camera::Shot;
pub(crate) use pyramid::Pyramid;
use raster::Raster;

use crate::resize::{resized, scaled};
use crate::{Microns, Region, Unreadable};

/// The most pixels that a photo may have. A 200-megapixel phone and a 4800 dpi slide scan both fit.
pub const MAX_PIXELS: u64 = 500_000_000;
/// Enough of a file's start to tell its format.
const SIGNATURE_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    Jpeg,
    Png,
    Tiff,
    WebP,
    Bmp,
    Gif,
    Heic,
}

impl Format {
    fn of_bytes(bytes: &[u8]) -> Option<Self> {
        const HEIC_BRANDS: [&[u8]; 6] = [b"heic", b"heix", b"heim", b"heis", b"mif1", b"msf1"];
        match image::guess_format(bytes) {
            Ok(ImageFormat::Jpeg) => Some(Self::Jpeg),
            Ok(ImageFormat::Png) => Some(Self::Png),
            Ok(ImageFormat::Tiff) => Some(Self::Tiff),
            Ok(ImageFormat::WebP) => Some(Self::WebP),
            Ok(ImageFormat::Gif) => Some(Self::Gif),
            // "BM" alone also starts text; a bitmap's header length follows as a small number.
            Ok(ImageFormat::Bmp) if bytes.get(15..18)? == [0; 3] => Some(Self::Bmp),
            _ if bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+") => Some(Self::Tiff),
            _ => (bytes.get(4..8)? == b"ftyp" && HEIC_BRANDS.contains(&bytes.get(8..12)?))
                .then_some(Self::Heic),
        }
    }

    pub(crate) fn of_file(file: &Path) -> Option<Self> {
        let mut start = Vec::new();
        File::open(file)
            .ok()?
            .take(SIGNATURE_BYTES)
            .read_to_end(&mut start)
            .ok()?;
        Self::of_bytes(&start)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Heic => "HEIC",
        })
    }
}

/// Why some bytes are no photo.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("{0}")]
    Read(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error(
        "not an image in a format that Lithoscope reads (JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC)"
    )]
    UnknownFormat,
    #[error("the file is truncated: it ends before its pixels do; copy it again from its source")]
    Truncated,
    #[error("the file is damaged or truncated ({0})")]
    Damaged(String),
    #[error("this kind of image cannot be read ({0}); save it as an RGB TIFF, PNG or JPEG")]
    Unsupported(String),
    #[error(
        "its header claims {0} pixels, over the limit of {limit} megapixels; shrink or crop it",
        limit = MAX_PIXELS / 1_000_000
    )]
    TooLarge(String),
    #[error(
        "one window is {0} × {1} of its pixels, which is too many to hold; check the scale, or \
         save it as a pyramidal TIFF"
    )]
    WindowTooLarge(u32, u32),
}

impl DecodeError {
    pub(crate) fn of(self, file: &Path) -> Unreadable {
        Unreadable {
            file: file.to_owned(),
            cause: self.to_string(),
        }
    }
}

impl From<ImageError> for DecodeError {
    fn from(error: ImageError) -> Self {
        match error {
            // The bytes are in memory, so reading fails only at their end.
            ImageError::IoError(_) => Self::Truncated,
            ImageError::Limits(_) => Self::TooLarge("far too many".into()),
            ImageError::Unsupported(error) => Self::Unsupported(error.to_string()),
            error => Self::Damaged(error.to_string()),
        }
    }
}

/// One image file, decoded upright to sRGB.
#[derive(Clone, Debug)]
pub struct Photo {
    pub pixels: RgbImage,
    /// The upright width and height in the file, of which `pixels` may be a reduction.
    pub full_size: (u32, u32),
    pub format: Format,
    /// Of `full_size`'s pixels, where the file states it.
    pub microns: Option<Microns>,
    /// A hash of the file's bytes.
    pub(crate) digest: u64,
    pub(crate) shot: Option<Shot>,
    /// The depth at which 16-bit samples were read, where no tag gave it.
    pub(crate) guessed_bits: Option<u32>,
}

impl Photo {
    /// Decodes a file at little more cost than `min_side` pixels on its shorter side call for.
    ///
    /// A photo well above that size is shrunk to it, and none is enlarged: `u32::MAX` keeps all.
    pub fn open(file: &Path, min_side: u32) -> Result<Self, Unreadable> {
        read_image_file(file)
            .and_then(|bytes| Self::decode(&bytes, min_side))
            .map_err(|cause| cause.of(file))
    }

    /// As [`Photo::open`], from the bytes of a file.
    pub fn decode(bytes: &[u8], min_side: u32) -> Result<Self, DecodeError> {
        let format = known_format(bytes)?;
        let raster = match format {
            Format::Jpeg => jpeg::decode(bytes, min_side),
            Format::Tiff => tiff::decode(bytes),
            Format::Heic => heic::decode(bytes),
            Format::Png | Format::WebP | Format::Bmp | Format::Gif => decode_plain(bytes),
        }?;
        let Raster {
            mut full_size,
            orientation,
            shot,
            guessed_bits,
            microns,
            ..
        } = raster;
        let mut upright =
            DynamicImage::from(raster.into_srgb(|pixels| shrink(pixels, full_size, min_side))?);
        upright.apply_orientation(orientation);
        if matches!(orientation.to_exif(), 5..=8) {
            full_size = (full_size.1, full_size.0);
        }
        let digest = xxhash_rust::xxh3::xxh3_64(bytes);
        Ok(Self {
            pixels: upright.into_rgb8(),
            full_size,
            format,
            microns: microns.or_else(|| microns::of_header(bytes)),
            digest,
            shot,
            guessed_bits,
        })
    }

    /// Of upright sRGB pixels that come from no file, shrunk as [`Photo::open`] would.
    pub fn from_pixels(pixels: RgbImage, min_side: u32) -> Result<Self, DecodeError> {
        let full_size = check_size(pixels.dimensions())?;
        Ok(Self {
            digest: xxhash_rust::xxh3::xxh3_64(&pixels),
            pixels: shrink(pixels, full_size, min_side),
            full_size,
            format: Format::Bmp,
            microns: None,
            shot: None,
            guessed_bits: None,
        })
    }

    /// The photo shrunk, if need be, to `max_side` pixels on its longer side.
    pub fn thumbnail(&self, max_side: u32) -> RgbImage {
        let (width, height) = self.pixels.dimensions();
        let scale = (f64::from(max_side) / f64::from(width.max(height))).min(1.0);
        resized(
            &self.pixels,
            Region::WHOLE,
            scaled((width, height), scale),
            FilterType::CatmullRom,
        )
    }
}

/// Reads a file, unless its first bytes show that it is no image: it may be a long video.
fn read_image_file(path: &Path) -> Result<Vec<u8>, DecodeError> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.by_ref()
        .take(SIGNATURE_BYTES)
        .read_to_end(&mut bytes)?;
    known_format(&bytes)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn known_format(bytes: &[u8]) -> Result<Format, DecodeError> {
    if bytes.is_empty() {
        return Err(DecodeError::Empty);
    }
    Format::of_bytes(bytes).ok_or(DecodeError::UnknownFormat)
}

/// Refuses a size before anything is allocated for it.
fn check_size((width, height): (u32, u32)) -> Result<(u32, u32), DecodeError> {
    match u64::from(width) * u64::from(height) {
        0 => Err(DecodeError::Damaged("it has no pixels".into())),
        1..=MAX_PIXELS => Ok((width, height)),
        _ => Err(DecodeError::TooLarge(format!("{width} × {height}"))),
    }
}

/// Shrinks to `min_side`, unless the memory saved would not be worth the resampling.
fn shrink(pixels: RgbImage, full_size: (u32, u32), min_side: u32) -> RgbImage {
    let scale = f64::from(min_side.max(1)) / f64::from(full_size.0.min(full_size.1));
    if scale > 0.8 {
        return pixels;
    }
    resized(
        &pixels,
        Region::WHOLE,
        scaled(full_size, scale),
        FilterType::Lanczos3,
    )
}

/// The formats that the `image` crate reads in full.
fn decode_plain(bytes: &[u8]) -> Result<Raster, DecodeError> {
    let mut decoder = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()?
        .into_decoder()?;
    let size = check_size(decoder.dimensions())?;
    let profile = decoder.icc_profile().ok().flatten();
    let exif = decoder.exif_metadata().ok().flatten();
    let channels = usize::from(decoder.color_type().channel_count());
    let (samples, guessed_bits) = match DynamicImage::from_decoder(decoder)? {
        DynamicImage::ImageLuma16(image) => raster::narrow(&image, channels, None),
        DynamicImage::ImageLumaA16(image) => raster::narrow(&image, channels, None),
        DynamicImage::ImageRgb16(image) => raster::narrow(&image, channels, None),
        DynamicImage::ImageRgba16(image) => raster::narrow(&image, channels, None),
        image => (image.into_bytes(), None),
    };
    let raster = Raster::new(size, raster::Channels::by_count(channels)?, samples);
    Ok(Raster {
        profile,
        guessed_bits,
        ..raster
    }
    .with_exif(exif.as_deref()))
}

fn orientation(exif_value: u32) -> Orientation {
    u8::try_from(exif_value)
        .ok()
        .and_then(Orientation::from_exif)
        .unwrap_or(Orientation::NoTransforms)
}
