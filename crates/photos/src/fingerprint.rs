//! A perceptual hash that outlives re-encoding, resizing, flips and right-angle turns.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use crate::collection::Tag;

/// Cells along each side of a pattern: a row is one `u32`.
pub(crate) const SIDE: usize = 32;
/// A cell this close to its neighbours, in grey levels, is flat: its sign would be noise.
const FLAT: f32 = 0.3;
/// Fewer marked cells than this say too little to tell one photo from another.
const MIN_MARKED: u32 = 48;

/// How far two patterns may differ and still resemble each other.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    /// The most cells that may be opposed, for each that agrees.
    opposed: f32,
    /// The least share of the marked cells that must agree.
    agreed: f32,
}

impl Tolerance {
    /// Where the fingerprint has the last word, as in a model, which keeps no pixels.
    pub const STRICT: Self = Self {
        opposed: 0.03,
        agreed: 0.66,
    };
    /// Where pixels will confirm.
    pub const LOOSE: Self = Self {
        opposed: 0.1,
        agreed: 0.5,
    };
}

/// One of the eight ways to lay a square onto itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn(u8);

impl Turn {
    const NONE: Self = Self(0);

    fn all() -> impl Iterator<Item = Self> {
        (0..8).map(Self)
    }

    /// The cell of the original square that lands on `(x, y)`.
    pub fn source(self, (x, y): (usize, usize), side: usize) -> (usize, usize) {
        let x = if self.0 & 1 == 0 { x } else { side - 1 - x };
        let y = if self.0 & 2 == 0 { y } else { side - 1 - y };
        if self.0 & 4 == 0 { (x, y) } else { (y, x) }
    }
}

/// Which cells of a photo are brighter than their neighbours, and which darker.
///
/// Every cell counts alike, so a field stop or a scale bar that all photos share cannot outweigh
/// the rock, as it does in hashes of the lowest frequencies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Pattern {
    bright: [u32; SIDE],
    dark: [u32; SIDE],
}

impl Pattern {
    fn new(levels: &[f32]) -> Self {
        let detail = detail(levels, SIDE);
        let mut sizes: Vec<f32> = detail
            .iter()
            .map(|d| d.abs())
            .filter(|&size| size > FLAT)
            .collect();
        sizes.sort_unstable_by(f32::total_cmp);
        let clear = sizes
            .get(sizes.len() / 2)
            .map_or(FLAT, |median| FLAT.max(0.25 * median));
        let mut pattern = Self::default();
        for (cell, &value) in detail.iter().enumerate() {
            pattern.bright[cell / SIDE] |= u32::from(value > clear) << (cell % SIDE);
            pattern.dark[cell / SIDE] |= u32::from(value < -clear) << (cell % SIDE);
        }
        pattern
    }

    fn turned(&self, turn: Turn) -> Self {
        let turn_rows = |rows: &[u32; SIDE]| {
            std::array::from_fn(|y| {
                (0..SIDE).fold(0, |row, x| {
                    let (from_x, from_y) = turn.source((x, y), SIDE);
                    row | ((rows[from_y] >> from_x) & 1) << x
                })
            })
        };
        Self {
            bright: turn_rows(&self.bright),
            dark: turn_rows(&self.dark),
        }
    }

    fn resembles(&self, other: &Self, tolerance: Tolerance) -> bool {
        let count =
            |cells: &dyn Fn(usize) -> u32| (0..SIDE).map(|y| cells(y).count_ones()).sum::<u32>();
        let opposed = count(&|y| self.bright[y] & other.dark[y] | self.dark[y] & other.bright[y]);
        if opposed as f32 > tolerance.opposed * (SIDE * SIDE) as f32 {
            return false;
        }
        let agreed = count(&|y| self.bright[y] & other.bright[y] | self.dark[y] & other.dark[y]);
        let marked = count(&|y| self.bright[y] | self.dark[y] | other.bright[y] | other.dark[y]);
        agreed >= MIN_MARKED
            && opposed as f32 <= tolerance.opposed * agreed as f32
            && agreed as f32 >= tolerance.agreed * marked as f32
    }

    /// Short runs of cells, of which a copy is all but sure to share one exactly.
    fn runs(&self) -> impl Iterator<Item = u64> {
        const LENGTH: usize = 18;
        let places = (2..SIDE - 2).flat_map(|y| [(2, y), (SIDE - 2 - LENGTH, y)]);
        places
            .map(|(x, y)| (x + y * SIDE, (self.bright[y] >> x) & ((1 << LENGTH) - 1)))
            .filter(|(_, cells)| cells.count_ones() >= 2)
            .map(|(place, cells)| (place as u64) << LENGTH | u64::from(cells))
    }
}

/// Each level of a square, less the mean of the 3 × 3 levels around it.
pub(crate) fn detail(levels: &[f32], side: usize) -> Vec<f32> {
    let near = |at: usize| [at.saturating_sub(1), at, (at + 1).min(side - 1)];
    let around = |x, y| {
        near(y)
            .iter()
            .flat_map(|y| near(x).map(|x| levels[y * side + x]))
            .sum::<f32>()
    };
    (0..side * side)
        .map(|cell| levels[cell] - around(cell % side, cell / side) / 9.0)
        .collect()
}

/// What a model keeps of a training photo, to know it again: 280 bytes, written as base64.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint {
    digest: u64,
    pub(crate) tag: Tag,
    pattern: Pattern,
}

impl Fingerprint {
    /// From the hash of a file and the photo's grey levels, `SIDE` × `SIDE` of them.
    pub(crate) fn new(digest: u64, levels: &[f32]) -> Self {
        Self {
            digest,
            tag: Tag::default(),
            pattern: Pattern::new(levels),
        }
    }

    /// The hash of the file's bytes, which its name and label have no part in.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// Whether it was taken of this very file.
    pub fn is_of(&self, photo: &crate::Photo) -> bool {
        self.digest == photo.digest
    }

    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl From<Fingerprint> for String {
    fn from(
        Fingerprint {
            digest,
            tag,
            pattern,
        }: Fingerprint,
    ) -> Self {
        let hashes = [digest, tag.specimen, tag.frame].map(u64::to_le_bytes);
        let rows = [pattern.bright, pattern.dark].map(|rows| rows.map(u32::to_le_bytes));
        BASE64_STANDARD.encode([hashes.as_flattened(), rows.as_flattened().as_flattened()].concat())
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = BASE64_STANDARD.decode(text).unwrap_or_default();
        let parts = bytes
            .split_first_chunk::<24>()
            .filter(|(_, rows)| rows.len() == 8 * SIDE);
        let (hashes, rows) = parts.ok_or("a photo's fingerprint is damaged")?;
        let [digest, specimen, frame] =
            std::array::from_fn(|at| u64::from_le_bytes(hashes.as_chunks().0[at]));
        let [bright, dark] = [0, SIDE].map(|first| {
            std::array::from_fn(|y| u32::from_le_bytes(rows.as_chunks().0[first + y]))
        });
        Ok(Self {
            digest,
            tag: Tag { specimen, frame },
            pattern: Pattern { bright, dark },
        })
    }
}

/// Finds the fingerprints that resemble one, in time that does not grow with their number.
pub(crate) struct Index<'a> {
    prints: Vec<&'a Fingerprint>,
    first_with_digest: HashMap<u64, usize>,
    /// For each run of cells, where `holders` lists the fingerprints that have it.
    runs: HashMap<u64, Range<u32>>,
    holders: Vec<u32>,
}

impl<'a> Index<'a> {
    /// A run that very many share is either no clue, or they are all copies of the first few.
    const MAX_HOLDERS: usize = 24;

    pub fn new(prints: impl IntoIterator<Item = &'a Fingerprint>) -> Self {
        let prints: Vec<&Fingerprint> = prints.into_iter().collect();
        let mut first_with_digest = HashMap::new();
        let mut held = Vec::new();
        for (index, print) in prints.iter().enumerate() {
            if *first_with_digest.entry(print.digest).or_insert(index) == index {
                held.extend(print.pattern.runs().map(|run| (run, index as u32)));
            }
        }
        held.sort_unstable();
        let (mut runs, mut holders) = (HashMap::new(), Vec::new());
        for same in held.chunk_by(|a, b| a.0 == b.0) {
            let start = holders.len() as u32;
            holders.extend(
                same.iter()
                    .take(Self::MAX_HOLDERS)
                    .map(|&(_, holder)| holder),
            );
            runs.insert(same[0].0, start..holders.len() as u32);
        }
        Self {
            prints,
            first_with_digest,
            runs,
            holders,
        }
    }

    /// The fingerprints that `print` resembles, each with the turn that lays `print` onto it.
    pub fn resembling(&self, print: &Fingerprint, tolerance: Tolerance) -> Vec<(usize, Turn)> {
        let same_file = self.first_with_digest.get(&print.digest);
        let mut found: Vec<_> = same_file
            .map(|&index| (index, Turn::NONE))
            .into_iter()
            .collect();
        for turn in Turn::all() {
            let pattern = print.pattern.turned(turn);
            let mut proposed: Vec<u32> = pattern
                .runs()
                .filter_map(|run| self.runs.get(&run))
                .flat_map(|range| &self.holders[range.start as usize..range.end as usize])
                .copied()
                .collect();
            proposed.sort_unstable();
            proposed.dedup();
            let proposed = proposed.into_iter().map(|index| index as usize);
            let alike =
                proposed.filter(|&index| pattern.resembles(&self.prints[index].pattern, tolerance));
            found.extend(alike.map(|index| (index, turn)));
        }
        found
    }
}
