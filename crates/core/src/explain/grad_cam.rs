//! Grad-CAM (Selvaraju et al., 2017): a channel weighs as much as the class's logit rises with it,
//! on average over the view.

use super::Evidence;
use crate::Result;

/// `[views, channels]`.
pub(super) fn weights(evidence: &Evidence, class: usize) -> Result<Vec<f32>> {
    let shape = evidence.shape();
    let mut weights = Vec::new();
    for view in evidence.gradients(class)?.chunks(shape.elements()) {
        let mean = |channel| {
            let sum: f32 = view[channel..].iter().step_by(shape.channels).sum();
            sum / shape.pixels() as f32
        };
        weights.extend((0..shape.channels).map(mean));
    }
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use lithoscope_network::{Architecture, LOGITS, Precision, Request, Weights};
    use lithoscope_photos::{Region, Tiling, View, ViewSettings};
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::explain::Explainer;
    use crate::{Card, Model};

    fn untrained_model(random: &mut Pcg64) -> Model {
        let architecture = Architecture::EfficientNetB0;
        let card = Card {
            architecture,
            classes: vec!["basalt".into(), "chert".into()],
            views: ViewSettings {
                size: 64,
                tiles: Tiling::Whole,
            },
            normalization: architecture.settings(2).normalization,
            heatmap_layer: architecture.evidence_layer().into(),
            synthetic: false,
            fingerprints: Vec::new(),
        };
        let mut weights = Weights::random(&architecture.graph(&card.graph_settings()).unwrap(), 0);
        let head = weights.tensors.get_mut("classifier.weight").unwrap();
        head.data.fill_with(|| random.random_range(-1.0..1.0));
        Model::new(card, &weights, Precision::F32).unwrap()
    }

    /// Raising every channel by its weight raises the logit by `pixels × Σ weight²`, to first order.
    #[test]
    fn weights_are_the_logits_slope_after_a_block_and_inside_one() {
        let mut random = Pcg64::seed_from_u64(0);
        let model = untrained_model(&mut random);
        let view = |_| View {
            region: Region::WHOLE,
            pixels: (0..64 * 64 * 3).map(|_| random.random()).collect(),
        };
        let views = [0, 1].map(view);
        for layer in [None, Some("blocks.5.2.conv_dw")] {
            let explainer = Explainer::new(&model, layer).unwrap();
            let evidence = explainer.examine_views(&views).unwrap();
            let shape = evidence.shape();
            let weights = weights(&evidence, 1).unwrap();
            let second_view = &weights[shape.channels..];
            let norm = second_view
                .iter()
                .map(|weight| weight * weight)
                .sum::<f32>()
                .sqrt();
            let logit = |step: f32| {
                let mut moved = evidence.activations.clone();
                for (value, weight) in moved.iter_mut().zip(second_view.iter().cycle()) {
                    *value += step * weight / norm;
                }
                let supplied = [(explainer.layer(), &*moved)];
                let request = Request {
                    views: &evidence.pixels,
                    supplied: &supplied,
                    values: &[LOGITS],
                    ..Request::default()
                };
                model.executor().run(&request).unwrap().values[0].data[3]
            };
            let slope = (logit(0.05) - logit(-0.05)) / 0.1;
            let expected = shape.pixels() as f32 * norm;
            assert!(
                (slope / expected - 1.0).abs() < 0.01,
                "{layer:?}: {slope} and {expected}"
            );
        }
    }
}
