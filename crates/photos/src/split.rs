//! Dealing whole specimens into training, validation and test parts.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::Collection;
use crate::text::{counted, lower, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    /// The part that a folder or a cell names, in any usual spelling: `val`, `Test set`, `seg_train`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        const FILLERS: [&str; 14] = [
            "dataset", "data", "set", "images", "image", "imgs", "img", "photos", "samples",
            "split", "files", "dir", "seg", "集",
        ];
        let mut word = lower(name);
        word.retain(char::is_alphabetic);
        let word = FILLERS
            .iter()
            .fold(word, |word, filler| word.replace(filler, ""));
        match word.as_str() {
            "train" | "training" | "trn" | "训练" | "entrenamiento" | "treino" => {
                Some(Self::Train)
            }
            "val" | "valid" | "validate" | "validating" | "validation" | "dev" | "eval"
            | "验证" | "validación" | "validacion" | "validação" => Some(Self::Validation),
            "test" | "tests" | "testing" | "tst" | "holdout" | "heldout" | "测试" | "prueba"
            | "teste" => Some(Self::Test),
            _ => None,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        })
    }
}

/// The sizes of the three parts, written `8:1:1`. Two numbers, as in `8:2`, are train and test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ratios([f64; 3]);

impl Ratios {
    /// The share of the specimens that goes to `part`.
    pub fn share(&self, part: Part) -> f64 {
        self.0[part as usize] / self.0.iter().sum::<f64>()
    }
}

impl FromStr for Ratios {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |part: &str| part.trim().parse().ok().filter(|n| (0.0..1e12).contains(n));
        let numbers: Option<Vec<f64>> = text.split(':').map(number).collect();
        match numbers.as_deref() {
            Some(&[train, validation, test]) if train > 0.0 => Ok(Self([train, validation, test])),
            Some(&[train, test]) if train > 0.0 => Ok(Self([train, 0.0, test])),
            _ => {
                Err("a split is train:validation:test with train above zero, such as 8:1:1".into())
            }
        }
    }
}

impl fmt::Display for Ratios {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [train, validation, test] = self.0;
        write!(f, "{train}:{validation}:{test}")
    }
}

impl TryFrom<String> for Ratios {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Ratios> for String {
    fn from(ratios: Ratios) -> Self {
        ratios.to_string()
    }
}

/// The part of every photo of a collection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// One per entry.
    pub parts: Vec<Part>,
    /// Held-out entries of the user's own split whose specimen is also in an earlier part, in order.
    pub leaked: Vec<usize>,
    /// What the user should know of this split, in sentences.
    pub notes: Vec<String>,
}

impl Split {
    /// Splits by specimen, so that each class comes as near `ratios` as it can while keeping a
    /// specimen to train on.
    ///
    /// Parts that the collection brings are kept, and any that it lacks are drawn from its training
    /// part. `1:0:0` trains on everything, whatever the collection brings.
    pub fn new(collection: &Collection, ratios: Ratios, seed: u64) -> Self {
        let entries = &collection.entries;
        let mut parts = vec![Part::Train; entries.len()];
        if ratios.share(Part::Train) == 1.0 {
            return Self {
                parts,
                leaked: Vec::new(),
                notes: Vec::new(),
            };
        }
        for (part, entry) in parts.iter_mut().zip(entries) {
            *part = entry.part.unwrap_or(Part::Train);
        }
        let given: BTreeSet<Part> = entries.iter().filter_map(|entry| entry.part).collect();
        let missing = [Part::Test, Part::Validation]
            .into_iter()
            .filter(|part| !given.contains(part) && ratios.share(*part) > 0.0);
        let missing: Vec<Part> = missing.collect();
        deal(collection, &missing, ratios, seed, &mut parts);

        let mut split = Self {
            parts,
            leaked: collection.leaked(),
            notes: Vec::new(),
        };
        if !given.is_empty() {
            let drawn = missing
                .iter()
                .filter(|part| !split.indices(**part).is_empty())
                .map(|part| format!(" The {part} part was drawn from train."));
            split.notes.push(format!(
                "Your own split is kept.{}",
                drawn.collect::<String>()
            ));
        }
        split.note_leaks();
        split.note_absent_classes(collection);
        split
    }

    /// The entries of a part, without the leaked ones.
    pub fn indices(&self, part: Part) -> Vec<usize> {
        (0..self.parts.len())
            .filter(|index| self.parts[*index] == part && self.leaked.binary_search(index).is_err())
            .collect()
    }

    fn note_leaks(&mut self) {
        for part in [Part::Validation, Part::Test] {
            let count = self
                .leaked
                .iter()
                .filter(|&&index| self.parts[index] == part)
                .count();
            if count > 0 {
                self.notes.push(format!(
                    "The {part} score leaves out {} (of {}) whose specimen or copy the model has \
                     already met in another part.",
                    counted(count, "leaked photo"),
                    count + self.indices(part).len(),
                ));
            }
        }
    }

    fn note_absent_classes(&mut self, collection: &Collection) {
        for (part, outcome) in [
            (Part::Train, "cannot be learnt"),
            (Part::Test, "goes untested"),
        ] {
            let class = |index: usize| collection.entries[index].class;
            let present: BTreeSet<usize> = self.indices(part).into_iter().map(class).collect();
            let absent = (0..collection.classes.len()).filter(|class| !present.contains(class));
            let absent = some_of(absent.map(|class| &collection.classes[class]));
            if !present.is_empty() && !absent.is_empty() {
                self.notes.push(format!(
                    "A class with no {part} specimen {outcome}: {absent}."
                ));
            }
        }
    }
}

/// Moves specimens that lie wholly in the training part to each part of `wanted`.
fn deal(collection: &Collection, wanted: &[Part], ratios: Ratios, seed: u64, parts: &mut [Part]) {
    let entries = &collection.entries;
    let members = collection.entries_by_specimen();
    // A specimen with two labels is dealt with its first photo's class.
    let mut decks = vec![Vec::new(); collection.classes.len()];
    for photos in &members {
        if photos.iter().all(|&index| parts[index] == Part::Train) {
            decks[entries[photos[0]].class].push(photos.as_slice());
        }
    }
    let mut training_photos = vec![0_usize; decks.len()];
    for (entry, _) in entries
        .iter()
        .zip(&*parts)
        .filter(|(_, part)| **part == Part::Train)
    {
        training_photos[entry.class] += 1;
    }

    let mut random = Pcg64Mcg::seed_from_u64(seed);
    decks.shuffle(&mut random);
    // Fractions of a specimen carry over from class to class, so that the totals come out right.
    let mut owed = vec![0.0; wanted.len()];
    for mut deck in decks {
        deck.shuffle(&mut random);
        let size = deck.len();
        for (rank, (&part, owed)) in wanted.iter().zip(&mut owed).enumerate() {
            let due = size as f64 * ratios.share(part);
            *owed += due;
            // Every class is tested if it has two specimens, and validated too if it has four.
            let least = usize::from(size >= 2 * (rank + 1)).max(due.floor() as usize);
            let count = (owed.round().min(due.ceil()) as usize).max(least);
            let mut dealt = 0;
            deck.retain(|photos| {
                let can_go = dealt < count && take(photos, collection, &mut training_photos);
                if can_go {
                    photos.iter().for_each(|&index| parts[index] = part);
                    dealt += 1;
                }
                !can_go
            });
            *owed -= dealt as f64;
        }
    }
}

/// Takes a specimen's photos out of the counts, unless that would leave a class with none.
fn take(photos: &[usize], collection: &Collection, counts: &mut [usize]) -> bool {
    let classes = || photos.iter().map(|&index| collection.entries[index].class);
    classes().for_each(|class| counts[class] -= 1);
    let can_spare = classes().all(|class| counts[class] > 0);
    if !can_spare {
        classes().for_each(|class| counts[class] += 1);
    }
    can_spare
}
