//! The GPU beside the CPU. These fail where there is no adapter; Mesa's software one will do.

use lithoscope_gpu::GpuExecutor;
use lithoscope_network::graph::{Activation, Builder, Convolution, Normalization, Window};
use lithoscope_network::{
    Ablation, Architecture, Batch, CpuExecutor, EMBEDDING, Executor, Graph, GraphSettings, LOGITS,
    Optimizer, Precision, Request, Update, Weights,
};

const LABELS: [usize; 6] = [0, 1, 2, 1, 0, 2];

struct Pair {
    cpu: CpuExecutor,
    gpu: GpuExecutor,
    views: Vec<u8>,
}

impl Pair {
    fn new(architecture: Architecture, size: usize, precision: Precision) -> Self {
        let settings = GraphSettings {
            size,
            dropout: 0.2,
            stochastic_depth: 0.2,
            landmarks: 6 * usize::from(architecture.is_frozen()),
            ..architecture.settings(3)
        };
        Self::of(architecture.graph(&settings).unwrap(), precision)
    }

    fn of(graph: Graph, precision: Precision) -> Self {
        let (weights, size) = (lively(&graph), graph.view_shape().width);
        let level =
            |at: usize| (noise(at) * 100.0 + 128.0 + 20.0 * (at / (3 * size * size)) as f32) as u8;
        Self {
            views: (0..LABELS.len() * 3 * size * size).map(level).collect(),
            gpu: GpuExecutor::new(graph.clone(), &weights, precision).unwrap(),
            cpu: CpuExecutor::new(graph, &weights, Precision::F32).unwrap(),
        }
    }

    fn both<T>(&mut self, work: impl Fn(&mut dyn Executor, &[u8]) -> T) -> [T; 2] {
        [
            work(&mut self.gpu, &self.views),
            work(&mut self.cpu, &self.views),
        ]
    }

    /// Takes a step on so many views, and returns how differently the weights moved. The CPU then
    /// takes the GPU's, since so small a batch magnifies any difference.
    fn step(&mut self, count: usize, update: Update, tolerance: f64) -> f64 {
        let before = sample(&self.cpu.weights());
        let [(ours, moved), (theirs, expected)] = self.both(|executor, views| {
            let batch = Batch {
                views: &views[..views.len() / LABELS.len() * count],
                labels: &LABELS[..count],
                seeds: &[1, 2, 3, 4, 5, 6][..count],
                class_weights: &[1.0, 0.5],
                label_smoothing: 0.1,
            };
            let logits = executor.train_step(&batch, &update).unwrap().logits;
            (logits, executor.read_weights().unwrap())
        });
        let state = self.cpu.optimizer_state();
        self.cpu.set_weights(&moved).unwrap();
        self.cpu.set_optimizer_state(&state).unwrap();
        let [moved, expected] = [moved, expected].map(|weights| {
            let mut moved = sample(&weights);
            let pairs = moved.iter_mut().flatten().zip(before.iter().flatten());
            pairs.for_each(|(after, before)| *after -= before);
            moved
        });
        assert_near("logits", &ours, &theirs, tolerance);
        if !expected[1].is_empty() {
            assert_near("statistics", &moved[1], &expected[1], tolerance);
        }
        distance(&moved[0], &expected[0])
    }

    fn answer(&mut self, layer: &str, tolerance: f64) {
        let [ours, theirs] = self.both(|executor, views| {
            let request = Request {
                views,
                values: &[LOGITS, EMBEDDING, layer],
                gradients: &[layer],
                score_weights: &Vec::from_iter((0..3 * LABELS.len()).map(noise)),
                ..Request::default()
            };
            let outputs = executor.run(&request).unwrap();
            [outputs.values, outputs.gradients].concat()
        });
        for (index, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            assert_near(
                &format!("output {index}"),
                &ours.data,
                &theirs.data,
                tolerance,
            );
        }
    }
}

/// A small network with no kink, whose channels fill no whole quads.
fn smooth() -> Graph {
    let (mut net, views) = Builder::new(13, Normalization::IMAGENET);
    let mut x = net.convolution("stem", views, Convolution::dense(14, Window::centred(3, 2)));
    x = net.batch_norm("norm", x, 1e-3);
    x = net.activation("act", x, Activation::Silu);
    let (left, mut right) = (net.slice("left", x, 0..7), net.slice("right", x, 7..14));
    right = net.convolution(
        "filter",
        right,
        Convolution::depthwise(Window::centred(5, 1)).with_bias(),
    );
    right = net.activation("filter_act", right, Activation::Sigmoid);
    x = net.interleave("shuffle", [left, right]);
    x = net.concat("joined", &[left, x]);
    x = net.average_pool("cells", x, 3);
    x = net.convolution(
        "wide",
        x,
        Convolution::dense(9, Window::unpadded(3, 1)).with_bias(),
    );
    net.head("head", x, 3, 0.2)
}

/// Between −1 and 1.
fn noise(at: usize) -> f32 {
    ((at as f64 * 12.9898).sin() * 43_758.545_3).fract() as f32
}

/// Random weights, of which no vector is constant, so that no term can be dropped unseen.
fn lively(graph: &Graph) -> Weights {
    let mut weights = Weights::random(graph, 1);
    for tensor in weights
        .tensors
        .values_mut()
        .filter(|it| it.data.iter().all(|x| *x == it.data[0]))
    {
        (tensor.data.iter_mut().enumerate()).for_each(|(at, x)| *x += 0.1 * noise(at + 1));
    }
    weights
}

/// Some thousands of each tensor's values. Running statistics are apart, since they move far more
/// than weights, and would hide their errors.
fn sample(weights: &Weights) -> [Vec<f32>; 2] {
    let mut kinds = [Vec::new(), Vec::new()];
    for (name, tensor) in &weights.tensors {
        let values = tensor.data.iter().step_by((tensor.data.len() >> 13) | 1);
        kinds[usize::from(name.contains("running"))].extend(values);
    }
    kinds
}

/// As a share of the second's length.
fn distance(ours: &[f32], theirs: &[f32]) -> f64 {
    assert_eq!(ours.len(), theirs.len());
    let (mut error, mut size) = (0.0, 0.0);
    for (&ours, &theirs) in ours.iter().zip(theirs) {
        error += f64::from(ours - theirs).powi(2);
        size += f64::from(theirs).powi(2);
    }
    (error / size).sqrt()
}

#[track_caller]
fn assert_near(what: &str, ours: &[f32], theirs: &[f32], tolerance: f64) {
    let distance = distance(ours, theirs);
    assert!(distance < tolerance, "{what} are off by {distance}");
}

/// A value that rounds to the other side of a ReLU's kink spoils some steps a little, but not all.
#[track_caller]
fn assert_steps_agree(distances: &[f64], least: f64) {
    assert!(distances.iter().any(|&it| it < least), "{distances:?}");
    assert!(distances.iter().all(|&it| it < 0.2), "{distances:?}");
}

/// The second step replays the first's program, and the third has fewer views.
fn learns_and_answers(name: &str, size: usize) {
    let architecture: Architecture = name.parse().unwrap();
    let mut pair = Pair::new(architecture, size, Precision::F32);
    pair.answer(architecture.evidence_layer(), 1e-3);
    let update = Update {
        momentum: 0.0,
        ..Update::new(Optimizer::Sgd, 1e-3)
    };
    assert_steps_agree(&[6, 6, 5].map(|count| pair.step(count, update, 1e-3)), 0.01);
    pair.answer(architecture.evidence_layer(), 1e-3);
}

#[test]
fn efficientnet() {
    learns_and_answers("efficientnet-b0", 40);
}

#[test]
fn efficientnet_with_tensorflows_padding() {
    learns_and_answers("efficientnet-b1", 40);
}

#[test]
fn mobilenet() {
    learns_and_answers("mobilenet-v2", 40);
}

#[test]
fn resnet() {
    learns_and_answers("resnet-18", 40);
}

#[test]
fn shufflenet() {
    learns_and_answers("shufflenet-v2", 40);
}

#[test]
fn googlenet() {
    learns_and_answers("googlenet", 40);
}

/// Its first linear layer outgrows a bank, and takes a software adapter long: one step must do.
#[test]
fn vgg() {
    let mut pair = Pair::new("vgg-16".parse().unwrap(), 32, Precision::F32);
    assert_steps_agree(
        &[pair.step(2, Update::new(Optimizer::Sgd, 1e-2), 1e-3)],
        0.01,
    );
}

#[test]
fn dinov2_and_its_head() {
    let architecture: Architecture = "dinov2-small".parse().unwrap();
    for (precision, tolerance) in [(Precision::F32, 1e-3), (Precision::Auto, 0.05)] {
        Pair::new(architecture, 42, precision).answer(architecture.evidence_layer(), tolerance);
    }
}

#[test]
fn half_precision_stays_near() {
    let architecture: Architecture = "resnet-18".parse().unwrap();
    let mut pair = Pair::new(architecture, 40, Precision::Auto);
    pair.answer(architecture.evidence_layer(), 0.05);
    assert!(pair.step(6, Update::new(Optimizer::Sgd, 1e-3), 0.1) < 0.5);
}

#[test]
fn every_optimizer_goes_on_from_the_other_devices_state() {
    for optimizer in Optimizer::ALL {
        let mut pair = Pair::of(smooth(), Precision::F32);
        let update = Update {
            weight_decay: 0.1,
            ..Update::new(optimizer, 1e-2)
        };
        assert!(pair.step(6, update, 1e-4) < 1e-3, "{optimizer}");
        let (ours, theirs) = (
            pair.gpu.read_optimizer_state().unwrap(),
            pair.cpu.optimizer_state(),
        );
        pair.gpu.set_optimizer_state(&theirs).unwrap();
        pair.cpu.set_optimizer_state(&ours).unwrap();
        assert_eq!(pair.gpu.read_optimizer_state().unwrap(), theirs);
        assert!(pair.step(6, update, 1e-4) < 1e-3, "{optimizer}");
    }
}

#[test]
fn an_early_layer_has_the_cpus_gradients_and_a_late_one_its_ablations() {
    let architecture: Architecture = "efficientnet-b0".parse().unwrap();
    let (mut pair, layer) = (
        Pair::new(architecture, 40, Precision::F32),
        architecture.evidence_layer(),
    );
    pair.answer("blocks.1", 1e-3);
    let values =
        Vec::from_iter((0..pair.cpu.graph().shape_of(layer).unwrap().elements()).map(noise));
    let ablation = Ablation {
        layer: (layer, &values),
        bypasses: &[],
    };
    let [ours, theirs] = pair.both(|executor, _| executor.ablate(&ablation).unwrap());
    assert_near("ablations", &ours, &theirs, 1e-4);
}
