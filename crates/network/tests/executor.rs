//! The CPU's executor against finite differences, and against itself without fusion.

use lithoscope_kernels::Isa;
use lithoscope_network::{
    Batch, CpuExecutor, CpuSettings, EMBEDDING, Error, Executor, Graph, LOGITS, Optimizer,
    Precision, Request, Update, Weights,
    graph::{
        Activation, Builder, Convolution, Normalization, Padding, Role, VectorFunction, Window,
    },
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Large enough that images are cut into several tiles and bands.
const SIZE: usize = 93;
const CLASSES: usize = 3;
const UPDATE: Update = Update {
    optimizer: Optimizer::Adam,
    learning_rate: 1e-2,
    weight_decay: 0.0,
    momentum: 0.9,
    alpha: 0.99,
};

/// Every operation, with odd sizes, and in orders that fuse and orders that do not.
fn graph() -> Graph {
    let (mut net, views) = Builder::new(SIZE, Normalization::IMAGENET);
    let mut x = net.convolution("stem", views, Convolution::dense(7, Window::centred(3, 2)));
    x = net.batch_norm("stem_norm", x, 1e-3);
    let skip = net.activation("stem_act", x, Activation::Silu);
    x = net.convolution("expand", skip, Convolution::pointwise(58));
    x = net.batch_norm("expand_norm", x, 1e-5);
    x = net.activation("expand_act", x, Activation::Silu);
    x = net.convolution("filter", x, Convolution::depthwise(Window::centred(5, 1)));
    x = net.batch_norm("filter_norm", x, 1e-5);
    let image = net.activation("filter_act", x, Activation::Silu);
    x = net.global_pool("squeeze", image);
    x = net.convolution("excite", x, Convolution::pointwise(58).with_bias());
    x = net.activation("excite_act", x, Activation::Sigmoid);
    x = net.gate("gated", image, x);
    x = net.convolution("project", x, Convolution::pointwise(7));
    x = net.batch_norm("project_norm", x, 1e-5);
    x = net.stochastic_depth("skipped", x, 0.3);
    x = net.add("block", x, skip);

    let padding = Padding {
        top: 0,
        left: 0,
        bottom: 1,
        right: 1,
    };
    let uneven = Window {
        size: 3,
        stride: 2,
        padding,
    };
    x = net.convolution("shrink", x, Convolution::depthwise(uneven).with_bias());
    x = net.activation("shrink_act", x, Activation::Silu);
    x = net.batch_norm("late_norm", x, 1e-5);
    x = net.dropout("channels_dropped", x, 0.2);
    x = net.activation("late_act", x, Activation::Sigmoid);
    x = net.add("doubled", x, x);
    x = net.convolution("widen", x, Convolution::dense(40, Window::centred(3, 1)));
    let wide = net.activation("widen_act", x, Activation::Silu);
    let halves = [
        net.slice("low", wide, 1..20),
        net.slice("high", wide, 21..40),
    ];
    x = net.interleave("shuffled", halves);
    x = net.convolution("strided", x, Convolution::dense(5, Window::centred(3, 2)));
    let sparse = net.convolution(
        "sparse",
        wide,
        Convolution::dense(21, Window::centred(1, 2)),
    );
    x = net.concat("joined", &[x, sparse]);
    x = net.average_pool("cells", x, 3);
    let whole = net.linear("whole", x, 26);
    x = net.global_pool("pool", x);
    x = net.add("both", x, whole);
    let unit = net.vector_function("unit", x, VectorFunction::UnitLength);
    let grown = net.vector_function("grown", unit, VectorFunction::Exp);
    x = net.add("all", x, grown);
    net.head("head", x, CLASSES, 0.25)
}

fn weights() -> Weights {
    let (mut weights, mut random) = (Weights::random(&graph(), 0), Pcg64Mcg::seed_from_u64(1));
    for value in weights
        .tensors
        .values_mut()
        .flat_map(|tensor| &mut tensor.data)
    {
        *value += random.random_range(-0.3..0.3);
    }
    weights
}

fn views(count: usize) -> Vec<u8> {
    let (mut random, each) = (Pcg64Mcg::seed_from_u64(2), SIZE * SIZE * 3);
    let brightest = |at: usize| 255 - 37 * (at / each % 5) as u8 - 20 * (at % 3) as u8;
    (0..count * each)
        .map(|at| random.random_range(0..brightest(at)))
        .collect()
}

fn batch(views: &[u8]) -> Batch<'_> {
    let count = views.len() / (SIZE * SIZE * 3);
    Batch {
        views,
        labels: &[0, 2, 1, 1, 0][..count],
        seeds: &[3, 4, 5, 6, 7][..count],
        class_weights: &[],
        label_smoothing: 0.1,
    }
}

fn exact(weights: &Weights) -> CpuExecutor {
    CpuExecutor::new(graph(), weights, Precision::F32).unwrap()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

fn norm(values: impl IntoIterator<Item = f32>) -> f32 {
    values
        .into_iter()
        .map(|value| value * value)
        .sum::<f32>()
        .sqrt()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len());
    let off = norm(found.iter().zip(expected).map(|(a, b)| a - b));
    let size = norm(expected.iter().copied());
    assert!(
        off <= tolerance * (size + 1e-3),
        "{what} is off by {off} of {size}"
    );
}

/// The slope of `loss` along a gradient must be that gradient's length.
#[track_caller]
fn assert_is_gradient(gradient: &[f32], at: &[f32], loss: impl Fn(Vec<f32>) -> f32, what: &str) {
    let length = norm(gradient.iter().copied());
    let step = f32::min(0.03, 0.1 / length);
    let moved = |step: f32| {
        at.iter()
            .zip(gradient)
            .map(|(x, g)| x + step * g / length)
            .collect()
    };
    let slope = (loss(moved(step)) - loss(moved(-step))) / (2.0 * step);
    assert!(
        (slope - length).abs() < 0.02 * length + 2e-5,
        "{what}: {length} against {slope}"
    );
}

#[test]
fn parameter_gradients_match_finite_differences() {
    let (weights, views) = (weights(), views(5));
    let gradients = exact(&weights).gradients(&batch(&views)).unwrap().1.tensors;
    for parameter in graph()
        .parameters()
        .iter()
        .filter(|each| each.role != Role::Statistic)
    {
        let name = &parameter.name;
        let loss = |data| {
            let mut weights = weights.clone();
            weights.tensors.get_mut(name).unwrap().data = data;
            exact(&weights).gradients(&batch(&views)).unwrap().0.loss
        };
        assert_is_gradient(
            &gradients[name].data,
            &weights.tensors[name].data,
            loss,
            name,
        );
    }
}

#[test]
fn every_layers_gradient_matches_finite_differences() {
    let (executor, views) = (exact(&weights()), views(2));
    let score_weights = &[1.0, -2.0, 0.5, 0.0, 1.0, 3.0];
    for node in &graph().nodes()[2..] {
        let name = &*node.name;
        let request = Request {
            views: &views,
            values: &[name],
            gradients: &[name],
            score_weights,
            supplied: &[],
        };
        let outputs = executor.run(&request).unwrap();
        let score = |data: Vec<f32>| {
            // A frozen dropout is its input, so what is supplied for it bypasses nothing here.
            let request = Request {
                supplied: &[(name, &data)],
                ..Request::logits(&views)
            };
            let logits = executor.run(&request).unwrap().values.remove(0).data;
            logits
                .iter()
                .zip(score_weights)
                .map(|(logit, weight)| logit * weight)
                .sum()
        };
        assert_is_gradient(
            &outputs.gradients[0].data,
            &outputs.values[0].data,
            score,
            name,
        );
    }
}

#[test]
fn fusion_threads_precision_and_instruction_set_change_only_rounding() {
    let (weights, views) = (weights(), views(5));
    let compute = |settings| {
        let mut executor = CpuExecutor::with_settings(graph(), &weights, settings).unwrap();
        let logits = executor
            .run(&Request::logits(&views))
            .unwrap()
            .values
            .remove(0)
            .data;
        (
            logits,
            executor.gradients(&batch(&views)).unwrap().1.tensors,
        )
    };
    let plainest = CpuSettings {
        precision: Precision::F32,
        isa: Isa::available()[0],
        fuse: false,
    };
    let (logits, gradients) = on_threads(1, || compute(plainest));
    for isa in Isa::available() {
        for (precision, tolerance) in [(Precision::F32, 1e-3), (Precision::Auto, 0.15)] {
            for (threads, fuse) in [(1, true), (2, false), (3, true), (8, true)] {
                let settings = CpuSettings {
                    precision,
                    isa,
                    fuse,
                };
                let found = on_threads(threads, || compute(settings));
                assert_close(
                    &found.0,
                    &logits,
                    tolerance / 10.0,
                    &format!("{settings:?}"),
                );
                for (name, gradient) in &gradients {
                    let what = format!("{name} with {settings:?} on {threads} threads");
                    assert_close(&found.1[name].data, &gradient.data, tolerance, &what);
                }
            }
        }
    }
}

#[test]
fn a_views_answer_does_not_depend_on_its_batch() {
    let executor = CpuExecutor::new(graph(), &weights(), Precision::Auto).unwrap();
    let embeddings = |views: &[u8]| {
        let request = Request {
            views,
            values: &[EMBEDDING],
            ..Request::default()
        };
        executor.run(&request).unwrap().values.remove(0).data
    };
    let views = views(11);
    let alone: Vec<_> = views.chunks(SIZE * SIZE * 3).flat_map(embeddings).collect();
    assert_eq!(on_threads(2, || embeddings(&views)), alone);
}

#[test]
fn training_repeats_exactly_and_takes_batches_of_any_size() {
    let train = || {
        let mut executor = CpuExecutor::new(graph(), &weights(), Precision::Auto).unwrap();
        for count in [2, 5, 1, 4] {
            executor.train_step(&batch(&views(count)), &UPDATE).unwrap();
        }
        executor.weights()
    };
    let first = on_threads(3, train);
    assert_ne!(first, weights());
    assert_eq!(first, on_threads(3, train));
}

#[test]
fn training_goes_on_exactly_from_its_saved_state() {
    for optimizer in Optimizer::ALL {
        let (views, update) = (views(3), Update::new(optimizer, 1e-3));
        let mut first = CpuExecutor::new(graph(), &weights(), Precision::Auto).unwrap();
        first.train_step(&batch(&views), &update).unwrap();
        let mut second = CpuExecutor::new(graph(), &first.weights(), Precision::Auto).unwrap();
        second
            .set_optimizer_state(&first.optimizer_state())
            .unwrap();
        for executor in [&mut first, &mut second] {
            executor.train_step(&batch(&views), &update).unwrap();
            executor.train_step(&batch(&views), &update).unwrap();
        }
        assert!(first.weights() == second.weights(), "{optimizer}");
    }
}

#[test]
fn answers_follow_the_weights_as_they_change() {
    let (mut executor, views) = (exact(&weights()), views(2));
    let logits = |executor: &CpuExecutor| executor.run(&Request::logits(&views)).unwrap().values;
    let before = logits(&executor);
    executor.train_step(&batch(&views), &UPDATE).unwrap();
    assert_eq!(logits(&executor), logits(&exact(&executor.weights())));
    executor.set_weights(&weights()).unwrap();
    assert_eq!(logits(&executor), before);
}

#[test]
fn masks_drop_at_their_rate_and_keep_the_mean() {
    for per_view in [false, true] {
        let (mut net, views) = Builder::new(1, Normalization::IMAGENET);
        let mut x = net.convolution("ones", views, Convolution::pointwise(20).with_bias());
        if per_view {
            x = net.stochastic_depth("skipped", x, 0.25);
        }
        let graph = net.head("head", x, 1, if per_view { 0.0 } else { 0.25 });
        let mut weights = Weights::random(&graph, 0);
        for (name, value) in [
            ("ones.weight", 0.0),
            ("ones.bias", 1.0),
            ("head.weight", 0.05),
        ] {
            weights.tensors.get_mut(name).unwrap().data.fill(value);
        }
        let seeds: Vec<u64> = (0..2000).collect();
        let batch = Batch {
            views: &[0; 6000],
            labels: &[0; 2000],
            seeds: &seeds,
            class_weights: &[],
            label_smoothing: 0.0,
        };
        let mut executor = CpuExecutor::new(graph, &weights, Precision::F32).unwrap();
        let means = executor.gradients(&batch).unwrap().0.logits;
        let zeros = means.iter().filter(|&&mean| mean == 0.0).count() as f32 / 2000.0;
        let spread = norm(means.iter().map(|mean| mean - 1.0)) / 2000f32.sqrt();
        let (expected_zeros, draws) = if per_view { (0.25, 1.0) } else { (0.0, 20.0) };
        assert!((means.iter().sum::<f32>() / 2000.0 - 1.0).abs() < 0.05);
        assert!((zeros - expected_zeros).abs() < 0.04);
        assert!((spread / f32::sqrt(1.0 / 3.0 / draws) - 1.0).abs() < 0.1);
    }
}

#[test]
fn bad_requests_are_errors() {
    let (mut executor, views) = (exact(&weights()), views(2));
    let message = |request| executor.run(&request).unwrap_err().to_string();
    assert!(message(Request::logits(&views[1..])).contains("the views"));
    let base = Request::logits(&views);
    assert!(
        message(Request {
            values: &["nowhere"],
            ..base
        })
        .contains("stem_norm")
    );
    assert!(
        message(Request {
            values: &["normalize"],
            ..base
        })
        .contains("later layer")
    );
    assert!(
        message(Request {
            gradients: &[LOGITS],
            ..base
        })
        .contains("score weights")
    );
    let unknown_class = Batch {
        labels: &[0, CLASSES],
        ..batch(&views)
    };
    assert!(executor.train_step(&unknown_class, &UPDATE).is_err());

    let wild = Update {
        learning_rate: 1e30,
        ..UPDATE
    };
    let failure = (0..5).find_map(|_| executor.train_step(&batch(&views), &wild).err());
    assert!(matches!(failure, Some(Error::NonFiniteLoss)));
}
