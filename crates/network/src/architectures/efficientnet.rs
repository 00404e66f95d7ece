//! EfficientNet (Tan and Le, 2019), under timm's module paths.

use super::GraphSettings;
use crate::{
    Graph, Pretrained,
    graph::{Activation, Builder, Convolution, NodeId, Window},
};

pub const B0_WEIGHTS: Pretrained = Pretrained {
    repository: "timm/efficientnet_b0.ra_in1k",
    revision: "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
    sha256: "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
};

const STEM_CHANNELS: usize = 32;
const EMBEDDING_CHANNELS: usize = 1280;
const EPSILON: f32 = 1e-5;

/// A run of MBConv blocks. Only its first block has the stride.
struct Stage {
    expansion: usize,
    kernel: usize,
    stride: usize,
    channels: usize,
    blocks: usize,
}

#[rustfmt::skip]
const STAGES: [Stage; 7] = [
    Stage { expansion: 1, kernel: 3, stride: 1, channels:  16, blocks: 1 },
    Stage { expansion: 6, kernel: 3, stride: 2, channels:  24, blocks: 2 },
    Stage { expansion: 6, kernel: 5, stride: 2, channels:  40, blocks: 2 },
    Stage { expansion: 6, kernel: 3, stride: 2, channels:  80, blocks: 3 },
    Stage { expansion: 6, kernel: 5, stride: 1, channels: 112, blocks: 3 },
    Stage { expansion: 6, kernel: 5, stride: 2, channels: 192, blocks: 4 },
    Stage { expansion: 6, kernel: 3, stride: 1, channels: 320, blocks: 1 },
];

struct Block {
    path: String,
    expansion: usize,
    window: Window,
    channels: usize,
    skip_rate: f32,
}

pub fn graph(settings: &GraphSettings) -> Graph {
    let (mut net, views) = Builder::new(settings.size, settings.normalization);
    let stem = Convolution::dense(STEM_CHANNELS, Window::centred(3, 2));
    let mut x = net.convolution("conv_stem", views, stem);
    x = norm_and_silu(&mut net, "bn1", x);

    let depth: usize = STAGES.iter().map(|stage| stage.blocks).sum();
    let mut built = 0;
    for (number, stage) in STAGES.iter().enumerate() {
        for index in 0..stage.blocks {
            let block = Block {
                path: format!("blocks.{number}.{index}"),
                expansion: stage.expansion,
                window: Window::centred(stage.kernel, if index == 0 { stage.stride } else { 1 }),
                channels: stage.channels,
                skip_rate: settings.stochastic_depth * built as f32 / depth as f32,
            };
            x = mbconv(&mut net, &block, x);
            net.name(&block.path, x);
            built += 1;
        }
        net.name(&format!("blocks.{number}"), x);
    }
    net.name("blocks", x);

    x = net.convolution("conv_head", x, Convolution::pointwise(EMBEDDING_CHANNELS));
    x = norm_and_silu(&mut net, "bn2", x);
    x = net.global_pool("global_pool", x);
    net.head("classifier", x, settings.classes, settings.dropout)
}

/// Expand, filter each channel, excite, project, and add the input where the shapes allow.
fn mbconv(net: &mut Builder, block: &Block, input: NodeId) -> NodeId {
    let at = |name: &str| format!("{}.{name}", block.path);
    let narrow = net.shape(input).channels;
    let mut x = input;
    let [filter_norm, projection, projection_norm] = if block.expansion == 1 {
        ["bn1", "conv_pw", "bn2"]
    } else {
        let expansion = Convolution::pointwise(narrow * block.expansion);
        x = net.convolution(&at("conv_pw"), x, expansion);
        x = norm_and_silu(net, &at("bn1"), x);
        ["bn2", "conv_pwl", "bn3"]
    };
    x = net.convolution(&at("conv_dw"), x, Convolution::depthwise(block.window));
    x = norm_and_silu(net, &at(filter_norm), x);
    x = squeeze_and_excite(net, &at("se"), x, narrow / 4);
    x = net.convolution(&at(projection), x, Convolution::pointwise(block.channels));
    x = net.batch_norm(&at(projection_norm), x, EPSILON);
    if block.window.stride == 1 && narrow == block.channels {
        x = net.stochastic_depth(&at("drop_path"), x, block.skip_rate);
        x = net.add(&block.path, x, input);
    }
    x
}

fn squeeze_and_excite(net: &mut Builder, path: &str, image: NodeId, squeezed: usize) -> NodeId {
    let at = |name: &str| format!("{path}.{name}");
    let reduce = Convolution::pointwise(squeezed).with_bias();
    let expand = Convolution::pointwise(net.shape(image).channels).with_bias();
    let mut x = net.global_pool(&at("pool"), image);
    x = net.convolution(&at("conv_reduce"), x, reduce);
    x = net.activation(&at("act1"), x, Activation::Silu);
    x = net.convolution(&at("conv_expand"), x, expand);
    x = net.activation(&at("gate"), x, Activation::Sigmoid);
    net.gate(path, image, x)
}

/// timm's norm module includes its activation, so its path names the activated value.
fn norm_and_silu(net: &mut Builder, path: &str, input: NodeId) -> NodeId {
    let normed = net.batch_norm(path, input, EPSILON);
    let activated = net.activation(&format!("{path}.act"), normed, Activation::Silu);
    net.name(path, activated);
    activated
}
