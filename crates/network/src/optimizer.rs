//! How gradients become new weights.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Each follows PyTorch's optimiser of the same name, with its default betas and epsilon.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Optimizer {
    /// Weight decay is an L2 penalty: it joins the gradient.
    Adam,
    /// Weight decay shrinks the weights directly.
    AdamW,
}

/// The settings of one step. The caller's schedule sets the rate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Update {
    pub optimizer: Optimizer,
    pub learning_rate: f32,
    pub weight_decay: f32,
}

impl Optimizer {
    pub const ALL: [Self; 2] = [Self::Adam, Self::AdamW];

    pub fn name(self) -> &'static str {
        match self {
            Self::Adam => "adam",
            Self::AdamW => "adamw",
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
