//! Guessing specimens from names and camera data, where nobody has stated them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::guess::{Group, SEVERAL, adopt, is_coded, mostly_shared, names_class, tally};
use super::name::{self, Token};
use super::specimens::{Source, Specimen};
use super::{Entry, Listed};
use crate::decode::Shot;

/// The most numbers in a specimen's code, as in `2024-KM3-07`.
const MAX_NUMBERS: usize = 3;
/// Shots further apart than this show different rocks.
const MAX_METRES: f64 = 15.0;
/// The longest pause between shots of one rock, in seconds, where their places are known and where
/// they are not. The shorter pair is tried if the longer chains a whole session together.
const PAUSES: [(i64, i64); 2] = [(120, 30), (20, 8)];

/// Fills in the specimens that photos' names give away.
pub(super) fn from_names(listed: &[Listed], specimens: &mut [Option<Specimen>]) {
    (1..=MAX_NUMBERS).for_each(|numbers| from_codes(listed, numbers, specimens));
    from_stems(listed, specimens);
}

fn without_specimen(specimens: &[Option<Specimen>]) -> Vec<usize> {
    (0..specimens.len())
        .filter(|&index| specimens[index].is_none())
        .collect()
}

/// Joins names that share a code, whatever else they say: `KM7_garnet`, `KM7_area2_1`, `012_KM7`.
fn from_codes(listed: &[Listed], numbers: usize, specimens: &mut [Option<Specimen>]) {
    let open = without_specimen(specimens);
    // The 12 of 12_area1 and 12_area2 is the specimen. That of 012_KM7 comes before no other code.
    let mut followers = HashMap::new();
    let numbers_run = numbers == 1
        && open.iter().all(|&index| {
            let place = &listed[index].place;
            let code = name::key(place.name.code_after_number());
            code.is_empty()
                || *followers
                    .entry((&place.levels, &place.name.tokens[0].text))
                    .or_insert_with(|| code.clone())
                    == code
        });
    let code = |index: usize| {
        let name = &listed[index].place.name;
        match name.code_after_number() {
            code if numbers_run && !code.is_empty() => code,
            _ => name.code(numbers),
        }
    };
    let mut groups = group_by_name(listed, &open, code);

    // Where nothing follows the numbers, as in Shap_1 and Shap_2, they may as well count frames.
    let series = |group: &Group| name::words(code(group.photos[0]));
    let varied = tally(groups.iter().filter(|group| group.frames > 1).map(series));
    groups.retain(|group| varied.get(&series(group)).is_some_and(|&count| count > 1));
    // A code that a class has only one or two of names a well or a locality, unless the same
    // things follow every code, as area1 and area2 do.
    let codes = tally(groups.iter().map(|group| &listed[group.photos[0]].finest));
    let are_several = 2 * codes.values().filter(|&&count| count >= SEVERAL).count() > codes.len();
    let sequel = |&index: &usize| {
        let name = &listed[index].place.name;
        name::key(
            name.code(numbers + 1)
                .get(name.code(numbers).len()..)
                .unwrap_or_default(),
        )
    };
    let sequels = groups
        .iter()
        .flat_map(|group| group.photos.iter().map(sequel).collect::<HashSet<_>>());
    if are_several || recur(sequels) {
        adopt(groups, Source::Names, listed, specimens);
    }
}

/// Whether the items come, on average, at least twice.
fn recur(items: impl Iterator<Item = String>) -> bool {
    let counts = tally(items);
    2 * counts.len() <= counts.values().sum()
}

/// Joins names that differ only in what describes or counts the frame.
fn from_stems(listed: &[Listed], specimens: &mut [Option<Specimen>]) {
    let open = without_specimen(specimens);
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
    let counters = by_plain.iter().map(|group| group.photos[0]).map(|index| {
        name::key(
            plain(index)
                .get(counterless(index).len()..)
                .unwrap_or_default(),
        )
    });
    if recur(counters) || 2 * paired < open.len() {
        adopt(by_counterless, Source::Names, listed, specimens);
    }
    let mut by_plain = group_by_name(listed, &without_specimen(specimens), plain);
    // 36.jpg and 36.png have nothing in common but a number.
    by_plain.retain(|group| {
        group.photos.iter().any(|&index| {
            is_coded(plain(index), &listed[index]) || !is_whole_name(&listed[index], plain(index))
        })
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
            .filter(|(index, _)| stem(*index).iter().any(Token::is_number))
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
        let restarts = restarts_by_part && !is_coded(stem(index), &listed[index]);
        let part = place.part.filter(|_| is_bare_number || restarts);
        // A word alone, such as the KM of KM7, names no one rock in two classes.
        let is_word = !stem(index).iter().any(Token::is_number);
        let class = (restarts_by_class || is_word).then_some(finest);
        groups
            .entry((key, folder, part, class))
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
            || names_class(token, photo)
    })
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
