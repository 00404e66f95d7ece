//! From trays of core to answers by depth, at the scale that the model learned.

use std::ops::ControlFlow;
use std::path::Path;

use lithoscope_core::sweep::Slice;
use lithoscope_core::{Model, Progress};
use lithoscope_photos::drill::{Core, Gauge, Strip, Unit};
use lithoscope_photos::{PhotoSize, Scan, Windows};
use lithoscope_report::strip_log::{Column, Hole};

use crate::{Error, Observer, Result, Stage};

/// How much wider or narrower than the training photos core may be. NQ is three quarters of HQ.
const WIDTHS: std::ops::RangeInclusive<f64> = 0.65..=2.0;
/// Cropping alone changes a row's width by so much.
const SAME_WIDTH: f64 = 0.15;

pub(super) struct Logger<'a> {
    model: &'a Model,
    unit: Unit,
    /// For each strip so far, its width over that of the training photos, where that is known.
    widths: Vec<f64>,
    /// For each strip so far, the length of its windows.
    lengths: Vec<f64>,
}

impl<'a> Logger<'a> {
    pub fn new(model: &'a Model, unit: Unit) -> Self {
        Self {
            model,
            unit,
            widths: Vec::new(),
            lengths: Vec::new(),
        }
    }

    /// The median length of the windows that were read.
    pub fn window(&mut self) -> f64 {
        let middle = self.lengths.len() / 2;
        *self
            .lengths
            .select_nth_unstable_by(middle, f64::total_cmp)
            .1
    }

    /// The holes, as yet without beds, and a sentence for each photo that leaves a gap.
    pub fn read(&mut self, core: &Core, observer: Observer) -> Result<(Vec<Hole>, Vec<String>)> {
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
            Windows::USUAL_STEPS,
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

    pub fn caution(&self) -> Option<String> {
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
