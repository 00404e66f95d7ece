//! A training's state after an epoch, from which it goes on to the very same model.
//!
//! The file is a row of blocks, each behind its length: a JSON header, then sets of weights as
//! safetensors. They are written one at a time, since VGG-16's are half a gigabyte each.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use lithoscope_network::{Executor, OptimizerState, Precision, Weights};
use lithoscope_photos::{Collection, Part};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::History;
use crate::{AtomicFile, Error, Recipe, Result};

const FORMAT: u32 = 1;

/// Everything that decides a training's course.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub recipe: Recipe,
    pub precision: Precision,
    /// Their [`digest`].
    pub photos: String,
    pub parts: Vec<Part>,
}

/// Changes with the photos' bytes, labels, specimens and parts, and not with where they lie.
pub fn digest(collection: &Collection) -> String {
    let describe = collection.entries.iter().map(|entry| {
        let class = &collection.classes[entry.class];
        (
            entry.fingerprint.digest(),
            class,
            entry.specimen,
            entry.part,
        )
    });
    let json = serde_json::to_vec(&describe.collect::<Vec<_>>()).expect("these are JSON's values");
    format!("{:032x}", xxh3_128(&json))
}

/// What a checkpoint says of itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    format: u32,
    identity: Identity,
    history: History,
    /// The blocks that follow: the kept epoch's weights if there are any; then, unless the
    /// training is over, the latest weights and the optimiser's moments.
    has_kept: bool,
    optimizer_steps: Option<u32>,
}

pub(super) struct State {
    pub history: History,
    /// `None` where the latest epoch is the kept one.
    pub kept: Option<Weights>,
}

pub(super) struct Restored {
    pub state: State,
    /// `None` once the training is over.
    pub latest: Option<(Weights, OptimizerState)>,
}

impl Checkpoint {
    /// Reads only the header. `None` if there is no such file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let header = || Self::header(&mut File::open(path)?);
        path.exists()
            .then(|| header().map_err(unreadable(path)))
            .transpose()
    }

    pub fn recipe(&self) -> &Recipe {
        &self.identity.recipe
    }

    pub fn epochs_done(&self) -> usize {
        self.history.epochs.len()
    }

    /// What keeps the training of `identity` from going on from here, if anything does.
    pub(super) fn difference(&self, identity: &Identity) -> Option<String> {
        let changes = self.identity.recipe.differences(&identity.recipe);
        if !changes.is_empty() {
            Some(format!(
                "the recipe has changed (it had {})",
                changes.join(", ")
            ))
        } else if self.identity.precision != identity.precision {
            Some("--precision has changed".to_owned())
        } else {
            (self.identity != *identity)
                .then(|| "the photos, their labels or their specimens have changed".to_owned())
        }
    }

    /// Without an executor, the training is over.
    pub(super) fn save(
        path: &Path,
        identity: &Identity,
        state: &State,
        executor: Option<&dyn Executor>,
    ) -> Result<()> {
        let optimizer = executor.map(Executor::read_optimizer_state).transpose()?;
        let weights = executor.map(Executor::read_weights).transpose()?;
        let write = || {
            let mut file = AtomicFile::create(path)?;
            let header = Self {
                format: FORMAT,
                identity: identity.clone(),
                history: state.history.clone(),
                has_kept: state.kept.is_some(),
                optimizer_steps: optimizer.as_ref().map(|optimizer| optimizer.steps),
            };
            write_block(&mut file, &serde_json::to_vec(&header)?)?;
            let mut write = |weights: &Weights| {
                write_block(
                    &mut file,
                    &weights.to_safetensors("").map_err(io::Error::other)?,
                )
            };
            state.kept.iter().try_for_each(&mut write)?;
            for moment in optimizer
                .into_iter()
                .flat_map(|optimizer| optimizer.moments)
            {
                write(&moment)?;
            }
            weights.iter().try_for_each(write)?;
            file.commit()
        };
        write().map_err(|cause| Error::Write {
            path: path.to_owned(),
            cause,
        })
    }

    pub(super) fn restore(path: &Path) -> Result<Restored> {
        let read = || {
            let mut file = File::open(path)?;
            let header = Self::header(&mut file)?;
            let mut next = || -> io::Result<Weights> {
                Weights::from_safetensors(&read_block(&mut file)?).map_err(io::Error::other)
            };
            let kept = header.has_kept.then(&mut next).transpose()?;
            let mut latest = None;
            if let Some(steps) = header.optimizer_steps {
                let moments = (0..header.recipe().optimizer.moments()).map(|_| next());
                let optimizer = OptimizerState {
                    steps,
                    moments: moments.collect::<io::Result<_>>()?,
                };
                latest = Some((next()?, optimizer));
            }
            Ok(Restored {
                state: State {
                    history: header.history,
                    kept,
                },
                latest,
            })
        };
        read().map_err(unreadable(path))
    }

    fn header(file: &mut File) -> io::Result<Self> {
        let header: Self = serde_json::from_slice(&read_block(file)?)?;
        (header.format == FORMAT)
            .then_some(header)
            .ok_or(io::Error::other("another release wrote it"))
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Checkpoint {
        path: path.to_owned(),
        cause,
    }
}

fn write_block(file: &mut AtomicFile, block: &[u8]) -> io::Result<()> {
    file.write_all(&(block.len() as u64).to_le_bytes())?;
    file.write_all(block)
}

fn read_block(file: &mut File) -> io::Result<Vec<u8>> {
    let (mut length, mut block) = ([0; 8], Vec::new());
    file.read_exact(&mut length)?;
    file.take(u64::from_le_bytes(length))
        .read_to_end(&mut block)?;
    Ok(block)
}
