//! HEIC, as phones write it.

use heic_rs::context::Context;
use heic_rs::{DecodeOptions, Error, PixelLayout};

use super::raster::{Channels, Raster};
use super::{DecodeError, MAX_PIXELS, camera, check_size};

pub(super) fn decode(bytes: &[u8]) -> Result<Raster, DecodeError> {
    let info = heic_rs::probe(bytes)?;
    check_size((info.width, info.height))?;
    let (layout, channels) = if info.has_alpha {
        (PixelLayout::Rgba8, Channels::Rgba)
    } else {
        (PixelLayout::Rgb8, Channels::Rgb)
    };
    let options = DecodeOptions::default()
        .with_layout(layout)
        .with_max_pixels(Some(MAX_PIXELS));
    let image = heic_rs::decode(bytes, &options)?;

    let context = Context::open(bytes)?;
    let profile = context
        .icc(&context.props(info.primary_item)?)
        .map(<[u8]>::to_vec);
    // The decoder has applied the container's rotation, which the EXIF orientation only repeats.
    let exif = context.exif(info.primary_item).ok().flatten();
    let shot = exif.and_then(camera::read).and_then(|(_, shot)| shot);
    Ok(Raster {
        profile,
        shot,
        ..Raster::new((image.width, image.height), channels, image.data)
    })
}

impl From<Error> for DecodeError {
    fn from(error: Error) -> Self {
        match error {
            Error::Truncated(_) => Self::Truncated,
            Error::Unsupported(what) => Self::Unsupported(what.to_string()),
            error => Self::Damaged(error.to_string()),
        }
    }
}
