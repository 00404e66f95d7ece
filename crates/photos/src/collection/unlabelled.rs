//! The specimens among photos that have no labels, from their names and folders alone.
//!
//! Their answers will be pooled, so here the harm lies in joining two rocks, not in dividing one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::classes::Label;
use super::frame::Frame;
use super::guess::MAX_FRAMES;
use super::name::{self, Token};
use super::specimens::{self, Rule, Source, Specimen};
use super::{Listed, clues, folders};
use crate::text::fold;
use crate::{Error, Part};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grouping {
    /// Each specimen's name and the indices of its files, in the order of their first files.
    pub specimens: Vec<(String, Vec<usize>)>,
    /// What was inferred, in sentences.
    pub notes: Vec<String>,
}

/// Puts every file in one specimen, without opening any. `specimen` is what `--specimen` gives.
pub fn group_photos(files: &[PathBuf], specimen: Option<&str>) -> Result<Grouping, Error> {
    let rule = Rule::new(specimen)?;
    // A group's first name can sway a guess, and the order of a list must not.
    let mut order = Vec::from_iter(0..files.len());
    order.sort_by_key(|&index| &files[index]);
    let listed = list(&Vec::from_iter(
        order.iter().map(|&index| files[index].clone()),
    ));
    rule.check(&listed)?;
    let mut found: Vec<_> = listed.iter().map(|photo| rule.stated(photo)).collect();
    if !matches!(rule, Rule::EachPhoto) {
        clues::from_names(&listed, &mut found);
        join_lone_specimens(&listed, &mut found);
    }

    let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, specimen) in found.iter().enumerate() {
        let Some(Specimen { source, key, .. }) = specimen else {
            continue;
        };
        let folder = (*source != Source::Pattern).then(|| folder(&listed[index]));
        groups
            .entry((*source, key, folder))
            .or_default()
            .push(index);
    }
    let groups = groups.into_iter().map(|((source, ..), set)| (source, set));
    let mut groups: Vec<(Source, Vec<usize>)> = groups.collect();
    groups.sort();
    let notes = specimens::describe_sources(&groups, &listed).collect();

    let alone = (0..files.len()).filter(|&index| found[index].is_none());
    let sets = groups.into_iter().map(|(_, set)| set);
    let mut sets: Vec<Vec<usize>> = sets.chain(alone.map(|index| vec![index])).collect();
    sets.sort();
    let names = specimens::names(&sets, &found, &listed);
    for set in &mut sets {
        set.iter_mut().for_each(|index| *index = order[*index]);
        set.sort();
    }
    let mut specimens = Vec::from_iter(names.into_iter().zip(sets));
    specimens.sort_by_key(|(_, set)| set[0]);
    Ok(Grouping { specimens, notes })
}

fn folder(photo: &Listed) -> (&[String], Option<Part>) {
    (&photo.place.levels, photo.place.part)
}

/// Each photo's folder stands in for its class.
fn list(files: &[PathBuf]) -> Vec<Listed> {
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let root = files
        .first()
        .and_then(|file| file.ancestors().skip(1).find(holds_all));
    let root = root.unwrap_or(Path::new(""));
    let root_name = folders::own_name(root);
    let listed = |place: folders::Place| Listed {
        label: Label {
            name: place.levels.last().unwrap_or(&root_name).clone(),
            family: String::new(),
        },
        finest: fold(&place.levels.join("/")),
        specimen: None,
        microns: None,
        place,
    };
    folders::places_below(files, root)
        .into_iter()
        .map(listed)
        .collect()
}

/// The clues distrust a specimen that fills its folder, as it would fill a class.
fn join_lone_specimens(listed: &[Listed], found: &mut [Option<Specimen>]) {
    let stems: [fn(&Listed) -> Option<String>; 3] = [counted_frames, lit_frames, bare_frames];
    for stem in stems {
        let mut groups: BTreeMap<_, Vec<(usize, String)>> = BTreeMap::new();
        for (index, photo) in listed.iter().enumerate() {
            if let Some(name) = stem(photo).filter(|_| found[index].is_none()) {
                let key = (folder(photo), name::key(&name::tokens(&name)));
                groups.entry(key).or_default().push((index, name));
            }
        }
        for ((_, key), group) in groups {
            // Frames are counted from the start; BH1_23 and BH1_24 are samples of a well.
            let is_first = |(index, name): &(usize, String)| {
                let mut counter = listed[*index]
                    .place
                    .name
                    .tokens
                    .iter()
                    .skip(name::tokens(name).len());
                counter.all(|token| !token.is_number() || matches!(&*token.text, "0" | "1"))
            };
            if (2..=MAX_FRAMES).contains(&group.len()) && group.iter().any(is_first) {
                for (index, name) in group {
                    let (key, source) = (key.clone(), Source::Names);
                    found[index] = Some(Specimen { key, name, source });
                }
            }
        }
    }
}

/// `KM7_1` and `KM7_2`.
fn counted_frames(photo: &Listed) -> Option<String> {
    let stem = photo.place.name.without_counter();
    name::has_word_and_number(stem).then(|| name::written(stem))
}

/// `KM7_PPL` and `KM7_XPL`, or `PPL/7` and `XPL/7`.
fn lit_frames(photo: &Listed) -> Option<String> {
    let stem = photo.place.name.without_sure_counter();
    (photo.place.frame != Frame::default() && stem.iter().any(Token::is_number))
        .then(|| name::written(stem))
}

/// `S12/ppl` and `S12/xpl`, which leave the folder to name the specimen.
fn bare_frames(photo: &Listed) -> Option<String> {
    let name = &photo.place.name;
    (name.frame != Frame::default() && name.tokens.is_empty()).then(|| photo.label.name.clone())
}
