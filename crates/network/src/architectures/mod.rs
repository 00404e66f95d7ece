//! The architectures, by the names that users give them.

mod dinov2;
mod efficientnet;
mod googlenet;
mod inverted_residual;
mod mobilenet;
mod resnet;
mod shufflenet;
mod vgg;

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Graph, Pretrained, Result, graph::Normalization};

/// Five halvings need 32 pixels; the largest published size is 600.
const SIZES: RangeInclusive<usize> = 32..=2048;
const LANDMARKS: RangeInclusive<usize> = 0..=100_000;
const CLASSES: RangeInclusive<usize> = 1..=100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Architecture {
    EfficientNetB0,
    EfficientNetB1,
    EfficientNetB2,
    EfficientNetB3,
    EfficientNetB4,
    EfficientNetB5,
    EfficientNetB6,
    EfficientNetB7,
    ResNet18,
    Vgg16,
    GoogLeNet,
    MobileNetV2,
    ShuffleNetV2,
    Dinov2Small,
    Dinov2Base,
}

/// What each architecture's file says of it.
struct Description {
    name: &'static str,
    title: &'static str,
    size: usize,
    normalization: Normalization,
    evidence_layer: &'static str,
    pretrained: Option<Pretrained>,
    graph: fn(&GraphSettings) -> Graph,
}

/// What an architecture leaves open.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GraphSettings {
    pub classes: usize,
    /// The side of a view, in pixels.
    pub size: usize,
    pub normalization: Normalization,
    /// The share of a linear layer's inputs that is dropped in training.
    pub dropout: f32,
    /// The chance of skipping a residual block in training. It grows from 0 to this with depth.
    pub stochastic_depth: f32,
    /// Of a frozen network's kernel head. With none, its head is linear.
    pub landmarks: usize,
}

impl Architecture {
    pub const ALL: [Self; 15] = [
        Self::EfficientNetB0,
        Self::EfficientNetB1,
        Self::EfficientNetB2,
        Self::EfficientNetB3,
        Self::EfficientNetB4,
        Self::EfficientNetB5,
        Self::EfficientNetB6,
        Self::EfficientNetB7,
        Self::ResNet18,
        Self::Vgg16,
        Self::GoogLeNet,
        Self::MobileNetV2,
        Self::ShuffleNetV2,
        Self::Dinov2Small,
        Self::Dinov2Base,
    ];

    fn describe(self) -> Description {
        match self {
            Self::EfficientNetB0 => efficientnet::describe::<0>(),
            Self::EfficientNetB1 => efficientnet::describe::<1>(),
            Self::EfficientNetB2 => efficientnet::describe::<2>(),
            Self::EfficientNetB3 => efficientnet::describe::<3>(),
            Self::EfficientNetB4 => efficientnet::describe::<4>(),
            Self::EfficientNetB5 => efficientnet::describe::<5>(),
            Self::EfficientNetB6 => efficientnet::describe::<6>(),
            Self::EfficientNetB7 => efficientnet::describe::<7>(),

            Self::ResNet18 => resnet::DESCRIPTION,
            Self::Vgg16 => vgg::DESCRIPTION,
            Self::GoogLeNet => googlenet::DESCRIPTION,
            Self::MobileNetV2 => mobilenet::DESCRIPTION,
            Self::ShuffleNetV2 => shufflenet::DESCRIPTION,
            Self::Dinov2Small => dinov2::SMALL,
            Self::Dinov2Base => dinov2::BASE,
        }
    }

    pub fn name(self) -> &'static str {
        self.describe().name
    }

    /// The name as papers print it.
    pub fn title(self) -> &'static str {
        self.describe().title
    }

    /// Whether it only gives features to a fitted head, and cannot be fine-tuned.
    pub fn is_frozen(self) -> bool {
        matches!(self, Self::Dinov2Small | Self::Dinov2Base)
    }

    /// What the side of its views must be a multiple of.
    pub fn size_step(self) -> usize {
        if self.is_frozen() { dinov2::PATCH } else { 1 }
    }

    /// The native size and normalisation, without regularisation.
    pub fn settings(self, classes: usize) -> GraphSettings {
        let Description {
            size,
            normalization,
            ..
        } = self.describe();
        GraphSettings {
            classes,
            size,
            normalization,
            dropout: 0.0,
            stochastic_depth: 0.0,
            landmarks: 0,
        }
    }

    /// The layer that heatmaps read by default: the last block.
    pub fn evidence_layer(self) -> &'static str {
        self.describe().evidence_layer
    }

    pub fn pretrained(self) -> Result<Pretrained> {
        self.describe()
            .pretrained
            .ok_or(Error::NoPretrained(self.title()))
    }

    pub fn graph(self, settings: &GraphSettings) -> Result<Graph> {
        settings.check()?;
        let (size, step) = (settings.size, self.size_step());
        if !size.is_multiple_of(step) {
            return Err(Error::Invalid(format!(
                "{}'s view size must be a multiple of {step}, such as {}, not {size}",
                self.title(),
                size.next_multiple_of(step)
            )));
        }
        Ok((self.describe().graph)(settings))
    }
}

impl GraphSettings {
    fn check(&self) -> Result<()> {
        let counts = [
            ("the view size", self.size, SIZES),
            ("the number of classes", self.classes, CLASSES),
            ("the number of landmarks", self.landmarks, LANDMARKS),
        ];
        for (what, count, allowed) in counts {
            if !allowed.contains(&count) {
                let (least, most) = allowed.into_inner();
                let message = format!("{what} must be from {least} to {most}, not {count}");
                return Err(Error::Invalid(message));
            }
        }
        let rates = [
            ("dropout", self.dropout),
            ("stochastic depth", self.stochastic_depth),
        ];
        for (what, rate) in rates {
            if !(0.0..1.0).contains(&rate) {
                let message = format!("{what} must be at least 0 and below 1, not {rate}");
                return Err(Error::Invalid(message));
            }
        }
        Ok(())
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        let found = Self::ALL
            .into_iter()
            .find(|known| plain(known.name()) == plain(name));
        found.ok_or_else(|| Error::UnknownName {
            kind: "architecture",
            name: name.to_owned(),
            known: Self::ALL.map(String::from).to_vec(),
        })
    }
}

impl TryFrom<String> for Architecture {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Architecture> for String {
    fn from(architecture: Architecture) -> Self {
        architecture.name().to_owned()
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
