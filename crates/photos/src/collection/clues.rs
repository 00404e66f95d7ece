//! Guessing specimens from names and camera data, where nobody has stated them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::name::{self, Token};
use super::specimens::{Source, Specimen};
use super::{Entry, Listed};
use crate::decode::Shot;

/// More frames than this are no specimen, unless their class has several such groups.
const MAX_FRAMES: usize = 40;
/// Shots further apart than this show different rocks.
const MAX_METRES: f64 = 15.0;
/// The longest pause between shots of one rock, in seconds, where their places are known and where
/// they are not. The shorter pair is tried if the longer chains a whole session together.
const PAUSES: [(i64, i64); 2] = [(120, 30), (20, 8)];

/// Photos that a guess takes for one specimen.
struct Group {
    name: String,
    photos: Vec<usize>,
    /// How many frames the guess joins, not counting those that differ only in light and the like.
    frames: usize,
}

/// Fills in the specimens that photos' names give away.
pub(super) fn from_names(listed: &[Listed], specimens: &mut [Option<Specimen>]) {
    let open: Vec<usize> = (0..listed.len())
        .filter(|&index| specimens[index].is_none())
        .collect();
    let plain = |index: usize| listed[index].place.name.without_sure_counter();
    let bare = |index: usize| listed[index].place.name.without_counter();
    // Beside KM12_2 and KM12_3, the 12 of KM12 is no counter.
    let stems: HashSet<String> = open
        .iter()
        .filter(|&&index| bare(index).len() < plain(index).len())
        .map(|&index| name::key(bare(index)))
        .collect();
    let counterless = |index| {
        if stems.contains(&name::key(plain(index))) {
            plain(index)
        } else {
            bare(index)
        }
    };

    let by_plain = group_by_name(listed, &open, plain);
    let by_counterless = group_by_name(listed, &open, counterless);
    let paired: usize = by_plain
        .iter()
        .map(|group| group.photos.len())
        .filter(|&size| size > 1)
        .sum();
    // In BH1_23_PPL and BH1_23_XPL the last number is the specimen's, unless such numbers recur.
    let counters: Vec<String> = by_plain
        .iter()
        .map(|group| group.photos[0])
        .map(|index| {
            name::key(
                plain(index)
                    .get(counterless(index).len()..)
                    .unwrap_or_default(),
            )
        })
        .collect();
    let counters_recur = 2 * counters.iter().collect::<HashSet<_>>().len() <= counters.len();
    if counters_recur || 2 * paired < open.len() {
        adopt(by_counterless, Source::Names, listed, specimens);
    }
    let still_open: Vec<usize> = open
        .into_iter()
        .filter(|&index| specimens[index].is_none())
        .collect();
    let mut by_plain = group_by_name(listed, &still_open, plain);
    // 36.jpg and 36.png have nothing in common but a number.
    by_plain.retain(|group| {
        group
            .photos
            .iter()
            .any(|&index| !is_whole_name(&listed[index], plain(index)))
    });
    adopt(by_plain, Source::Names, listed, specimens);
}

fn is_whole_name(photo: &Listed, tokens: &[Token]) -> bool {
    photo.place.frame == photo.place.name.frame
        && name::tokens(&photo.place.stem()).len() == tokens.len()
}

fn group_by_name<'a>(
    listed: &'a [Listed],
    open: &[usize],
    stem: impl Fn(usize) -> &'a [Token],
) -> Vec<Group> {
    let named: Vec<(usize, String)> = open
        .iter()
        .filter(|&&index| !says_nothing(stem(index), &listed[index]))
        .map(|&index| (index, name::key(stem(index))))
        .collect();
    // Where each class has its sample_1, or each part its granite_1_1, numbering starts afresh.
    let restarts_by_class = mostly_shared(
        named
            .iter()
            .map(|(index, key)| (key.clone(), &listed[*index].finest)),
    );
    let restarts_by_part = repeats_names_across_parts(listed, open);

    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, key) in named {
        let Listed { place, finest, .. } = &listed[index];
        let is_bare_number = stem(index)
            .iter()
            .all(|token| token.is_number() || token.is_stock_word());
        let folder = is_bare_number.then_some((&place.root, &place.levels));
        let part = place.part.filter(|_| is_bare_number || restarts_by_part);
        groups
            .entry((key, folder, part, restarts_by_class.then_some(finest)))
            .or_default()
            .push(index);
    }
    let group = |photos: Vec<usize>| {
        let frame = |&index: &usize| name::key(listed[index].place.name.without_suffix());
        let frames = photos.iter().map(frame).collect::<HashSet<_>>().len();
        Group {
            name: name::written(stem(photos[0])),
            frames,
            photos,
        }
    };
    groups.into_values().map(group).collect()
}

/// Whether a stem holds only the class's name and words that any photo could have.
fn says_nothing(stem: &[Token], photo: &Listed) -> bool {
    stem.iter().all(|token| {
        token.is_stock_word()
            || token.is_date()
            || matches!(
                token.text.as_str(),
                "sample" | "specimen" | "rock" | "section"
            )
            || token.text.len() > 2 && !token.is_number() && photo.finest.contains(&token.text)
    })
}

/// Whether most keys occur under more than one label.
fn mostly_shared<'a>(uses: impl Iterator<Item = (String, &'a String)>) -> bool {
    let mut labels: HashMap<String, HashSet<&String>> = HashMap::new();
    uses.for_each(|(key, label)| _ = labels.entry(key).or_default().insert(label));
    2 * labels.values().filter(|labels| labels.len() > 1).count() > labels.len()
}

fn repeats_names_across_parts(listed: &[Listed], open: &[usize]) -> bool {
    let (training, held_out): (Vec<&Listed>, Vec<&Listed>) =
        open.iter().map(|&index| &listed[index]).partition(|photo| {
            photo
                .place
                .part
                .is_none_or(|part| part == crate::Part::Train)
        });
    let name = |photo: &Listed| (photo.finest.clone(), photo.place.stem());
    let training: HashSet<_> = training.into_iter().map(name).collect();
    2 * held_out
        .iter()
        .filter(|photo| training.contains(&name(photo)))
        .count()
        > held_out.len()
}

/// Fills in the specimens of one class's shots that were taken moments and metres apart.
pub(super) fn from_camera(
    listed: &[Listed],
    entries: &[Entry],
    specimens: &mut [Option<Specimen>],
) {
    let mut shots: Vec<(usize, Shot)> = (0..listed.len())
        .filter(|&index| specimens[index].is_none())
        .filter_map(|index| Some((index, entries[index].survey.shot?)))
        .collect();
    shots.sort_by_key(|(index, shot)| (&listed[*index].finest, shot.camera, shot.time));
    for (located_pause, blind_pause) in PAUSES {
        let follows = |(a, first): &(usize, Shot), (b, second): &(usize, Shot)| {
            let pause = second.time - first.time;
            listed[*a].finest == listed[*b].finest
                && first.camera == second.camera
                && match first.metres_from(second) {
                    Some(metres) => metres <= MAX_METRES && pause <= located_pause,
                    None => pause <= blind_pause,
                }
        };
        let group = |burst: &[(usize, Shot)]| Group {
            name: listed[burst[0].0].place.stem(),
            photos: burst.iter().map(|&(index, _)| index).collect(),
            frames: burst.len(),
        };
        if adopt(
            shots.chunk_by(follows).map(group).collect(),
            Source::Camera,
            listed,
            specimens,
        ) {
            return;
        }
    }
}

/// Keeps a guess if its groups stay small and most classes keep several. Returns whether it did.
fn adopt(
    mut groups: Vec<Group>,
    source: Source,
    listed: &[Listed],
    specimens: &mut [Option<Specimen>],
) -> bool {
    let mut class_sizes: HashMap<&str, usize> = HashMap::new();
    listed
        .iter()
        .for_each(|photo| *class_sizes.entry(&photo.finest).or_default() += 1);
    let class = |group: &Group| listed[group.photos[0]].finest.as_str();
    let share = |group: &Group| {
        let within = group
            .photos
            .iter()
            .filter(|&&index| listed[index].finest == class(group))
            .count();
        within as f64 / class_sizes[class(group)] as f64
    };
    groups.retain(|group| group.frames <= MAX_FRAMES || share(group) <= 0.3);

    let joining = || groups.iter().filter(|group| group.photos.len() > 1);
    let touched: BTreeSet<&str> = joining().map(class).collect();
    let swallowed: BTreeSet<&str> = joining()
        .filter(|group| share(group) > 0.75)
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
