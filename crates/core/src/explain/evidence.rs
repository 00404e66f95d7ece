//! What a model made of one photo, and the questions that methods put to it.

use std::cell::OnceCell;

use lithoscope_network::graph::Shape;
use lithoscope_network::{Ablation, EMBEDDING, Executor, LOGITS, Request};
use lithoscope_photos::{Region, View};
use rayon::prelude::*;

use super::faithfulness::Baseline;
use super::{Explainer, Explanation, Method, Target};
use crate::predict::pixels;
use crate::{Response, Result};

/// The bytes of altered views that wait for each thread: 64 views of 224 pixels.
const BYTES_PER_THREAD: usize = 10 << 20;

/// One photo's answer and activations. Costly passes are kept, and serve every class.
pub struct Evidence<'a> {
    explainer: Explainer<'a>,
    pub response: Response,
    /// The ground that each view covers.
    pub regions: Vec<Region>,
    pub(super) pixels: Vec<u8>,
    /// The explainer's kept values, each `[views, height, width, channels]`.
    values: Vec<Vec<f32>>,
    /// The first of them less a typical view's, where the model has one.
    departures: Option<Vec<f32>>,
    pub(super) masked_logits: OnceCell<Vec<f32>>,
    ablated_logits: OnceCell<Vec<f32>>,
    pub(super) baseline: OnceCell<Baseline>,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(explainer: Explainer<'a>, views: &[View]) -> Result<Self> {
        let pixels = pixels(views);
        let request = Request {
            views: &pixels,
            values: &[&explainer.kept[..], &[EMBEDDING, LOGITS]].concat(),
            ..Request::default()
        };
        let outputs = explainer.model.executor().run(&request)?;
        let mut values: Vec<_> = outputs.values.into_iter().map(|each| each.data).collect();
        let logits = values.pop().expect("the logits were asked for last");
        let features = values.pop().expect("the embedding was asked for");
        let response = explainer.model.response(logits, &features)?;
        let typical = explainer.model.typical(explainer.layer());
        let pairs = values[0].iter().zip(typical.iter().cycle());
        Ok(Self {
            departures: (!typical.is_empty()).then(|| pairs.map(|(a, usual)| a - usual).collect()),
            explainer,
            response,
            regions: views.iter().map(|view| view.region).collect(),
            pixels,
            values,
            masked_logits: OnceCell::new(),
            ablated_logits: OnceCell::new(),
            baseline: OnceCell::new(),
        })
    }

    /// # Panics
    /// If the model has no such class.
    pub fn explain(&self, method: Method, target: impl Into<Target>) -> Result<Explanation> {
        let (shape, target) = (self.shape(), target.into());
        let weights = method.weights(self, target)?;
        let views = (self.activations()).zip(weights.chunks(weights.len() / self.regions.len()));
        let cells = views.flat_map(|(activations, weights)| {
            let pixels = activations.chunks(shape.channels);
            let pairs = pixels.zip(weights.chunks(shape.channels).cycle());
            pairs.map(|(pixel, weights)| pixel.iter().zip(weights).map(|(a, w)| a * w).sum())
        });
        let least = if method.weighs_against() {
            f32::MIN
        } else {
            0.0
        };
        let cells = cells.map(|cell: f32| cell.max(least));
        let regions = self.regions.clone();
        Ok(Explanation::new(target, regions, shape, cells.collect()))
    }

    pub(super) fn shape(&self) -> Shape {
        self.explainer.shape
    }

    pub(super) fn view_shape(&self) -> Shape {
        self.executor().graph().view_shape()
    }

    pub(super) fn classes(&self) -> usize {
        self.response.probabilities.len()
    }

    /// The colour that the network takes for zero.
    pub(super) fn grey(&self) -> [f32; 3] {
        let mean = self.explainer.model.card().normalization.mean;
        mean.map(|level| 255.0 * level)
    }

    fn executor(&self) -> &'a dyn Executor {
        self.explainer.model.executor()
    }

    /// For each view, `[pixels, channels]`.
    pub(super) fn activations(&self) -> std::slice::Chunks<'_, f32> {
        let values = self.departures.as_ref().unwrap_or(&self.values[0]);
        values.chunks(self.shape().elements())
    }

    /// Of the target's score with respect to the activations, `[views, pixels, channels]`.
    /// Nothing below the layer is run.
    pub(super) fn gradients(&self, target: Target) -> Result<Vec<f32>> {
        let mut weights = vec![0.0; self.classes()];
        weights[target.class] += 1.0;
        target.against.inspect(|&rival| weights[rival] -= 1.0);
        let names = self.explainer.kept.iter().copied();
        let supplied: Vec<_> = names.zip(self.values.iter().map(Vec::as_slice)).collect();
        let request = Request {
            supplied: &supplied,
            gradients: &[self.explainer.layer()],
            score_weights: &weights.repeat(self.regions.len()),
            ..Request::default()
        };
        Ok(self.executor().run(&request)?.gradients.remove(0).data)
    }

    /// With each channel zeroed in turn, and last with none: `[views, channels + 1, classes]`.
    pub(super) fn ablated_logits(&self) -> Result<&[f32]> {
        let views = self.regions.len();
        let of_view = |view| {
            let values = self.values.iter().map(|values| {
                let each = values.len() / views;
                &values[view * each..][..each]
            });
            let supplied: Vec<_> = self.explainer.kept.iter().copied().zip(values).collect();
            match self.explainer.model.typical(self.explainer.layer()) {
                [] => self.executor().ablate(&Ablation {
                    layer: supplied[0],
                    bypasses: &supplied[1..],
                }),
                typical => self.made_typical(&supplied, typical),
            }
        };
        let logits = once(&self.ablated_logits, || {
            let logits: Vec<_> = (0..views)
                .map(of_view)
                .collect::<lithoscope_network::Result<_>>()?;
            Ok(logits.concat())
        });
        Ok(logits?)
    }

    /// As an ablation of one view, where a channel that says nothing is typical and not zero.
    fn made_typical(
        &self,
        supplied: &[(&str, &[f32])],
        typical: &[f32],
    ) -> lithoscope_network::Result<Vec<f32>> {
        let (channels, executor) = (self.shape().channels, self.executor());
        let logits_without = |channel: usize| {
            let mut values = supplied[0].1.to_vec();
            if channel < channels {
                let places = (channel..values.len()).step_by(channels);
                places.for_each(|at| values[at] = typical[at]);
            }
            let request = Request {
                supplied: &[&[(supplied[0].0, &*values)], &supplied[1..]].concat(),
                values: &[LOGITS],
                ..Request::default()
            };
            Ok(executor.run(&request)?.values.swap_remove(0).data)
        };
        let logits: lithoscope_network::Result<Vec<_>> =
            (0..=channels).into_par_iter().map(logits_without).collect();
        Ok(logits?.concat())
    }

    /// `[count, classes]`, for views that `draw` makes from their numbers.
    pub(super) fn logits_of(
        &self,
        count: usize,
        draw: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Result<Vec<f32>> {
        let each = self.view_shape().elements();
        let at_once = (BYTES_PER_THREAD / each).clamp(4, 64) * rayon::current_num_threads();
        let (mut views, mut logits) = (vec![0; at_once.min(count) * each], Vec::new());
        for first in (0..count).step_by(at_once) {
            let views = &mut views[..at_once.min(count - first) * each];
            (views.par_chunks_mut(each).enumerate())
                .for_each(|(index, view)| draw(first + index, view));
            logits.append(&mut self.executor().run(&Request::logits(views))?.values[0].data);
        }
        Ok(logits)
    }
}

/// What a cell holds, made on first use.
pub(super) fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
