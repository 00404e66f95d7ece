//! Which photos train and which test: one split, or folds and then a final training on them all.

use std::collections::HashSet;

use lithoscope_core::Recipe;
use lithoscope_photos::{Collection, Part, Split};
use lithoscope_report::assessment::PartSize;
use lithoscope_report::words::counted;

use crate::{Error, LeftOut, Result};

pub(crate) struct Design {
    /// That of the run's model.
    pub split: Split,
    /// Empty unless the recipe cross-validates.
    pub folds: Vec<Split>,
    pub parts: [PartSize; 3],
}

impl Design {
    pub fn new(recipe: &Recipe, collection: &Collection) -> Result<Self> {
        let seed = recipe.split_seed.unwrap_or(recipe.seed).into();
        if recipe.folds > collection.specimens.len() {
            let specimens = counted(collection.specimens.len(), "specimen");
            return Err(Error::Usage(format!(
                "{specimens} cannot fill {} folds",
                recipe.folds
            )));
        }
        let folds = Split::folds(collection, recipe.folds, seed);
        let split = match recipe.folds {
            0 => Split::new(collection, recipe.split, seed),
            _ => Split {
                parts: vec![Part::Train; collection.entries.len()],
                leaked: Vec::new(),
                notes: Vec::new(),
            },
        };
        let parts = [Part::Train, Part::Validation, Part::Test];
        let parts = parts.map(|part| size(part, collection, split.indices(part)));
        Ok(Self {
            split,
            folds,
            parts,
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
                "To learn from: {train}. To choose the epoch: {validation}. Set aside for the test: {test}."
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
