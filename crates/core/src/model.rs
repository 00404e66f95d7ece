//! A network with all that is needed to use it, as one safetensors file.

use std::collections::BTreeSet;
use std::path::Path;

use lithoscope_network::graph::Normalization;
use lithoscope_network::{
    Architecture, CpuExecutor, EMBEDDING, Error as NetworkError, Executor, GraphSettings,
    Precision, Tensor, Weights, to_onnx,
};
use lithoscope_photos::{Fingerprint, Scale, Tiling, ViewSettings};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::device::Workload;
use crate::references::References;
use crate::{Calibration, Device, Error, Level, Result};

/// Raised when an older Lithoscope would misread a new file.
const FORMAT: u32 = 1;
/// The tensor of the heatmap layer's values for a typical view, which a frozen network has.
pub(crate) const TYPICAL: &str = "typical";

/// Immutable, and usable from several threads at once.
pub struct Model {
    card: Card,
    cpu: CpuExecutor,
    /// Where there is one, it runs the network.
    gpu: Option<Box<dyn Executor>>,
    references: References,
    typical: Option<Tensor>,
    precision: Precision,
}

/// What a model holds besides its weights. It has no date, time or path, so that equal trainings
/// give equal files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Card {
    pub architecture: Architecture,
    /// In the order of the network's scores.
    pub classes: Vec<String>,
    /// For each class, the levels above it, joined by `/`; empty where it has none.
    pub families: Vec<String>,
    pub views: ViewSettings,
    /// Of its training photos, if it had any.
    pub scale: Option<Scale>,
    pub normalization: Normalization,
    /// Of a frozen network's head; 0 for a network that was fine-tuned.
    pub landmarks: usize,
    #[serde(flatten)]
    pub calibration: Calibration,
    /// The layer that its heatmaps read by default.
    pub heatmap_layer: String,
    /// Whether it learned from photos drawn by a program.
    pub synthetic: bool,
    /// Of the photos that shaped it: the training and validation parts.
    pub fingerprints: Vec<Fingerprint>,
}

#[derive(Serialize, Deserialize)]
struct Metadata<T> {
    format: u32,
    #[serde(flatten)]
    card: T,
}

impl Card {
    /// Of a network that has learned from nothing.
    pub fn new(architecture: Architecture, classes: Vec<String>, views: ViewSettings) -> Self {
        Self {
            architecture,
            families: vec![String::new(); classes.len()],
            views,
            scale: None,
            normalization: architecture.settings(classes.len()).normalization,
            landmarks: 0,
            calibration: Calibration::default(),
            heatmap_layer: architecture.evidence_layer().to_owned(),
            synthetic: false,
            fingerprints: Vec::new(),
            classes,
        }
    }

    /// The coarser ways to name its classes, coarsest first.
    pub fn levels(&self) -> Vec<Level> {
        Level::all(&self.classes, &self.families)
    }

    /// Whether its heatmap of an even texture shows four patches: a CNN favours each view's middle.
    pub fn marks_quarters(&self) -> bool {
        self.views.tiles == Tiling::Quarters && !self.architecture.is_frozen()
    }

    pub(crate) fn graph_settings(&self) -> GraphSettings {
        GraphSettings {
            size: self.views.size as usize,
            normalization: self.normalization,
            landmarks: self.landmarks,
            ..self.architecture.settings(self.classes.len())
        }
    }

    fn from_metadata(json: Option<String>) -> std::result::Result<Self, String> {
        let json = json.ok_or(
            "it holds weights but no classes, so `lithoscope train` did not write it; to start \
             a training from it, pass it as --weights",
        )?;
        let damaged = |error| format!("its description is damaged ({error})");
        let Metadata { format, card: () } = serde_json::from_str(&json).map_err(damaged)?;
        if format > FORMAT {
            return Err(format!(
                "it is in format {format}, and this Lithoscope reads up to {FORMAT}; install a newer one"
            ));
        }
        let card: Self = serde_json::from_str(&json).map_err(damaged)?;
        match card.flaw() {
            None => Ok(card),
            Some(flaw) => Err(format!("its description is damaged ({flaw})")),
        }
    }

    /// What would give wrong answers, and not an error, if it were used.
    fn flaw(&self) -> Option<&'static str> {
        let is_positive = |value: f32| value.is_normal() && value > 0.0;
        let rules = [
            (
                self.families.len() == self.classes.len(),
                "a class lacks its family",
            ),
            (
                BTreeSet::from_iter(&self.classes).len() == self.classes.len(),
                "two classes have one name",
            ),
            (
                self.calibration.temperature.is_none_or(is_positive),
                "the temperature is not above 0",
            ),
            (
                self.normalization.deviation.into_iter().all(is_positive),
                "a deviation is not above 0",
            ),
            (
                self.scale.is_none_or(|it| it.size.0.min(it.size.1) > 0),
                "its photos have no size",
            ),
        ];
        rules
            .into_iter()
            .find_map(|(holds, flaw)| (!holds).then_some(flaw))
    }
}

impl Model {
    pub fn new(card: Card, weights: &Weights, precision: Precision) -> Result<Self> {
        let mut graph = card.architecture.graph(&card.graph_settings())?;
        if let Some(temperature) = card.calibration.temperature {
            graph = graph.with_temperature(temperature)?;
        }
        let channels = graph.shape_of(EMBEDDING)?.elements();
        let references = match weights.tensors.get(References::NAME) {
            None => References::default(),
            Some(tensor) => References::from_tensor(tensor, channels).ok_or_else(|| {
                NetworkError::WrongWeights("the references are damaged".to_owned())
            })?,
        };
        let typical = weights.tensors.get(TYPICAL).cloned();
        let elements = graph.shape_of(&card.heatmap_layer)?.elements();
        if typical.as_ref().is_some_and(|it| it.data.len() != elements) {
            let problem = "the typical view is damaged".to_owned();
            return Err(NetworkError::WrongWeights(problem).into());
        }
        Ok(Self {
            typical,
            card,
            cpu: CpuExecutor::new(graph, weights, precision)?,
            gpu: None,
            references,
            precision,
        })
    }

    /// With this calibration in place of its own.
    pub fn calibrated(self, calibration: Calibration) -> Result<Self> {
        let (weights, precision) = (self.weights(), self.precision);
        let device = self.gpu.map_or(Device::Cpu, |_| Device::Gpu);
        drop(self.cpu);
        let card = Card {
            calibration,
            ..self.card
        };
        Self::new(card, &weights, precision)?.on(device)
    }

    /// On the device that suits so many photos, each seen so many times; with the reason, if
    /// there was a choice.
    pub fn placed(
        self,
        device: Device,
        photos: usize,
        passes: usize,
    ) -> Result<(Self, Option<String>)> {
        let work = Workload {
            views: photos as f64 * (passes * self.card.views.tiles.most_views()) as f64,
            learns: false,
        };
        let (device, reason) = device.choose(self.cpu.graph(), self.precision, work)?;
        Ok((self.on(device)?, reason))
    }

    pub(crate) fn on(self, device: Device) -> Result<Self> {
        let open = || {
            device.executor(
                self.cpu.graph().clone(),
                &self.cpu.weights(),
                self.precision,
            )
        };
        let gpu = (device == Device::Gpu).then(open).transpose()?;
        Ok(Self { gpu, ..self })
    }

    pub(crate) fn remembering(self, references: References) -> Self {
        Self { references, ..self }
    }

    pub fn open(path: &Path, precision: Precision) -> Result<Self> {
        let unusable = |problem| Error::Model {
            path: path.to_owned(),
            problem,
        };
        let (bytes, damaged) = (crate::error::read(path)?, |error: NetworkError| {
            unusable(error.to_string())
        });
        // The format comes first, since a later one may have another checksum.
        let metadata = Weights::metadata(&bytes).map_err(damaged)?;
        let card = Card::from_metadata(metadata).map_err(unusable)?;
        let weights = Weights::from_safetensors(&bytes).map_err(damaged)?;
        drop(bytes);
        Self::new(card, &weights, precision).map_err(|error| unusable(error.to_string()))
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.weights().to_safetensors(&self.metadata())?)
    }

    /// An ONNX file from views to calibrated probabilities. Its metadata's values are JSON.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let metadata = [
            ("architecture", json!(self.card.architecture)),
            ("classes", json!(self.card.classes)),
            ("families", json!(self.card.families)),
            ("views", json!(self.card.views)),
            ("synthetic", json!(self.card.synthetic)),
        ];
        let metadata = metadata.map(|(key, value)| (key, value.to_string()));
        Ok(to_onnx(self.cpu.graph(), &self.cpu.weights(), &metadata)?)
    }

    pub(crate) fn metadata(&self) -> String {
        let metadata = Metadata {
            format: FORMAT,
            card: &self.card,
        };
        serde_json::to_string(&metadata).expect("a card's values are JSON's")
    }

    pub fn card(&self) -> &Card {
        &self.card
    }

    pub(crate) fn references(&self) -> &References {
        &self.references
    }

    /// What evidence at this layer is measured from: nothing, where that is zero.
    pub(crate) fn typical(&self, layer: &str) -> &[f32] {
        let typical = self.typical.as_ref();
        let typical = typical.filter(|_| layer == self.card.heatmap_layer);
        typical.map_or(&[], |tensor| &tensor.data)
    }

    pub(crate) fn weights(&self) -> Weights {
        let mut weights = self.cpu.weights();
        let others = [
            (References::NAME, self.references.to_tensor()),
            (TYPICAL, self.typical.clone()),
        ];
        for (name, tensor) in others {
            (weights.tensors).extend(tensor.map(|tensor| (name.to_owned(), tensor)));
        }
        weights
    }

    pub(crate) fn executor(&self) -> &dyn Executor {
        self.gpu.as_deref().unwrap_or(&self.cpu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_not_ours_to_read_says_why() {
        for (metadata, expected) in [
            (None, "pass it as --weights"),
            (
                Some(r#"{"format": 2, "architecture": "yet-unknown"}"#),
                "install a newer one",
            ),
            (Some(r#"{"format": 1}"#), "missing field"),
        ] {
            let problem = Card::from_metadata(metadata.map(String::from)).unwrap_err();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
