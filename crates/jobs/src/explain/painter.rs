//! Draws and writes one photo's pictures.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lithoscope_core::Card;
use lithoscope_core::explain::{Explainer, Method};
use lithoscope_photos::{Photo, Unreadable};
use lithoscope_report::explanations::{Map, Panel, Subject};
use lithoscope_report::picture;

use super::{ExplainSettings, ExplainedPhoto, HeatmapFile, Targets};
use crate::{Naming, Result, output};

/// A heatmap has a few dozen cells a side, so a larger picture would show no more.
const PICTURE_SIDE: u32 = 1024;

pub(super) struct Painter<'a> {
    pub settings: &'a ExplainSettings,
    pub card: &'a Card,
    pub subject: Subject<'a>,
    pub explainer: Explainer<'a>,
    pub methods: &'a IndexSet<Method>,
    pub targets: Targets,
    /// As they appear in file names.
    pub class_names: Vec<String>,
    pub folder: PathBuf,
}

type Painted = (ExplainedPhoto, Panel);

impl Painter<'_> {
    /// An unreadable photo stops only itself; any other failure stops the job.
    pub fn open_and_paint(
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
        let answer = Naming::new(self.card, &evidence.response.probabilities);
        let canvas = photo.thumbnail(PICTURE_SIDE);
        let mut panel = Panel {
            file: file.display().to_string(),
            ranking: answer.ranking(),
            picture: format!("{stem}.jpg"),
            figure: format!("{stem}.svg"),
            size: canvas.dimensions(),
            maps: Vec::new(),
        };
        let jpeg = picture::jpeg(&canvas)?;
        self.write(&panel.picture, &jpeg)?;

        let (mut heatmaps, mut overlays) = (Vec::new(), Vec::new());
        for target in self.targets.of(&evidence.response.probabilities) {
            for &method in self.methods {
                let explanation = evidence.explain(method, target)?;
                let heatmap = explanation.heatmap(panel.size);
                let overlay = picture::overlay(&canvas, &heatmap);
                let class = &self.class_names[target.class];
                let name = format!("{stem}.{}.{class}", method.name());
                let map = Map {
                    method,
                    class: self.card.classes[target.class].clone(),
                    probability: evidence.response.probabilities[target.class],
                    overlay: format!("{name}.png"),
                    colours: picture::colours_data_uri(&explanation, panel.size)?,
                    blank: explanation.is_blank(),
                    partial: heatmap.is_partial(),
                    faithfulness: match self.settings.no_score {
                        true => None,
                        false => evidence.faithfulness(&explanation)?,
                    },
                };
                let raw = (self.settings.raw)
                    .then(|| self.write(&format!("{name}.npy"), &picture::npy(&heatmap)));
                heatmaps.push(HeatmapFile {
                    method,
                    class: map.class.clone(),
                    probability: map.probability,
                    blank: map.blank,
                    faithfulness: map.faithfulness,
                    overlay: self.write(&map.overlay, &picture::png(&overlay)?)?,
                    raw: raw.transpose()?,
                });
                overlays.push(picture::jpeg_data_uri(&overlay)?);
                panel.maps.push(map);
            }
        }
        let figure = panel.figure(self.subject, &picture::data_uri(&jpeg), &overlays)?;
        let explained = ExplainedPhoto {
            file: panel.file.clone(),
            label: answer.label,
            confidence: answer.confidence,
            views: evidence.regions,
            figure: self.write(&panel.figure, figure.as_bytes())?,
            heatmaps,
        };
        Ok((explained, panel))
    }

    /// Returns the file's path.
    fn write(&self, name: &str, contents: &[u8]) -> Result<String> {
        let path = self.folder.join(name);
        output::write_picture(&path, contents)?;
        Ok(path.display().to_string())
    }
}
