//! `log`: the intervals of each rock down a hole, from photos of its core.

mod logger;

use std::path::{Path, PathBuf};

use lithoscope_core::sweep::{Bed, Ground, beds};
use lithoscope_core::{Device, Precision};
use lithoscope_photos::drill::{Core, CoreSettings, Unit};
use lithoscope_report::las::las;
use lithoscope_report::legend::Legend;
use lithoscope_report::strip_log::LogPage;
use lithoscope_report::table::{Cell, TableWriter};
use lithoscope_report::trust::unfamiliar_ground;
use lithoscope_report::words::counted;
use serde::{Deserialize, Serialize};

use crate::file_names::distinct;
use crate::run_folder::open_model;
use crate::{Error, Observer, Result, output, reading};
use logger::Logger;

/// In core of a usual width; it only tells how long the work is.
const WINDOWS_PER_METRE: f64 = 35.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    pub output: PathBuf,
    pub core: CoreSettings,
    /// Of a bed, in the depths' unit; by default, one window.
    pub min_thickness: Option<f64>,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct LogResult {
    pub intervals: Vec<Interval>,
    pub unit: Unit,
    /// The length of core under a typical window.
    pub window: f64,
    pub min_thickness: f64,
    pub page: String,
    pub table: String,
    /// A LAS file for each hole.
    pub curves: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Interval {
    pub hole: String,
    pub from: f64,
    pub to: f64,
    pub class: String,
    pub confidence: Option<f32>,
}

pub fn log(settings: &LogSettings, observer: Observer) -> Result<LogResult> {
    if settings
        .min_thickness
        .is_some_and(|it| !(0.0..f64::MAX).contains(&it))
    {
        return Err(Error::Usage("--min-thickness must be 0 or more".to_owned()));
    }
    let model = open_model(&settings.model, settings.precision)?;
    let core = Core::read(&settings.photos, &settings.core)?;
    core.warnings.iter().for_each(|it| observer.warn(it));
    let length: f64 = core.trays.iter().map(|tray| tray.span.length()).sum();
    let windows = WINDOWS_PER_METRE * length * core.unit.in_metres();
    let model = observer.place(model, settings.device, windows as usize, 1)?;
    output::create_picture_folder(&settings.output)?;
    let (card, unit) = (model.card(), core.unit);

    let mut logger = Logger::new(&model, unit);
    let (mut holes, mut cautions) = logger.read(&core, observer)?;
    let window = logger.window();
    let min_thickness = settings.min_thickness.unwrap_or(window);
    for hole in &mut holes {
        hole.beds = beds(&hole.slices, card.classes.len(), min_thickness);
    }
    let thickness = |is_known: bool| {
        let beds = holes.iter().flat_map(|hole| &hole.beds);
        let beds = beds.filter(|bed| (bed.ground != Ground::Unfamiliar) == is_known);
        beds.map(|bed| bed.span.length()).sum()
    };
    let doubts = [
        unfamiliar_ground(thickness(false), thickness(true), "--rows, the depths"),
        logger.caution(),
    ];
    for doubt in doubts.into_iter().flatten() {
        observer.warn(&doubt);
        cautions.push(doubt);
    }
    let basis = [format!(
        "Read {} of {}. A window is {window:.3} {unit} of core, and a bed at least \
         {min_thickness:.3} {unit}. Depths are spread evenly along each tray.",
        counted(core.trays.len(), "photo"),
        counted(holes.len(), "hole"),
    )];
    observer.note(&basis[0]);

    let (legend, path) = (Legend(&card.classes), |name: &str| {
        settings.output.join(name)
    });
    let intervals = Vec::from_iter(holes.iter().flat_map(|hole| {
        hole.beds
            .iter()
            .map(|bed| Interval::new(&hole.name, bed, legend))
    }));
    write_table(&path("intervals.csv"), &intervals)?;
    write_table(&path("intervals.xlsx"), &intervals)?;
    let mut curves = Vec::new();
    for (hole, name) in holes
        .iter()
        .zip(distinct(holes.iter().map(|hole| &hole.name)))
    {
        let file = path(&format!("{name}.las"));
        output::write(&file, las(hole, &card.classes, unit))?;
        curves.push(file.display().to_string());
    }
    let page = LogPage {
        subject: &reading::title(&settings.photos),
        holes: &holes,
        legend,
        unit,
        basis: &basis,
        cautions: &cautions,
        synthetic: card.synthetic,
    };
    output::write(&path("log.html"), page.html()?)?;
    Ok(LogResult {
        intervals,
        unit,
        window,
        min_thickness,
        page: path("log.html").display().to_string(),
        table: path("intervals.csv").display().to_string(),
        curves,
    })
}

impl Interval {
    fn new(hole: &str, bed: &Bed, legend: Legend) -> Self {
        let [from, to] = bed.span.rounded();
        Self {
            hole: hole.to_owned(),
            from,
            to,
            class: legend.name(bed.ground).to_owned(),
            confidence: bed.confidence,
        }
    }
}

fn write_table(path: &Path, intervals: &[Interval]) -> Result<()> {
    let mut table = TableWriter::create(path, ["hole", "from", "to", "class", "confidence"])?;
    for it in intervals {
        table.row([
            Cell::Text(&it.hole),
            Cell::Exact(it.from),
            Cell::Exact(it.to),
            Cell::Text(&it.class),
            it.confidence.into(),
        ])?;
    }
    Ok(table.finish()?)
}
