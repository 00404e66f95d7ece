//! Ablations that any executor can run: each is supplied to the network as if it were a view.

use rayon::prelude::*;

use crate::graph::Shape;
use crate::{Ablation, Error, Executor, Graph, LOGITS, Request, Result};

/// The values supplied to one run: many vectors, or a few large images.
const BATCH_VALUES: usize = 1 << 21;

impl Ablation<'_> {
    /// Returns the layer's shape.
    pub(crate) fn check(&self, graph: &Graph) -> Result<Shape> {
        let (layer, values) = self.layer;
        let shape = graph.shape_of(layer)?;
        let names = self.bypasses.iter().map(|(name, _)| *name);
        if values.len() != shape.elements() || !names.eq(graph.bypasses(layer)?) {
            let message = format!("an ablation takes one view of {layer} and of its bypasses");
            return Err(Error::Invalid(message));
        }
        Ok(shape)
    }

    /// Zeroes each channel of the layer, or of a later value that has its channels.
    pub(crate) fn one_by_one(
        &self,
        executor: &(impl Executor + ?Sized),
        (start, intact): (&str, &[f32]),
    ) -> Result<Vec<f32>> {
        let channels = executor.graph().shape_of(start)?.channels;
        self.finish(executor, start, |channel, value| {
            value.copy_from_slice(intact);
            let pixels = value.chunks_mut(channels).filter(|_| channel < channels);
            pixels.for_each(|pixel| pixel[channel] = 0.0);
        })
    }

    /// Runs the network from `start`, whose value `write` gives for each ablation.
    pub(crate) fn finish(
        &self,
        executor: &(impl Executor + ?Sized),
        start: &str,
        write: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<Vec<f32>> {
        let count = executor.graph().shape_of(self.layer.0)?.channels + 1;
        let each = executor.graph().shape_of(start)?.elements();
        let bypassing: usize = self.bypasses.iter().map(|(_, data)| data.len()).sum();
        let at_once = (BATCH_VALUES / (each + bypassing)).max(1);
        let at_once = at_once.next_multiple_of(2 * rayon::current_num_threads());
        let mut logits = Vec::new();
        for first in (0..count).step_by(at_once) {
            let views = at_once.min(count - first);
            let mut values = vec![0.0; views * each];
            (values.par_chunks_mut(each).enumerate())
                .for_each(|(index, value)| write(first + index, value));
            let repeated: Vec<_> = (self.bypasses.iter())
                .map(|(name, data)| (*name, data.repeat(views)))
                .collect();
            let mut supplied = vec![(start, &*values)];
            supplied.extend(repeated.iter().map(|(name, data)| (*name, &**data)));
            let request = Request {
                supplied: &supplied,
                values: &[LOGITS],
                ..Request::default()
            };
            logits.append(&mut executor.run(&request)?.values[0].data);
        }
        Ok(logits)
    }
}
