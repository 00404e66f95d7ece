//! JPEG, decoded at a half, a quarter or an eighth of its size where that is enough.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::raster::{Channels, Raster};
use super::{DecodeError, check_size};

pub(super) fn decode(bytes: &[u8], min_side: u32) -> Result<Raster, DecodeError> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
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
