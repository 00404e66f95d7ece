//! `map`: where each rock lies in a large image, and how much there is of it.

use std::path::PathBuf;

use indexmap::IndexMap;
use lithoscope_core::Progress;
use lithoscope_core::sweep::Ground;
use lithoscope_core::{Card, Device, Precision};
use lithoscope_photos::{Microns, PhotoSize, Scale, Scan, Windows};
use lithoscope_report::class_map::{Extent, MapPage, Mapped, write_fractions};
use lithoscope_report::legend::Legend;
use lithoscope_report::trust::unfamiliar_ground;
use lithoscope_report::words::counted;
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Error, Observer, Result, Stage, output};

const MOST_STEPS: u32 = 8;
const MOST_CELLS: usize = 4_000_000;
/// The longer side of the pictures.
const PICTURE_SIDE: u32 = 4096;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub scan: PathBuf,
    pub output: PathBuf,
    /// Of the scan, in place of what its file says.
    pub microns: Option<Microns>,
    /// Of the training photos, in place of what the model says.
    pub photo_size: Option<PhotoSize>,
    pub photo_microns: Option<Microns>,
    /// How many steps a window takes to move by its own length.
    pub steps: Option<u32>,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct MapResult {
    /// Each class's share of the rock.
    pub fractions: IndexMap<String, f64>,
    /// These four are shares of the scan.
    pub rock: f64,
    pub unfamiliar: f64,
    pub glass: f64,
    pub background: f64,
    /// In the scan's pixels.
    pub window: PhotoSize,
    pub microns: Option<Microns>,
    pub windows: usize,
    pub views: usize,
    pub page: String,
    pub classes: String,
    pub regions: String,
}

pub fn map(settings: &MapSettings, observer: Observer) -> Result<MapResult> {
    let model = open_model(&settings.model, settings.precision)?;
    let scan = Scan::open(&settings.scan)?;
    let microns = settings.microns.or(scan.microns);
    let (windows, basis) = lay_out(settings, model.card(), scan.size, microns)?;
    basis.iter().for_each(|sentence| observer.note(sentence));
    let model = observer.place(model, settings.device, windows.count(), 1)?;
    let card = model.card();
    output::create_picture_folder(&settings.output)?;

    let mut picture = scan.canvas(PICTURE_SIDE);
    let relay = |progress: Progress| observer.relay(Stage::Predicting, progress);
    let map = model.sweep(&scan, windows, |block| block.draw(&mut picture), &relay)?;
    drop(scan);
    let mapped = Mapped {
        map: &map,
        legend: Legend(&card.classes),
        microns,
    };
    let extents = mapped.extents();
    let rocks = extents.iter().filter(|it| it.of_rock.is_some());
    let rock = rocks.clone().map(|it| it.of_scan).sum();
    let cautions = Vec::from_iter(unfamiliar_ground(
        map.share(Ground::Unfamiliar),
        rock,
        "the scale",
    ));
    cautions.iter().for_each(|caution| observer.warn(caution));

    let path = |name: &str| settings.output.join(name);
    let save = |name, contents: &[u8]| {
        output::write(&path(name), contents).map(|()| path(name).display().to_string())
    };
    let size = picture.dimensions();
    let (classes, confidence) =
        rayon::join(|| mapped.classes_png(size), || mapped.confidence_png(size));
    let page = MapPage {
        subject: &settings
            .scan
            .file_name()
            .unwrap_or_default()
            .to_string_lossy(),
        extents: &extents,
        scan: &picture,
        classes: &classes?,
        confidence: &confidence?,
        basis: &basis,
        cautions: &cautions,
        synthetic: card.synthetic,
    };
    save("confidence.png", page.confidence)?;
    write_fractions(&path("fractions.csv"), &extents)?;
    mapped.write_cells(&path("cells.csv"))?;
    let fraction = |it: &Extent| (it.name.to_owned(), it.of_rock.unwrap_or(0.0));
    Ok(MapResult {
        fractions: rocks.map(fraction).collect(),
        rock,
        unfamiliar: map.share(Ground::Unfamiliar),
        glass: map.share(Ground::Glass),
        background: map.share(Ground::Background),
        window: PhotoSize(windows.across.window, windows.down.window),
        microns,
        windows: windows.count(),
        views: map.views,
        classes: save("classes.png", page.classes)?,
        regions: save("regions.geojson", mapped.geojson().as_bytes())?,
        page: save("map.html", page.html()?.as_bytes())?,
    })
}

/// With what it rests on, in sentences.
fn lay_out(
    settings: &MapSettings,
    card: &Card,
    size: (u32, u32),
    microns: Option<Microns>,
) -> Result<(Windows, Vec<String>)> {
    let steps = settings.steps.unwrap_or(Windows::USUAL_STEPS);
    if !(1..=MOST_STEPS).contains(&steps) {
        return Err(Error::Usage(format!(
            "--steps must be from 1 to {MOST_STEPS}"
        )));
    }
    let unknown =
        || Error::Usage("the model does not know its photos' size; give --photo-size".to_owned());
    let scale = Scale {
        size: (settings.photo_size.or(card.scale.map(|it| it.size))).ok_or_else(unknown)?,
        microns: settings
            .photo_microns
            .or(card.scale.and_then(|it| it.microns)),
    };
    let window = scale.window(microns, card.views.size)?;
    let basis = match (scale.microns, microns) {
        (Some(own), Some(other)) => format!(
            "The scan has {other}, and the training photos had {own}, so a window is {window}."
        ),
        (own, other) => format!(
            "A window is {window}, as a training photo was. The two are taken to have one scale; \
             if they do not, state it with {}.",
            match (own, other) {
                (None, None) => "--microns and --photo-microns",
                (None, _) => "--photo-microns",
                _ => "--microns",
            }
        ),
    };
    let windows = Windows::new(size, window, steps);
    // A window may lose a little to the scan's edge, as a crop of a training photo did.
    let is_short = |side: u32, window: u32| f64::from(side) < 0.7 * f64::from(window);
    let problem = if is_short(size.0, window.0) || is_short(size.1, window.1) {
        format!(
            "the scan, of {}, is smaller than one window; `predict` takes single photos",
            PhotoSize(size.0, size.1)
        )
    } else if windows.cell_count() > MOST_CELLS {
        format!(
            "the map would have over {}; check the scale, or map a part",
            counted(MOST_CELLS, "cell")
        )
    } else {
        let cells = format!("{} × {}", windows.across.cells, windows.down.cells);
        let count = counted(windows.count(), "window");
        let grid = format!(
            "The map has {cells} cells, from {count}; nothing smaller than a cell is resolved."
        );
        return Ok((windows, vec![basis, grid]));
    };
    Err(lithoscope_photos::Error::Scale(format!("{problem}. {basis}")).into())
}
