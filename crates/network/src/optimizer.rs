//! How gradients become new weights.

use std::{fmt, str::FromStr};

use lithoscope_kernels::{Rule, Step};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Weights};

/// Each follows PyTorch's optimiser of the same name, with its default betas and epsilon.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Optimizer {
    /// Weight decay is an L2 penalty: it joins the gradient.
    Adam,
    /// Weight decay shrinks the weights directly.
    AdamW,
    /// With momentum. Weight decay is an L2 penalty.
    Sgd,
    /// Weight decay is an L2 penalty.
    RmsProp,
}

/// The settings of one step. The caller's schedule sets the rate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Update {
    pub optimizer: Optimizer,
    pub learning_rate: f32,
    pub weight_decay: f32,
    /// SGD's alone.
    pub momentum: f32,
    /// RMSprop's alone: how much of the mean squared gradient each step keeps.
    pub alpha: f32,
}

/// What an optimiser remembers. With the weights, it lets a training go on exactly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OptimizerState {
    pub steps: u32,
    /// As many as [`Optimizer::moments`], each with the weights' names and shapes.
    pub moments: Vec<Weights>,
}

impl Update {
    /// As the kernels take it. Steps count from 1.
    pub fn step(&self, step: u32) -> Step {
        let Self {
            optimizer,
            learning_rate,
            weight_decay,
            momentum,
            alpha,
        } = *self;
        let rule = match optimizer {
            Optimizer::Adam | Optimizer::AdamW => Rule::Adam { step },
            Optimizer::Sgd => Rule::Sgd { momentum },
            Optimizer::RmsProp => Rule::RmsProp { alpha },
        };
        let (penalty, decay) = match optimizer {
            Optimizer::AdamW => (0.0, weight_decay),
            _ => (weight_decay, 0.0),
        };
        Step {
            rule,
            learning_rate,
            penalty,
            decay,
        }
    }

    /// With no decay, a momentum of 0.9 and an alpha of 0.99.
    pub fn new(optimizer: Optimizer, learning_rate: f32) -> Self {
        Self {
            optimizer,
            learning_rate,
            weight_decay: 0.0,
            momentum: 0.9,
            alpha: 0.99,
        }
    }
}

impl Optimizer {
    pub const ALL: [Self; 4] = [Self::Adam, Self::AdamW, Self::Sgd, Self::RmsProp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Adam => "adam",
            Self::AdamW => "adamw",
            Self::Sgd => "sgd",
            Self::RmsProp => "rmsprop",
        }
    }

    /// The name as papers print it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Adam => "Adam",
            Self::AdamW => "AdamW",
            Self::Sgd => "SGD",
            Self::RmsProp => "RMSprop",
        }
    }

    /// How many running values it keeps for each weight.
    pub fn moments(self) -> usize {
        match self {
            Self::Adam | Self::AdamW => 2,
            Self::Sgd | Self::RmsProp => 1,
        }
    }
}

impl FromStr for Optimizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |known: &Self| known.name().eq_ignore_ascii_case(name.trim());
        let found = Self::ALL.into_iter().find(is_named);
        found.ok_or_else(|| Error::UnknownName {
            kind: "optimizer",
            name: name.to_owned(),
            known: Self::ALL.map(String::from).to_vec(),
        })
    }
}

impl TryFrom<String> for Optimizer {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Optimizer> for String {
    fn from(optimizer: Optimizer) -> Self {
        optimizer.name().to_owned()
    }
}

impl fmt::Display for Optimizer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
