//! `tiles`: the views that a model would be shown, as files, and a contact sheet to check them by.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use lithoscope_core::Recipe;
use lithoscope_photos::{Photo, RgbImage, Tile, Tiling, Unreadable, ViewSettings, find_photos};
use lithoscope_report::contact_sheet::{Contact, ContactSheet, PICTURE_SIDE};
use lithoscope_report::picture;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Observer, Result, Stage, file_names, output, reading};

const PAGE: &str = "contact-sheet.html";
const VIEWS: &str = "views";
/// The sheet shows up to this many photos that had too few sound tiles, and this many others.
const SAMPLES: [usize; 2] = [20, 100];

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TilesSettings {
    pub photos: Vec<PathBuf>,
    pub output: PathBuf,
    pub tiles: Tiling,
    /// The side of a view, in pixels.
    pub size: u32,
}

impl Default for TilesSettings {
    fn default() -> Self {
        Self {
            photos: Vec::new(),
            output: PathBuf::new(),
            tiles: Tiling::Adaptive(Tiling::MAX_TILES),
            size: ViewSettings::default().size,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct TilesResult {
    pub page: String,
    pub folder: String,
    pub photos: Vec<TiledPhoto>,
    pub unreadable: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct TiledPhoto {
    pub file: String,
    /// The file of each kept tile, in order.
    pub views: Vec<String>,
    /// Those kept, then examples of those rejected.
    pub tiles: Vec<Tile>,
}

impl TiledPhoto {
    /// Whether flawed tiles had to be kept, for want of sound ones.
    pub fn is_flawed(&self) -> bool {
        self.tiles
            .iter()
            .any(|tile| tile.kept && tile.flaw.is_some())
    }
}

pub fn tiles(settings: &TilesSettings, observer: Observer) -> Result<TilesResult> {
    let &TilesSettings { size, tiles, .. } = settings;
    if !Recipe::SIZES.contains(&size) {
        let (least, most) = Recipe::SIZES.into_inner();
        return Err(Error::Usage(format!(
            "--size must be from {least} to {most}"
        )));
    }
    let views = ViewSettings { size, tiles };
    let found = find_photos(&settings.photos)?;
    let folder = settings.output.join(VIEWS);
    output::create_picture_folder(&folder)?;
    remove_earlier_views(&folder, &found.files)?;

    let stems = file_names::distinct(
        found
            .files
            .iter()
            .map(|file| file.file_stem().unwrap_or_default().to_string_lossy()),
    );
    let done = AtomicUsize::new(0);
    let cut = |(file, stem): (&PathBuf, &String)| {
        let outcome = match Photo::open(file, views.photo_side()) {
            Ok(photo) => Ok(write_views(&views, &photo, file, &folder.join(stem))?),
            Err(unreadable) => Err(unreadable),
        };
        observer.progress(
            Stage::Reading,
            done.fetch_add(1, Ordering::Relaxed) + 1,
            stems.len(),
        )?;
        Ok(outcome)
    };
    let outcomes: Vec<_> = found
        .files
        .par_iter()
        .zip(&stems)
        .map(cut)
        .collect::<Result<_>>()?;

    let failures = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    let unreadable: Vec<String> = found
        .unreadable
        .iter()
        .chain(failures)
        .map(Unreadable::to_string)
        .collect();
    unreadable.iter().for_each(|problem| observer.warn(problem));
    let cut = found
        .files
        .iter()
        .zip(outcomes)
        .filter_map(|(file, outcome)| Some((file, outcome.ok()?)));
    let (files, photos): (Vec<_>, Vec<_>) = cut.unzip();
    if photos.is_empty() {
        return Err(Error::NothingReadable);
    }

    let sheet = ContactSheet {
        subject: &reading::title(&settings.photos),
        photos: photos.len(),
        views: photos.iter().map(|photo| photo.views.len()).sum(),
        flawed: photos.iter().filter(|photo| photo.is_flawed()).count(),
        contacts: &sample(&files, &photos)?,
        unreadable: &unreadable,
    };
    let page = settings.output.join(PAGE);
    output::write(&page, sheet.html()?)?;
    Ok(TilesResult {
        page: page.display().to_string(),
        folder: folder.display().to_string(),
        photos,
        unreadable,
    })
}

/// Views are named `STEM.01.png`, and a stem has no dot.
fn write_views(
    views: &ViewSettings,
    photo: &Photo,
    file: &Path,
    stem: &Path,
) -> Result<TiledPhoto> {
    let tiles = views.tiles(photo);
    let write = |(number, tile): (usize, &Tile)| {
        let pixels = RgbImage::from_raw(
            views.size,
            views.size,
            views.view(photo, tile.region).pixels,
        );
        let path = stem.with_extension(format!("{number:02}.png"));
        output::write_picture(&path, &picture::png(&pixels.expect("a view is square"))?)?;
        Ok(path.display().to_string())
    };
    let views = (1..)
        .zip(tiles.iter().filter(|tile| tile.kept))
        .map(write)
        .collect::<Result<_>>()?;
    Ok(TiledPhoto {
        file: file.display().to_string(),
        views,
        tiles,
    })
}

/// Leaves no view of an earlier cut to be taken for one of this.
fn remove_earlier_views(folder: &Path, inputs: &[PathBuf]) -> Result<()> {
    let real_folder = folder
        .canonicalize()
        .map_err(output::cannot_write(folder))?;
    if inputs.iter().any(|file| {
        file.canonicalize()
            .is_ok_and(|file| file.starts_with(&real_folder))
    }) {
        return Err(Error::Occupied {
            folder: folder.to_owned(),
            what: "the photos to cut",
        });
    }
    let is_view = |name: &str| {
        let number = name
            .strip_suffix(".png")
            .and_then(|stem| stem.split_once('.'));
        number.is_some_and(|(_, number)| number.len() == 2 && number.parse::<u8>().is_ok())
    };
    let entries = fs::read_dir(folder)
        .map_err(output::cannot_write(folder))?
        .flatten();
    let mut views = entries.filter(|entry| is_view(&entry.file_name().to_string_lossy()));
    views.try_for_each(|view| output::remove_if_there(&view.path()))
}

/// Photos from all through the collection, the flawed ones first.
fn sample<'a>(files: &[&'a PathBuf], photos: &'a [TiledPhoto]) -> Result<Vec<Contact<'a>>> {
    let (flawed, sound): (Vec<usize>, Vec<usize>) =
        (0..photos.len()).partition(|&index| photos[index].is_flawed());
    let evenly = |(indices, most): (Vec<usize>, usize)| {
        let count = indices.len().min(most);
        (0..count).map(move |rank| indices[rank * indices.len() / count])
    };
    let chosen: Vec<usize> = [flawed, sound]
        .into_iter()
        .zip(SAMPLES)
        .flat_map(evenly)
        .collect();
    let contact = |index: usize| {
        let picture = Photo::open(files[index], PICTURE_SIDE)?.thumbnail(PICTURE_SIDE);
        Ok(Contact {
            file: files[index],
            picture,
            tiles: &photos[index].tiles,
        })
    };
    chosen.into_par_iter().map(contact).collect()
}
