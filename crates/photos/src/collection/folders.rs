//! What a photo's folders say of it: its class and family, its part, and perhaps its specimen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::classes::Label;
use super::frame::Frame;
use super::name::{NEEDS_POLARS, Name};
use super::specimens::{Source, Specimen};
use super::{Listed, Listing};
use crate::text::{counted, fold, some_of};
use crate::{Error, Found, Part};

/// Where a photo lies.
pub(super) struct Place {
    pub file: PathBuf,
    /// The folder that the user named, or the photo's own if they named the photo.
    pub root: PathBuf,
    /// The folders that may be labels, outermost first.
    pub levels: Vec<String>,
    pub part: Option<Part>,
    pub name: Name,
    pub frame: Frame,
}

impl Place {
    pub fn stem(&self) -> String {
        self.file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn file_name(&self) -> String {
        self.file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// The path below the root, with `/` on every system.
    pub fn relative(&self) -> String {
        names(self.file.strip_prefix(&self.root).unwrap_or(&self.file)).join("/")
    }
}

pub(super) fn names(path: &Path) -> Vec<String> {
    path.iter()
        .map(|name| name.to_string_lossy().into_owned())
        .collect()
}

pub(super) fn places(paths: &[PathBuf], found: &Found) -> Vec<Place> {
    let is_alone = paths.len() == 1;
    let mut places: Vec<Place> = Vec::new();
    for same_origin in found.origins.chunk_by(|a, b| a == b) {
        let files = &found.files[places.len()..][..same_origin.len()];
        let path = &paths[same_origin[0]];
        let root = if *path == files[0] {
            path.parent().unwrap_or(path)
        } else {
            path
        };
        let mut here: Vec<Place> = files.iter().map(|file| place(file, root)).collect();
        // Photos that lie loose beside class folders have no class; a folder of photos is one.
        let has_classes = here.iter().any(|place| !place.levels.is_empty());
        let above = names(&root.join(".").canonicalize().unwrap_or_default());
        let root_name = root
            .file_name()
            .map(|name| name.to_string_lossy().into_owned());
        let root_name = root_name.or(above.last().cloned()).unwrap_or_default();
        let root_part = Part::named(&root_name);
        for place in &mut here {
            let is_in_root = place.levels.is_empty() && place.part.is_none();
            if is_in_root && root_part.is_none() && !(is_alone && has_classes) {
                place.levels.push(root_name.clone());
                place.part = above.iter().nth_back(1).and_then(|name| Part::named(name));
            }
            place.part = place.part.or(root_part);
        }
        places.append(&mut here);
    }
    places
}

/// Folders that name a part, a light or a magnification are not levels.
fn place(file: &Path, root: &Path) -> Place {
    let name = Name::new(&file.file_stem().unwrap_or_default().to_string_lossy());
    let mut place = Place {
        file: file.to_owned(),
        root: root.to_owned(),
        levels: Vec::new(),
        part: None,
        frame: name.frame,
        name,
    };
    let below = file.strip_prefix(root).ok().and_then(Path::parent);
    for folder in below.map(names).unwrap_or_default() {
        let name = Name::new(&folder);
        // CL and PL are also codes of soils and minerals, and "cross" a kind of bedding.
        let may_be_class = folder.len() == 2 || NEEDS_POLARS.contains(&fold(&folder).as_str());
        let is_frame = name.tokens.is_empty()
            && (name.frame.magnification.is_some() || name.frame.light.is_some() && !may_be_class);
        match Part::named(&folder) {
            Some(part) => place.part = Some(part),
            None if is_frame => place.frame = place.frame.or(name.frame),
            None => place.levels.push(folder),
        }
    }
    place
}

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
    let (places, loose): (Vec<_>, Vec<_>) = places
        .into_iter()
        .partition(|place| !place.levels.is_empty());
    if let Some(first) = loose
        .first()
        .filter(|_| places.is_empty() && listing.photos.is_empty())
    {
        return Err(Error::PartsWithoutClasses(
            first.file.parent().unwrap_or(&first.root).to_owned(),
        ));
    }
    listing
        .unlabelled
        .extend(loose.into_iter().map(|place| place.file));
    let Some(deepest) = places
        .iter()
        .map(|place| &place.levels)
        .max_by_key(|levels| levels.len())
    else {
        return Ok(());
    };
    if level.is_none()
        && let [top, .., own] = deepest.as_slice()
    {
        listing.notes.push(format!(
            "A photo's class is its own folder, such as {own}. --level 1 learns the top folders \
             instead, such as {top}."
        ));
    }
    let level = level.map_or(Ok(Level::Own), |text| Level::new(text, &places))?;
    let has_specimens =
        matches!(level, Level::Depth(_)) && are_specimens(&places, level, &mut listing.notes);

    for place in places {
        let depth = level.depth(place.levels.len());
        let label = Label {
            name: place.levels[depth - 1].clone(),
            family: place.levels[..depth - 1].join("/"),
        };
        let path = place
            .levels
            .get(..=depth)
            .filter(|_| has_specimens)
            .map(|levels| levels.join("/"));
        let specimen = path.map(|name| Specimen {
            key: fold(&name),
            name,
            source: Source::Folders,
        });
        let finest = fold(&place.levels.join("/"));
        listing.photos.push(Listed {
            place,
            label,
            finest,
            specimen,
        });
    }
    Ok(())
}

/// Folders below the level are specimens, unless they are plainly finer classes: a few large
/// folders with no number in their names. As specimens, those would leave little to train on.
fn are_specimens(places: &[Place], level: Level, notes: &mut Vec<String>) -> bool {
    const LARGE: usize = 100;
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
