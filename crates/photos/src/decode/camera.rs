//! What a camera records beside the pixels: which way is up, and when and where it was.

use exif::{DateTime, Exif, In, Tag, Value};
use image::metadata::Orientation;

const METRES_PER_DEGREE: f64 = 111_195.0;

/// When a photo was taken, with what, and where if the camera knew.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shot {
    /// A hash of the camera's make and model.
    pub camera: u64,
    /// Seconds on the camera's clock.
    pub time: i64,
    /// Degrees north and east.
    pub place: Option<(f64, f64)>,
}

impl Shot {
    pub fn metres_from(&self, other: &Self) -> Option<f64> {
        let ((north, east), (other_north, other_east)) = (self.place?, other.place?);
        let across = (east - other_east) * north.to_radians().cos();
        Some((north - other_north).hypot(across) * METRES_PER_DEGREE)
    }
}

/// Reads a block of EXIF data, or as much of it as is sound.
pub(super) fn read(block: &[u8]) -> Option<(Orientation, Option<Shot>)> {
    let block = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
    let exif = exif::Reader::new()
        .continue_on_error(true)
        .read_raw(block.to_vec())
        .or_else(|error| error.distill_partial_result(|_| {}))
        .ok()?;
    let upright = value(&exif, Tag::Orientation).and_then(|value| value.get_uint(0));
    Some((super::orientation(upright.unwrap_or(1)), shot(&exif)))
}

fn shot(exif: &Exif) -> Option<Shot> {
    let taken = DateTime::from_ascii(text(exif, Tag::DateTimeOriginal)?).ok()?;
    let [make, model] = [Tag::Make, Tag::Model].map(|tag| text(exif, tag).unwrap_or_default());
    let north = degrees(exif, Tag::GPSLatitude, Tag::GPSLatitudeRef);
    let east = degrees(exif, Tag::GPSLongitude, Tag::GPSLongitudeRef);
    Some(Shot {
        camera: xxhash_rust::xxh3::xxh3_64(&[make, model].concat()),
        time: seconds(&taken)?,
        // A receiver without a fix writes zeros.
        place: north.zip(east).filter(|&place| place != (0.0, 0.0)),
    })
}

/// Counts every month as 31 days: only short gaps between shots matter.
fn seconds(time: &DateTime) -> Option<i64> {
    let months = i64::from(time.year) * 12 + i64::from(time.month);
    let hours = (months * 31 + i64::from(time.day)) * 24 + i64::from(time.hour);
    (time.year > 0).then(|| (hours * 60 + i64::from(time.minute)) * 60 + i64::from(time.second))
}

fn degrees(exif: &Exif, angle: Tag, hemisphere: Tag) -> Option<f64> {
    let Value::Rational(parts) = value(exif, angle)? else {
        return None;
    };
    let size: f64 = parts
        .iter()
        .zip([1.0, 60.0, 3600.0])
        .map(|(part, unit)| part.to_f64() / unit)
        .sum();
    let is_negative = matches!(text(exif, hemisphere), Some(b"S" | b"W"));
    size.is_finite()
        .then_some(if is_negative { -size } else { size })
}

fn value(exif: &Exif, tag: Tag) -> Option<&Value> {
    exif.get_field(tag, In::PRIMARY).map(|field| &field.value)
}

fn text(exif: &Exif, tag: Tag) -> Option<&[u8]> {
    let Value::Ascii(lines) = value(exif, tag)? else {
        return None;
    };
    lines.first().map(Vec::as_slice)
}
