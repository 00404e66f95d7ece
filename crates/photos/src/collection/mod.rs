//! Photos with their labels and specimens, from folders or from a table.

mod classes;
mod clues;
mod corrections;
mod folders;
mod frame;
mod frame_words;
mod guess;
mod levels;
mod name;
mod namesakes;
mod specimens;
pub(crate) mod table;
mod unlabelled;

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use corrections::{AllCorrections, Corrections};
pub use frame::{Light, Magnification};
pub(crate) use namesakes::Tag;
pub use unlabelled::{Grouping, group_photos};

use crate::copies::find_copies;
use crate::fingerprint::{Index, Tolerance};
use crate::survey::{Survey, survey};
use crate::text::{counted, short_name, some_of};
use crate::{Error, Fingerprint, Found, Microns, Part, PhotoCache, Unreadable, find_photos};
use classes::{Classes, Label};
use folders::Place;
use specimens::{Rule, Specimen};

/// Told how many photos are done, and of how many. `Break` cancels.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) -> ControlFlow<()> + Sync);

/// The flags of the commands that read labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionSettings {
    /// A table of labels, with `#Sheet` after its name to choose a workbook's sheet.
    pub labels: Option<PathBuf>,
    /// The folder depth or the column to learn.
    pub level: Option<String>,
    /// A regular expression that picks the specimen out of a photo's name, or `none`.
    pub specimen: Option<String>,
    /// The size of every photo's pixels, whatever files and tables say.
    pub microns: Option<Microns>,
}

/// A readable photo with a label.
#[derive(Clone, Debug)]
pub struct Entry {
    pub file: PathBuf,
    /// An index into [`Collection::classes`].
    pub class: usize,
    /// An index into [`Collection::specimens`]. A specimen's photos may have different classes.
    pub specimen: usize,
    /// Where the user's own split puts it.
    pub part: Option<Part>,
    pub light: Option<Light>,
    pub magnification: Option<Magnification>,
    pub microns: Option<Microns>,
    pub fingerprint: Fingerprint,
    pub(crate) survey: Survey,
    /// The names under which a model may have met its specimen.
    tags: Vec<Tag>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClassSize {
    pub photos: usize,
    pub specimens: usize,
}

#[derive(Clone, Debug)]
pub struct Collection {
    pub entries: Vec<Entry>,
    /// Class names, in alphabetical order.
    pub classes: Vec<String>,
    /// For each class, the levels above it: empty if there are none.
    pub families: Vec<String>,
    pub class_sizes: Vec<ClassSize>,
    /// Specimen names, all different.
    pub specimens: Vec<String>,
    /// False where little or nothing says which photos show one rock, so each counts as its own.
    pub grouped: bool,
    /// The photos that [`Corrections`] give another label, or leave out.
    pub corrected: usize,
    /// What was inferred and what was left out, in sentences.
    pub notes: Vec<String>,
    pub unreadable: Vec<Unreadable>,
    /// Photos outside every class folder, or without a row in the table.
    pub unlabelled: Vec<PathBuf>,
    /// What the table's rows name that was not found, each with its row number.
    pub rows_without_photos: Vec<String>,
    /// Sets of entries that show one picture.
    pub(crate) copies: Vec<Vec<usize>>,
    names: Classes,
}

/// A photo with what its folders or its row say of it, before it has been decoded.
struct Listed {
    place: Place,
    label: Label,
    /// The most detailed label, whichever level is learnt.
    finest: String,
    specimen: Option<Specimen>,
    microns: Option<Microns>,
}

/// The outcome of labelling.
#[derive(Default)]
struct Listing {
    photos: Vec<Listed>,
    unlabelled: Vec<Place>,
    rows_without_photos: Vec<String>,
    corrected: usize,
    notes: Vec<String>,
}

impl Listing {
    fn new(
        paths: &[PathBuf],
        found: &Found,
        settings: &CollectionSettings,
        rule: &Rule,
    ) -> Result<Self, Error> {
        let mut listing = Self::default();
        let places = folders::places(paths, found);
        let without_table = table::label(places, settings, rule, &mut listing)?;
        levels::label(without_table, settings.level.as_deref(), &mut listing)?;
        corrections::apply(&mut listing)?;
        notes_on_omissions(&mut listing);
        Ok(listing)
    }
}

/// The photos under `paths` that nothing gives a label, without opening any.
pub fn unlabelled_photos(
    paths: &[PathBuf],
    settings: &CollectionSettings,
) -> Result<Vec<PathBuf>, Error> {
    let rule = Rule::new(settings.specimen.as_deref())?;
    let listing = Listing::new(paths, &find_photos(paths)?, settings, &rule)?;
    Ok(listing.unlabelled.into_iter().map(|it| it.file).collect())
}

impl Collection {
    /// Finds, labels and groups the photos under `paths`. Each is decoded once, through `cache`.
    pub fn read(
        paths: &[PathBuf],
        settings: &CollectionSettings,
        cache: &PhotoCache,
        progress: Progress,
    ) -> Result<Self, Error> {
        let rule = Rule::new(settings.specimen.as_deref())?;
        let found = find_photos(paths)?;
        let Listing {
            photos,
            unlabelled,
            rows_without_photos,
            corrected,
            mut notes,
        } = Listing::new(paths, &found, settings, &rule)?;
        rule.check(&photos)?;

        let mut unreadable = found.unreadable;
        let (listed, surveys) = survey_all(photos, cache, progress, &mut unreadable)?;
        let (names, classes) = Classes::new(listed.iter().map(|photo| &photo.label));
        let entry = |((Listed { place, microns, .. }, class), (fingerprint, survey)): (
            (&Listed, _),
            (_, Survey),
        )| Entry {
            file: place.file.clone(),
            class,
            specimen: 0,
            part: place.part,
            light: place.frame.light,
            magnification: place.frame.magnification,
            microns: settings.microns.or(*microns).or(survey.microns),
            fingerprint,
            survey,
            tags: Vec::new(),
        };
        let mut entries: Vec<Entry> = listed.iter().zip(classes).zip(surveys).map(entry).collect();
        // One part alone is no split: the user has pointed at their `train` or their `test` folder.
        if entries.iter().all(|entry| entry.part == entries[0].part) {
            entries.iter_mut().for_each(|entry| entry.part = None);
        }

        let copies = find_copies(&entries);
        let (specimens, grouped) =
            specimens::assign(&rule, &listed, &copies, &mut entries, &mut notes);
        notes.extend(note_on_depths(&entries));
        let classes = names.shown();
        Ok(Self {
            families: names.families(),
            class_sizes: class_sizes(&entries, classes.len()),
            rows_without_photos,
            entries,
            classes,
            specimens,
            grouped,
            corrected,
            notes,
            unreadable,
            unlabelled: unlabelled.into_iter().map(|place| place.file).collect(),
            copies,
            names,
        })
    }

    pub fn family_count(&self) -> usize {
        self.families
            .iter()
            .filter(|family| !family.is_empty())
            .collect::<HashSet<_>>()
            .len()
    }

    /// For each class, its index among a model's class names, however either is spelt.
    pub fn match_classes(&self, known: &[String]) -> Vec<Option<usize>> {
        self.names.match_to(known)
    }

    /// For each specimen, whether the photos with these fingerprints hold a copy of one of its
    /// own, or another frame under its name and class.
    pub fn seen_specimens(&self, fingerprints: &[Fingerprint]) -> Vec<bool> {
        let index = Index::new(fingerprints);
        let names = namesakes::Known::new(fingerprints.iter().map(|print| print.tag));
        let is_copy = |entry: &Entry| {
            !index
                .resembling(&entry.fingerprint, Tolerance::STRICT)
                .is_empty()
        };
        let is_seen = |entries: &Vec<usize>| {
            let entries = entries.iter().map(|&entry| &self.entries[entry]);
            entries.clone().any(is_copy) || names.includes(entries.flat_map(|entry| &entry.tags))
        };
        self.entries_by_specimen().par_iter().map(is_seen).collect()
    }

    pub(crate) fn entries_by_specimen(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.specimens.len()];
        for (index, entry) in self.entries.iter().enumerate() {
            members[entry.specimen].push(index);
        }
        members
    }

    /// The entries that the user's own split holds out although their specimen is in an earlier part.
    pub(crate) fn leaked(&self) -> Vec<usize> {
        let part = |entry: &Entry| entry.part.unwrap_or(Part::Train);
        let mut earliest = vec![Part::Test; self.specimens.len()];
        for entry in &self.entries {
            earliest[entry.specimen] = earliest[entry.specimen].min(part(entry));
        }
        let entries = self.entries.iter().enumerate();
        entries
            .filter(|(_, entry)| part(entry) > earliest[entry.specimen])
            .map(|(index, _)| index)
            .collect()
    }
}

fn notes_on_omissions(
    Listing {
        unlabelled,
        rows_without_photos: rows,
        notes,
        ..
    }: &mut Listing,
) {
    if !unlabelled.is_empty() {
        let files = some_of(unlabelled.iter().map(|place| short_name(&place.file)));
        notes.push(format!(
            "Left out {} with no label: {files}.",
            counted(unlabelled.len(), "photo")
        ));
    }
    if !rows.is_empty() {
        notes.push(format!(
            "No photo was found for {}: {}.",
            counted(rows.len(), "row"),
            some_of(rows)
        ));
    }
}

/// One camera has one depth, so frames that were read at a lower one may only be dark.
fn note_on_depths(entries: &[Entry]) -> Option<String> {
    let mut depths: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    for entry in entries {
        if let Some(bits) = entry.survey.guessed_bits {
            depths
                .entry(bits)
                .or_default()
                .push(short_name(&entry.file));
        }
    }
    let (most, _) = depths.pop_last()?;
    (!depths.is_empty()).then(|| {
        format!(
            "Some 16-bit files state no depth, and fill fewer than the {most} bits of others: {}. If \
             they are only darker, they have been brightened; export all of them with 8 bits.",
            some_of(depths.values().flatten())
        )
    })
}

fn class_sizes(entries: &[Entry], classes: usize) -> Vec<ClassSize> {
    let mut sizes = vec![ClassSize::default(); classes];
    let mut counted = HashSet::new();
    for entry in entries {
        sizes[entry.class].photos += 1;
        sizes[entry.class].specimens += usize::from(counted.insert((entry.class, entry.specimen)));
    }
    sizes
}

type Surveyed = (Vec<Listed>, Vec<(Fingerprint, Survey)>);

/// Decodes every photo in parallel, and sets aside those that fail.
fn survey_all(
    photos: Vec<Listed>,
    cache: &PhotoCache,
    progress: Progress,
    unreadable: &mut Vec<Unreadable>,
) -> Result<Surveyed, Error> {
    let done = AtomicUsize::new(0);
    let outcomes: Option<Vec<_>> = photos
        .par_iter()
        .with_max_len(4)
        .map(|listed| {
            let outcome = cache.get(&listed.place.file).map(|photo| survey(&photo));
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            progress(done, photos.len())
                .is_continue()
                .then_some(outcome)
        })
        .collect();
    let mut surveyed = Surveyed::default();
    for (listed, outcome) in photos.into_iter().zip(outcomes.ok_or(Error::Cancelled)?) {
        match outcome {
            Ok(survey) => surveyed.extend([(listed, survey)]),
            Err(error) => unreadable.push(error),
        }
    }
    match unreadable.first() {
        Some(first) if surveyed.0.is_empty() => Err(Error::NoneReadable {
            count: unreadable.len(),
            first: first.clone(),
        }),
        _ => Ok(surveyed),
    }
}
