//! `log`: the intervals of each rock down a hole, from photos of its core.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use lithoscope_core::sweep::{Bed, Ground, Slice, beds};
use lithoscope_core::train::Progress;
use lithoscope_core::{Device, Model, Precision};
use lithoscope_photos::drill::{Core, CoreSettings, Gauge, Strip, Unit};
use lithoscope_photos::{PhotoSize, Scan, Windows};
use lithoscope_report::las::las;
use lithoscope_report::legend::Legend;
use lithoscope_report::strip_log::{Column, Hole, LogPage};
use lithoscope_report::table::{Cell, TableWriter};
use lithoscope_report::words::counted;
use serde::{Deserialize, Serialize};

use crate::file_names::distinct;
use crate::map::{STEPS, caution};
use crate::run_folder::open_model;
use crate::{Error, Observer, Result, Stage, output, reading};

/// How much wider or narrower than the training photos core may be. NQ is three quarters of HQ.
const WIDTHS: std::ops::RangeInclusive<f64> = 0.65..=2.0;
/// Cropping alone changes a row's width by so much.
const SAME_WIDTH: f64 = 0.15;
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

    let mut logger = Logger {
        model: &model,
        unit,
        widths: Vec::new(),
        lengths: Vec::new(),
    };
    let (mut holes, mut cautions) = logger.read(&core, observer)?;
    let window = median(&mut logger.lengths);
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
        caution(thickness(false), thickness(true), "--rows, the depths"),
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

struct Logger<'a> {
    model: &'a Model,
    unit: Unit,
    /// For each strip so far, its width over that of the training photos, where that is known.
    widths: Vec<f64>,
    /// For each strip so far, the length of its windows.
    lengths: Vec<f64>,
}

impl Logger<'_> {
    /// The holes, as yet without beds, and a sentence for each photo that leaves a gap.
    fn read(&mut self, core: &Core, observer: Observer) -> Result<(Vec<Hole>, Vec<String>)> {
        let (mut holes, mut cautions, mut done) = (Vec::new(), core.warnings.clone(), 0);
        let gauge = Gauge::default();
        for trays in core.holes() {
            let (mut slices, mut columns) = (Vec::new(), Vec::new());
            for tray in trays {
                let strips = tray.strips().inspect_err(|unreadable| {
                    observer.warn(unreadable);
                    let (hole, span, cause) = (&tray.hole, tray.span, &unreadable.cause);
                    cautions.push(format!(
                        "The photo of {hole}, {span}, is left out: {cause}."
                    ));
                });
                for strip in strips.unwrap_or_default() {
                    observer.progress(Stage::Predicting, done, core.trays.len())?;
                    gauge.check(tray, &strip)?;
                    let draw = || Column::all(&strip.pixels, strip.span);
                    let (sliced, drawn) = rayon::join(|| self.slices(&strip, &tray.file), draw);
                    slices.extend(sliced?);
                    columns.extend(drawn?);
                }
                done += 1;
            }
            holes.extend((!slices.is_empty()).then(|| Hole {
                name: trays[0].hole.clone(),
                slices,
                columns,
                beds: Vec::new(),
            }));
        }
        match holes.is_empty() {
            true => Err(Error::NothingReadable),
            false => Ok((holes, cautions)),
        }
    }

    fn slices(&mut self, strip: &Strip, file: &Path) -> Result<Vec<Slice>> {
        let band = strip.band(self.band_height(strip, file)?);
        let size = self
            .model
            .card()
            .scale
            .map_or(PhotoSize(1, 1), |it| it.size);
        let along = u64::from(band.height()) * u64::from(size.0) / u64::from(size.1.max(1));
        let windows = Windows::new(
            band.dimensions(),
            PhotoSize(along as u32, band.height()),
            STEPS,
        );
        self.lengths
            .push(strip.depths(&windows.across.span(0)).length());
        let unwatched = &|_: Progress| ControlFlow::Continue(());
        let map = (self.model).sweep(&Scan::from_pixels(band), windows, |_| (), unwatched)?;
        let slice = |(index, cell)| Slice {
            span: strip.depths(&windows.cell(index).x),
            cell,
        };
        Ok(map.cells.into_iter().enumerate().map(slice).collect())
    }

    /// The rows of pixels that show as much across the core as a training photo did. The median so
    /// far decides, since the depths of a tray that is not full say little of its scale.
    fn band_height(&mut self, strip: &Strip, file: &Path) -> Result<u32> {
        let height = strip.pixels.height();
        let scale = self.model.card().scale;
        let Some(trained) = scale.and_then(|it| Some(it.microns?.get() * f64::from(it.size.1)))
        else {
            return Ok(height);
        };
        let width = strip.microns(self.unit) * f64::from(height) / trained;
        let place = self.widths.partition_point(|&it| it < width);
        self.widths.insert(place, width);
        match self.widths[self.widths.len() / 2] {
            width if !WIDTHS.contains(&width) => Err(lithoscope_photos::Error::Scale(format!(
                "by its depths, the core in {} is {:.1} mm wide, and the model learned from {:.1} \
                 mm. Check --rows and --feet, or train on core of this size",
                file.display(),
                width * trained / 1000.0,
                trained / 1000.0,
            ))
            .into()),
            width if width > 1.0 + SAME_WIDTH => Ok((f64::from(height) / width) as u32),
            _ => Ok(height),
        }
    }

    fn caution(&self) -> Option<String> {
        let width = *self.widths.get(self.widths.len() / 2)?;
        (width < 1.0 - SAME_WIDTH).then(|| {
            format!(
                "This core is narrower than the model's, so it sees grains {:.1} times as large \
                 as in training.",
                1.0 / width
            )
        })
    }
}

fn median(values: &mut [f64]) -> f64 {
    *values
        .select_nth_unstable_by(values.len() / 2, f64::total_cmp)
        .1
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
