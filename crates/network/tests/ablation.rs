//! Ablations against the literal method: zero one channel, and run the network from its views.

use lithoscope_network::{
    Ablation, CpuExecutor, Executor, Graph, LOGITS, Precision, Request, Weights,
    graph::{Activation, Builder, Convolution, NodeId, Normalization, Window},
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const SIZE: usize = 16;
const CLASSES: usize = 3;

/// A block with a shortcut, then `tail`.
fn graph(tail: fn(&mut Builder, NodeId) -> NodeId) -> Graph {
    let (mut net, views) = Builder::new(SIZE, Normalization::IMAGENET);
    let stem = net.convolution("stem", views, Convolution::dense(19, Window::centred(3, 2)));
    let mut x = net.convolution("inner", stem, Convolution::pointwise(19));
    x = net.activation("inner_act", x, Activation::Silu);
    x = net.add("block", x, stem);
    x = tail(&mut net, x);
    net.head("head", x, CLASSES, 0.2)
}

fn assert_literal(graph: Graph, layer: &str) {
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut weights = Weights::random(&graph, 0);
    for tensor in weights.tensors.values_mut() {
        let values = tensor.data.iter_mut();
        values.for_each(|value| *value += random.random_range(-0.2..0.2));
    }
    let views: Vec<u8> = (0..SIZE * SIZE * 3).map(|_| random.random()).collect();
    let channels = graph.shape_of(layer).unwrap().channels;
    let executor = CpuExecutor::new(graph.clone(), &weights, Precision::F32).unwrap();

    let names = [vec![layer], graph.bypasses(layer).unwrap()].concat();
    let request = Request {
        values: &names,
        ..Request::logits(&views)
    };
    let values = executor.run(&request).unwrap().values;
    let data = values.iter().map(|tensor| &*tensor.data);
    let supplied: Vec<_> = names.iter().copied().zip(data).collect();
    let ablation = Ablation {
        layer: supplied[0],
        bypasses: &supplied[1..],
    };
    let found = executor.ablate(&ablation).unwrap();
    assert_eq!(found.len(), (channels + 1) * CLASSES);
    assert_ne!(found[..CLASSES], found[channels * CLASSES..]);

    for (channel, found) in found.chunks(CLASSES).enumerate() {
        let kept = |(at, value): (usize, &f32)| value * f32::from(at % channels != channel);
        let zeroed: Vec<f32> = values[0].data.iter().enumerate().map(kept).collect();
        let request = Request {
            supplied: &[(layer, &zeroed)],
            ..Request::logits(&views)
        };
        let expected = &executor.run(&request).unwrap().values[0].data;
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                (found - expected).abs() < 1e-4 * (1.0 + expected.abs()),
                "{layer}, channel {channel}: {found} for {expected}"
            );
        }
    }
}

#[test]
fn before_a_pooled_pointwise_layer_and_inside_a_block() {
    let with_norm = graph(|net, mut x| {
        x = net.convolution("widen", x, Convolution::pointwise(37));
        x = net.batch_norm("norm", x, 1e-5);
        x = net.activation("act", x, Activation::Silu);
        net.global_pool("pool", x)
    });
    assert_eq!(with_norm.bypasses("inner").unwrap(), ["stem"]);
    for layer in ["block", "inner", "inner_act", "stem", "widen", "act"] {
        assert_literal(with_norm.clone(), layer);
    }
    let with_bias = graph(|net, mut x| {
        x = net.convolution("widen", x, Convolution::pointwise(37).with_bias());
        x = net.activation("act", x, Activation::Relu);
        net.global_pool("pool", x)
    });
    assert_literal(with_bias, "block");
}

#[test]
fn before_a_pool_and_a_linear_layer_over_the_image() {
    let graph = graph(|net, mut x| {
        x = net.max_pool("pool", x, Window::unpadded(2, 2));
        x = net.linear("hidden", x, 21);
        net.activation("act", x, Activation::Relu)
    });
    assert_literal(graph, "block");
}

#[test]
fn a_layer_that_leads_only_to_an_auxiliary_head_is_refused() {
    let graph = graph(|net, x| {
        let aside = net.convolution("aside", x, Convolution::pointwise(4));
        let aside = net.global_pool("aside_pool", aside);
        net.auxiliary_head("aside_head", aside, CLASSES, 0.3);
        net.global_pool("pool", x)
    });
    let error = graph.bypasses("aside").unwrap_err().to_string();
    assert!(error.contains("no part in the network's answer"), "{error}");
    assert_eq!(graph.bypasses(LOGITS).unwrap(), [""; 0]);
    assert_literal(graph, "block");
}
