//! Decoded photos, kept in memory up to a bound.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Photo, Unreadable};

/// Decodes each photo once, and again at every use if it came after the cache was full.
///
/// Nothing is evicted: an epoch visits every photo once in random order, so no choice of photos to
/// keep beats the first ones.
#[derive(Debug)]
pub struct PhotoCache {
    min_side: u32,
    max_bytes: usize,
    kept: Mutex<Kept>,
}

#[derive(Debug, Default)]
struct Kept {
    photos: HashMap<PathBuf, Arc<Photo>>,
    bytes: usize,
}

impl PhotoCache {
    /// A cache of photos opened as by [`Photo::open`] with `min_side`.
    pub fn new(min_side: u32, max_bytes: usize) -> Self {
        Self {
            min_side,
            max_bytes,
            kept: Mutex::default(),
        }
    }

    pub fn get(&self, file: &Path) -> Result<Arc<Photo>, Unreadable> {
        if let Some(photo) = self.kept().photos.get(file) {
            return Ok(Arc::clone(photo));
        }
        let photo = Arc::new(Photo::open(file, self.min_side)?);
        let mut kept = self.kept();
        let bytes = kept.bytes + photo.pixels.as_raw().capacity();
        if bytes <= self.max_bytes && !kept.photos.contains_key(file) {
            kept.bytes = bytes;
            kept.photos.insert(file.to_owned(), Arc::clone(&photo));
        }
        Ok(photo)
    }

    /// The memory that the kept photos take.
    pub fn bytes(&self) -> usize {
        self.kept().bytes
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
