//! The methods against their definitions, on an untrained network.

use lithoscope_network::{Architecture, LOGITS, Precision, Request, Weights};
use lithoscope_photos::{Region, Tiling, View, ViewSettings};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::Card;

const SIZE: usize = 64;

/// `alter` may change the weights, after the head has been given random ones.
fn model(seed: u64, alter: impl FnOnce(&mut Weights)) -> Model {
    let architecture = Architecture::EfficientNetB0;
    let views = ViewSettings {
        size: SIZE as u32,
        tiles: Tiling::Whole,
    };
    let card = Card::new(architecture, vec!["basalt".into(), "chert".into()], views);
    let mut random = Pcg64::seed_from_u64(seed);
    let mut weights = Weights::random(&architecture.graph(&card.graph_settings()).unwrap(), seed);
    let head = tensor(&mut weights, "classifier.weight");
    head.fill_with(|| random.random_range(-1.0..1.0));
    // Untrained blocks shrink their input, until the logits would hardly depend on it.
    for (name, tensor) in &mut weights.tensors {
        if name.ends_with("running_var") && name.contains("bn2") {
            tensor.data.fill(0.2);
        }
    }
    alter(&mut weights);
    Model::new(card, &weights, Precision::F32).unwrap()
}

fn tensor<'a>(weights: &'a mut Weights, name: &str) -> &'a mut [f32] {
    &mut weights.tensors.get_mut(name).unwrap().data
}

/// Of two views of noise.
fn examine<'a>(model: &'a Model, layer: Option<&'a str>) -> Evidence<'a> {
    let mut random = Pcg64::seed_from_u64(0);
    let view = |_| View {
        region: Region::WHOLE,
        pixels: (0..SIZE * SIZE * 3).map(|_| random.random()).collect(),
    };
    Evidence::new(Explainer::new(model, layer).unwrap(), &[0, 1].map(view)).unwrap()
}

/// The second view's logits, from its pixels, with the layer's activations altered.
fn logits_with(
    (model, layer): (&Model, &str),
    evidence: &Evidence,
    alter: impl Fn(usize, f32) -> f32,
) -> Vec<f32> {
    let activations = evidence.activations().nth(1).unwrap().iter();
    let channels = (0..evidence.shape().channels).cycle();
    let altered: Vec<f32> = (channels.zip(activations).map(|(k, &a)| alter(k, a))).collect();
    let request = Request {
        views: &evidence.pixels[SIZE * SIZE * 3..],
        supplied: &[(layer, &altered)],
        values: &[LOGITS],
        ..Request::default()
    };
    let mut outputs = model.executor().run(&request).unwrap();
    outputs.values.remove(0).data
}

fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    let largest = expected.iter().fold(0.0, |most, x| x.abs().max(most));
    assert!(largest > 0.0 && found.len() == expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let allowed = tolerance * largest;
        assert!((found - expected).abs() <= allowed, "{found}, {expected}");
    }
}

const CHERT_NOT_BASALT: Target = Target {
    class: 1,
    against: Some(0),
};

/// Raising every channel by its weight raises the score by `pixels × Σ weight²`, to first order.
#[test]
fn grad_cams_weights_are_the_scores_slope_after_a_block_and_inside_one() {
    let model = model(0, |_| {});
    for (layer, target) in [
        ("blocks.6.0", 1.into()),
        ("blocks.5.2.conv_dw", CHERT_NOT_BASALT),
    ] {
        let evidence = examine(&model, Some(layer));
        let weights = Method::GradCam.weights(&evidence, target).unwrap();
        let weights = &weights[evidence.shape().channels..];
        let norm = weights.iter().map(|w| w * w).sum::<f32>().sqrt();
        let score = |step: f32| {
            let moved = |channel: usize, value| value + step * weights[channel] / norm;
            target.score(&logits_with((&model, layer), &evidence, moved))
        };
        let slope = (score(0.05) - score(-0.05)) / 0.1;
        assert_near(&[slope], &[evidence.shape().pixels() as f32 * norm], 0.01);
    }
}

#[test]
fn ablation_cam_weighs_the_fall_in_score_whatever_the_scores_sign() {
    let (plain, layer) = (model(0, |_| {}), "blocks.6.0");
    let evidence = examine(&plain, None);
    let score = |zeroed| {
        let alter = |channel, value| if channel == zeroed { 0.0 } else { value };
        logits_with((&plain, layer), &evidence, alter)[1]
    };
    let y = score(usize::MAX);
    let falls: Vec<f32> = (0..20).map(|channel| y - score(channel)).collect();
    let unit = |values: &[f32]| -> Vec<f32> {
        let size: f32 = values.iter().map(|value| value.abs()).sum();
        values.iter().map(|value| value / size).collect()
    };
    for wanted in [1.0, 0.0, -1.0] {
        let shifted = model(0, |all| tensor(all, "classifier.bias")[1] = wanted - y);
        let weights = Method::AblationCam.weights(&examine(&shifted, None), 1.into());
        assert_near(&unit(&weights.unwrap()[320..340]), &unit(&falls), 0.01);
    }
}

#[test]
fn score_cams_masks_run_from_corner_to_corner_and_from_0_to_1() {
    let mask = score_cam::mask(&[-4.0, 0.0, 0.0, 4.0], 2, 3);
    assert_eq!(mask, [0.0, 0.25, 0.5, 0.25, 0.5, 0.75, 0.5, 0.75, 1.0]);
    assert_eq!(score_cam::mask(&[7.0; 4], 2, 3), [0.0; 9]);
}

#[test]
fn score_cam_is_the_softmax_of_the_masked_views_scores() {
    let model = model(0, |_| {});
    let evidence = examine(&model, Some("blocks.1.0"));
    let (shape, grey) = (evidence.shape(), evidence.grey());
    let score = |channel: usize| {
        let cells = evidence.activations().nth(1).unwrap()[channel..].iter();
        let cells: Vec<f32> = cells.step_by(shape.channels).copied().collect();
        let mask = score_cam::mask(&cells, shape.width, SIZE);
        let fade = |(at, &level): (usize, &u8)| {
            let share = mask[at / 3];
            (share * f32::from(level) + (1.0 - share) * grey[at % 3]).round() as u8
        };
        let view = evidence.pixels[SIZE * SIZE * 3..].iter().enumerate();
        let view: Vec<u8> = view.map(fade).collect();
        let outputs = model.executor().run(&Request::logits(&view)).unwrap();
        CHERT_NOT_BASALT.score(&outputs.values[0].data)
    };
    let scores: Vec<f32> = (0..shape.channels).map(score).collect();
    let weights = Method::ScoreCam.weights(&evidence, CHERT_NOT_BASALT);
    let weights = &weights.unwrap()[shape.channels..];
    assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-5);
    let found: Vec<f32> = weights.iter().map(|w| (w / weights[0]).ln()).collect();
    let expected: Vec<f32> = scores.iter().map(|score| score - scores[0]).collect();
    assert_near(&found, &expected, 0.02);
}

#[test]
fn dead_channels_give_no_nan_and_a_dead_layer_gives_no_evidence() {
    for dead in [12, 24] {
        let model = model(0, |all| {
            tensor(all, "blocks.1.0.bn3.weight")[..dead].fill(0.0)
        });
        let evidence = examine(&model, Some("blocks.1.0"));
        for method in Method::ALL {
            let weights = method.weights(&evidence, 0.into()).unwrap();
            assert!(weights.iter().all(|w| w.is_finite()), "{method:?}");
            let explanation = evidence.explain(method, 0).unwrap();
            assert_eq!(explanation.is_blank(), dead == 24, "{method:?}");
            let score = evidence.faithfulness(&explanation).unwrap();
            assert_eq!(score.is_none(), dead == 24, "{method:?}");
        }
    }
}

#[test]
fn other_weights_give_other_maps() {
    let models = [0, 1].map(|seed| model(seed, |_| {}));
    let evidence = [0, 1].map(|index| examine(&models[index], Some("blocks.1.0")));
    for method in Method::ALL {
        let [first, second] = [0, 1].map(|index| {
            let explanation = evidence[index].explain(method, 0).unwrap();
            let values = explanation.heatmap((16, 16)).values;
            let mean = values.iter().sum::<f32>() / values.len() as f32;
            values.iter().map(|value| value - mean).collect::<Vec<_>>()
        });
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let correlation =
            dot(&first, &second) / (dot(&first, &first) * dot(&second, &second)).sqrt();
        assert!(correlation < 0.5, "{method:?}: {correlation}");
    }
}

#[test]
fn methods_answer_to_their_usual_spellings() {
    for method in Method::ALL {
        assert_eq!(method.title().parse(), Ok(method));
        assert_eq!(serde_json::to_value(method).unwrap(), method.name());
    }
    assert_eq!("GradCAMPlusPlus".parse(), Ok(Method::GradCamPlusPlus));
}
