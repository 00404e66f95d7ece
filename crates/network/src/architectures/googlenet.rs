//! GoogLeNet (Szegedy and others, 2015), as torchvision has it: with batch norm, and with 3 × 3
//! windows in the branch that the paper gives 5 × 5.

use super::{Description, GraphSettings};
use crate::{
    Graph,
    graph::{Activation::Relu, Builder, Convolution, NodeId, Normalization, Window},
};

pub const DESCRIPTION: Description = Description {
    name: "googlenet",
    title: "GoogLeNet",
    size: 224,
    // What torchvision's `transform_input` amounts to.
    normalization: Normalization {
        mean: [0.5; 3],
        deviation: [0.5; 3],
    },
    evidence_layer: "inception5b",
    pretrained: None,
    graph,
};

const EPSILON: f32 = 1e-3;
const AUXILIARY_WEIGHT: f32 = 0.3;

enum Layer {
    /// The channels of: a point; a reduction and its window, twice; the pool's projection.
    Inception([usize; 6]),
    MaxPool(usize),
    Auxiliary,
}

#[rustfmt::skip]
const LAYERS: [(&str, Layer); 14] = [
    ("maxpool2",    Layer::MaxPool(3)),
    ("inception3a", Layer::Inception([ 64,  96, 128, 16,  32,  32])),
    ("inception3b", Layer::Inception([128, 128, 192, 32,  96,  64])),
    ("maxpool3",    Layer::MaxPool(3)),
    ("inception4a", Layer::Inception([192,  96, 208, 16,  48,  64])),
    ("aux1",        Layer::Auxiliary),
    ("inception4b", Layer::Inception([160, 112, 224, 24,  64,  64])),
    ("inception4c", Layer::Inception([128, 128, 256, 24,  64,  64])),
    ("inception4d", Layer::Inception([112, 144, 288, 32,  64,  64])),
    ("aux2",        Layer::Auxiliary),
    ("inception4e", Layer::Inception([256, 160, 320, 32, 128, 128])),
    ("maxpool4",    Layer::MaxPool(2)),
    ("inception5a", Layer::Inception([256, 160, 320, 32, 128, 128])),
    ("inception5b", Layer::Inception([384, 192, 384, 48, 128, 128])),
];

fn graph(settings: &GraphSettings) -> Graph {
    let (mut net, views) = Builder::new(settings.size, settings.normalization);
    let mut x = unit(
        &mut net,
        "conv1",
        views,
        Convolution::dense(64, Window::centred(7, 2)),
    );
    x = net.max_pool("maxpool1", x, Window::overhanging(3, 2));
    x = unit(&mut net, "conv2", x, Convolution::pointwise(64));
    x = unit(
        &mut net,
        "conv3",
        x,
        Convolution::dense(192, Window::centred(3, 1)),
    );
    let mut auxiliaries = Vec::new();
    for (path, layer) in LAYERS {
        match layer {
            Layer::Inception(channels) => x = inception(&mut net, path, x, channels),
            Layer::MaxPool(size) => x = net.max_pool(path, x, Window::overhanging(size, 2)),
            Layer::Auxiliary => auxiliaries.push((path, x)),
        }
    }
    for (path, input) in auxiliaries {
        auxiliary(&mut net, path, input, settings);
    }
    x = net.global_pool("avgpool", x);
    net.head("fc", x, settings.classes, settings.dropout)
}

fn inception(net: &mut Builder, path: &str, input: NodeId, channels: [usize; 6]) -> NodeId {
    let at = |name: &str| format!("{path}.{name}");
    let window = Window::centred(3, 1);
    let mut branches = vec![unit(
        net,
        &at("branch1"),
        input,
        Convolution::pointwise(channels[0]),
    )];
    for (branch, first) in [("branch2", 1), ("branch3", 3)] {
        let reduction = Convolution::pointwise(channels[first]);
        let reduced = unit(net, &at(&format!("{branch}.0")), input, reduction);
        let layer = Convolution::dense(channels[first + 1], window);
        branches.push(unit(net, &at(&format!("{branch}.1")), reduced, layer));
    }
    let pooled = net.max_pool(&at("branch4.0"), input, window);
    branches.push(unit(
        net,
        &at("branch4.1"),
        pooled,
        Convolution::pointwise(channels[5]),
    ));
    net.concat(path, &branches)
}

/// A small classifier halfway up, whose loss helps the lower layers learn.
fn auxiliary(net: &mut Builder, path: &str, input: NodeId, settings: &GraphSettings) {
    let at = |name: &str| format!("{path}.{name}");
    let mut x = net.average_pool(&at("avgpool"), input, 4);
    x = unit(net, &at("conv"), x, Convolution::pointwise(128));
    x = net.linear(&at("fc1"), x, 1024);
    x = net.activation(&at("relu"), x, Relu);
    x = net.dropout(&at("dropout"), x, settings.dropout);
    net.auxiliary_head(&at("fc2"), x, settings.classes, AUXILIARY_WEIGHT);
}

fn unit(net: &mut Builder, path: &str, input: NodeId, layer: Convolution) -> NodeId {
    let x = net.convolution(&format!("{path}.conv"), input, layer);
    let x = net.batch_norm(&format!("{path}.bn"), x, EPSILON);
    net.activation(path, x, Relu)
}
