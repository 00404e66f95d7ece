//! Dealing whole specimens into folds, for cross-validation.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::{Collection, Part, Split};

impl Split {
    /// One split per fold. Every specimen is tested in exactly one, and trained on in the others;
    /// each class is spread evenly. Any split that the collection brings is ignored.
    pub fn folds(collection: &Collection, count: usize, seed: u64) -> Vec<Self> {
        let mut specimens = collection.entries_by_specimen();
        specimens.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        specimens.sort_by_key(|photos| collection.entries[photos[0]].class);
        let split = |fold: usize| {
            let mut parts = vec![Part::Train; collection.entries.len()];
            for &photo in specimens.iter().skip(fold).step_by(count).flatten() {
                parts[photo] = Part::Test;
            }
            Self {
                parts,
                leaked: Vec::new(),
                notes: Vec::new(),
            }
        };
        (0..count).map(split).collect()
    }
}
