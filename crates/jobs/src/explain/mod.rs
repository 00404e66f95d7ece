//! `explain`: heatmaps of the evidence in each photo, and pages that show them.
//!
//! Photos are taken a page at a time and handed on, so memory does not grow with their number.

mod painter;
mod targets;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexSet;
use lithoscope_core::explain::{Explainer, Faithfulness, Method};
use lithoscope_core::{Device, Precision, in_groups};
use lithoscope_photos::{Region, find_photos};
use lithoscope_report::explanations::{FOLDER, PAGE, Page, Subject, TABLE, Tally, page_path};
use lithoscope_report::table::{Cell, TableWriter};
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Error, Observer, Result, Stage, file_names, output};
use painter::Painter;
pub(crate) use targets::Targets;

/// A page holds no more than these, unless one photo has more.
const HEATMAPS_PER_PAGE: usize = 240;
const PHOTOS_PER_PAGE: usize = 60;

#[rustfmt::skip]
const COLUMNS: [&str; 12] = [
    "file", "label", "confidence", "method", "class", "probability", "faithfulness", "deletion",
    "insertion", "random", "overlay", "page",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExplainSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub photos: Vec<PathBuf>,
    pub output: PathBuf,
    /// None means the default one.
    pub methods: Vec<Method>,
    /// A class's name, or `all`; by default, each photo's answer.
    pub class: Option<String>,
    /// The name of a class that the other is to be preferred to.
    pub against: Option<String>,
    pub layer: Option<String>,
    /// Also write each heatmap as a NumPy array.
    pub raw: bool,
    /// Leave out the faithfulness scores.
    pub no_score: bool,
    pub precision: Precision,
    pub device: Device,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExplainResult {
    pub page: String,
    pub table: String,
    pub layer: String,
    pub against: Option<String>,
    /// The number of photos.
    pub explained: usize,
    /// Those that have any score, the most faithful first.
    pub methods: Vec<Tally>,
    pub unreadable: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExplainedPhoto {
    pub file: String,
    pub label: String,
    pub confidence: f32,
    /// The ground that the model looked at.
    pub views: Vec<Region>,
    pub figure: String,
    pub heatmaps: Vec<HeatmapFile>,
}

#[derive(Debug, Clone, Serialize)]
pub struct HeatmapFile {
    pub method: Method,
    pub class: String,
    pub probability: f32,
    /// Whether nothing in the photo speaks for the class.
    pub blank: bool,
    pub faithfulness: Option<Faithfulness>,
    pub overlay: String,
    pub raw: Option<String>,
}

/// Gives each photo to `receive`, in the order of the files, once its pictures are written.
pub fn explain(
    settings: &ExplainSettings,
    observer: Observer,
    mut receive: impl FnMut(ExplainedPhoto),
) -> Result<ExplainResult> {
    let model = open_model(&settings.model, settings.precision)?;
    let found = find_photos(&settings.photos)?;
    // Score-CAM runs a view for each channel, of which there are about so many.
    let passes = if settings.methods.contains(&Method::ScoreCam) {
        1000
    } else {
        2
    };
    let model = observer.place(model, settings.device, found.files.len(), passes)?;
    let card = model.card();
    let explainer = Explainer::new(&model, settings.layer.as_deref())?;
    let (class, against) = (settings.class.as_deref(), settings.against.as_deref());
    let targets = Targets::new(&card.classes, class, against)?;
    let mut methods: IndexSet<Method> = settings.methods.iter().copied().collect();
    if methods.is_empty() {
        methods.insert(Method::default());
    }
    let per_page =
        (HEATMAPS_PER_PAGE / (methods.len() * targets.count())).clamp(1, PHOTOS_PER_PAGE);
    let subject = Subject {
        synthetic: card.synthetic,
        quarters: card.marks_quarters(),
        network: card.architecture.title(),
        layer: explainer.layer(),
        against: targets.against.map(|rival| card.classes[rival].as_str()),
    };
    let painter = Painter {
        settings,
        card,
        subject,
        explainer,
        methods: &methods,
        targets,
        class_names: file_names::distinct(&card.classes),
        folder: settings.output.join(FOLDER),
    };
    output::create_picture_folder(&painter.folder)?;
    let table_path = painter.folder.join(TABLE);
    let mut table = TableWriter::create(&table_path, COLUMNS)?;

    let stem =
        |file: &PathBuf| (file.file_stem().unwrap_or_default().to_string_lossy()).into_owned();
    let stems = file_names::distinct(found.files.iter().map(stem));
    let files: Vec<_> = found.files.iter().zip(&stems).collect();
    let done = AtomicUsize::new(0);
    let paint = |(file, stem): &(&PathBuf, &String)| -> Result<_> {
        let painted = painter.open_and_paint(file, stem)?;
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        observer.progress(Stage::Explaining, done, files.len())?;
        Ok(painted)
    };
    observer.progress(Stage::Explaining, 0, files.len())?;

    let mut unreadable: Vec<_> = found.unreadable.iter().map(ToString::to_string).collect();
    unreadable.iter().for_each(|problem| observer.warn(problem));
    let tally = |&method| Tally {
        method,
        ..Tally::default()
    };
    let mut tallies: Vec<_> = methods.iter().map(tally).collect();
    let blank_page = Page {
        subject,
        number: 1,
        pages: files.len().div_ceil(per_page),
        panels: &[],
        unreadable: &[],
        overview: None,
    };
    let (mut explained, mut first_page) = (0, Default::default());
    for (files, number) in files.chunks(per_page).zip(1..) {
        let (mut panels, earlier) = (Vec::new(), unreadable.len());
        // In groups, because a thread that waits inside the network may start another photo.
        for outcome in in_groups(files, 4, paint) {
            match outcome? {
                Ok((photo, panel)) => {
                    record(&photo, number, &mut table, &mut tallies)?;
                    receive(photo);
                    panels.push(panel);
                }
                Err(problem) => {
                    observer.warn(&problem);
                    unreadable.push(problem.to_string());
                }
            }
        }
        explained += panels.len();
        if number == 1 {
            // It sums up all the pages, so it is written last.
            first_page = (panels, unreadable.len());
            continue;
        }
        let page = Page {
            number,
            panels: &panels,
            unreadable: &unreadable[earlier..],
            ..blank_page
        };
        write_page(&page, &settings.output)?;
    }
    if explained == 0 {
        return Err(Error::NothingReadable);
    }
    table.finish()?;
    tallies.retain(|tally| tally.scored > 0);
    tallies.sort_by(|a, b| b.faithfulness.total_cmp(&a.faithfulness));
    let page = Page {
        panels: &first_page.0,
        unreadable: &unreadable[..first_page.1],
        overview: Some((explained, &tallies)),
        ..blank_page
    };
    write_page(&page, &settings.output)?;
    Ok(ExplainResult {
        page: settings.output.join(PAGE).display().to_string(),
        table: table_path.display().to_string(),
        layer: subject.layer.to_owned(),
        against: subject.against.map(String::from),
        explained,
        methods: tallies,
        unreadable,
    })
}

fn write_page(page: &Page, folder: &Path) -> Result<()> {
    output::write(&folder.join(page_path(page.number)), page.html()?)
}

/// Adds a photo's heatmaps to the table, and to their methods' tallies.
fn record(
    photo: &ExplainedPhoto,
    page: usize,
    table: &mut TableWriter,
    tallies: &mut [Tally],
) -> Result<()> {
    for map in &photo.heatmaps {
        let scored = |part: fn(Faithfulness) -> f32| Cell::from(map.faithfulness.map(part));
        table.row([
            Cell::Text(&photo.file),
            Cell::Text(&photo.label),
            Cell::Number(photo.confidence),
            Cell::Text(map.method.name()),
            Cell::Text(&map.class),
            Cell::Number(map.probability),
            scored(|it| it.score),
            scored(|it| it.deletion),
            scored(|it| it.insertion),
            scored(|it| it.random),
            Cell::Text(&map.overlay),
            Cell::Count(page),
        ])?;
        let tally = tallies.iter_mut().find(|tally| tally.method == map.method);
        if let Some((tally, faithfulness)) = tally.zip(map.faithfulness) {
            tally.add(faithfulness);
        }
    }
    Ok(())
}
