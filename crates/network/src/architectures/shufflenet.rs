//! ShuffleNetV2 at width 1.0 (Ma and others, 2018), under torchvision's module paths.

use super::{Description, GraphSettings};
use crate::{
    Graph,
    graph::{Activation::Relu, Builder, Convolution, NodeId, Normalization, Window},
};

pub const DESCRIPTION: Description = Description {
    name: "shufflenet-v2",
    title: "ShuffleNetV2",
    size: 224,
    normalization: Normalization::IMAGENET,
    evidence_layer: "conv5",
    pretrained: None,
    graph,
};

/// Each stage's path, channels and blocks.
const STAGES: [(&str, usize, usize); 3] =
    [("stage2", 116, 4), ("stage3", 232, 8), ("stage4", 464, 4)];
const EPSILON: f32 = 1e-5;

fn graph(settings: &GraphSettings) -> Graph {
    let (mut net, views) = Builder::new(settings.size, settings.normalization);
    let stem = Convolution::dense(24, Window::centred(3, 2));
    let mut x = sequence(&mut net, "conv1", views, &[stem]);
    x = net.max_pool("maxpool", x, Window::centred(3, 2));
    for (stage, channels, blocks) in STAGES {
        for index in 0..blocks {
            x = block(&mut net, &format!("{stage}.{index}"), x, channels);
        }
        net.name(stage, x);
    }
    x = sequence(&mut net, "conv5", x, &[Convolution::pointwise(1024)]);
    x = net.global_pool("pool", x);
    net.head("fc", x, settings.classes, settings.dropout)
}

/// Half the channels pass unchanged and half are worked on; then the halves are interleaved. A block
/// that widens halves the image instead, and works on the whole input twice.
fn block(net: &mut Builder, path: &str, input: NodeId, channels: usize) -> NodeId {
    let at = |name: &str| format!("{path}.{name}");
    let (half, point) = (channels / 2, Convolution::pointwise(channels / 2));
    let filter = |stride| Convolution::depthwise(Window::centred(3, stride));
    let (first, second, stride) = if net.shape(input).channels == channels {
        let kept = net.slice(&at("kept"), input, 0..half);
        (kept, net.slice(&at("taken"), input, half..channels), 1)
    } else {
        (
            sequence(net, &at("branch1"), input, &[filter(2), point]),
            input,
            2,
        )
    };
    let second = sequence(net, &at("branch2"), second, &[point, filter(stride), point]);
    net.interleave(path, [first, second])
}

/// Convolutions, each with a norm, and each but the depthwise ones with a ReLU.
fn sequence(net: &mut Builder, path: &str, input: NodeId, layers: &[Convolution]) -> NodeId {
    let mut paths = (0..).map(|index| format!("{path}.{index}"));
    let mut next = || paths.next().expect("the numbers have no end");
    let mut x = input;
    for &layer in layers {
        x = net.convolution(&next(), x, layer);
        x = net.batch_norm(&next(), x, EPSILON);
        if !layer.is_depthwise() {
            x = net.activation(&next(), x, Relu);
        }
    }
    net.name(path, x);
    x
}
