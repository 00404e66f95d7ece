//! Which photos train and which test: one split, or folds and then a final training on them all.

use std::collections::HashSet;

use lithoscope_core::{Folds, Recipe};
use lithoscope_photos::{Collection, Part, Split};
use lithoscope_report::assessment::PartSize;
use lithoscope_report::words::{counted, some_of};

use crate::{Error, LeftOut, Result};

const USUAL_FOLDS: usize = 5;

pub(crate) struct Design {
    /// That of the run's model.
    pub split: Split,
    /// Empty unless the recipe cross-validates.
    pub folds: Vec<Split>,
    pub parts: [PartSize; 3],
    /// Whether the validation part chooses an epoch.
    has_epochs: bool,
}

impl Design {
    pub fn new(recipe: &Recipe, collection: &Collection) -> Result<Self> {
        let seed = recipe.split_seed.unwrap_or(recipe.seed).into();
        let count = count_folds(recipe.folds, collection)?;
        let folds = Split::folds(collection, count, seed);
        let split = match count {
            0 => Split::new(collection, recipe.split, seed),
            _ => Split {
                parts: vec![Part::Train; collection.entries.len()],
                leaked: Vec::new(),
                notes: Vec::from_iter(note_lone_specimens(collection)),
            },
        };
        let parts = [Part::Train, Part::Validation, Part::Test];
        let parts = parts.map(|part| size(part, collection, split.indices(part)));
        Ok(Self {
            split,
            folds,
            parts,
            has_epochs: !recipe.arch.is_frozen(),
        })
    }

    /// The split that is trained on first.
    pub fn first(&self) -> &Split {
        self.folds.first().unwrap_or(&self.split)
    }

    /// The work of the whole run, in trainings on the [first](Self::first) split.
    pub fn trainings(&self) -> f64 {
        // K folds train on (K - 1) / K of the photos each, and the run's own model on them all.
        match self.folds.len() as f64 {
            0.0 => 1.0,
            folds => folds + folds / (folds - 1.0),
        }
    }

    /// What the scores rest on, in sentences.
    pub fn basis(&self, collection: &Collection) -> Vec<String> {
        [self.describe(), collection.notes.clone()].concat()
    }

    /// In sentences.
    pub fn describe(&self) -> Vec<String> {
        let [train, validation, test] = self.parts.each_ref().map(|part| match part.photos {
            0 => "none".to_owned(),
            photos => format!(
                "{} of {}",
                counted(photos, "photo"),
                counted(part.specimens, "specimen")
            ),
        });
        let division = match self.folds.len() {
            0 => format!(
                "To learn from: {train}. {}: {validation}. Set aside for the test: {test}.",
                if self.has_epochs {
                    "To choose the epoch"
                } else {
                    "For validation"
                },
            ),
            folds => format!(
                "The {train} are dealt into {folds} folds, and each fold is answered by a model \
                 trained on the others. The run's own model learns from them all."
            ),
        };
        [&[division], &*self.split.notes].concat()
    }

    /// The fold that tests an entry, counted from 1.
    pub fn fold_of(&self, entry: usize) -> Option<usize> {
        let index = self
            .folds
            .iter()
            .position(|fold| fold.parts[entry] == Part::Test)?;
        Some(index + 1)
    }

    pub fn left_out(&self, collection: &Collection) -> LeftOut {
        let leaked = self.split.leaked.iter().copied();
        let leaked = leaked.filter(|&index| self.split.parts[index] == Part::Test);
        let leaked = size(Part::Test, collection, leaked.collect());
        LeftOut {
            seen_specimens: leaked.specimens,
            seen_photos: leaked.photos,
            ..LeftOut::in_reading(collection)
        }
    }
}

fn count_folds(folds: Folds, collection: &Collection) -> Result<usize> {
    let specimens = collection.specimens.len();
    let brings_test = (collection.entries.iter()).any(|entry| entry.part == Some(Part::Test));
    match folds {
        Folds::Auto if brings_test || specimens < 2 => Ok(0),
        Folds::Auto => Ok(specimens.min(USUAL_FOLDS)),
        Folds::Count(count) if count <= specimens => Ok(count),
        Folds::Count(count) => Err(Error::Usage(format!(
            "{} cannot fill {count} folds",
            counted(specimens, "specimen")
        ))),
    }
}

fn note_lone_specimens(collection: &Collection) -> Option<String> {
    let classes = collection.classes.iter().zip(&collection.class_sizes);
    let lone = classes.filter(|(_, size)| size.specimens == 1);
    let lone = some_of(lone.map(|(name, _)| name));
    (!lone.is_empty()).then(|| {
        format!(
            "A class with one specimen is unknown to the model that tests it, so all its photos \
             count as mistakes: {lone}."
        )
    })
}

fn size(part: Part, collection: &Collection, entries: Vec<usize>) -> PartSize {
    let specimens: HashSet<_> = entries
        .iter()
        .map(|&index| collection.entries[index].specimen)
        .collect();
    PartSize {
        part,
        photos: entries.len(),
        specimens: specimens.len(),
    }
}
