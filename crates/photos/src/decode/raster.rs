//! Samples as a file stores them, and their conversion to sRGB.

use std::sync::{Arc, Mutex, PoisonError};

use image::RgbImage;
use image::metadata::Orientation;
use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};

use super::{DecodeError, Shot, camera};
use crate::Microns;

/// The level of the plain white that shows through transparency.
const BACKGROUND: u32 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Channels {
    Grey,
    GreyAlpha,
    Rgb,
    Rgba,
    /// Amounts of ink: 0 is paper.
    Cmyk,
}

impl Channels {
    pub fn by_count(count: usize) -> Result<Self, DecodeError> {
        match count {
            1 => Ok(Self::Grey),
            2 => Ok(Self::GreyAlpha),
            3 => Ok(Self::Rgb),
            4 => Ok(Self::Rgba),
            _ => Err(DecodeError::Unsupported(format!("it has {count} channels"))),
        }
    }
}

/// What every decoder returns: interleaved 8-bit samples, and what the file says about them.
pub(super) struct Raster {
    pub size: (u32, u32),
    /// The size in the file, where the decoder has reduced it.
    pub full_size: (u32, u32),
    pub channels: Channels,
    pub samples: Vec<u8>,
    pub profile: Option<Vec<u8>>,
    pub orientation: Orientation,
    pub shot: Option<Shot>,
    pub guessed_bits: Option<u32>,
    pub microns: Option<Microns>,
}

impl Raster {
    pub fn new(size: (u32, u32), channels: Channels, samples: Vec<u8>) -> Self {
        let orientation = Orientation::NoTransforms;
        Self {
            size,
            full_size: size,
            channels,
            samples,
            profile: None,
            orientation,
            shot: None,
            guessed_bits: None,
            microns: None,
        }
    }

    pub fn with_exif(self, exif: Option<&[u8]>) -> Self {
        match exif.and_then(camera::read) {
            Some((orientation, shot)) => Self {
                orientation,
                shot,
                ..self
            },
            None => self,
        }
    }

    /// Converts to sRGB. `shrink` runs before an RGB or grey profile, which then has less to do.
    pub fn into_srgb(
        self,
        shrink: impl FnOnce(RgbImage) -> RgbImage,
    ) -> Result<RgbImage, DecodeError> {
        let mut conversion = self.profile.as_deref().and_then(Conversion::cached);
        let samples = self.samples;
        let rgb = match self.channels {
            Channels::Rgb => samples,
            Channels::Grey => map_pixels(&samples, |[grey]| [grey; 3]),
            Channels::GreyAlpha => map_pixels(&samples, |[grey, alpha]| [over(grey, alpha); 3]),
            Channels::Rgba => map_pixels(&samples, |[r, g, b, a]| [r, g, b].map(|c| over(c, a))),
            Channels::Cmyk => conversion
                .take_if(|conversion| conversion.space == DataColorSpace::Cmyk)
                .and_then(|conversion| conversion.apply(&samples, samples.len() / 4))
                .unwrap_or_else(|| map_pixels(&samples, plain_inks)),
        };
        let pixels =
            RgbImage::from_raw(self.size.0, self.size.1, rgb).ok_or(DecodeError::Truncated)?;
        let pixels = shrink(pixels);
        let (width, height) = pixels.dimensions();
        let count = width as usize * height as usize;
        let is_grey = matches!(self.channels, Channels::Grey | Channels::GreyAlpha);
        let converted = conversion.and_then(|conversion| match conversion.space {
            DataColorSpace::Rgb => conversion.apply(&pixels, count),
            DataColorSpace::Gray if is_grey => conversion.apply(
                &pixels.iter().step_by(3).copied().collect::<Vec<_>>(),
                count,
            ),
            _ => None,
        });
        Ok(converted
            .and_then(|rgb| RgbImage::from_raw(width, height, rgb))
            .unwrap_or(pixels))
    }
}

fn map_pixels<const N: usize>(samples: &[u8], to_rgb: impl Fn([u8; N]) -> [u8; 3]) -> Vec<u8> {
    let pixels: Vec<[u8; 3]> = samples
        .as_chunks()
        .0
        .iter()
        .map(|&pixel| to_rgb(pixel))
        .collect();
    pixels.into_flattened()
}

fn over(colour: u8, alpha: u8) -> u8 {
    let (colour, alpha) = (u32::from(colour), u32::from(alpha));
    ((colour * alpha + BACKGROUND * (255 - alpha) + 127) / 255) as u8
}

fn plain_inks([cyan, magenta, yellow, black]: [u8; 4]) -> [u8; 3] {
    [cyan, magenta, yellow]
        .map(|ink| ((u32::from(255 - ink) * u32::from(255 - black) + 127) / 255) as u8)
}

/// Reduces 16-bit samples to 8 bits. `white` is the brightest level, if the file's tags give it.
/// If they do not, the depth that was guessed is returned too.
pub(super) fn narrow(
    samples: &[u16],
    channels: usize,
    white: Option<u16>,
) -> (Vec<u8>, Option<u32>) {
    let colours = if channels.is_multiple_of(2) {
        channels - 1
    } else {
        channels
    };
    let colour_samples = || {
        samples
            .chunks_exact(channels)
            .flat_map(|pixel| &pixel[..colours])
    };
    let is_guess = white.is_none();
    let white = white.unwrap_or_else(|| white_by_range(colour_samples().copied()));
    let alphas = samples.iter().skip(colours).step_by(channels);
    let is_alpha_narrow = colours < channels && alphas.max().is_some_and(|&most| most <= white);
    let opaque = if is_alpha_narrow { white } else { u16::MAX };

    let mut narrowed = vec![0; samples.len()];
    let mut scales = vec![255.0 / f32::from(white); colours];
    scales.resize(channels, 255.0 / f32::from(opaque));
    for ((out, &sample), scale) in narrowed.iter_mut().zip(samples).zip(scales.iter().cycle()) {
        *out = (f32::from(sample) * scale + 0.5) as u8;
    }
    (narrowed, is_guess.then_some(white.count_ones()))
}

/// Microscope cameras store 10, 12 or 14 bits in 16 and seldom say so.
///
/// The answer is always a depth's white, never the frame's own maximum. A frame that uses every
/// level has the least depth that holds it. One that skips levels was widened from fewer bits, and
/// its step tells to which depth, however dark it is.
pub(super) fn white_by_range(samples: impl Iterator<Item = u16>) -> u16 {
    let mut is_used = vec![false; 1 << 16];
    samples.for_each(|sample| is_used[usize::from(sample)] = true);
    let levels: Vec<u16> = (0..=u16::MAX)
        .filter(|&level| is_used[usize::from(level)])
        .collect();
    let brightest = levels.last().copied().unwrap_or(0);
    let mut steps: Vec<u16> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_unstable();
    let step = steps.get(steps.len() / 4).copied().unwrap_or(u16::MAX);
    [1023, 4095, 16383]
        .into_iter()
        .find(|&white| brightest <= white && (step <= 2 || step == white / 255))
        .unwrap_or(u16::MAX)
}

/// A transform from an embedded ICC profile to sRGB.
#[derive(Clone)]
struct Conversion {
    space: DataColorSpace,
    transform: Arc<Transform8BitExecutor>,
}

impl Conversion {
    /// A collection's photos share a few profiles, and preparing one costs more than applying it.
    fn cached(profile: &[u8]) -> Option<Self> {
        const KEPT: usize = 8;
        static RECENT: Mutex<Vec<(u64, Option<Conversion>)>> = Mutex::new(Vec::new());
        let key = xxhash_rust::xxh3::xxh3_64(profile);
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, conversion)) = recent.iter().find(|(known, _)| *known == key) {
            return conversion.clone();
        }
        recent.truncate(KEPT - 1);
        recent.insert(0, (key, Self::new(profile)));
        recent[0].1.clone()
    }

    /// `None` for a profile that cannot be used: viewers then take the samples as sRGB, and so do we.
    fn new(profile: &[u8]) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(profile).ok()?;
        let layout = match profile.color_space {
            DataColorSpace::Rgb => Layout::Rgb,
            DataColorSpace::Gray => Layout::Gray,
            DataColorSpace::Cmyk => Layout::Rgba,
            _ => return None,
        };
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        let transform = profile
            .create_transform_8bit(layout, &srgb, Layout::Rgb, options)
            .ok()?;
        Some(Self {
            space: profile.color_space,
            transform,
        })
    }

    fn apply(&self, samples: &[u8], pixels: usize) -> Option<Vec<u8>> {
        let mut rgb = vec![0; 3 * pixels];
        self.transform.transform(samples, &mut rgb).ok()?;
        Some(rgb)
    }
}
