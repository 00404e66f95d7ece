//! What in a collection would mislead a training or its score.

mod shortcuts;

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};

use crate::text::{counted, some_of};
use crate::{Collection, Entry, Part};

/// A photo whose shorter side is under this is enlarged more than twofold to fill a usual view.
const MIN_SIDE: u32 = 112;
/// A class with fewer specimens than this can hardly be both learnt and tested.
const MIN_SPECIMENS: usize = 5;

/// In order of how much they matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Leak,
    ConflictingLabels,
    Shortcut,
    Unreadable,
    RareClass,
    Duplicate,
    Blurred,
    TooSmall,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    #[serde(serialize_with = "as_text")]
    pub files: Vec<PathBuf>,
    pub message: String,
}

/// Names that are not Unicode must not stop a report.
fn as_text<S: Serializer>(files: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|file| file.to_string_lossy()))
}

impl Finding {
    fn new<'a>(
        kind: FindingKind,
        entries: impl IntoIterator<Item = &'a Entry>,
        message: String,
    ) -> Self {
        Self {
            kind,
            files: entries
                .into_iter()
                .map(|entry| entry.file.clone())
                .collect(),
            message,
        }
    }
}

/// Every finding, the gravest kinds first. It reads no file: the collection holds all it needs.
pub fn audit(collection: &Collection) -> Vec<Finding> {
    let unreadable = collection.unreadable.iter().map(|error| Finding {
        kind: FindingKind::Unreadable,
        files: vec![error.file.clone()],
        message: format!("Left out: {}.", error.cause),
    });
    let mut findings: Vec<Finding> = unreadable.collect();
    for set in &collection.copies {
        findings.push(copies(collection, set));
    }
    for specimen in collection.entries_by_specimen() {
        findings.extend(leak(collection, &specimen));
        findings.extend(conflict(collection, &specimen));
    }
    findings.extend(collection.entries.iter().filter_map(quality));
    findings.extend(rare_classes(collection));
    findings.extend(shortcuts::find(collection));
    findings.sort_by_key(|finding| finding.kind);
    findings
}

fn entries<'a>(collection: &'a Collection, set: &'a [usize]) -> impl Iterator<Item = &'a Entry> {
    set.iter().map(|&index| &collection.entries[index])
}

fn classes<'a>(collection: &'a Collection, set: &'a [usize]) -> BTreeSet<&'a String> {
    entries(collection, set)
        .map(|entry| &collection.classes[entry.class])
        .collect()
}

fn copies(collection: &Collection, set: &[usize]) -> Finding {
    let (classes, photos) = (classes(collection, set), entries(collection, set));
    let first = &collection.entries[set[0]].fingerprint;
    let are_identical = entries(collection, set).all(|entry| entry.fingerprint.is_same_file(first));
    let what = counted(
        set.len(),
        if are_identical {
            "identical file"
        } else {
            "version"
        },
    );
    Finding::new(
        FindingKind::Duplicate,
        photos,
        format!("{what} of one picture, in {}.", some_of(classes)),
    )
}

fn conflict(collection: &Collection, specimen: &[usize]) -> Option<Finding> {
    let classes = classes(collection, specimen);
    (classes.len() > 1).then(|| {
        let is_one_picture = collection
            .copies
            .binary_search_by(|set| set.as_slice().cmp(specimen))
            .is_ok();
        let subject = if is_one_picture {
            "One picture".to_owned()
        } else {
            format!(
                "Specimen {}",
                collection.specimens[collection.entries[specimen[0]].specimen]
            )
        };
        let message = format!(
            "{subject} has {}: {}.",
            counted(classes.len(), "label"),
            some_of(classes)
        );
        Finding::new(
            FindingKind::ConflictingLabels,
            entries(collection, specimen),
            message,
        )
    })
}

fn leak(collection: &Collection, specimen: &[usize]) -> Option<Finding> {
    let parts: BTreeSet<Part> = entries(collection, specimen)
        .map(|entry| entry.part.unwrap_or(Part::Train))
        .collect();
    (parts.len() > 1).then(|| {
        let name = &collection.specimens[collection.entries[specimen[0]].specimen];
        let parts: Vec<String> = parts.iter().map(Part::to_string).collect();
        let message = format!(
            "Specimen {name} has photos or copies in {}.",
            parts.join(" and ")
        );
        Finding::new(FindingKind::Leak, entries(collection, specimen), message)
    })
}

fn quality(entry: &Entry) -> Option<Finding> {
    let (width, height) = entry.survey.full_size;
    if width.min(height) < MIN_SIDE {
        let message = format!("Only {width} × {height} pixels.");
        return Some(Finding::new(FindingKind::TooSmall, [entry], message));
    }
    let message = || "Hardly any of the rock is in focus.".to_owned();
    entry
        .survey
        .is_blurred
        .then(|| Finding::new(FindingKind::Blurred, [entry], message()))
}

/// Classes with few specimens, or with under a tenth of the photos of the median class.
fn rare_classes(collection: &Collection) -> impl Iterator<Item = Finding> {
    let mut sizes: Vec<usize> = collection
        .class_sizes
        .iter()
        .map(|size| size.photos)
        .collect();
    sizes.sort_unstable();
    let usual = sizes[sizes.len() / 2];
    let sizes = collection.class_sizes.iter().enumerate();
    sizes
        .filter(move |(_, size)| size.specimens < MIN_SPECIMENS || 10 * size.photos < usual)
        .map(|(class, size)| {
            let (specimens, photos) = (
                counted(size.specimens, "specimen"),
                counted(size.photos, "photo"),
            );
            let message = format!(
                "{} has only {specimens} ({photos}).",
                collection.classes[class]
            );
            let entries = collection
                .entries
                .iter()
                .filter(|entry| entry.class == class);
            Finding::new(FindingKind::RareClass, entries, message)
        })
}
