//! The heatmap layer's values for a typical training view.
//!
//! A patch token also says where in the view it lies. Unless that part is taken away, a class's
//! heatmap lights the same places in every photo.

use lithoscope_network::{Executor, Request, Tensor};
use lithoscope_photos::Part;
use rayon::prelude::*;

use crate::Result;
use crate::references::sample;
use crate::train::Training;

/// Their mean keeps a seventh of one view's own pattern.
const VIEWS: usize = 48;

/// The mean over one view each of some training photos: `[height, width, channels]`.
pub(super) fn typical(training: &Training, executor: &dyn Executor, layer: &str) -> Result<Tensor> {
    let entries = &training.collection.entries;
    let chosen = sample(
        training.split.indices(Part::Train),
        |&at| entries[at].class,
        VIEWS,
    );
    let values = |(turn, &index): (usize, &usize)| {
        let photo = training.cache.get(&entries[index].file)?;
        let views = training.recipe.views().cut(&photo);
        let request = Request {
            views: &views[turn % views.len()].pixels,
            values: &[layer],
            ..Request::default()
        };
        Ok(executor.run(&request)?.values.swap_remove(0))
    };
    let views: Vec<Tensor> = (chosen.par_iter().enumerate().map(values)).collect::<Result<_>>()?;
    let mean = |at: usize| views.iter().map(|view| view.data[at]).sum::<f32>() / views.len() as f32;
    Ok(Tensor {
        shape: views[0].shape[1..].to_vec(),
        data: (0..views[0].data.len()).map(mean).collect(),
    })
}
