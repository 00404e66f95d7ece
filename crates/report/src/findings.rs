//! The audit's findings with thumbnails: a section of a run's report, and a page of their own.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use askama::Template;
use image::RgbImage;
use lithoscope_photos::text::short_name;
use lithoscope_photos::{Collection, Finding, FindingKind};

use crate::{Result, picture, words};

/// Of the longer side, in pixels.
pub const THUMBNAIL_SIDE: u32 = 200;
/// A finding shows this many of its files.
const FILES_SHOWN: usize = 8;

/// Findings by kind, with the files that illustrate them.
pub struct Findings<'a> {
    all: &'a [Finding],
    /// How many findings of each kind are shown.
    most: usize,
    pub thumbnails: HashMap<&'a Path, RgbImage>,
}

impl<'a> Findings<'a> {
    /// `all` is in order of kind, as the audit gives it.
    pub fn new(all: &'a [Finding], most: usize) -> Self {
        Self {
            all,
            most,
            thumbnails: HashMap::new(),
        }
    }

    /// The files that want a thumbnail.
    pub fn files(&self) -> BTreeSet<&'a Path> {
        let shown = by_kind(self.all).flat_map(|findings| findings.iter().take(self.most));
        let pictured = shown.filter(|finding| finding.kind != FindingKind::Unreadable);
        pictured
            .flat_map(|finding| self.shown_files(finding))
            .collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(crate) fn html(&self) -> Result<String> {
        Ok(Section { it: self }.render()?)
    }

    /// A long list starts folded, unless it is the first.
    fn is_open(&self, findings: &[Finding]) -> bool {
        findings.len() <= 12 || findings[0].kind == self.all[0].kind
    }

    fn shown_files(&self, finding: &'a Finding) -> Vec<&'a Path> {
        finding
            .files
            .iter()
            .take(FILES_SHOWN)
            .map(AsRef::as_ref)
            .collect()
    }

    fn thumbnail_uri(&self, file: &Path) -> Result<Option<String>> {
        self.thumbnails
            .get(file)
            .map(picture::jpeg_data_uri)
            .transpose()
    }
}

pub fn by_kind(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|a, b| a.kind == b.kind)
}

/// "2 leaks", for findings of one kind.
pub fn heading(findings: &[Finding]) -> String {
    let noun = match findings[0].kind {
        FindingKind::Leak => "leak",
        FindingKind::ConflictingLabels => "label conflict",
        FindingKind::Shortcut => "shortcut",
        FindingKind::Unreadable => "unreadable file",
        FindingKind::RareClass => "rare class",
        FindingKind::Duplicate => "duplicated picture",
        FindingKind::Blurred => "blurred photo",
        FindingKind::TooSmall => "very small photo",
    };
    words::counted(findings.len(), noun)
}

/// All the findings in a sentence.
pub fn summary(findings: &[Finding]) -> String {
    let kinds: Vec<String> = by_kind(findings).map(heading).collect();
    match kinds.as_slice() {
        [] => "The checks on the photos found nothing wrong.".to_owned(),
        kinds => format!("The checks on the photos found {}.", kinds.join(", ")),
    }
}

/// Why a kind matters, and what to do about it.
fn advice(kind: &FindingKind) -> &'static str {
    match kind {
        FindingKind::Leak => {
            "Your own split has one rock on both sides, which would flatter the score. The held-out \
             photos among these are not scored. To use them, move each specimen into one part."
        }
        FindingKind::ConflictingLabels => {
            "One rock cannot be both. These stay in one part, but they teach the model a \
             contradiction: correct the wrong label, or remove the photos."
        }
        FindingKind::Shortcut => {
            "A model could score well on these photos without looking at the rock, and then fail on \
             others. Photograph and save every class in the same ways."
        }
        FindingKind::Unreadable => "These files were left out.",
        FindingKind::RareClass => {
            "So few specimens can hardly both teach a class and test it. Add specimens, merge the \
             class with a neighbour, or learn families with --level."
        }
        FindingKind::Duplicate => {
            "Copies count as one specimen and always stay in one part. They add nothing to learn from."
        }
        FindingKind::Blurred => {
            "These are still used, but show little of the texture that tells rocks apart."
        }
        FindingKind::TooSmall => "These are still used, enlarged. Look for larger originals.",
    }
}

#[derive(Template)]
#[template(path = "findings.html")]
struct Section<'a, 'b> {
    it: &'b Findings<'a>,
}

/// The self-contained page of `lithoscope audit`.
#[derive(Template)]
#[template(path = "audit.html")]
pub struct AuditPage<'a> {
    pub subject: &'a str,
    pub collection: &'a Collection,
    pub findings: &'a Findings<'a>,
}

impl AuditPage<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }

    fn share_of_largest(&self, photos: &usize) -> f32 {
        let largest = self
            .collection
            .class_sizes
            .iter()
            .map(|size| size.photos)
            .max();
        *photos as f32 / largest.unwrap_or(1) as f32
    }
}
