//! `explain`: heatmaps of the evidence in each photo, and a page that shows them.

use std::path::{Path, PathBuf};

use lithoscope_core::explain::{Explainer, Method};
use lithoscope_core::metrics::likeliest;
use lithoscope_core::{Card, Precision};
use lithoscope_photos::{Photo, Tiling, Unreadable, find_photos};
use lithoscope_report::explanations::{Explanations, Overlay, Panel};
use lithoscope_report::picture;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Error, Identification, Observer, Result, Stage, file_names, output};

const PAGE: &str = "explanations.html";
const PICTURES: &str = "heatmaps";
/// A heatmap has a few dozen cells a side, so a larger picture would show no more.
const PICTURE_SIDE: u32 = 1024;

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
    pub layer: Option<String>,
    /// Also write each heatmap as a NumPy array.
    pub raw: bool,
    pub precision: Precision,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExplainResult {
    pub page: String,
    pub layer: String,
    pub photos: Vec<ExplainedPhoto>,
    pub unreadable: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExplainedPhoto {
    pub file: String,
    pub label: String,
    pub confidence: f32,
    pub heatmaps: Vec<HeatmapFile>,
}

#[derive(Debug, Clone, Serialize)]
pub struct HeatmapFile {
    pub method: Method,
    pub class: String,
    pub overlay: String,
    pub raw: Option<String>,
}

pub fn explain(settings: &ExplainSettings, observer: Observer) -> Result<ExplainResult> {
    let model = open_model(&settings.model, settings.precision)?;
    let card = model.card();
    let painter = Painter {
        card,
        explainer: Explainer::new(&model, settings.layer.as_deref())?,
        methods: if settings.methods.is_empty() {
            &[Method::GradCam]
        } else {
            &settings.methods
        },
        classes: settings
            .class
            .as_deref()
            .map(|name| named_classes(card, name))
            .transpose()?,
        class_names: file_names::distinct(&card.classes),
        folder: settings.output.join(PICTURES),
        raw: settings.raw,
    };
    let found = find_photos(&settings.photos)?;
    output::create_picture_folder(&painter.folder)?;

    let stems = file_names::distinct(
        found
            .files
            .iter()
            .map(|file| file.file_stem().unwrap_or_default().to_string_lossy()),
    );
    let files: Vec<_> = found.files.iter().zip(&stems).collect();
    let mut outcomes: Vec<_> = found.unreadable.iter().cloned().map(Err).collect();
    let total = outcomes.len() + files.len();
    // In groups, because a thread that waits inside the network may start another photo.
    for group in files.chunks(8 * rayon::current_num_threads()) {
        let painted = group
            .par_iter()
            .map(|(file, stem)| painter.open_and_paint(file, stem));
        outcomes.extend(painted.collect::<Result<Vec<_>>>()?);
        observer.progress(Stage::Explaining, outcomes.len(), total)?;
    }

    let unreadable: Vec<String> = outcomes
        .iter()
        .filter_map(|outcome| Some(outcome.as_ref().err()?.to_string()))
        .collect();
    unreadable.iter().for_each(|problem| observer.warn(problem));
    let (photos, panels): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().unzip();
    if photos.is_empty() {
        return Err(Error::NothingReadable);
    }
    let (page, layer) = (settings.output.join(PAGE), painter.explainer.layer());
    let explanations = Explanations {
        synthetic: card.synthetic,
        quarters: card.views.tiles == Tiling::Quarters,
        network: card.architecture.title(),
        layer,
        folder: PICTURES,
        panels: &panels,
        unreadable: &unreadable,
    };
    output::write(&page, explanations.html()?)?;
    Ok(ExplainResult {
        page: page.display().to_string(),
        layer: layer.to_owned(),
        photos,
        unreadable,
    })
}

fn named_classes(card: &Card, name: &str) -> Result<Vec<usize>> {
    let key = lithoscope_photos::text::fold(name);
    match card
        .classes
        .iter()
        .position(|class| lithoscope_photos::text::fold(class) == key)
    {
        _ if key == "all" => Ok((0..card.classes.len()).collect()),
        Some(class) => Ok(vec![class]),
        None => Err(Error::Usage(format!(
            "the model has no class named {name:?}; choose from all, {}",
            card.classes.join(", ")
        ))),
    }
}

/// Draws and writes one photo's pictures.
struct Painter<'a> {
    card: &'a Card,
    explainer: Explainer<'a>,
    methods: &'a [Method],
    /// `None` for each photo's own answer.
    classes: Option<Vec<usize>>,
    /// As they appear in file names.
    class_names: Vec<String>,
    folder: PathBuf,
    raw: bool,
}

type Painted = (ExplainedPhoto, Panel);

impl Painter<'_> {
    /// An unreadable photo stops only itself; any other failure stops the job.
    fn open_and_paint(
        &self,
        file: &Path,
        stem: &str,
    ) -> Result<std::result::Result<Painted, Unreadable>> {
        match Photo::open(file, self.card.views.photo_side()) {
            Ok(photo) => self.paint(&photo, file, stem).map(Ok),
            Err(unreadable) => Ok(Err(unreadable)),
        }
    }

    fn paint(&self, photo: &Photo, file: &Path, stem: &str) -> Result<Painted> {
        let evidence = self.explainer.examine(photo)?;
        let answer = Identification::new(file, &self.card.classes, &evidence.probabilities);
        let canvas = photo.thumbnail(PICTURE_SIDE);
        let mut panel = Panel {
            file: answer.file.clone(),
            ranking: answer.ranking(3),
            picture: format!("{stem}.jpg"),
            size: canvas.dimensions(),
            overlays: Vec::new(),
        };
        self.write(&panel.picture, &picture::jpeg(&canvas)?)?;

        let mut heatmaps = Vec::new();
        for &class in self
            .classes
            .as_deref()
            .unwrap_or(&[likeliest(&evidence.probabilities)])
        {
            for &method in self.methods {
                let heatmap = evidence.heatmap(method, class, panel.size)?;
                let name = format!("{stem}.{}.{}", method.name(), self.class_names[class]);
                let overlay = Overlay {
                    picture: format!("{name}.png"),
                    method: method.title(),
                    class: self.card.classes[class].clone(),
                    probability: evidence.probabilities[class],
                    blank: heatmap.is_blank(),
                };
                let raw = self
                    .raw
                    .then(|| self.write(&format!("{name}.npy"), &picture::npy(&heatmap)));
                heatmaps.push(HeatmapFile {
                    method,
                    class: overlay.class.clone(),
                    overlay: self.write(
                        &overlay.picture,
                        &picture::png(&picture::overlay(&canvas, &heatmap))?,
                    )?,
                    raw: raw.transpose()?,
                });
                panel.overlays.push(overlay);
            }
        }
        let Identification {
            file,
            label,
            confidence,
            ..
        } = answer;
        Ok((
            ExplainedPhoto {
                file,
                label,
                confidence,
                heatmaps,
            },
            panel,
        ))
    }

    /// Returns the file's path.
    fn write(&self, name: &str, contents: &[u8]) -> Result<String> {
        let path = self.folder.join(name);
        output::write_picture(&path, contents)?;
        Ok(path.display().to_string())
    }
}
