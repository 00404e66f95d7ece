//! The networks against what `references/record.py` recorded from PyTorch.

use std::collections::BTreeMap;

use lithoscope_network::{
    Architecture, Batch, CpuExecutor, EMBEDDING, Executor, Graph, GraphSettings, Hub, LOGITS,
    Optimizer, Precision, Request, Tensor, Update, Weights,
    graph::{Parameter, Role},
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

/// Draws the parameters that have some roles from their places in the graph.
fn fill(weights: &mut Weights, graph: &Graph, wanted: impl Fn(Role) -> bool) {
    const PERIOD: usize = 65537;
    for (index, parameter) in graph
        .parameters()
        .iter()
        .enumerate()
        .filter(|(_, each)| wanted(each.role))
    {
        let (name, shape, count) = (
            parameter.name.clone(),
            parameter.shape.clone(),
            parameter.elements(),
        );
        let (centre, spread) = match shape.len() {
            1 if name.ends_with("running_var") => (1.5, 0.25),
            1 if name.ends_with("weight") => (1.0, 0.25),
            1 => (0.0, 0.25),
            _ => (0.0, (6.0 / (count / shape[0]) as f32).sqrt()),
        };
        let mut period = noise(&format!("tensor {index}"), count.min(PERIOD));
        period
            .iter_mut()
            .for_each(|value| *value = centre + spread * *value);
        let mut data = period.repeat(count.div_ceil(PERIOD));
        data.truncate(count);
        weights.tensors.insert(name, Tensor { shape, data });
    }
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
        fill(&mut weights, &graph, |role| {
            role == Role::Head || !is_pretrained
        });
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
                weight_decay: training.weight_decay,
                ..Update::new(training.optimizer, training.learning_rate)
            };
            for (step, recorded) in training.losses.iter().enumerate() {
                let batch = Batch {
                    views: &views(&format!("step {step}"), self.reference.size),
                    labels: &std::array::from_fn::<_, VIEWS, _>(|view| (view + step / 4) % CLASSES),
                    seeds: &[0; VIEWS],
                    class_weights: &[],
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

#[derive(Deserialize)]
struct Recorded {
    architecture: Architecture,
    size: usize,
    /// torchvision's, in order.
    keys: Option<String>,
    parameters: usize,
    logits: Vec<f32>,
    loss: f32,
    /// By the parameter's place in the graph.
    gradients: BTreeMap<usize, Vec<f32>>,
}

#[test]
fn every_architecture_matches() {
    let all: Vec<Recorded> =
        serde_json::from_str(include_str!("references/architectures.json")).unwrap();
    for architecture in Architecture::ALL
        .into_iter()
        .filter(|each| !each.is_frozen())
    {
        let recorded = all
            .iter()
            .find(|each| each.architecture == architecture)
            .unwrap();
        let settings = GraphSettings {
            size: recorded.size,
            ..architecture.settings(CLASSES)
        };
        let graph = architecture.graph(&settings).unwrap();
        assert_eq!(
            graph.complexity().parameters,
            recorded.parameters,
            "{architecture}"
        );
        assert!(
            graph
                .shape_of(architecture.evidence_layer())
                .unwrap()
                .pixels()
                > 1
        );
        let mut weights = Weights::default();
        fill(&mut weights, &graph, |_| true);
        if let Some(keys) = &recorded.keys {
            let take = |parameter: &Parameter| weights.tensors.remove(&parameter.name).unwrap();
            let tensors = keys
                .split(' ')
                .map(String::from)
                .zip(graph.parameters().iter().map(take))
                .collect();
            weights = Weights { tensors }.with_new_head(&graph).unwrap();
            fill(&mut weights, &graph, |role| role == Role::Head);
        }

        let mut executor = CpuExecutor::new(graph.clone(), &weights, Precision::F32).unwrap();
        let views = views("frozen", recorded.size);
        let outputs = executor.run(&Request::logits(&views)).unwrap();
        let logits = error(&outputs.values[0].data, &recorded.logits);
        let batch = Batch {
            views: &views,
            labels: &[0, 1, 2, 3, 4, 0],
            seeds: &[0; VIEWS],
            class_weights: &[],
            label_smoothing: 0.0,
        };
        let (outcome, found) = executor.gradients(&batch).unwrap();
        let gradients = largest(recorded.gradients.iter().map(|(&index, recorded)| {
            error(
                &found.tensors[&graph.parameters()[index].name].data,
                recorded,
            )
        }));
        let loss = (outcome.loss / recorded.loss - 1.0).abs();
        println!("{architecture}: logits {logits:e}, loss {loss:e}, gradients {gradients:e}");
        // Rounding puts a few values on the other side of a ReLU's corner, in PyTorch's f32 too.
        let is_smooth = architecture.name().starts_with("efficientnet");
        assert!(logits < 1e-4 && loss < 1e-4 && gradients < if is_smooth { 2e-3 } else { 0.1 });
    }
}

#[derive(Deserialize)]
struct Features {
    architecture: Architecture,
    pretrained: bool,
    size: usize,
    parameters: usize,
    embedding: Vec<f32>,
    patches: Vec<f32>,
}

fn check_features(pretrained: bool) {
    let all: Vec<Features> =
        serde_json::from_str(include_str!("references/features.json")).unwrap();
    for recorded in all.iter().filter(|each| each.pretrained == pretrained) {
        let architecture = recorded.architecture;
        let graph = |size| {
            let settings = architecture.settings(CLASSES);
            (architecture.graph(&GraphSettings { size, ..settings })).unwrap()
        };
        let mut checkpoint = Weights::default();
        if pretrained {
            let published = architecture.pretrained().unwrap();
            checkpoint = (Hub::from_environment().load(&published, &mut |_, _| ())).unwrap();
        } else {
            // With positions for views of another size, as the published checkpoints have.
            fill(&mut checkpoint, &graph(70), |role| role == Role::Body);
        }
        let graph = graph(recorded.size);
        let weights = checkpoint.with_new_head(&graph).unwrap();
        let head = CLASSES * (graph.shape_of(EMBEDDING).unwrap().channels + 1);
        assert_eq!(graph.complexity().parameters - head, recorded.parameters);
        let request = Request {
            views: &views("frozen", recorded.size)[..2 * graph.view_shape().elements()],
            values: &[EMBEDDING, "patches"],
            ..Request::default()
        };
        for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::Auto, 0.05)] {
            let executor = CpuExecutor::new(graph.clone(), &weights, precision).unwrap();
            let found = executor.run(&request).unwrap().values;
            let embedding = error(&found[0].data, &recorded.embedding);
            let patches = error(&found[1].data, &recorded.patches);
            println!(
                "{architecture} at {}: {embedding:e}, {patches:e}",
                recorded.size
            );
            assert!(embedding < tolerance && patches < tolerance);
        }
    }
}

#[test]
fn transformers_features_match() {
    check_features(false);
}

#[test]
#[ignore = "it downloads weights"]
fn timms_checkpoints_of_transformers_match() {
    check_features(true);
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

#[test]
#[ignore = "it downloads weights"]
fn timms_checkpoint_matches() {
    let hub = Hub::from_environment();
    let checkpoint = hub
        .load(&ARCHITECTURE.pretrained().unwrap(), &mut |_, _| ())
        .unwrap();
    let case = Case::new(include_str!("references/pretrained.json"), Some(checkpoint));
    case.check_logits();
    case.check_layers();
    case.check_trainings();
}
