//! DINOv2 (Oquab and others, 2023): a vision transformer, under timm's module paths. It is frozen.

use super::{Description, GraphSettings};
use crate::{
    Graph, Pretrained,
    graph::{Activation::Gelu, Builder, Convolution, NodeId, Normalization, Shape, Window},
};

/// The side of the square of pixels that makes one token.
pub const PATCH: usize = 14;
const BLOCKS: usize = 12;
const HEAD_CHANNELS: usize = 64;
const EXPANSION: usize = 4;
const EPSILON: f32 = 1e-6;

pub const SMALL: Description = Description {
    name: "dinov2-small",
    title: "DINOv2-small",
    size: 224,
    normalization: Normalization::IMAGENET,
    evidence_layer: "patches",
    pretrained: Some(Pretrained {
        repository: "timm/vit_small_patch14_dinov2.lvd142m",
        revision: "4610ca143709d58a633b6397a74412c2c3842454",
        sha256: "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    }),
    graph: graph::<384>,
};

pub const BASE: Description = Description {
    name: "dinov2-base",
    title: "DINOv2-base",
    pretrained: Some(Pretrained {
        repository: "timm/vit_base_patch14_dinov2.lvd142m",
        revision: "4685c99dabffe5affac90bd99dbffd25801ae58d",
        sha256: "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
    }),
    graph: graph::<768>,
    ..SMALL
};

fn graph<const CHANNELS: usize>(settings: &GraphSettings) -> Graph {
    let (mut net, views) = Builder::new(settings.size, settings.normalization);
    let stem = Convolution::dense(CHANNELS, Window::unpadded(PATCH, PATCH)).with_bias();
    let image = net.convolution("patch_embed.proj", views, stem);
    let mut depths = vec![net.tokens("pos_drop", image)];
    for index in 0..BLOCKS {
        depths.push(block(&mut net, &format!("blocks.{index}"), depths[index]));
    }
    let last = net.layer_norm("norm", depths[BLOCKS], EPSILON);
    // Half way, tokens still describe the fine texture that the last ones have abstracted away.
    let middle = net.again("middle_norm", depths[BLOCKS / 2], last);
    let class = net.take_tokens("class_token", last, 0, Shape::vector(CHANNELS));
    let patches = [("last_patches", last), ("middle_patches", middle)]
        .map(|(name, tokens)| net.take_tokens(name, tokens, 1, net.shape(image)));
    let patches = net.concat("patches", &patches);
    let mean = net.global_pool("mean_patch", patches);
    let x = net.concat("features", &[class, mean]);
    match settings.landmarks {
        0 => net.head("head", x, settings.classes, settings.dropout),
        landmarks => net.kernel_head(x, landmarks, settings.classes),
    }
}

fn block(net: &mut Builder, path: &str, input: NodeId) -> NodeId {
    let at = |name: &str| format!("{path}.{name}");
    let channels = net.shape(input).channels;
    let mut x = net.layer_norm(&at("norm1"), input, EPSILON);
    x = net.token_linear(&at("attn.qkv"), x, 3 * channels);
    x = net.attention(&at("attn.heads"), x, channels / HEAD_CHANNELS);
    x = net.token_linear(&at("attn.proj"), x, channels);
    x = net.layer_scale(&at("ls1"), x);
    let mixed = net.add(&at("add"), x, input);

    x = net.layer_norm(&at("norm2"), mixed, EPSILON);
    x = net.token_linear(&at("mlp.fc1"), x, EXPANSION * channels);
    x = net.activation(&at("mlp.act"), x, Gelu);
    x = net.token_linear(&at("mlp.fc2"), x, channels);
    x = net.layer_scale(&at("ls2"), x);
    net.add(path, x, mixed)
}
