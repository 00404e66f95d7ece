//! VGG-16 (Simonyan and Zisserman, 2015), under timm's module paths.

use super::{Description, GraphSettings};
use crate::{
    Graph, Pretrained,
    graph::{Activation::Relu, Builder, Convolution, Normalization, Window},
};

pub const DESCRIPTION: Description = Description {
    name: "vgg-16",
    title: "VGG-16",
    size: 224,
    normalization: Normalization::IMAGENET,
    evidence_layer: "features.29",
    pretrained: Some(Pretrained {
        repository: "timm/vgg16.tv_in1k",
        revision: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        sha256: "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    }),
    graph,
};

/// The channels and the number of convolutions before each pool.
const STAGES: [(usize, usize); 5] = [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)];
const HIDDEN: usize = 4096;

fn graph(settings: &GraphSettings) -> Graph {
    let (mut net, mut x) = Builder::new(settings.size, settings.normalization);
    let mut paths = (0..).map(|index| format!("features.{index}"));
    let mut next = || paths.next().expect("the numbers have no end");
    for (channels, convolutions) in STAGES {
        for _ in 0..convolutions {
            let layer = Convolution::dense(channels, Window::centred(3, 1)).with_bias();
            x = net.convolution(&next(), x, layer);
            x = net.activation(&next(), x, Relu);
        }
        x = net.max_pool(&next(), x, Window::unpadded(2, 2));
    }
    net.name("features", x);
    // As in torchvision, views of any size are brought to the 7 × 7 that the weights expect.
    if net.shape(x).width != 7 {
        x = net.average_pool("avgpool", x, 7);
    }
    x = net.linear("pre_logits.fc1", x, HIDDEN);
    x = net.activation("pre_logits.act1", x, Relu);
    x = net.dropout("pre_logits.drop", x, settings.dropout);
    x = net.linear("pre_logits.fc2", x, HIDDEN);
    x = net.activation("pre_logits.act2", x, Relu);
    net.head("head.fc", x, settings.classes, settings.dropout)
}
