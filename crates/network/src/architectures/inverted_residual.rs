//! What MobileNetV2 and EfficientNet share: a stem, stages of MBConv blocks and a wide head, under
//! timm's module paths.

use super::GraphSettings;
use crate::{
    Graph,
    graph::{Activation, Builder, Convolution, NodeId, Window},
};

/// A run of blocks. Only its first block has the stride.
#[derive(Clone, Copy)]
pub struct Stage {
    pub expansion: usize,
    pub kernel: usize,
    pub stride: usize,
    pub channels: usize,
    pub blocks: usize,
}

pub struct Design {
    pub stem_channels: usize,
    pub stages: [Stage; 7],
    pub embedding_channels: usize,
    pub activation: Activation,
    pub has_excitation: bool,
    pub epsilon: f32,
    pub pads_like_tensorflow: bool,
}

struct Block {
    path: String,
    stage: Stage,
    skip_rate: f32,
}

impl Design {
    pub fn graph(&self, settings: &GraphSettings) -> Graph {
        let (mut net, views) = Builder::new(settings.size, settings.normalization);
        let stem = Convolution::dense(self.stem_channels, self.window(&net, views, 3, 2));
        let mut x = net.convolution("conv_stem", views, stem);
        x = self.norm_and_activate(&mut net, "bn1", x);

        let depth: usize = self.stages.iter().map(|stage| stage.blocks).sum();
        let mut built = 0;
        for (number, &stage) in self.stages.iter().enumerate() {
            for index in 0..stage.blocks {
                let stride = if index == 0 { stage.stride } else { 1 };
                let block = Block {
                    path: format!("blocks.{number}.{index}"),
                    stage: Stage { stride, ..stage },
                    skip_rate: settings.stochastic_depth * built as f32 / depth as f32,
                };
                x = self.block(&mut net, &block, x);
                net.name(&block.path, x);
                built += 1;
            }
            net.name(&format!("blocks.{number}"), x);
        }
        net.name("blocks", x);

        x = net.convolution(
            "conv_head",
            x,
            Convolution::pointwise(self.embedding_channels),
        );
        x = self.norm_and_activate(&mut net, "bn2", x);
        x = net.global_pool("global_pool", x);
        net.head("classifier", x, settings.classes, settings.dropout)
    }

    /// Expand, filter each channel, excite, project, and add the input where the shapes allow.
    fn block(&self, net: &mut Builder, block: &Block, input: NodeId) -> NodeId {
        let at = |name: &str| format!("{}.{name}", block.path);
        let (stage, narrow) = (block.stage, net.shape(input).channels);
        let mut x = input;
        let [filter_norm, projection, projection_norm] = if stage.expansion == 1 {
            ["bn1", "conv_pw", "bn2"]
        } else {
            let expansion = Convolution::pointwise(narrow * stage.expansion);
            x = net.convolution(&at("conv_pw"), x, expansion);
            x = self.norm_and_activate(net, &at("bn1"), x);
            ["bn2", "conv_pwl", "bn3"]
        };
        let filter = Convolution::depthwise(self.window(net, x, stage.kernel, stage.stride));
        x = net.convolution(&at("conv_dw"), x, filter);
        x = self.norm_and_activate(net, &at(filter_norm), x);
        if self.has_excitation {
            x = self.squeeze_and_excite(net, &at("se"), x, narrow / 4);
        }
        x = net.convolution(&at(projection), x, Convolution::pointwise(stage.channels));
        x = net.batch_norm(&at(projection_norm), x, self.epsilon);
        if stage.stride == 1 && narrow == stage.channels {
            x = net.stochastic_depth(&at("drop_path"), x, block.skip_rate);
            x = net.add(&block.path, x, input);
        }
        x
    }

    fn squeeze_and_excite(
        &self,
        net: &mut Builder,
        path: &str,
        image: NodeId,
        narrow: usize,
    ) -> NodeId {
        let at = |name: &str| format!("{path}.{name}");
        let reduce = Convolution::pointwise(narrow).with_bias();
        let expand = Convolution::pointwise(net.shape(image).channels).with_bias();
        let mut x = net.global_pool(&at("pool"), image);
        x = net.convolution(&at("conv_reduce"), x, reduce);
        x = net.activation(&at("act1"), x, self.activation);
        x = net.convolution(&at("conv_expand"), x, expand);
        x = net.activation(&at("gate"), x, Activation::Sigmoid);
        net.gate(path, image, x)
    }

    /// timm's norm module includes its activation, so its path names the activated value.
    fn norm_and_activate(&self, net: &mut Builder, path: &str, input: NodeId) -> NodeId {
        let normed = net.batch_norm(path, input, self.epsilon);
        let activated = net.activation(&format!("{path}.act"), normed, self.activation);
        net.name(path, activated);
        activated
    }

    fn window(&self, net: &Builder, input: NodeId, size: usize, stride: usize) -> Window {
        match self.pads_like_tensorflow {
            true => Window::same(size, stride, net.shape(input).width),
            false => Window::centred(size, stride),
        }
    }
}
