//! HEIC, as phones write it.

use heic_rs::context::Context;
use heic_rs::{DecodeOptions, Error, PixelLayout};
use moxcms::ColorProfile;

use super::raster::{Channels, Raster};
use super::{DecodeError, MAX_PIXELS, camera, check_size};

const DISPLAY_P3: u16 = 12;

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
    let context = Context::open(bytes)?;
    let properties = context.props(info.primary_item)?;
    let profile = context.icc(&properties);
    let relabelled = profile
        .filter(|_| properties.nclx.is_none())
        .and_then(|profile| as_full_range(bytes, profile));
    let image = heic_rs::decode(relabelled.as_deref().unwrap_or(bytes), &options)?;

    let profile = match (profile, properties.nclx) {
        (None, Some(nclx)) if nclx.primaries == DISPLAY_P3 => {
            ColorProfile::new_display_p3().encode().ok()
        }
        _ => profile.map(<[u8]>::to_vec),
    };
    // The decoder has applied the container's rotation, which the EXIF orientation only repeats.
    let exif = context.exif(info.primary_item).ok().flatten();
    let shot = exif.and_then(camera::read).and_then(|(_, shot)| shot);
    Ok(Raster {
        profile,
        shot,
        ..Raster::new((image.width, image.height), channels, image.data)
    })
}

/// A copy of the file whose profile has given way to a statement of full-range BT.601.
///
/// A file that has only a profile states its range inside the video stream. `heic-rs` does not look
/// there and assumes limited range, where libheif writes full range.
fn as_full_range(file: &[u8], profile: &[u8]) -> Option<Vec<u8>> {
    const STATEMENT: &[u8] = b"nclx\0\x02\0\x02\0\x06\x80";
    let kind_at = profile
        .as_ptr()
        .addr()
        .checked_sub(file.as_ptr().addr() + 4)?;
    let mut copy = file.to_vec();
    copy.get_mut(kind_at..)?
        .get_mut(..STATEMENT.len())?
        .copy_from_slice(STATEMENT);
    Some(copy)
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
