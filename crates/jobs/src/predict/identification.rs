//! What is said of a photo, or of a specimen.

use indexmap::IndexMap;
use lithoscope_core::metrics::{likeliest, mean_probabilities};
use lithoscope_core::{Card, Response};
use serde::Serialize;

/// So many classes are named.
const TOP: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Identification {
    pub file: String,
    #[serde(flatten)]
    pub naming: Naming,
    /// Whether it lies far from all the training photos, so that its class may mean nothing.
    pub unfamiliar: bool,
}

/// One answer from several photos.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SpecimenIdentification {
    pub specimen: String,
    pub files: Vec<String>,
    #[serde(flatten)]
    pub naming: Naming,
    /// Whether most of its photos are.
    pub unfamiliar: bool,
}

/// Probabilities, in a model's words.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Naming {
    /// The likeliest class.
    pub label: String,
    /// Its probability.
    pub confidence: f32,
    /// That of `label`, if the classes have families.
    #[serde(flatten)]
    pub family: Option<Family>,
    /// The three likeliest classes, the answer first.
    pub top: Vec<Candidate>,
    pub probabilities: IndexMap<String, f32>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Family {
    #[serde(rename = "family")]
    pub name: String,
    /// The sum over its classes.
    #[serde(rename = "family_confidence")]
    pub confidence: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Candidate {
    pub label: String,
    pub probability: f32,
}

impl Identification {
    pub(crate) fn new(file: String, card: &Card, response: &Response) -> Self {
        Self {
            file,
            naming: Naming::new(card, &response.probabilities),
            unfamiliar: response.unfamiliar,
        }
    }
}

impl SpecimenIdentification {
    /// `None` if there are no photos.
    pub(crate) fn new(specimen: &str, card: &Card, photos: &[Identification]) -> Option<Self> {
        let row = |photo: &Identification| photo.naming.probabilities.values().copied().collect();
        let rows: Vec<Vec<f32>> = photos.iter().map(row).collect();
        (!photos.is_empty()).then(|| Self {
            specimen: specimen.to_owned(),
            files: photos.iter().map(|photo| photo.file.clone()).collect(),
            naming: Naming::new(card, &mean_probabilities(rows.iter().map(Vec::as_slice))),
            unfamiliar: 2 * photos.iter().filter(|photo| photo.unfamiliar).count() > photos.len(),
        })
    }
}

impl Naming {
    pub(crate) fn new(card: &Card, probabilities: &[f32]) -> Self {
        let answer = likeliest(probabilities);
        let family = card.levels().last().map(|level| {
            let (name, confidence) = level.family_of(answer, probabilities);
            let name = name.to_owned();
            Family { name, confidence }
        });
        let by_class: IndexMap<_, _> = (card.classes.iter().cloned())
            .zip(probabilities.iter().copied())
            .collect();
        let ranked = by_class.clone().sorted_by(|_, a, _, b| b.total_cmp(a));
        let candidate = |(label, probability)| Candidate { label, probability };
        Self {
            label: card.classes[answer].clone(),
            confidence: probabilities[answer],
            family,
            top: ranked.take(TOP).map(candidate).collect(),
            probabilities: by_class,
        }
    }

    /// [`top`](Self::top), as pairs.
    pub(crate) fn ranking(&self) -> Vec<(String, f32)> {
        let pair = |each: &Candidate| (each.label.clone(), each.probability);
        self.top.iter().map(pair).collect()
    }
}
