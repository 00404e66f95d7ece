//! ResNet-18 (He and others, 2016), under the module paths of timm and torchvision.

use super::{Description, GraphSettings};
use crate::{
    Graph, Pretrained,
    graph::{Activation::Relu, Builder, Convolution, NodeId, Normalization, Window},
};

pub const DESCRIPTION: Description = Description {
    name: "resnet-18",
    title: "ResNet-18",
    size: 224,
    normalization: Normalization::IMAGENET,
    evidence_layer: "layer4.1",
    pretrained: Some(Pretrained {
        repository: "timm/resnet18.tv_in1k",
        revision: "bbd144b3e5565108aad885f145491d11bc6ce807",
        sha256: "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    }),
    graph,
};

const CHANNELS: [usize; 4] = [64, 128, 256, 512];
const BLOCKS_PER_LAYER: usize = 2;
const EPSILON: f32 = 1e-5;

fn graph(settings: &GraphSettings) -> Graph {
    let (mut net, views) = Builder::new(settings.size, settings.normalization);
    let mut x = net.convolution(
        "conv1",
        views,
        Convolution::dense(64, Window::centred(7, 2)),
    );
    x = net.batch_norm("bn1", x, EPSILON);
    x = net.activation("act1", x, Relu);
    x = net.max_pool("maxpool", x, Window::centred(3, 2));
    for (layer, channels) in CHANNELS.into_iter().enumerate() {
        for index in 0..BLOCKS_PER_LAYER {
            let depth = (layer * BLOCKS_PER_LAYER + index) as f32;
            let skip_rate =
                settings.stochastic_depth * depth / (CHANNELS.len() * BLOCKS_PER_LAYER) as f32;
            x = block(
                &mut net,
                &format!("layer{}.{index}", layer + 1),
                x,
                (channels, skip_rate),
            );
        }
        net.name(&format!("layer{}", layer + 1), x);
    }
    x = net.global_pool("global_pool", x);
    net.head("fc", x, settings.classes, settings.dropout)
}

/// Two convolutions beside a shortcut. A block that widens also halves the image.
fn block(
    net: &mut Builder,
    path: &str,
    input: NodeId,
    (channels, skip_rate): (usize, f32),
) -> NodeId {
    let at = |name: &str| format!("{path}.{name}");
    let dense = |size, stride| Convolution::dense(channels, Window::centred(size, stride));
    let stride = channels / net.shape(input).channels;
    let mut x = net.convolution(&at("conv1"), input, dense(3, stride));
    x = net.batch_norm(&at("bn1"), x, EPSILON);
    x = net.activation(&at("act1"), x, Relu);
    x = net.convolution(&at("conv2"), x, dense(3, 1));
    x = net.batch_norm(&at("bn2"), x, EPSILON);
    x = net.stochastic_depth(&at("drop_path"), x, skip_rate);
    let mut shortcut = input;
    if stride > 1 {
        shortcut = net.convolution(&at("downsample.0"), input, dense(1, stride));
        shortcut = net.batch_norm(&at("downsample.1"), shortcut, EPSILON);
    }
    x = net.add(&at("add"), x, shortcut);
    net.activation(path, x, Relu)
}
