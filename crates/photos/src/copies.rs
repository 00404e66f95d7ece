//! Copies of one picture: identical, re-encoded, resized, flipped or turned by right angles.

use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use crate::Entry;
use crate::fingerprint::{Index, Tolerance, Turn, detail};
use crate::survey::MINIATURE;

/// How well the finest detail of two miniatures must correlate.
const MIN_CORRELATION: f32 = 0.7;
/// A difference in grey levels that no codec or resampling leaves in a miniature.
const GROSS: f32 = 32.0;
/// The share of a miniature that may differ grossly: a scale bar or a watermark, but not a rock.
const MAX_GROSS_SHARE: f32 = 0.04;

/// The sets of entries that show one picture. Fingerprints propose them and pixels confirm.
pub(crate) fn find_copies(entries: &[Entry]) -> Vec<Vec<usize>> {
    let index = Index::new(entries.iter().map(|entry| &entry.fingerprint));
    let pairs: Vec<(usize, usize)> = (0..entries.len())
        .into_par_iter()
        .flat_map_iter(|this| {
            let proposed = index
                .resembling(&entries[this].fingerprint, Tolerance::LOOSE)
                .into_iter();
            proposed
                .filter(move |&(other, turn)| {
                    other != this && is_copy(&entries[this], turn, &entries[other])
                })
                .map(move |(other, _)| (this, other))
        })
        .collect();
    let mut sets = UnionFind::new(entries.len());
    for (this, other) in pairs {
        sets.union(this, other);
    }
    let mut copies = members(sets);
    copies.retain(|set| set.len() > 1);
    copies
}

/// The members of each set, with the sets in the order of their first members.
pub(crate) fn members(sets: UnionFind<usize>) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); sets.len()];
    for (member, set) in sets.into_labeling().into_iter().enumerate() {
        members[set].push(member);
    }
    members.retain(|set| !set.is_empty());
    members.sort_unstable();
    members
}

fn is_copy(this: &Entry, turn: Turn, other: &Entry) -> bool {
    if this.fingerprint.is_same_file(&other.fingerprint) {
        return true;
    }
    let turned: Vec<f32> = (0..MINIATURE * MINIATURE)
        .map(|cell| turn.source((cell % MINIATURE, cell / MINIATURE), MINIATURE))
        .map(|(x, y)| f32::from(this.survey.miniature[y * MINIATURE + x]))
        .collect();
    let levels: Vec<f32> = other
        .survey
        .miniature
        .iter()
        .map(|&level| f32::from(level))
        .collect();

    let cells = levels.len() as f32;
    let brighter = (turned.iter().sum::<f32>() - levels.iter().sum::<f32>()) / cells;
    let gross = turned
        .iter()
        .zip(&levels)
        .filter(|(a, b)| (*a - *b - brighter).abs() > GROSS)
        .count();
    let (this, other) = (detail(&turned, MINIATURE), detail(&levels, MINIATURE));
    gross as f32 <= MAX_GROSS_SHARE * cells
        && correlation(&this, &other) >= MIN_CORRELATION
        && !differ_somewhere(&this, &other)
}

/// Whether the details are unrelated over a patch, as are two small rocks on one table.
fn differ_somewhere(a: &[f32], b: &[f32]) -> bool {
    const WINDOW: usize = 8;
    /// Detail fainter than this, in grey levels, may be a codec's.
    const FAINT: f32 = 1.0;
    const UNRELATED: f32 = 0.15;
    /// A watermark may spoil this many windows, which overlap by half.
    const SPARED: usize = 4;
    let window = |values: &[f32], corner: usize| -> [f32; WINDOW * WINDOW] {
        std::array::from_fn(|cell| values[corner + cell / WINDOW * MINIATURE + cell % WINDOW])
    };
    // Captions and scale bars lie along the edges, and specimens do not.
    let starts = || (WINDOW..=MINIATURE - 2 * WINDOW).step_by(WINDOW / 2);
    let unrelated = starts()
        .flat_map(|y| starts().map(move |x| y * MINIATURE + x))
        .filter(|&corner| {
            let (a, b) = (window(a, corner), window(b, corner));
            size(&a).min(size(&b)) > FAINT * a.len() as f32 && correlation(&a, &b) < UNRELATED
        });
    unrelated.count() > SPARED
}

/// Of square roots, so that a few strong edges do not decide alone.
fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let products = a
        .iter()
        .zip(b)
        .map(|(a, b)| (a * b).abs().sqrt().copysign(a * b));
    products.sum::<f32>() / (size(a) * size(b)).sqrt()
}

fn size(values: &[f32]) -> f32 {
    values.iter().map(|value| value.abs()).sum()
}
