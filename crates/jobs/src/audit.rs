//! `audit`: how a collection is read, and what in it would mislead a training.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lithoscope_photos::{CollectionSettings, Finding, PhotoCache, ViewSettings};
use lithoscope_report::findings::{AuditPage, Findings, THUMBNAIL_SIDE};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Observer, Result, output, reading};

const PAGE: &str = "audit.html";
/// Of each kind, on the page.
const FINDINGS_SHOWN: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    pub photos: Vec<PathBuf>,
    /// A folder for the page, if one is wanted.
    pub output: Option<PathBuf>,
    pub collection: CollectionSettings,
}

#[derive(Debug, Clone, Serialize)]
pub struct AuditResult {
    /// Those that are readable and labelled.
    pub photos: usize,
    pub specimens: usize,
    /// False where nothing grouped the photos, so that each was taken as its own specimen.
    pub grouped: bool,
    /// The photos of each class.
    pub classes: IndexMap<String, usize>,
    /// In the order of `classes`.
    pub class_sizes: Vec<NamedClass>,
    /// The classes of each family.
    pub families: IndexMap<String, Vec<String>>,
    /// What was inferred, in sentences.
    pub basis: Vec<String>,
    pub unlabelled: Vec<String>,
    pub rows_without_photos: Vec<String>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NamedClass {
    pub name: String,
    pub photos: usize,
    pub specimens: usize,
}

pub fn audit(settings: &AuditSettings, observer: Observer) -> Result<AuditResult> {
    settings
        .output
        .as_deref()
        .map(output::create_folder)
        .transpose()?;
    // At the size that a default training reads them, so that both find the same.
    let cache = PhotoCache::new(ViewSettings::default().photo_side(), 0);
    let collection =
        reading::read_collection(&settings.photos, &settings.collection, &cache, observer)?;
    let findings = lithoscope_photos::audit(&collection);

    let page = settings.output.as_ref().map(|folder| folder.join(PAGE));
    if let Some(page) = &page {
        let audit = AuditPage {
            subject: &reading::title(&settings.photos),
            collection: &collection,
            findings: &illustrate(&findings, FINDINGS_SHOWN, &cache),
        };
        output::write(page, audit.html()?)?;
    }

    let mut families: IndexMap<String, Vec<String>> = IndexMap::new();
    for (class, family) in collection.classes.iter().zip(&collection.families) {
        families
            .entry(family.clone())
            .or_default()
            .push(class.clone());
    }
    families.shift_remove("");
    let sizes = collection.classes.iter().zip(&collection.class_sizes);
    let class_sizes = Vec::from_iter(sizes.map(|(name, size)| NamedClass {
        name: name.clone(),
        photos: size.photos,
        specimens: size.specimens,
    }));
    Ok(AuditResult {
        photos: collection.entries.len(),
        specimens: collection.specimens.len(),
        grouped: collection.grouped,
        classes: (class_sizes.iter().map(|it| (it.name.clone(), it.photos))).collect(),
        class_sizes,
        families,
        basis: collection.notes,
        unlabelled: collection
            .unlabelled
            .iter()
            .map(|file| file.display().to_string())
            .collect(),
        rows_without_photos: collection.rows_without_photos,
        findings,
        page: page.map(|page| page.display().to_string()),
    })
}

/// The first `most` findings of each kind, with thumbnails of the files that can still be read.
pub(crate) fn illustrate<'a>(
    findings: &'a [Finding],
    most: usize,
    cache: &PhotoCache,
) -> Findings<'a> {
    let mut findings = Findings::new(findings, most);
    let thumbnail = |file: &'a Path| Some((file, cache.get(file).ok()?.thumbnail(THUMBNAIL_SIDE)));
    findings.thumbnails = findings
        .files()
        .into_par_iter()
        .filter_map(thumbnail)
        .collect();
    findings
}
