//! Class activation maps: where in a photo the evidence for a class lies.
//!
//! An [`Explainer`] runs a photo once, into its [`Evidence`]. Every [`Method`] then takes the same
//! path: a layer's channels are weighted and summed for each view into an [`Explanation`], which
//! can be drawn as a [`Heatmap`] of any size, and scored for its [`Faithfulness`]. A method's own
//! file gives only the weights.

mod ablation_cam;
mod distraction;
mod evidence;
mod faithfulness;
mod grad_cam;
mod grad_cam_plus_plus;
mod heatmap;
mod hires_cam;
mod layer_cam;
mod method;
mod score_cam;
#[cfg(test)]
mod tests;

use lithoscope_network::graph::Shape;
use lithoscope_photos::Photo;

use crate::{Error, Model, Result};
pub use distraction::{Distraction, Ground, Sighting, distractions};
pub use evidence::Evidence;
pub use faithfulness::{Faithfulness, Standing};
pub use heatmap::{Explanation, Heatmap};
pub use method::Method;

/// What a heatmap shows the evidence for. Classes are counted in the model's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub class: usize,
    /// The class that it is preferred to: why granite rather than diorite.
    pub against: Option<usize>,
}

impl From<usize> for Target {
    fn from(class: usize) -> Self {
        Self {
            class,
            against: None,
        }
    }
}

impl Target {
    /// The class's logit, less its rival's.
    fn score(self, logits: &[f32]) -> f32 {
        logits[self.class] - self.against.map_or(0.0, |rival| logits[rival])
    }

    /// The class's probability, or its share of the two classes'.
    fn probability(self, probabilities: &[f32]) -> f32 {
        let own = probabilities[self.class];
        let share = |rival: usize| own / (own + probabilities[rival]).max(f32::MIN_POSITIVE);
        self.against.map_or(own, share)
    }
}

/// A model, and the layer that its heatmaps read.
#[derive(Clone)]
pub struct Explainer<'a> {
    model: &'a Model,
    /// The layer, then the values that go round it.
    kept: Vec<&'a str>,
    shape: Shape,
}

impl<'a> Explainer<'a> {
    /// With no `layer`, the one that the model names.
    pub fn new(model: &'a Model, layer: Option<&'a str>) -> Result<Self> {
        let usual = model.card().heatmap_layer.as_str();
        let (layer, graph) = (layer.unwrap_or(usual), model.executor().graph());
        let misnamed = |error: lithoscope_network::Error| Error::Setting(error.to_string());
        let shape = graph.shape_of(layer).map_err(misnamed)?;
        if shape.height == 1 && layer != usual {
            return Err(Error::Setting(format!(
                "the layer {layer} is not an image, so it cannot show where evidence lies; \
                 choose one that is, such as {usual}"
            )));
        }
        let bypasses = graph.bypasses(layer).map_err(misnamed)?;
        Ok(Self {
            model,
            kept: [vec![layer], bypasses].concat(),
            shape,
        })
    }

    pub fn layer(&self) -> &'a str {
        self.kept[0]
    }

    /// Runs the photo's views once, for its answer and any number of heatmaps.
    pub fn examine(&self, photo: &Photo) -> Result<Evidence<'a>> {
        Evidence::new(self.clone(), &self.model.card().views.cut(photo))
    }
}
