//! Which of a photo's folders is its class, and which its specimen.

use std::collections::{BTreeMap, BTreeSet};

use super::classes::Label;
use super::folders::Place;
use super::guess::mostly_shared;
use super::name::{self, Name, Token};
use super::specimens::{Source, Specimen};
use super::{Listed, Listing};
use crate::Error;
use crate::text::{counted, fold, some_of};

/// Folders with more photos than this, on average, are more likely classes than specimens.
const LARGE: usize = 100;
/// Folders of photos that wait for a label.
const UNSORTED: [&str; 3] = ["unlabelled", "unlabeled", "unsorted"];
/// Words that number classes, not specimens.
const CLASS_WORDS: [&str; 11] = [
    "class",
    "type",
    "group",
    "category",
    "facies",
    "lithofacies",
    "microfacies",
    "f",
    "lf",
    "mf",
    "smf",
];

/// Which folder gives the class.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Own,
    Family,
    Depth(usize),
}

impl Level {
    fn new(text: &str, places: &[Place]) -> Result<Self, Error> {
        let deepest = places
            .iter()
            .map(|place| place.levels.as_slice())
            .max_by_key(|levels| levels.len());
        let deepest = deepest.unwrap_or_default();
        match (fold(text).as_str(), text.trim().parse()) {
            ("class" | "label", _) => Ok(Self::Own),
            ("family", _) if deepest.len() > 1 => Ok(Self::Family),
            (_, Ok(depth)) if (1..=deepest.len()).contains(&depth) => Ok(Self::Depth(depth)),
            _ => {
                let choices = (1..)
                    .zip(deepest)
                    .map(|(depth, name)| format!("{depth} (such as {name})"));
                let problem = format!(
                    "with no table, a level is a depth of folders: {}",
                    some_of(choices)
                );
                Err(Error::Level {
                    level: text.to_owned(),
                    problem,
                })
            }
        }
    }

    /// How many of a photo's `count` levels make up its label.
    fn depth(self, count: usize) -> usize {
        match self {
            Self::Own => count,
            Self::Family => count.saturating_sub(1).max(1).min(count),
            Self::Depth(depth) => depth.min(count),
        }
    }
}

/// Labels photos by their folders.
pub(super) fn label(
    places: Vec<Place>,
    level: Option<&str>,
    listing: &mut Listing,
) -> Result<(), Error> {
    let is_unsorted = |folder: &String| UNSORTED.contains(&fold(folder).as_str());
    let (places, loose): (Vec<_>, Vec<_>) = places
        .into_iter()
        .partition(|place| !place.levels.is_empty() && !place.levels.iter().any(is_unsorted));
    if let Some(first) = loose
        .first()
        .filter(|_| places.is_empty() && listing.photos.is_empty())
    {
        return Err(Error::PartsWithoutClasses(
            first.file.parent().unwrap_or(&first.root).to_owned(),
        ));
    }
    listing.unlabelled.extend(loose);
    if places.is_empty() {
        return Ok(());
    }
    let chosen = level.map(|text| Level::new(text, &places)).transpose()?;
    let level = chosen.unwrap_or(Level::Own);
    // For each photo, how many of its folders lie above its specimen's, if it has one.
    let above_specimens = match level {
        Level::Depth(depth) => {
            let are_specimens = are_specimens(&places, level, &mut listing.notes);
            let above =
                |place: &Place| (are_specimens && depth < place.levels.len()).then_some(depth);
            places.iter().map(above).collect()
        }
        _ => above_numbered_folders(&places),
    };
    if chosen.is_none() {
        listing.notes.extend(describe(&places, &above_specimens));
    }

    let specimens = specimens(&places, &above_specimens);
    for ((place, above), specimen) in places.into_iter().zip(above_specimens).zip(specimens) {
        let classes = &place.levels[..above.unwrap_or(place.levels.len())];
        let depth = level.depth(classes.len());
        let label = Label {
            name: classes[depth - 1].clone(),
            family: classes[..depth - 1].join("/"),
        };
        let finest = fold(&classes.join("/"));
        listing.photos.push(Listed {
            place,
            label,
            finest,
            specimen,
            microns: None,
        });
    }
    Ok(())
}

/// Which folder was taken for the class, where there was a choice.
fn describe(places: &[Place], above_specimens: &[Option<usize>]) -> Option<String> {
    let mut numbered = places.iter().zip(above_specimens);
    if let Some((levels, above)) =
        numbered.find_map(|(place, above)| Some((&place.levels, (*above)?)))
    {
        return Some(format!(
            "Numbered folders such as {} are taken for specimens of the class above them, {}. \
             --level {} learns them instead.",
            levels[above],
            levels[above - 1],
            above + 1
        ));
    }
    let levels = places.iter().map(|place| &place.levels);
    let [top, .., own] = levels.max_by_key(|levels| levels.len())?.as_slice() else {
        return None;
    };
    Some(format!(
        "A photo's class is its own folder, such as {own}. --level 1 learns the top folders \
         instead, such as {top}."
    ))
}

/// Finds the `KM12` of `granite/KM12/IMG_1.jpg`: most folders of its kind are small, and are named
/// as others are but for a number.
fn above_numbered_folders(places: &[Place]) -> Vec<Option<usize>> {
    let above = |place: &Place| {
        (1..place.levels.len()).find(|&at| {
            let tokens = Name::new(&place.levels[at]).tokens;
            tokens.iter().any(Token::is_number) && !CLASS_WORDS.contains(&tokens[0].text.as_str())
        })
    };
    let above: Vec<Option<usize>> = places.iter().map(above).collect();
    let paths = places.iter().zip(&above);
    let paths = paths.filter_map(|(place, above)| Some(&place.levels[..=(*above)?]));
    let photos = paths.clone().count();
    let folders: BTreeSet<_> = paths.filter_map(<[String]>::split_last).collect();
    let series = |folder: &str| {
        let name = Name::new(folder);
        // In 01_granite and 变1糜棱岩, the words after the number name a class.
        let ends_in_word = name
            .without_suffix()
            .last()
            .is_some_and(|last| !last.is_number());
        let is_code = name.tokens[0].text.is_ascii() && !name.tokens[0].is_number();
        name::words(if ends_in_word && !is_code {
            &name.tokens
        } else {
            name.code(1)
        })
    };
    let series: BTreeSet<_> = folders.iter().map(|(folder, _)| series(folder)).collect();
    let classes: BTreeSet<_> = (places.iter().zip(&above))
        .map(|(place, above)| &place.levels[..above.unwrap_or(place.levels.len())])
        .collect();
    let are_specimens =
        classes.len() > 1 && 2 * series.len() <= folders.len() && photos <= LARGE * folders.len();
    above
        .iter()
        .map(|above| above.filter(|_| are_specimens))
        .collect()
}

/// A numbered folder under two classes is one specimen, unless each class numbers its own afresh.
fn specimens(places: &[Place], above_specimens: &[Option<usize>]) -> Vec<Option<Specimen>> {
    let folder = |(place, above): (&Place, &Option<usize>)| {
        let (class, below) = place.levels.split_at((*above)?);
        Some((class.join("/"), Name::new(&below[0]).tokens))
    };
    let folders: Vec<_> = places.iter().zip(above_specimens).map(folder).collect();
    let uses = folders.iter().flatten();
    let restarts = mostly_shared(uses.map(|(class, tokens)| (name::key(tokens), class)));
    let specimen = |(class, tokens): (String, Vec<Token>)| {
        let is_code = !restarts && name::has_word_and_number(&tokens);
        let class = if is_code { String::new() } else { class + "/" };
        Specimen {
            key: fold(&class) + &name::key(&tokens),
            name: class + &name::written(&tokens),
            source: Source::Folders,
        }
    };
    folders
        .into_iter()
        .map(|folder| folder.map(specimen))
        .collect()
}

/// Folders below the level are specimens, unless they are plainly finer classes: a few large
/// folders with no number in their names. As specimens, those would leave little to train on.
fn are_specimens(places: &[Place], level: Level, notes: &mut Vec<String>) -> bool {
    const FEW: usize = 3;
    let mut folders: BTreeMap<&[String], BTreeSet<&str>> = BTreeMap::new();
    let mut photos = 0;
    for place in places {
        if let (class, [folder, ..]) = place.levels.split_at(level.depth(place.levels.len())) {
            folders.entry(class).or_default().insert(folder);
            photos += 1;
        }
    }
    let names: Vec<&str> = folders.values().flatten().copied().collect();
    let are_classes = photos > LARGE * names.len()
        && folders.values().any(|names| names.len() < FEW)
        && !names.iter().any(|name| name.contains(char::is_numeric));
    if are_classes {
        notes.push(format!(
            "The {} below the level ({}) hold too many photos to be one specimen each. If they \
             are, say so with --specimen '.*/'.",
            counted(names.len(), "folder"),
            some_of(names),
        ));
    }
    !are_classes
}
