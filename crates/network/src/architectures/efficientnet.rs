//! EfficientNet (Tan and Le, 2019): one baseline, scaled in width, depth and resolution.

use super::{
    Description, GraphSettings,
    inverted_residual::{Design, Stage},
};
use crate::{
    Graph, Pretrained,
    graph::{Activation, Normalization},
};

#[rustfmt::skip]
const BASELINE: [Stage; 7] = [
    Stage { expansion: 1, kernel: 3, stride: 1, channels:  16, blocks: 1 },
    Stage { expansion: 6, kernel: 3, stride: 2, channels:  24, blocks: 2 },
    Stage { expansion: 6, kernel: 5, stride: 2, channels:  40, blocks: 2 },
    Stage { expansion: 6, kernel: 3, stride: 2, channels:  80, blocks: 3 },
    Stage { expansion: 6, kernel: 5, stride: 1, channels: 112, blocks: 3 },
    Stage { expansion: 6, kernel: 5, stride: 2, channels: 192, blocks: 4 },
    Stage { expansion: 6, kernel: 3, stride: 1, channels: 320, blocks: 1 },
];

struct Scale {
    name: &'static str,
    title: &'static str,
    /// In tenths, so that rounding is exact.
    width: usize,
    depth: usize,
    size: usize,
    origin: Origin,
}

/// Where a member's published weights come from, which fixes its padding and its epsilon.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    PyTorch,
    TensorFlow,
    /// TensorFlow's weights in torchvision, which keeps their epsilon but pads evenly.
    Ported,
}

#[rustfmt::skip]
const SCALES: [Scale; 8] = [
    Scale { name: "efficientnet-b0", title: "EfficientNet-B0", width: 10, depth: 10, size: 224, origin: Origin::PyTorch },
    Scale { name: "efficientnet-b1", title: "EfficientNet-B1", width: 10, depth: 11, size: 240, origin: Origin::TensorFlow },
    Scale { name: "efficientnet-b2", title: "EfficientNet-B2", width: 11, depth: 12, size: 260, origin: Origin::PyTorch },
    Scale { name: "efficientnet-b3", title: "EfficientNet-B3", width: 12, depth: 14, size: 300, origin: Origin::PyTorch },
    Scale { name: "efficientnet-b4", title: "EfficientNet-B4", width: 14, depth: 18, size: 380, origin: Origin::PyTorch },
    Scale { name: "efficientnet-b5", title: "EfficientNet-B5", width: 16, depth: 22, size: 456, origin: Origin::Ported },
    Scale { name: "efficientnet-b6", title: "EfficientNet-B6", width: 18, depth: 26, size: 528, origin: Origin::Ported },
    Scale { name: "efficientnet-b7", title: "EfficientNet-B7", width: 20, depth: 31, size: 600, origin: Origin::Ported },
];

/// For B0 to B4.
const WEIGHTS: [Pretrained; 5] = [
    Pretrained {
        repository: "timm/efficientnet_b0.ra_in1k",
        revision: "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
        sha256: "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
    },
    Pretrained {
        repository: "timm/tf_efficientnet_b1.ns_jft_in1k",
        revision: "b709e4866ccb8a3ce817bbdfef5326d3fb8b6981",
        sha256: "08bcdfc3ff66cd4d73617d993ef2cf99c5b5c496586f3c84198d2446d2d613ff",
    },
    Pretrained {
        repository: "timm/efficientnet_b2.ra_in1k",
        revision: "3577c4a7d84723645311bb5a9e5086f1b62ec8e2",
        sha256: "e9adbcce7e5d5055c571c4cafdcc7f920b6a6ec42e643c49dff1aabe1d5f53c5",
    },
    Pretrained {
        repository: "timm/efficientnet_b3.ra2_in1k",
        revision: "0366a75518620e0f2077789202073759f2d61393",
        sha256: "279d2a53898aa89dab43fd6bd7df9f706aea4cb9cf916223988bbcb8e5850469",
    },
    Pretrained {
        repository: "timm/efficientnet_b4.ra2_in1k",
        revision: "442c00e15609ff467772913d230768706a406aca",
        sha256: "8030f9c929ed71a06728db4b61323960e573b463e68f310bd1bfb31ed62cbf91",
    },
];

const LAST_BLOCKS: [&str; 4] = ["blocks.6.0", "blocks.6.1", "blocks.6.2", "blocks.6.3"];

pub fn describe<const B: usize>() -> Description {
    let scale = &SCALES[B];
    Description {
        name: scale.name,
        title: scale.title,
        size: scale.size,
        normalization: Normalization::IMAGENET,
        evidence_layer: LAST_BLOCKS[scale.blocks(1) - 1],
        pretrained: WEIGHTS.get(B).copied(),
        graph: |settings| SCALES[B].graph(settings),
    }
}

impl Scale {
    fn graph(&self, settings: &GraphSettings) -> Graph {
        let design = Design {
            stem_channels: self.channels(32),
            stages: BASELINE.map(|stage| Stage {
                channels: self.channels(stage.channels),
                blocks: self.blocks(stage.blocks),
                ..stage
            }),
            embedding_channels: self.channels(1280),
            activation: Activation::Silu,
            has_excitation: true,
            epsilon: if self.origin == Origin::PyTorch {
                1e-5
            } else {
                1e-3
            },
            pads_like_tensorflow: self.origin == Origin::TensorFlow,
        };
        design.graph(settings)
    }

    /// The nearest multiple of eight, or the next if that would lose more than a tenth.
    fn channels(&self, baseline: usize) -> usize {
        let tenths = baseline * self.width;
        let nearest = (tenths + 40) / 80 * 8;
        if nearest * 100 < tenths * 9 {
            nearest + 8
        } else {
            nearest
        }
    }

    fn blocks(&self, baseline: usize) -> usize {
        (baseline * self.depth).div_ceil(10)
    }
}
