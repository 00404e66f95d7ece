//! Fitting a transformer's learned positions to another size of view, as timm does.

use crate::Tensor;

impl Tensor {
    /// From `[1, 1 + side², channels]` to so many tokens, of which the first is the class token's.
    /// A tensor of any other shape is left for the check of shapes to refuse.
    pub(crate) fn resample_positions(&mut self, tokens: usize) {
        let side = |tokens: usize| (tokens - 1).isqrt();
        let [1, held @ (2..), channels @ (1..)] = self.shape[..] else {
            return;
        };
        if held == tokens || side(held).pow(2) + 1 != held {
            return;
        }
        let (from, to) = (side(held), side(tokens));
        let (class, grid) = self.data.split_at(channels);
        let across = (grid.chunks(from * channels)).flat_map(|row| resample(row, from, to));
        let grid = resample(&across.collect::<Vec<_>>(), from, to);
        (self.data, self.shape[1]) = ([class, &grid].concat(), tokens);
    }
}

/// Resamples the outermost axis, with PyTorch's antialiased bicubic filter.
fn resample(values: &[f32], from: usize, to: usize) -> Vec<f32> {
    let cubic = |x: f32| match x.abs() {
        x @ ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x @ ..2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    };
    let (inner, step) = (values.len() / from, from as f32 / to as f32);
    let mut result = vec![0.0; to * inner];
    for (index, sums) in result.chunks_mut(inner).enumerate() {
        let centre = (index as f32 + 0.5) * step;
        let weight = |source: usize| cubic((source as f32 + 0.5 - centre) / step.max(1.0));
        let total: f32 = (0..from).map(weight).sum();
        for (source, terms) in values.chunks(inner).enumerate() {
            let share = weight(source) / total;
            (sums.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += share * term);
        }
    }
    result
}
