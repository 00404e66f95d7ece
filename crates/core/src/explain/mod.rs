//! Class activation maps: where in a photo the evidence for a class lies.
//!
//! Every method takes the same path. A layer's channels are weighted and summed for each view,
//! negative sums are dropped, and the views' maps are stitched onto the photo. A method's own file
//! gives only the weights.

mod grad_cam;
mod heatmap;

use std::str::FromStr;

use lithoscope_network::graph::Shape;
use lithoscope_network::{LOGITS, Request};
use lithoscope_photos::{Photo, Region, View};
use serde::{Deserialize, Serialize};

use crate::predict::{mean_softmax, pixels};
use crate::{Error, Model, Result};
pub use heatmap::Heatmap;
use heatmap::ViewMap;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    #[default]
    GradCam,
}

impl Method {
    pub const ALL: [Self; 1] = [Self::GradCam];

    pub fn name(self) -> &'static str {
        match self {
            Self::GradCam => "grad-cam",
        }
    }

    /// The name as papers print it.
    pub fn title(self) -> &'static str {
        match self {
            Self::GradCam => "Grad-CAM",
        }
    }

    fn weights(self, evidence: &Evidence, class: usize) -> Result<Vec<f32>> {
        match self {
            Self::GradCam => grad_cam::weights(evidence, class),
        }
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        let found = Self::ALL
            .into_iter()
            .find(|known| letters(known.name()) == letters(name));
        let known = Self::ALL.map(Self::name).join(", ");
        found.ok_or_else(|| format!("there is no method named {name:?}; choose from {known}"))
    }
}

/// A model, and the layer that its heatmaps read.
#[derive(Clone, Copy)]
pub struct Explainer<'a> {
    model: &'a Model,
    layer: &'a str,
    shape: Shape,
}

impl<'a> Explainer<'a> {
    /// With no `layer`, the one that the model names.
    pub fn new(model: &'a Model, layer: Option<&'a str>) -> Result<Self> {
        let usual = model.card().heatmap_layer.as_str();
        let layer = layer.unwrap_or(usual);
        let shape = model.executor().graph().shape_of(layer);
        let shape = shape.map_err(|unknown| Error::Setting(unknown.to_string()))?;
        if shape.pixels() == 1 && layer != usual {
            return Err(Error::Setting(format!(
                "the layer {layer} has one value per channel, so it cannot show where evidence lies; \
                 choose one that is an image, such as {usual}"
            )));
        }
        Ok(Self {
            model,
            layer,
            shape,
        })
    }

    pub fn layer(&self) -> &'a str {
        self.layer
    }

    /// Runs the photo's views once, for any number of heatmaps.
    pub fn examine(self, photo: &Photo) -> Result<Evidence<'a>> {
        self.examine_views(&self.model.card().views.cut(photo))
    }

    fn examine_views(self, views: &[View]) -> Result<Evidence<'a>> {
        let pixels = pixels(views);
        let request = Request {
            views: &pixels,
            values: &[self.layer, LOGITS],
            ..Request::default()
        };
        let mut values = self.model.executor().run(&request)?.values;
        let logits = values[1].data.chunks(self.model.card().classes.len());
        Ok(Evidence {
            explainer: self,
            probabilities: mean_softmax(logits)?.photo,
            regions: views.iter().map(|view| view.region).collect(),
            pixels,
            activations: values.swap_remove(0).data,
        })
    }
}

/// What a model's layer made of one photo.
pub struct Evidence<'a> {
    explainer: Explainer<'a>,
    pub probabilities: Vec<f32>,
    regions: Vec<Region>,
    pixels: Vec<u8>,
    /// `[views, height, width, channels]`.
    activations: Vec<f32>,
}

impl Evidence<'_> {
    /// The map of the whole photo, drawn at `size`.
    pub fn heatmap(&self, method: Method, class: usize, size: (u32, u32)) -> Result<Heatmap> {
        let shape = self.shape();
        let weights = method.weights(self, class)?;
        let views = self
            .activations
            .chunks(shape.elements())
            .zip(weights.chunks(shape.channels));
        let map = |((activations, weights), &region): ((&[f32], &[f32]), _)| {
            let weigh = |pixel: &[f32]| {
                pixel
                    .iter()
                    .zip(weights)
                    .map(|(a, w)| a * w)
                    .sum::<f32>()
                    .max(0.0)
            };
            let values = activations.chunks(shape.channels).map(weigh).collect();
            ViewMap {
                region,
                width: shape.width,
                height: shape.height,
                values,
            }
        };
        let maps: Vec<ViewMap> = views.zip(&self.regions).map(map).collect();
        Ok(Heatmap::stitch(&maps, size))
    }

    fn shape(&self) -> Shape {
        self.explainer.shape
    }

    /// Of a class's logit, with respect to the activations.
    fn gradients(&self, class: usize) -> Result<Vec<f32>> {
        let Explainer { model, layer, .. } = self.explainer;
        let one_hot: Vec<f32> = (0..self.probabilities.len())
            .map(|other| f32::from(other == class))
            .collect();
        let request = Request {
            // A layer inside a block is bypassed by the block's input, which takes the views.
            views: &self.pixels,
            supplied: &[(layer, &self.activations)],
            values: &[],
            gradients: &[layer],
            score_weights: &one_hot.repeat(self.regions.len()),
        };
        Ok(model
            .executor()
            .run(&request)?
            .gradients
            .swap_remove(0)
            .data)
    }
}
