//! Things other than rock that give a photo's class away.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, FindingKind};
use crate::texture::Border;
use crate::{Collection, Entry};

/// The share of a class that a clue must pick out, and the share of its picks that must be right.
const MIN_RECALL: f64 = 0.6;
const MIN_PRECISION: f64 = 0.8;
/// How far above chance, in standard errors over specimens, the picks must be.
const MIN_DEVIATIONS: f64 = 2.4;
const EXAMPLES_PER_CLASS: usize = 3;

/// Words for one of a photo's traits, which complete "photos that are …".
type Trait = fn(&Entry) -> String;

/// Each clue, with its traits from the most exact to the roughest.
const CLUES: [(&str, &[Trait]); 5] = [
    ("Image size", &[exact_size, rough_size]),
    (
        "File format",
        &[|entry| format!("{} files", entry.survey.format)],
    ),
    ("The border", &[border]),
    (
        "The light",
        &[|entry| {
            entry.light.map_or("in unknown light".into(), |light| {
                format!("in {light} light")
            })
        }],
    ),
    (
        "Magnification",
        &[|entry| {
            entry
                .magnification
                .map_or("at unknown magnification".into(), |times| {
                    format!("at {times}")
                })
        }],
    ),
];

fn exact_size(entry: &Entry) -> String {
    let (width, height) = entry.survey.full_size;
    format!("{width} × {height} pixels")
}

fn rough_size(entry: &Entry) -> String {
    let (width, height) = entry.survey.full_size;
    let low = 1_u64 << width.max(height).ilog2();
    format!("{low} to {} pixels long", 2 * low - 1)
}

fn border(entry: &Entry) -> String {
    match entry.survey.border {
        Border::None => "without a plain border",
        Border::White => "bordered in white",
        Border::Black => "bordered in black",
        Border::Coloured => "bordered in a plain colour",
    }
    .to_owned()
}

pub(super) fn find(collection: &Collection) -> impl Iterator<Item = Finding> {
    CLUES.iter().filter_map(|(clue, traits)| {
        let betrayed = traits
            .iter()
            .map(|&describe| betrayed(collection, describe))
            .rev()
            .max_by_key(Vec::len)?;
        let first = betrayed.first()?;
        let names = betrayed
            .iter()
            .map(|class| &collection.classes[class.class]);
        let message = format!(
            "{clue} alone predicts {}. For example, {} of the {} photos that are {} are {}.",
            crate::text::some_of(names),
            first.photos.len(),
            first.photos_with_value,
            first.value,
            collection.classes[first.class],
        );
        let examples = betrayed
            .iter()
            .flat_map(|class| class.photos.iter().copied().take(EXAMPLES_PER_CLASS));
        Some(Finding::new(FindingKind::Shortcut, examples, message))
    })
}

/// A class that a trait picks out, with the value that most of its photos have.
struct Betrayed<'a> {
    class: usize,
    value: String,
    photos: Vec<&'a Entry>,
    photos_with_value: usize,
}

/// Counts specimens, not photos: five frames of one section share a size by no one's fault.
fn betrayed(collection: &Collection, describe: Trait) -> Vec<Betrayed<'_>> {
    let mut by_value: BTreeMap<String, BTreeMap<usize, Vec<&Entry>>> = BTreeMap::new();
    let mut class_photos = vec![0; collection.classes.len()];
    for entry in &collection.entries {
        by_value
            .entry(describe(entry))
            .or_default()
            .entry(entry.class)
            .or_default()
            .push(entry);
        class_photos[entry.class] += 1;
    }
    let specimens = |photos: &[&Entry]| {
        photos
            .iter()
            .map(|entry| entry.specimen)
            .collect::<BTreeSet<_>>()
            .len()
    };

    let mut picks: BTreeMap<usize, Vec<Betrayed>> = BTreeMap::new();
    for (value, classes) in by_value {
        let photos_with_value = classes.values().map(Vec::len).sum();
        let Some((class, photos)) = classes.into_iter().max_by_key(|(_, photos)| photos.len())
        else {
            continue;
        };
        // A value that only one or two specimens have fits their class by necessity.
        if specimens(&photos) >= 3 {
            picks.entry(class).or_default().push(Betrayed {
                class,
                value,
                photos,
                photos_with_value,
            });
        }
    }
    let is_telling = |class: usize, picks: &[Betrayed]| {
        let right: Vec<&Entry> = picks
            .iter()
            .flat_map(|pick| pick.photos.iter().copied())
            .collect();
        let precision = right.len() as f64
            / picks
                .iter()
                .map(|pick| pick.photos_with_value)
                .sum::<usize>() as f64;
        let chance = class_photos[class] as f64 / collection.entries.len() as f64;
        let error = (chance * (1.0 - chance) / specimens(&right) as f64).sqrt();
        right.len() as f64 >= MIN_RECALL * class_photos[class] as f64
            && precision >= MIN_PRECISION.max((1.0 + chance) / 2.0)
            && precision - chance > MIN_DEVIATIONS * error
    };
    let telling = picks
        .into_iter()
        .filter(|(class, picks)| is_telling(*class, picks));
    telling
        .filter_map(|(_, picks)| picks.into_iter().max_by_key(|pick| pick.photos.len()))
        .collect()
}
