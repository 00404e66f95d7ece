//! EfficientNet-B0 against what `references/record.py` recorded from PyTorch.

use std::collections::BTreeMap;

use lithoscope_network::{
    Architecture, Batch, CpuExecutor, Executor, Graph, GraphSettings, LOGITS, Optimizer, Precision,
    Request, Update, Weights, graph::Role,
};
use serde::Deserialize;

const CLASSES: usize = 5;
const VIEWS: usize = 6;
const ARCHITECTURE: Architecture = Architecture::EfficientNetB0;

#[derive(Deserialize)]
struct Reference {
    size: usize,
    logits: Vec<f32>,
    layers: BTreeMap<String, Layer>,
    trainings: Vec<Training>,
}

#[derive(Deserialize)]
struct Layer {
    values: Vec<f32>,
    gradients: Vec<f32>,
}

#[derive(Deserialize)]
struct Training {
    optimizer: Optimizer,
    learning_rate: f32,
    weight_decay: f32,
    losses: Vec<f32>,
    weights: BTreeMap<String, Vec<f32>>,
}

struct Case {
    reference: Reference,
    graph: Graph,
    weights: Weights,
}

fn noise(name: &str, count: usize) -> Vec<f32> {
    let adler = |(a, b), byte| {
        (
            (a + u32::from(byte)) % 65521,
            (a + b + u32::from(byte)) % 65521,
        )
    };
    let (low, high) = name.bytes().fold((1, 0), adler);
    let hash = |index: usize| {
        let start = (high << 16 | low).wrapping_add(index as u32);
        (0..3).fold(start, |x, _| (x ^ (x >> 16)).wrapping_mul(0x45D_9F3B))
    };
    (0..count)
        .map(|index| (hash(index) >> 8) as f32 / (1 << 23) as f32 - 1.0)
        .collect()
}

fn views(name: &str, size: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for view in 0..VIEWS {
        let (colours, grain) = (
            noise(&format!("{name} {view}"), size * size * 3),
            4 + 3 * view,
        );
        for (at, fine) in colours.iter().enumerate() {
            let (y, x) = (at / 3 / size / grain, at / 3 % size / grain);
            bytes.push((128.0 + 100.0 * colours[(y * size + x) * 3 + at % 3] + 20.0 * fine) as u8);
        }
    }
    bytes
}

/// The largest difference at the recorded places, over the largest recorded value.
fn error(found: &[f32], recorded: &[f32]) -> f32 {
    let sample: Vec<_> = found.iter().step_by((found.len() / 40) | 1).collect();
    assert_eq!(sample.len(), recorded.len());
    let differences = sample.into_iter().zip(recorded).map(|(a, b)| a - b);
    largest(differences) / largest(recorded.iter().copied())
}

fn largest(values: impl Iterator<Item = f32>) -> f32 {
    values.map(f32::abs).max_by(f32::total_cmp).unwrap()
}

impl Case {
    fn new(reference: &str, checkpoint: Option<Weights>) -> Self {
        let reference: Reference = serde_json::from_str(reference).unwrap();
        let settings = GraphSettings {
            size: reference.size,
            ..ARCHITECTURE.settings(CLASSES)
        };
        let graph = ARCHITECTURE.graph(&settings).unwrap();
        let is_pretrained = checkpoint.is_some();
        let mut weights = match checkpoint {
            Some(checkpoint) => checkpoint.with_new_head(&graph).unwrap(),
            None => Weights::random(&graph, 0),
        };
        for parameter in graph.parameters() {
            let (name, shape) = (&parameter.name, &parameter.shape);
            if parameter.role == Role::Head || !is_pretrained {
                let inputs: usize = shape[1..].iter().product();
                let (centre, spread) = match shape.len() {
                    1 if name.ends_with("weight") || name.ends_with("running_var") => (1.0, 0.25),
                    1 => (0.0, 0.25),
                    _ => (0.0, (6.0 / inputs as f32).sqrt()),
                };
                let values = noise(name, shape[0] * inputs).into_iter();
                weights.tensors.get_mut(name).unwrap().data =
                    values.map(|x| centre + spread * x).collect();
            }
        }
        Self {
            reference,
            graph,
            weights,
        }
    }

    fn untrained() -> Self {
        Self::new(include_str!("references/untrained.json"), None)
    }

    fn executor(&self, precision: Precision) -> CpuExecutor {
        CpuExecutor::new(self.graph.clone(), &self.weights, precision).unwrap()
    }

    fn check_logits(&self) {
        let (views, recorded) = (views("frozen", self.reference.size), &self.reference.logits);
        let logits = |precision| {
            let outputs = self.executor(precision).run(&Request::logits(&views));
            outputs.unwrap().values.remove(0).data
        };
        let off = error(&logits(Precision::F32), recorded) * largest(recorded.iter().copied());
        assert!(off < 1e-3, "f32 logits are off by {off}");
        let off = error(&logits(Precision::Auto), recorded);
        assert!(off < 0.1, "bf16 logits are off by {off} of the largest");
    }

    fn check_layers(&self) {
        let (views, executor) = (
            views("frozen", self.reference.size),
            self.executor(Precision::F32),
        );
        for (name, layer) in &self.reference.layers {
            let request = Request {
                views: &views,
                values: &[name, LOGITS],
                gradients: &[name],
                score_weights: &noise("score", VIEWS * CLASSES),
                ..Request::default()
            };
            let outputs = executor.run(&request).unwrap();
            assert!(
                error(&outputs.values[0].data, &layer.values) < 1e-3,
                "{name}"
            );
            assert!(
                error(&outputs.values[1].data, &self.reference.logits) < 1e-3,
                "{name}"
            );
            assert!(
                error(&outputs.gradients[0].data, &layer.gradients) < 1e-3,
                "{name}"
            );
        }
    }

    fn check_trainings(&self) {
        for training in &self.reference.trainings {
            let mut executor = self.executor(Precision::F32);
            let update = Update {
                optimizer: training.optimizer,
                learning_rate: training.learning_rate,
                weight_decay: training.weight_decay,
            };
            for (step, recorded) in training.losses.iter().enumerate() {
                let batch = Batch {
                    views: &views(&format!("step {step}"), self.reference.size),
                    labels: &std::array::from_fn::<_, VIEWS, _>(|view| (view + step / 4) % CLASSES),
                    seeds: &[0; VIEWS],
                    label_smoothing: 0.1,
                };
                let loss = executor.train_step(&batch, &update).unwrap().loss;
                println!("{update:?}, step {step}: {loss} against {recorded}");
                assert!((loss / recorded - 1.0).abs() < 0.01);
            }
            let weights = executor.weights().tensors;
            for (name, recorded) in &training.weights {
                let off = error(&weights[name].data, recorded);
                assert!(off < 2e-3, "{name} is off by {off} after {update:?}");
            }
        }
    }
}

#[test]
fn parameter_count_is_timms() {
    let graph = ARCHITECTURE.graph(&ARCHITECTURE.settings(1000)).unwrap();
    let learned = graph
        .parameters()
        .iter()
        .filter(|each| each.role != Role::Statistic);
    let count: usize = learned
        .map(|each| each.shape.iter().product::<usize>())
        .sum();
    assert_eq!(count, 5_288_548);
}

#[test]
fn logits_match() {
    Case::untrained().check_logits();
}

#[test]
fn layers_and_their_gradients_match() {
    Case::untrained().check_layers();
}

#[test]
fn ten_training_steps_match() {
    Case::untrained().check_trainings();
}

#[cfg(feature = "download-tests")]
#[test]
fn timms_checkpoint_matches() {
    let hub = lithoscope_network::Hub::from_environment();
    let checkpoint = hub
        .load(&ARCHITECTURE.pretrained(), &mut |_, _| ())
        .unwrap();
    let case = Case::new(include_str!("references/pretrained.json"), Some(checkpoint));
    case.check_logits();
    case.check_layers();
    case.check_trainings();
}
