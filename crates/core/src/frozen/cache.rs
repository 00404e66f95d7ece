//! Features kept on disk, so that a photo goes through a frozen network once.
//!
//! An entry is one file: a checksum, then the values. It is renamed into place whole, so commands
//! may share the folder, and a damaged one is computed again.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use lithoscope_network::graph::Role;
use lithoscope_network::{EMBEDDING, Graph, Precision, Weights};
use lithoscope_photos::Fingerprint;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::{Card, Result};

/// Past this, the entries that were used longest ago are removed.
const MOST_BYTES: u64 = 2 << 30;
/// Starts the name of every file of ours, drafts too.
const PREFIX: &str = "features-";

pub struct FeatureCache {
    pub folder: PathBuf,
}

/// All that decides a photo's features, but the photo.
#[derive(Clone)]
pub(super) struct Extractor(Xxh3);

#[derive(Clone, Copy)]
pub(super) struct Key(u128);

impl Extractor {
    pub fn new(
        card: &Card,
        graph: &Graph,
        weights: &Weights,
        precision: Precision,
    ) -> Result<Self> {
        let mut hash = Xxh3::new();
        let version = env!("CARGO_PKG_VERSION");
        let settings = (
            version,
            card.architecture,
            card.views,
            card.normalization,
            precision,
        );
        hash.update(&serde_json::to_vec(&settings).expect("these are JSON's values"));
        let body = &graph.nodes()[..=graph.find(EMBEDDING)?];
        hash.update(format!("{body:?}").as_bytes());
        // The head's shape changes with the classes, and the features do not.
        for parameter in graph
            .parameters()
            .iter()
            .filter(|each| each.role != Role::Head)
        {
            hash.update(bytemuck::cast_slice(&weights.tensors[&parameter.name].data));
        }
        Ok(Self(hash))
    }

    pub fn key(&self, photo: &Fingerprint) -> Key {
        let mut hash = self.0.clone();
        hash.update(&photo.digest().to_le_bytes());
        Key(hash.digest128())
    }
}

impl Key {
    fn checksum(self, values: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(values, self.0 as u64).to_le_bytes()
    }
}

impl FeatureCache {
    /// `LITHOSCOPE_CACHE`, or else `lithoscope` under `XDG_CACHE_HOME` or `~/.cache`.
    pub fn from_environment() -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let home = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache");
        let usual = || {
            set("XDG_CACHE_HOME")
                .map_or_else(home, PathBuf::from)
                .join("lithoscope")
        };
        Self {
            folder: set("LITHOSCOPE_CACHE").map_or_else(usual, PathBuf::from),
        }
    }

    pub(super) fn read(&self, key: Key) -> Option<Vec<f32>> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (checksum, values) = bytes.split_first_chunk()?;
        // An entry that cannot be marked as used only leaves sooner.
        let file = File::options().write(true).open(self.path(key));
        _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        let words = values.as_chunks().0.iter().copied();
        (*checksum == key.checksum(values)).then(|| words.map(f32::from_le_bytes).collect())
    }

    pub(super) fn write(&self, key: Key, features: &[f32]) -> io::Result<()> {
        let values: Vec<u8> = features.iter().flat_map(|x| x.to_le_bytes()).collect();
        fs::create_dir_all(&self.folder)?;
        let mut draft = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempfile_in(&self.folder)?;
        draft.write_all(&[&key.checksum(&values), &*values].concat())?;
        draft.persist(self.path(key))?;
        Ok(())
    }

    pub(super) fn prune(&self) {
        self.prune_to(MOST_BYTES);
    }

    fn prune_to(&self, most_bytes: u64) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let ours = files.filter(|file| file.file_name().to_string_lossy().starts_with(PREFIX));
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        };
        let mut entries: Vec<_> = ours.filter_map(describe).collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > most_bytes {
                // Another command may have removed it already.
                _ = fs::remove_file(path);
            }
        }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{PREFIX}{:032x}", key.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &tempfile::TempDir) -> FeatureCache {
        FeatureCache {
            folder: folder.path().join("cache"),
        }
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (cache(&folder), Key(1));
        cache.write(key, &[1.5, -2.0]).unwrap();
        assert_eq!(cache.read(key).unwrap(), [1.5, -2.0]);

        let whole = fs::read(cache.path(key)).unwrap();
        fs::write(cache.path(Key(2)), &whole).unwrap();
        assert_eq!(cache.read(Key(2)), None);
        for damaged in [
            &[][..],
            &whole[..12],
            &[&whole[..15], &[7]].concat(),
            &[0; 16],
        ] {
            fs::write(cache.path(key), damaged).unwrap();
            assert_eq!(cache.read(key), None);
        }
    }

    #[test]
    fn pruning_keeps_what_was_used_last_and_what_is_not_ours() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder);
        for key in [Key(1), Key(2)] {
            cache.write(key, &[0.0; 23]).unwrap();
            let file = File::options().write(true).open(cache.path(key)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        fs::write(cache.folder.join("notes.txt"), [0; 500]).unwrap();
        cache.read(Key(1)).unwrap();
        cache.prune_to(150);
        assert_eq!(
            [Key(1), Key(2)].map(|key| cache.read(key).is_some()),
            [true, false]
        );
        assert!(cache.folder.join("notes.txt").exists());
    }
}
