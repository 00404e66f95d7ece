//! Whether to believe a guess at which photos are one specimen.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::Listed;
use super::name::{self, Token};
use super::specimens::{Source, Specimen};

/// More frames than this are no specimen, unless their class has several of their series.
pub(super) const MAX_FRAMES: usize = 40;
/// How many specimens count as several.
pub(super) const SEVERAL: usize = 3;

/// Photos that a guess takes for one specimen.
pub(super) struct Group {
    pub name: String,
    pub photos: Vec<usize>,
    /// How many frames the guess joins, not counting those that differ only in light and the like.
    pub frames: usize,
}

/// Keeps a guess if its groups stay small and most classes keep several. Returns whether it did.
pub(super) fn adopt(
    mut groups: Vec<Group>,
    source: Source,
    listed: &[Listed],
    specimens: &mut [Option<Specimen>],
) -> bool {
    let class_sizes = tally(listed.iter().map(|photo| photo.finest.as_str()));
    let class = |group: &Group| listed[group.photos[0]].finest.as_str();
    let share = |group: &Group| {
        let within = group
            .photos
            .iter()
            .filter(|&&index| listed[index].finest == class(group))
            .count();
        within as f64 / class_sizes[class(group)] as f64
    };
    // Among KM2 and KM3, KM1 is a specimen however many frames it has.
    let series = |group: &Group| {
        let tokens = name::tokens(&group.name);
        let is_likely = group.frames <= MAX_FRAMES || is_coded(&tokens, &listed[group.photos[0]]);
        let is_numbered = source == Source::Names && tokens.iter().any(Token::is_number);
        (is_numbered && is_likely && group.photos.len() > 1)
            .then(|| (class(group), name::words(&tokens)))
    };
    let members = tally(groups.iter().filter_map(series));
    let is_within = |group: &Group, most: f64| {
        let series = (class(group), name::words(&name::tokens(&group.name)));
        share(group) <= most || members.get(&series).is_some_and(|&count| count >= SEVERAL)
    };
    groups.retain(|group| group.frames <= MAX_FRAMES || is_within(group, 0.3));

    let joining = || groups.iter().filter(|group| group.photos.len() > 1);
    // What an earlier pass over the names has settled speaks for this one too.
    let settled = listed
        .iter()
        .zip(&*specimens)
        .filter_map(|(photo, specimen)| {
            (specimen.as_ref()?.source == source).then_some(photo.finest.as_str())
        });
    let touched: BTreeSet<&str> = joining().map(class).chain(settled).collect();
    let swallowed: BTreeSet<&str> = joining()
        .filter(|group| !is_within(group, 0.75))
        .map(class)
        .collect();
    if 2 * swallowed.len() >= touched.len() {
        return false;
    }
    // A class may have a single thin section, but then its name has a number.
    let is_sound =
        |group: &Group| !swallowed.contains(class(group)) || group.name.contains(char::is_numeric);
    // A guess that joins only a few photos says nothing of the rest, which other clues may yet join.
    let is_the_rule = 2 * joining().count() > groups.len();
    for Group { name, photos, .. } in groups
        .iter()
        .filter(|group| is_sound(group) && (is_the_rule || group.photos.len() > 1))
    {
        let specimen = Specimen {
            key: photos[0].to_string(),
            name: name.clone(),
            source,
        };
        photos
            .iter()
            .for_each(|&index| specimens[index] = Some(specimen.clone()));
    }
    true
}

pub(super) fn names_class(token: &Token, photo: &Listed) -> bool {
    token.text.len() > 2 && !token.is_number() && photo.finest.contains(&token.text)
}

/// Whether a stem is a word and a number that somebody chose: `KM7`, but not `granite_7` or `IMG_7`.
pub(super) fn is_coded(stem: &[Token], photo: &Listed) -> bool {
    let is_chosen =
        |token: &Token| !token.is_number() && !token.is_stock_word() && !names_class(token, photo);
    stem.iter().any(Token::is_number) && stem.iter().any(is_chosen)
}

/// Whether most keys occur under more than one label.
pub(super) fn mostly_shared<'a>(uses: impl Iterator<Item = (String, &'a String)>) -> bool {
    let mut labels: HashMap<String, HashSet<&String>> = HashMap::new();
    uses.for_each(|(key, label)| _ = labels.entry(key).or_default().insert(label));
    2 * labels.values().filter(|labels| labels.len() > 1).count() > labels.len()
}

pub(super) fn tally<T: Eq + Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
