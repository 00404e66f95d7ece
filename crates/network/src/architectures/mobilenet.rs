//! MobileNetV2 (Sandler and others, 2018).

use super::{
    Description,
    inverted_residual::{Design, Stage},
};
use crate::{
    Pretrained,
    graph::{Activation, Normalization},
};

pub const DESCRIPTION: Description = Description {
    name: "mobilenet-v2",
    title: "MobileNetV2",
    size: 224,
    normalization: Normalization::IMAGENET,
    evidence_layer: "blocks.6.0",
    pretrained: Some(Pretrained {
        repository: "timm/mobilenetv2_100.ra_in1k",
        revision: "5afa12513b048c79b9147a5d210e9bdc50035481",
        sha256: "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
    }),
    graph: |settings| DESIGN.graph(settings),
};

#[rustfmt::skip]
const DESIGN: Design = Design {
    stem_channels: 32,
    stages: [
        Stage { expansion: 1, kernel: 3, stride: 1, channels:  16, blocks: 1 },
        Stage { expansion: 6, kernel: 3, stride: 2, channels:  24, blocks: 2 },
        Stage { expansion: 6, kernel: 3, stride: 2, channels:  32, blocks: 3 },
        Stage { expansion: 6, kernel: 3, stride: 2, channels:  64, blocks: 4 },
        Stage { expansion: 6, kernel: 3, stride: 1, channels:  96, blocks: 3 },
        Stage { expansion: 6, kernel: 3, stride: 2, channels: 160, blocks: 3 },
        Stage { expansion: 6, kernel: 3, stride: 1, channels: 320, blocks: 1 },
    ],
    embedding_channels: 1280,
    activation: Activation::Relu6,
    has_excitation: false,
    epsilon: 1e-5,
    pads_like_tensorflow: false,
};
