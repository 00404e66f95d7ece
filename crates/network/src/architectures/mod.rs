//! The architectures, by the names that users give them.

mod efficientnet;

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Graph, Pretrained, Result, graph::Normalization};

/// Five halvings need 32 pixels; the largest published size is 600.
const SIZES: RangeInclusive<usize> = 32..=2048;
const CLASSES: RangeInclusive<usize> = 1..=100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Architecture {
    EfficientNetB0,
}

/// What an architecture leaves open.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GraphSettings {
    pub classes: usize,
    /// The side of a view, in pixels.
    pub size: usize,
    pub normalization: Normalization,
    /// The share of the embedding that is dropped in training.
    pub dropout: f32,
    /// The chance of skipping a residual block in training. It grows from 0 to this with depth.
    pub stochastic_depth: f32,
}

impl Architecture {
    pub const ALL: [Self; 1] = [Self::EfficientNetB0];

    pub fn name(self) -> &'static str {
        match self {
            Self::EfficientNetB0 => "efficientnet-b0",
        }
    }

    /// The name as papers print it.
    pub fn title(self) -> &'static str {
        match self {
            Self::EfficientNetB0 => "EfficientNet-B0",
        }
    }

    /// The settings that the pretrained weights expect, without regularisation.
    pub fn settings(self, classes: usize) -> GraphSettings {
        GraphSettings {
            classes,
            size: 224,
            normalization: Normalization::IMAGENET,
            dropout: 0.0,
            stochastic_depth: 0.0,
        }
    }

    /// The layer that heatmaps read by default: the last block.
    pub fn evidence_layer(self) -> &'static str {
        match self {
            Self::EfficientNetB0 => "blocks.6.0",
        }
    }

    pub fn pretrained(self) -> Pretrained {
        match self {
            Self::EfficientNetB0 => efficientnet::B0_WEIGHTS,
        }
    }

    pub fn graph(self, settings: &GraphSettings) -> Result<Graph> {
        settings.check()?;
        Ok(match self {
            Self::EfficientNetB0 => efficientnet::graph(settings),
        })
    }
}

impl GraphSettings {
    fn check(&self) -> Result<()> {
        let counts = [
            ("the view size", self.size, SIZES),
            ("the number of classes", self.classes, CLASSES),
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
        let spelled = name.trim().to_lowercase().replace('_', "-");
        let found = Self::ALL.into_iter().find(|known| known.name() == spelled);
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
