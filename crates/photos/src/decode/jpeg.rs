//! JPEG, decoded at a half, a quarter or an eighth of its size where that is enough.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::raster::{Channels, Raster};
use super::{DecodeError, check_size};

const START_OF_SCAN: [u8; 2] = [0xff, 0xda];
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

pub(super) fn decode(bytes: &[u8], min_side: u32) -> Result<Raster, DecodeError> {
    let options = DecoderOptions::default().set_strict_mode(false);
    if bytes.ends_with(&END_OF_IMAGE) || !ends_in_last_scan(bytes) {
        return decode_with(options, bytes, min_side);
    }
    // Some cameras leave out the end marker. Strict mode tells whether a baseline scan lacks more,
    // but not a progressive one: that is whole if further bytes change no pixel.
    let unmarked = bytes.strip_suffix(&END_OF_IMAGE[..1]).unwrap_or(bytes);
    let ended = |options, further: &[u8]| {
        decode_with(
            options,
            &[unmarked, further, &END_OF_IMAGE].concat(),
            min_side,
        )
    };
    match (
        ended(options.set_strict_mode(true), &[]),
        ended(options, &[0xaa; 64]),
    ) {
        (Ok(raster), Ok(padded)) if raster.samples == padded.samples => Ok(raster),
        (Err(error @ DecodeError::TooLarge(_)), _) => Err(error),
        _ => Err(DecodeError::Truncated),
    }
}

/// Whether the scans that no end marker follows cover all 64 coefficients of each channel in full.
fn ends_in_last_scan(bytes: &[u8]) -> bool {
    let ended = bytes.windows(2).rposition(|marker| marker == END_OF_IMAGE);
    let (mut channels, mut coefficients) = (0, 0);
    for at in ended.unwrap_or(0)..bytes.len() {
        if let Some([_, _, count, rest @ ..]) = bytes[at..].strip_prefix(&START_OF_SCAN)
            && let Some(&[first, last, bits, ..]) = rest.get(2 * usize::from(*count)..)
        {
            let count = usize::from(*count);
            channels += count * usize::from(first == 0 && bits >> 4 == 0);
            coefficients += count * usize::from(bits & 15 == 0) * (first..=last).len();
        }
    }
    channels > 0 && coefficients == 64 * channels
}

fn decode_with(
    options: DecoderOptions,
    bytes: &[u8],
    min_side: u32,
) -> Result<Raster, DecodeError> {
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Otherwise the missing end of a truncated file is silently filled in.
    decoder.set_incremental_mode(true);
    decoder.decode_headers()?;
    let full_size = check_size(size(decoder.dimensions()))?;

    let short_side = full_size.0.min(full_size.1);
    let scale = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half]
        .into_iter()
        .find(|scale| short_side / scale.denominator() as u32 >= min_side);
    let (space, channels) = match decoder.input_colorspace() {
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => (ColorSpace::CMYK, Channels::Cmyk),
        Some(ColorSpace::Luma) => (ColorSpace::Luma, Channels::Grey),
        _ => (ColorSpace::RGB, Channels::Rgb),
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space).jpeg_set_scale(scale));
    let mut samples = decoder.decode()?;
    if channels == Channels::Cmyk {
        // JPEG writers follow Photoshop in storing inks inverted.
        samples.iter_mut().for_each(|ink| *ink = !*ink);
    }
    let raster = Raster::new(size(decoder.output_dimensions()), channels, samples);
    let raster = Raster {
        full_size,
        profile: decoder.icc_profile(),
        ..raster
    };
    Ok(raster.with_exif(decoder.exif().map(Vec::as_slice)))
}

fn size(dimensions: Option<(usize, usize)>) -> (u32, u32) {
    dimensions.map_or((0, 0), |(width, height)| (width as u32, height as u32))
}

impl From<DecodeErrors> for DecodeError {
    fn from(error: DecodeErrors) -> Self {
        if error.is_recoverable_eof() {
            return Self::Truncated;
        }
        Self::Damaged(error.to_string().trim().trim_matches('"').to_owned())
    }
}
