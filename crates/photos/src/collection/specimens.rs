//! Deciding which photos show one specimen, and saying on what grounds.

use std::collections::{BTreeMap, HashMap, HashSet};

use petgraph::unionfind::UnionFind;
use regex::Regex;

use super::folders::Place;
use super::{Entry, Listed, clues, namesakes};
use crate::Error;
use crate::copies::members;
use crate::text::{counted, fold, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Source {
    Pattern,
    Table,
    Folders,
    Names,
    Camera,
}

impl Source {
    fn is_guess(self) -> bool {
        matches!(self, Self::Names | Self::Camera)
    }

    fn words(self) -> &'static str {
        match self {
            Self::Pattern => "--specimen",
            Self::Table => "the table",
            Self::Folders => "the folders below the classes",
            Self::Names => "file names",
            Self::Camera => "the time and place of each shot",
        }
    }
}

/// The specimen that one source gives a photo. Photos with one source and one key are joined.
#[derive(Clone, Debug)]
pub(super) struct Specimen {
    pub key: String,
    pub name: String,
    pub source: Source,
}

/// What `--specimen` asks for.
pub(super) enum Rule {
    Clues,
    EachPhoto,
    Pattern(Regex),
}

impl Rule {
    pub fn new(flag: Option<&str>) -> Result<Self, Error> {
        match flag {
            None => Ok(Self::Clues),
            Some(none) if none.eq_ignore_ascii_case("none") => Ok(Self::EachPhoto),
            Some(pattern) => {
                Regex::new(pattern)
                    .map(Self::Pattern)
                    .map_err(|error| Error::SpecimenPattern {
                        pattern: pattern.to_owned(),
                        problem: error.to_string(),
                    })
            }
        }
    }

    /// What the pattern's groups capture (or all that it matches) in the name, or else in the path.
    pub fn capture(&self, place: &Place) -> Option<String> {
        let Self::Pattern(pattern) = self else {
            return None;
        };
        [place.stem(), place.file_name(), place.relative()]
            .iter()
            .find_map(|text| {
                let captures = pattern.captures(text)?;
                let groups = captures
                    .iter()
                    .skip(usize::from(captures.len() > 1))
                    .flatten();
                let name = groups
                    .map(|group| group.as_str())
                    .collect::<Vec<_>>()
                    .join("_");
                (!name.is_empty()).then_some(name)
            })
    }

    /// Refuses a pattern that fits no photo, before the photos are decoded.
    pub fn check(&self, photos: &[Listed]) -> Result<(), Error> {
        match self {
            Self::Pattern(pattern)
                if photos
                    .iter()
                    .all(|photo| self.capture(&photo.place).is_none()) =>
            {
                let names = some_of(photos.iter().map(|photo| photo.place.relative()));
                let problem = format!("it matches no photo's name; the names are {names}");
                Err(Error::SpecimenPattern {
                    pattern: pattern.to_string(),
                    problem,
                })
            }
            _ => Ok(()),
        }
    }

    /// The specimen that the pattern, the table or the folders give.
    pub fn stated(&self, photo: &Listed) -> Option<Specimen> {
        let captured = self.capture(&photo.place).map(|name| Specimen {
            key: fold(&name),
            name,
            source: Source::Pattern,
        });
        captured.or_else(|| photo.specimen.clone())
    }

    fn specimens(&self, listed: &[Listed], entries: &[Entry]) -> Vec<Option<Specimen>> {
        if matches!(self, Self::EachPhoto) {
            return vec![None; listed.len()];
        }
        let mut specimens: Vec<_> = listed.iter().map(|photo| self.stated(photo)).collect();
        clues::from_names(listed, &mut specimens);
        clues::from_camera(listed, entries, &mut specimens);
        specimens
    }
}

/// Sets each entry's specimen. Returns their names, and whether most photos were grouped.
pub(super) fn assign(
    rule: &Rule,
    listed: &[Listed],
    copies: &[Vec<usize>],
    entries: &mut [Entry],
    notes: &mut Vec<String>,
) -> (Vec<String>, bool) {
    let specimens = rule.specimens(listed, entries);
    let mut groups: BTreeMap<(Source, &str), Vec<usize>> = BTreeMap::new();
    for (index, specimen) in specimens.iter().enumerate() {
        if let Some(Specimen { key, source, .. }) = specimen {
            groups.entry((*source, key)).or_default().push(index);
        }
        let tags = namesakes::tags(&listed[index], specimen.as_ref());
        entries[index].fingerprint.tag = tags[0];
        if !matches!(rule, Rule::EachPhoto) {
            entries[index].tags = tags;
        }
    }
    // A run's split.csv names each photo that nothing grouped after itself, which says nothing.
    groups.retain(|&(source, key), group| {
        let name = key.rsplit('/').next().unwrap_or(key);
        let stem = fold(&listed[group[0]].place.stem());
        source != Source::Table || group.len() > 1 || !name.starts_with(&stem)
    });
    let mut sets = UnionFind::new(entries.len());
    let mut join = |set: &Vec<usize>| {
        set.iter()
            .filter(|&&index| sets.union(set[0], index))
            .count()
    };
    groups.values().for_each(|group| _ = join(group));
    let joined_copies = copies.iter().filter(|set| join(set) > 0).count();

    let sets = members(sets);
    for (specimen, set) in sets.iter().enumerate() {
        set.iter()
            .for_each(|&index| entries[index].specimen = specimen);
    }
    let groups: Vec<(Source, Vec<usize>)> = groups
        .into_iter()
        .map(|((source, _), set)| (source, set))
        .collect();
    notes.extend(describe_sources(&groups, listed));
    let alone = entries.len() - groups.iter().map(|(_, group)| group.len()).sum::<usize>();
    notes.extend(describe_the_rest(rule, alone, entries.len()));
    if joined_copies > 0 {
        notes.push(format!(
            "Copies of one picture count as one specimen ({}).",
            counted(joined_copies, "set")
        ));
    }
    let joins_any = groups.iter().any(|(_, group)| group.len() > 1);
    (
        names(&sets, &specimens, listed),
        joins_any && 2 * alone < entries.len(),
    )
}

/// A sentence for each source. The groups are sorted by it.
pub(super) fn describe_sources(
    groups: &[(Source, Vec<usize>)],
    listed: &[Listed],
) -> impl Iterator<Item = String> {
    groups
        .chunk_by(|a, b| a.0 == b.0)
        .map(|groups| describe(groups, listed))
}

/// One source's groups in a sentence, with an example.
fn describe(groups: &[(Source, Vec<usize>)], listed: &[Listed]) -> String {
    let source = groups[0].0;
    let photos = groups.iter().map(|(_, group)| group.len()).sum();
    let example = groups.iter().find_map(|(_, group)| {
        let [first, .., last] = group.as_slice() else {
            return None;
        };
        let [first, last] = [first, last].map(|&index| listed[index].place.file_name());
        Some(format!("; {first} and {last} are one, for example"))
    });
    format!(
        "Specimens {} {}: {} in {}{}.{}",
        if source.is_guess() {
            "were inferred from"
        } else {
            "come from"
        },
        source.words(),
        counted(groups.len(), "specimen"),
        counted(photos, "photo"),
        example.unwrap_or_default(),
        if source == Source::Pattern {
            ""
        } else {
            " --specimen REGEX or --specimen none overrides this."
        },
    )
}

fn describe_the_rest(rule: &Rule, alone: usize, photos: usize) -> Option<String> {
    const RISK: &str =
        "If several show one rock, accuracy on new rocks will be lower than reported";
    const ADVICE: &str = "group them with --specimen REGEX or a table's specimen column";
    match rule {
        _ if alone == 0 => None,
        Rule::EachPhoto => Some(format!(
            "Each photo is taken as its own specimen (--specimen none). {RISK}."
        )),
        _ if alone == photos => Some(format!(
            "No name, folder or camera data groups the photos, so each is taken as its own specimen. {RISK}: {ADVICE}."
        )),
        _ if alone == 1 => {
            Some("Nothing groups one other photo, so it is taken as its own specimen.".to_owned())
        }
        _ => Some(format!(
            "Nothing groups the other {}, so each is taken as its own specimen.",
            counted(alone, "photo")
        )),
    }
}

/// A name per set. Names that would clash get their folder, and then a number.
pub(super) fn names(
    sets: &[Vec<usize>],
    specimens: &[Option<Specimen>],
    listed: &[Listed],
) -> Vec<String> {
    let plain = |set: &Vec<usize>| {
        let named = set.iter().find_map(|&index| specimens[index].as_ref());
        named.map_or_else(
            || listed[set[0]].place.stem(),
            |specimen| specimen.name.clone(),
        )
    };
    let plain: Vec<String> = sets.iter().map(plain).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    plain
        .iter()
        .for_each(|name| *uses.entry(name).or_default() += 1);
    let mut taken = HashSet::new();
    let distinct = |(name, set): (&String, &Vec<usize>)| {
        let mut name = match uses[name.as_str()] {
            1 => name.clone(),
            _ => format!("{}/{name}", listed[set[0]].label.name),
        };
        while !taken.insert(name.clone()) {
            name = format!("{name} #{}", taken.len() + 1);
        }
        name
    };
    plain.iter().zip(sets).map(distinct).collect()
}
