//! Knowing other frames of a model's training specimens by name. The model keeps only hashes.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::Listed;
use super::name::{self, Token};
use super::specimens::{Source, Specimen};
use crate::text::fold;

/// Hashes of a photo's names. Zero where its specimen has no name that would hold elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tag {
    /// Of the class and the specimen.
    pub specimen: u64,
    /// Of those and the file's name.
    pub frame: u64,
}

/// A tag for the specimen that a photo was given, and then one for each that its name may start
/// with: alone in a new folder, `KM7_3` does not show where its specimen's name ends.
pub(super) fn tags(photo: &Listed, specimen: Option<&Specimen>) -> Vec<Tag> {
    let (class, stem) = (fold(&photo.label.name), fold(&photo.place.stem()));
    let tag = |tokens: &[Token]| {
        let specimen = format!("{class}/{}", name::key(tokens));
        Tag {
            specimen: xxh3_64(specimen.as_bytes()),
            frame: xxh3_64(format!("{specimen}/{stem}").as_bytes()),
        }
    };
    // Bare numbers never join across folders.
    let guessed = |tokens: &[Token]| name::has_word_and_number(tokens).then(|| tag(tokens));
    let name = &photo.place.name;
    let own = match specimen.filter(|specimen| specimen.source != Source::Camera) {
        Some(specimen) if specimen.source == Source::Names => {
            guessed(&name::tokens(&specimen.name))
        }
        Some(specimen) => (specimen.name.rsplit('/').next()).map(|name| tag(&name::tokens(name))),
        None => guessed(name.without_sure_counter()),
    };
    let starts = (1..=name.tokens.len()).map(|length| &name.tokens[..length]);
    let others = starts.chain([name.code(1), name.code_after_number()]);
    let own = [own.unwrap_or_default()].into_iter();
    own.chain(others.filter_map(guessed)).collect()
}

/// The names that a model met.
pub(super) struct Known(HashSet<u64>);

impl Known {
    pub fn new(tags: impl Iterator<Item = Tag>) -> Self {
        let hashes = tags.flat_map(|tag| [tag.specimen, tag.frame]);
        Self(hashes.filter(|&hash| hash != 0).collect())
    }

    /// Whether these tags, of photos that are no copies, belong to a specimen that it met. Another
    /// picture under a file name that it met shows that the numbering has started afresh.
    pub fn includes<'a>(&self, mut tags: impl Iterator<Item = &'a Tag> + Clone) -> bool {
        tags.clone().any(|tag| self.0.contains(&tag.specimen))
            && !tags.any(|tag| self.0.contains(&tag.frame))
    }
}
