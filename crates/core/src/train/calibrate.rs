//! From a fine-tuned network to a model that knows how sure to be.

use lithoscope_photos::{Entry, Part};

use super::Training;
use crate::progress::{Observer, Progress, report};
use crate::references::{self, References};
use crate::{Calibration, Model, Response, Result, Trial};

impl<'a> Training<'a> {
    /// The training photos that its model remembers.
    pub fn references(&self) -> Vec<&'a Entry> {
        let entries = &self.collection.entries;
        let chosen = references::choose(entries, self.split.indices(Part::Train));
        chosen.into_iter().map(|index| &entries[index]).collect()
    }

    /// Gives what [`run`](Self::run) returned its references, and calibrates it on the validation
    /// part, if there is one.
    pub fn calibrate(&self, model: Model, observer: Observer) -> Result<Model> {
        let (remembered, validation) = (self.references(), self.entries(Part::Validation));
        let files = Vec::from_iter(remembered.iter().chain(&validation).map(|each| &each.file));
        let mut responses: Vec<Response> = Vec::new();
        for prediction in model.predict(&files, self.cache) {
            responses.push(prediction??);
            let (done, total) = (responses.len(), files.len());
            report(observer, Progress::Photos { done, total })?;
        }
        let mut held_out = responses.split_off(remembered.len());
        let embeddings = Vec::from_iter(responses.into_iter().map(|each| each.embedding));
        let references = References::new(&embeddings);
        for response in &mut held_out {
            response.distance = references.distance(&response.embedding);
        }

        let specimens = Vec::from_iter(remembered.iter().map(|entry| entry.specimen));
        let calibration = Calibration {
            temperature: None,
            limit: references.limit(&specimens),
        };
        let trials = Vec::from_iter(validation.into_iter().zip(&held_out).map(Trial::of));
        model
            .remembering(references)
            .calibrated(calibration.refined(&trials))
    }
}
