//! What a photo's folders say of it: its part, its light, and the levels that may be labels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::frame::{Frame, Light};
use super::frame_words::NEEDS_POLARS;
use super::name::Name;
use crate::text::fold;
use crate::{Found, Part};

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
        let mut here = places_below(files, root);
        // Photos that lie loose beside class folders have no class; a folder of photos is one.
        let has_classes = here.iter().any(|place| !place.levels.is_empty());
        let above = names(&root.join(".").canonicalize().unwrap_or_default());
        let root_name = own_name(root);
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

pub(super) fn places_below(files: &[PathBuf], root: &Path) -> Vec<Place> {
    let by_light = divided_by_light(files);
    files
        .iter()
        .map(|file| place(file, root, &by_light))
        .collect()
}

/// A folder's name, even if it was given as `.`.
pub(super) fn own_name(folder: &Path) -> String {
    let real = || {
        Some(
            folder
                .join(".")
                .canonicalize()
                .ok()?
                .file_name()?
                .to_owned(),
        )
    };
    let name = folder.file_name().map(ToOwned::to_owned).or_else(real);
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The folders that hold one for plane and one for crossed polars, such as `PP` and `XP`.
fn divided_by_light(files: &[PathBuf]) -> BTreeSet<&Path> {
    let folders: BTreeSet<&Path> = files
        .iter()
        .flat_map(|file| file.ancestors().skip(1))
        .collect();
    let holding = |light: Light| -> BTreeSet<&Path> {
        let is_named = |folder: &&&Path| {
            Light::named(&fold(
                &folder.file_name().unwrap_or_default().to_string_lossy(),
            )) == Some(light)
        };
        folders
            .iter()
            .filter(is_named)
            .filter_map(|folder| folder.parent())
            .collect()
    };
    &holding(Light::PlanePolarised) & &holding(Light::CrossPolarised)
}

/// Folders that name a part, a light or a magnification are not levels.
fn place(file: &Path, root: &Path, by_light: &BTreeSet<&Path>) -> Place {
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
    let mut parent = root.to_owned();
    for folder in below.map(names).unwrap_or_default() {
        let name = Name::new(&folder);
        // CL and PL are also codes of soils and minerals, and "cross" a kind of bedding.
        let may_be_class = !by_light.contains(parent.as_path())
            && (folder.len() == 2 || NEEDS_POLARS.contains(&fold(&folder).as_str()));
        parent.push(&folder);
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
