//! Cutting a photo into the squares that a network sees.

use std::fmt;
use std::str::FromStr;

use fast_image_resize::FilterType;
use serde::{Deserialize, Serialize};

use crate::resize::resized;
use crate::tiles::choose_tiles;
use crate::{Photo, Tile};

/// A rectangle of an upright photo, in fractions of its width and height from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Region {
    pub const WHOLE: Self = Self {
        x: 0.0,
        y: 0.0,
        width: 1.0,
        height: 1.0,
    };
}

/// A region of a photo, resized to a square.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub region: Region,
    /// RGB, row by row.
    pub pixels: Vec<u8>,
}

/// Which regions of a photo become views. Written as `0`, `"quarters"` or a number of tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "WrittenTiling", into = "WrittenTiling")]
pub enum Tiling {
    /// The whole photo alone.
    Whole,
    /// The whole photo and its four quarters.
    #[default]
    Quarters,
    /// Up to this many tiles, chosen by texture.
    Adaptive(u8),
}

impl Tiling {
    pub const MAX_TILES: u8 = 12;

    /// Of one photo.
    pub fn most_views(self) -> usize {
        match self {
            Self::Whole => 1,
            Self::Quarters => 5,
            Self::Adaptive(most) => most.into(),
        }
    }
}

impl FromStr for Tiling {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(0) => Ok(Self::Whole),
            Ok(most @ 1..=Self::MAX_TILES) => Ok(Self::Adaptive(most)),
            _ if text.trim().eq_ignore_ascii_case("quarters") => Ok(Self::Quarters),
            _ => Err(format!(
                "tiles must be 0 (the whole photo alone), \"quarters\" (the whole photo and its \
                 quarters) or the most tiles to choose by texture, up to {}",
                Self::MAX_TILES
            )),
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match WrittenTiling::from(*self) {
            WrittenTiling::Count(count) => count.fmt(f),
            WrittenTiling::Name(name) => name.fmt(f),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a number of tiles or \"quarters\"")]
enum WrittenTiling {
    Count(i64),
    Name(String),
}

impl From<Tiling> for WrittenTiling {
    fn from(tiling: Tiling) -> Self {
        match tiling {
            Tiling::Whole => Self::Count(0),
            Tiling::Quarters => Self::Name("quarters".into()),
            Tiling::Adaptive(most) => Self::Count(most.into()),
        }
    }
}

impl TryFrom<WrittenTiling> for Tiling {
    type Error = String;

    fn try_from(written: WrittenTiling) -> Result<Self, String> {
        match written {
            WrittenTiling::Count(count) => count.to_string().parse(),
            WrittenTiling::Name(name) => name.parse(),
        }
    }
}

/// How a model cuts views. Training, prediction and explanation all cut with these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ViewSettings {
    /// The side of a view, in pixels.
    pub size: u32,
    pub tiles: Tiling,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self {
            size: 224,
            tiles: Tiling::default(),
        }
    }
}

impl ViewSettings {
    /// The `min_side` to open photos with: a crop of a fifth of the area still fills a view.
    pub fn photo_side(&self) -> u32 {
        self.size.saturating_mul(9) / 4
    }

    /// The views over which a photo's answer is averaged. There is at least one.
    pub fn cut(&self, photo: &Photo) -> Vec<View> {
        self.regions(photo)
            .into_iter()
            .map(|region| self.view(photo, region))
            .collect()
    }

    pub fn view(&self, photo: &Photo, region: Region) -> View {
        let pixels = resized(
            &photo.pixels,
            region,
            (self.size, self.size),
            FilterType::Bilinear,
        );
        View {
            region,
            pixels: pixels.into_raw(),
        }
    }

    /// The regions that become views, then examples of those that were rejected.
    pub fn tiles(&self, photo: &Photo) -> Vec<Tile> {
        let fixed = |region| Tile {
            region,
            flaw: None,
            kept: true,
        };
        let quarters = [(0.0, 0.0), (0.5, 0.0), (0.0, 0.5), (0.5, 0.5)].map(|(x, y)| Region {
            x,
            y,
            width: 0.5,
            height: 0.5,
        });
        match self.tiles {
            Tiling::Whole => vec![fixed(Region::WHOLE)],
            Tiling::Quarters => [Region::WHOLE]
                .into_iter()
                .chain(quarters)
                .map(fixed)
                .collect(),
            Tiling::Adaptive(most) => choose_tiles(photo, self.size, most),
        }
    }

    pub fn regions(&self, photo: &Photo) -> Vec<Region> {
        self.tiles(photo)
            .iter()
            .filter(|tile| tile.kept)
            .map(|tile| tile.region)
            .collect()
    }
}
