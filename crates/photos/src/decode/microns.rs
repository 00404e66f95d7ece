//! The size of a pixel on the rock, where a file states it.

use std::io::{Read, Seek};
use std::sync::LazyLock;

use regex::Regex;
use tiff::decoder::Decoder;
use tiff::decoder::ifd::Value;
use tiff::tags::Tag;

use crate::Microns;

const INCH: f64 = 25_400.0;
const CENTIMETRE: f64 = 10_000.0;
/// Cameras and editors write a density for printing, such as 72 or 300 dpi, which says nothing of the rock.
const LEAST_TRUE_DPI: f64 = 1000.0;

pub(super) fn of_tiff(tags: &mut Decoder<impl Read + Seek>) -> Option<Microns> {
    let description = tags.get_tag_ascii_string(Tag::ImageDescription);
    let density = match tags.get_tag(Tag::XResolution) {
        Ok(Value::Rational(pixels, per)) => f64::from(pixels) / f64::from(per),
        _ => f64::NAN,
    };
    let unit = match tags.get_tag_u32(Tag::ResolutionUnit).unwrap_or(2) {
        2 => INCH,
        3 => CENTIMETRE,
        _ => f64::NAN,
    };
    described(&description.unwrap_or_default(), density).or_else(|| of_density(density, unit))
}

/// From a JFIF header or a PNG's `pHYs` chunk.
pub(super) fn of_header(bytes: &[u8]) -> Option<Microns> {
    if let [
        b'J',
        b'F',
        b'I',
        b'F',
        0,
        _,
        _,
        unit @ (1 | 2),
        high,
        low,
        ..,
    ] = *bytes.get(6..)?
    {
        let unit = if unit == 1 { INCH } else { CENTIMETRE };
        return of_density(u16::from_be_bytes([high, low]).into(), unit);
    }
    let mut chunks = bytes.strip_prefix(b"\x89PNG\r\n\x1a\n")?;
    loop {
        let (length, chunk) = chunks.split_first_chunk()?;
        if let [b'p', b'H', b'Y', b's', a, b, c, d, _, _, _, _, 1, ..] = *chunk {
            return of_density(u32::from_be_bytes([a, b, c, d]).into(), 1e6);
        }
        chunks = chunk.get(8 + u32::from_be_bytes(*length) as usize..)?;
    }
}

fn of_density(pixels: f64, unit: f64) -> Option<Microns> {
    let microns = Microns::try_from(unit / pixels).ok()?;
    (INCH / microns.get() >= LEAST_TRUE_DPI).then_some(microns)
}

/// OME, Aperio and ImageJ each have their own words. ImageJ's unit is that of `density`.
fn described(description: &str, density: f64) -> Option<Microns> {
    static FIELDS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r#"PhysicalSizeX=["']([^"']+)"#,
            r#"PhysicalSizeXUnit=["']([^"']+)"#,
            r"\|MPP = ([\d.]+)",
            r"(?s)^ImageJ=.*\nunit=(\S+)",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [size, size_unit, mpp, density_unit] =
        (FIELDS.each_ref()).map(|field| Some(field.captures(description)?.get(1)?.as_str()));
    let microns_in = |unit| match unit {
        "nm" => Some(1e-3),
        "µm" | "μm" | "um" | "micron" | "microns" | "&#181;m" | "&#xB5;m" | "\\u00B5m" => {
            Some(1.0)
        }
        "mm" => Some(1e3),
        "cm" => Some(CENTIMETRE),
        "m" => Some(1e6),
        _ => None,
    };
    let microns = match size.or(mpp) {
        Some(size) => size.parse::<f64>().ok()? * size_unit.map_or(Some(1.0), microns_in)?,
        None => microns_in(density_unit?)? / density,
    };
    microns.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_writers_words_give_the_same_pixel() {
        for description in [
            r#"<Pixels PhysicalSizeX="0.25" PhysicalSizeY="0.25">"#,
            r#"<Pixels PhysicalSizeXUnit="nm" PhysicalSizeX="250">"#,
            "Aperio Image Library|AppMag = 40|MPP = 0.2500|Left = 1",
            "ImageJ=1.54f\nunit=\\u00B5m\n",
        ] {
            let microns = described(description, 4.0).map(Microns::get);
            assert_eq!(microns, Some(0.25), "{description}");
        }
    }

    #[test]
    fn a_density_for_printing_is_no_scale() {
        let jfif = |dpi: u16| {
            [
                &b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x02\x01"[..],
                &dpi.to_be_bytes(),
            ]
            .concat()
        };
        assert_eq!(of_header(&jfif(300)), None);
        assert_eq!(of_header(&jfif(2540)).map(Microns::get), Some(10.0));
        let png =
            b"\x89PNG\r\n\x1a\n\0\0\0\0nonecrc_\0\0\0\x09pHYs\0\x07\xa1\x20\0\x07\xa1\x20\x01";
        assert_eq!(of_header(png).map(Microns::get), Some(2.0));
    }
}
