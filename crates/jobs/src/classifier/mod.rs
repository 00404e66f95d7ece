//! A model that stays open, and answers for photos in memory.

mod batch;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lithoscope_core::explain::{Evidence, Explainer, Explanation, Method};
use lithoscope_core::{Card, Device, Model, Precision, Response};
use lithoscope_photos::{Photo, group_photos};
use lithoscope_report::picture;
use lithoscope_report::table::read_csv;
use serde::{Deserialize, Serialize};

use crate::explain::Targets;
use crate::predict::Table;
use crate::run_folder::{REFERENCES, open_model};
use crate::runs::trained_in;
use crate::{By, Error, Identification, Naming, Prediction, Result, SpecimenIdentification};
pub use batch::{Drawing, Input};

const SIMILAR: usize = 6;
const PICTURE_SIDE: u32 = 800;

pub struct Classifier {
    pub(crate) model: Model,
    /// The file and the label of each photo that the model remembers, where its run is at hand.
    references: Vec<[String; 2]>,
}

/// What to draw a heatmap of.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Question {
    pub method: Method,
    /// By default, the photo's answer.
    pub class: Option<String>,
    pub against: Option<String>,
}

/// A photo's answer, with its evidence.
#[derive(Debug, Clone, Serialize)]
pub struct Examination {
    #[serde(flatten)]
    pub identification: Identification,
    /// The upright photo, as a data URI.
    pub picture: String,
    pub heatmap: Colours,
    /// The nearest first.
    pub similar: Vec<Similar>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Colours {
    pub method: Method,
    pub class: String,
    /// Whether nothing in the photo speaks for the class.
    pub blank: bool,
    /// A data URI, to be stretched over the photo.
    pub colours: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Similar {
    pub file: String,
    pub label: String,
    pub distance: f32,
}

/// The part of an [`Identification`] from which the rest follows.
#[derive(Debug, Clone, Deserialize)]
pub struct Answered {
    pub file: String,
    pub probabilities: IndexMap<String, f32>,
    pub unfamiliar: bool,
}

impl Classifier {
    /// From a run folder or a model file. Its work is not known yet, so `Auto` takes the CPU.
    pub fn open(path: &Path, precision: Precision, device: Device) -> Result<Self> {
        let (rows, origin) = (read_csv(&path.join(REFERENCES)), trained_in(path));
        let placed = |[file, label]: [String; 2]| [origin.join(file).display().to_string(), label];
        Ok(Self {
            model: open_model(path, precision)?.placed(device, 0, 0)?.0,
            references: rows.into_iter().flatten().map(placed).collect(),
        })
    }

    pub fn card(&self) -> &Card {
        self.model.card()
    }

    /// From the bytes of a file.
    pub fn decode(&self, bytes: &[u8]) -> Result<Photo> {
        Ok(Photo::decode(bytes, self.card().views.photo_side())?)
    }

    pub fn identify(&self, name: String, photo: &Photo) -> Result<Identification> {
        let response = self.model.respond(photo)?;
        Ok(Identification::new(name, self.card(), &response))
    }

    pub fn examine(&self, name: String, photo: &Photo, question: &Question) -> Result<Examination> {
        let card = self.card();
        let explain = || -> Result<_> {
            let (evidence, explanation) = self.explain(photo, question)?;
            let heatmap = Colours {
                method: question.method,
                class: card.classes[explanation.target.class].clone(),
                blank: explanation.is_blank(),
                colours: picture::colours_data_uri(&explanation, photo.pixels.dimensions())?,
            };
            Ok((evidence.response, heatmap))
        };
        let picture = || picture::jpeg_data_uri(&photo.thumbnail(PICTURE_SIDE));
        let (explained, picture) = rayon::join(explain, picture);
        let (response, heatmap) = explained?;
        Ok(Examination {
            identification: Identification::new(name, card, &response),
            picture: picture?,
            heatmap,
            similar: self.similar(&response),
        })
    }

    /// One answer for each specimen that the photos' names show, or with `together` for them all.
    pub fn join(
        &self,
        answers: &[Answered],
        together: bool,
    ) -> Result<Vec<SpecimenIdentification>> {
        let photos = self.restore(answers)?;
        // Only names count here, so none may lead to a real folder.
        let name = |photo: &Identification| {
            let names = photo.file.split(['/', '\\', ':']);
            PathBuf::from_iter(["photos"].into_iter().chain(names.filter(|it| *it != "..")))
        };
        let groups = match together {
            true => vec![("This specimen".to_owned(), (0..photos.len()).collect())],
            false => group_photos(&Vec::from_iter(photos.iter().map(name)), None)?.specimens,
        };
        let join = |(name, members): (String, Vec<usize>)| {
            let frames = Vec::from_iter(members.into_iter().map(|at| photos[at].clone()));
            SpecimenIdentification::new(&name, self.card(), &frames)
        };
        Ok(groups.into_iter().filter_map(join).collect())
    }

    /// As `predict` writes one: a row per photo, or with `together` one for their specimen.
    pub fn write_table(&self, path: &Path, answers: &[Answered], together: bool) -> Result<()> {
        let (by, rows) = match together {
            true => (
                By::Specimen,
                Vec::from_iter(
                    self.join(answers, true)?
                        .into_iter()
                        .map(Prediction::Specimen),
                ),
            ),
            false => (
                By::Photo,
                Vec::from_iter(
                    self.restore(answers)?
                        .into_iter()
                        .map(Prediction::Identified),
                ),
            ),
        };
        let mut table = Table::create(path, self.card(), by)?;
        rows.iter().try_for_each(|row| table.add(row))?;
        table.finish()
    }

    fn explain(&self, photo: &Photo, question: &Question) -> Result<(Evidence<'_>, Explanation)> {
        let (class, against) = (question.class.as_deref(), question.against.as_deref());
        let targets = Targets::new(&self.card().classes, class, against)?;
        let evidence = Explainer::new(&self.model, None)?.examine(photo)?;
        let [target] = targets.of(&evidence.response.probabilities)[..] else {
            return Err(Error::Usage(
                "this gives one heatmap; ask for each class in turn".to_owned(),
            ));
        };
        let explanation = evidence.explain(question.method, target)?;
        Ok((evidence, explanation))
    }

    fn similar(&self, response: &Response) -> Vec<Similar> {
        let named = |(index, distance): (usize, f32)| {
            let [file, label] = self.references.get(index)?.clone();
            Some(Similar {
                file,
                label,
                distance,
            })
        };
        let nearest = self.model.nearest(response, SIMILAR).into_iter();
        nearest.filter_map(named).collect()
    }

    fn restore(&self, answers: &[Answered]) -> Result<Vec<Identification>> {
        let restore = |answer: &Answered| {
            let classes = self.card().classes.iter();
            let found = classes.map(|class| answer.probabilities.get(class).copied());
            let foreign = || Error::Usage(format!("{} has another model's answer", answer.file));
            let probabilities = found.collect::<Option<Vec<_>>>().ok_or_else(foreign)?;
            Ok(Identification {
                file: answer.file.clone(),
                naming: Naming::new(self.card(), &probabilities),
                unfamiliar: answer.unfamiliar,
            })
        };
        answers.iter().map(restore).collect()
    }
}

/// A photo's file as a JPEG of at most `side` pixels each way, which any browser shows.
pub fn thumbnail(file: &Path, side: u32) -> Result<Vec<u8>> {
    Ok(picture::jpeg(&Photo::open(file, side)?.thumbnail(side))?)
}
