//! Adaptive tiles: the most textured squares of a photo that are in focus and show rock.

use std::fmt;

use serde::Serialize;

use crate::resize::grey;
use crate::texture::Texture;
use crate::{Photo, Region};

/// Every photo gives this many tiles, unless fewer are asked for.
const MIN_TILES: usize = 3;
/// A tile with more background than this is rejected.
const MAX_BACKGROUND: f32 = 0.3;
/// A tile with less than this share of the best one's detail is passed over.
const MIN_DETAIL: f32 = 0.05;
/// How much of a tile another may cover, and how much where there is too little rock for that.
const OVERLAPS: [f32; 2] = [0.51, 0.8];
/// Tiles shrink by these factors in turn, until enough fit on a small specimen.
const SCALES: [f32; 4] = [1.0, 0.75, 0.5, 0.3];
const REJECTED_SHOWN: usize = 4;

/// What is wrong with a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    Background,
    Blurred,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Background => "background",
            Self::Blurred => "blurred",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tile {
    pub region: Region,
    pub flaw: Option<Flaw>,
    /// A flawed tile is kept only where a photo has too few sound ones: no photo is dropped.
    pub kept: bool,
}

/// A square of cells.
#[derive(Clone, Copy)]
struct Candidate {
    x: usize,
    y: usize,
    side: usize,
    flaw: Option<Flaw>,
    detail: f32,
    worth: f32,
}

impl Candidate {
    fn overlap(&self, other: &Self) -> f32 {
        let shared =
            |a: usize, b: usize| (a + self.side).min(b + other.side).saturating_sub(a.max(b));
        (shared(self.x, other.x) * shared(self.y, other.y)) as f32
            / self.side.min(other.side).pow(2) as f32
    }
}

/// Up to `most` tiles for views of `view_size`, best first, then examples of those rejected.
///
/// A tile spans half the photo's shorter side: wide enough for bedding, and close enough for
/// grains. On a photo with few pixels it spans more, so that it is not enlarged much.
pub(crate) fn choose_tiles(photo: &Photo, view_size: u32, most: u8) -> Vec<Tile> {
    let texture = Texture::new(&photo.pixels, &grey(&photo.pixels));
    let short_side = photo.full_size.0.min(photo.full_size.1);
    let span = (view_size as f32 / short_side as f32).clamp(0.5, 0.6);
    let most = usize::from(most).max(1);
    let least = most.min(MIN_TILES);

    let full_scale = candidates(&texture, span);
    let mut kept = Vec::new();
    for scale in SCALES {
        let mut sound = candidates(&texture, span * scale);
        sound.retain(|candidate| candidate.flaw.is_none());
        let best = sound.first().map_or(0.0, |best| best.detail);
        sound.retain(|candidate| candidate.detail >= MIN_DETAIL * best);
        kept.clear();
        pick(&sound, OVERLAPS[0], most, &mut kept);
        pick(&sound, OVERLAPS[1], least, &mut kept);
        if kept.len() >= least {
            break;
        }
    }
    for overlap in OVERLAPS {
        pick(&full_scale, overlap, least, &mut kept);
    }

    let kept_count = kept.len();
    let flawed: Vec<Candidate> = full_scale
        .into_iter()
        .rev()
        .filter(|tile| tile.flaw.is_some())
        .collect();
    let mut rejected = Vec::new();
    pick(&flawed, OVERLAPS[0], REJECTED_SHOWN, &mut rejected);
    rejected.retain(|tile| {
        kept.iter()
            .all(|kept| kept.flaw.is_none() || kept.overlap(tile) < 1.0)
    });
    let (columns, rows) = (texture.columns as f32, texture.rows as f32);
    let tile = |(
        rank,
        &Candidate {
            x, y, side, flaw, ..
        },
    ): (usize, &Candidate)| {
        let (width, height) = (side as f32 / columns, side as f32 / rows);
        let region = Region {
            x: x as f32 / columns,
            y: y as f32 / rows,
            width,
            height,
        };
        Tile {
            region,
            flaw,
            kept: rank < kept_count,
        }
    };
    kept.iter().chain(&rejected).enumerate().map(tile).collect()
}

/// Squares that span `span` of the shorter side, at every quarter of their side, best first.
fn candidates(texture: &Texture, span: f32) -> Vec<Candidate> {
    let side = ((texture.columns.min(texture.rows) as f32 * span).round() as usize).max(1);
    let starts = |cells: usize| {
        let steps = ((4 * (cells - side)) / side).max(1).min(cells - side);
        (0..=steps).map(move |step| step * (cells - side) / steps.max(1))
    };
    let judge = |(x, y): (usize, usize)| {
        let ground = texture.ground(x..x + side, y..y + side);
        let flaw = (ground.background > MAX_BACKGROUND)
            .then_some(Flaw::Background)
            .or(ground.is_blurred.then_some(Flaw::Blurred));
        let worth = (1.0 + ground.detail).sqrt() * (1.0 - ground.background).powi(2);
        Candidate {
            x,
            y,
            side,
            flaw,
            detail: ground.detail,
            worth,
        }
    };
    let places = starts(texture.rows).flat_map(|y| starts(texture.columns).map(move |x| (x, y)));
    let mut candidates: Vec<Candidate> = places.map(judge).collect();
    candidates.sort_by(|a, b| b.worth.total_cmp(&a.worth));
    candidates
}

/// Adds candidates in order until there are `count`, passing over those that overlap too much.
fn pick(candidates: &[Candidate], max_overlap: f32, count: usize, picked: &mut Vec<Candidate>) {
    for candidate in candidates {
        if picked.len() < count
            && picked
                .iter()
                .all(|other| candidate.overlap(other) <= max_overlap)
        {
            picked.push(*candidate);
        }
    }
}
