//! How much ground a photo shows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Entry, Error};

/// The side of a pixel on the rock.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Microns(f64);

// It is never NaN.
impl Eq for Microns {}

impl Microns {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Microns {
    type Error = String;

    fn try_from(microns: f64) -> Result<Self, String> {
        match (1e-4..=1e7).contains(&microns) {
            true => Ok(Self(microns)),
            false => Err("microns per pixel must be a number above 0, such as 0.44".to_owned()),
        }
    }
}

impl FromStr for Microns {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches(['µ', 'μ', 'u', 'm', ' ']);
        let number = number.replace(',', ".").parse().unwrap_or(f64::NAN);
        match text.contains("mm") {
            true => Self::try_from(1000.0 * number),
            false => Self::try_from(number),
        }
    }
}

impl fmt::Display for Microns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = (2.0 - self.0.log10().floor()).max(0.0) as usize;
        write!(f, "{:.decimals$} µm per pixel", self.0)
    }
}

/// A width and a height in pixels. Written as `640x480`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhotoSize(pub u32, pub u32);

impl FromStr for PhotoSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        match [width, height].map(|side| side.trim().parse()) {
            [Ok(width @ 1..), Ok(height @ 1..)] => Ok(Self(width, height)),
            _ => Err("give a width and a height in pixels, such as 640x480".to_owned()),
        }
    }
}

impl fmt::Display for PhotoSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {} pixels", self.0, self.1)
    }
}

/// That of a typical training photo.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub size: PhotoSize,
    pub microns: Option<Microns>,
}

impl Scale {
    /// Of the photo with the median field of view; by pixels alone unless most have their microns.
    pub fn typical<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<Self> {
        let of_entry = |entry: &Entry| Self {
            size: PhotoSize(entry.survey.full_size.0, entry.survey.full_size.1),
            microns: entry.microns,
        };
        let mut scales = Vec::from_iter(entries.map(of_entry));
        let known = scales.iter().filter(|it| it.microns.is_some()).count();
        if 2 * known > scales.len() {
            scales.retain(|it| it.microns.is_some());
        } else {
            scales.iter_mut().for_each(|it| it.microns = None);
        }
        let field = |Self { size, microns }: &Self| {
            (f64::from(size.0) * f64::from(size.1)).sqrt() * microns.map_or(1.0, Microns::get)
        };
        scales.sort_by(|a, b| field(a).total_cmp(&field(b)));
        scales.get(scales.len() / 2).copied()
    }

    /// The pixels of another image that show as much ground. `view` is the side of a model's views.
    pub fn window(&self, microns: Option<Microns>, view: u32) -> Result<PhotoSize, Error> {
        let Some((own, other)) = self.microns.zip(microns) else {
            return Ok(self.size);
        };
        let side = |pixels: u32| (f64::from(pixels) * own.0 / other.0).round() as u32;
        let window = PhotoSize(side(self.size.0), side(self.size.1));
        let seen_in_training = self.size.0.min(self.size.1).min(view);
        if window.0.min(window.1) < seen_in_training.div_ceil(2) {
            return Err(Error::Scale(format!(
                "the image has {other}, and the model learned from {own}: a training photo's \
                 ground is {window} here, which holds too little of the detail that it knows. \
                 Scan more finely, or train on photos at this scale"
            )));
        }
        Ok(window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_shows_a_training_photos_ground_or_is_refused() {
        let scale = Scale {
            size: PhotoSize(640, 480),
            microns: Some(Microns(2.0)),
        };
        let window = |microns: &str| scale.window(microns.parse().ok(), 224);
        assert_eq!(window("0,5 µm").unwrap(), PhotoSize(2560, 1920));
        assert_eq!(window("0.004 mm").unwrap(), PhotoSize(320, 240));
        assert_eq!(window("unknown").unwrap(), scale.size);
        assert!(window("10").unwrap_err().to_string().contains("128 × 96"));
    }
}
