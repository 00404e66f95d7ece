//! The names of the learning rate's schedules.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What the rate does after its warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Schedule {
    Constant,
    /// Half a cosine, down to zero.
    Cosine,
    /// A straight line, down to zero.
    Lambda,
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "constant" => Ok(Self::Constant),
            "lambda" | "linear" => Ok(Self::Lambda),
            "cosine" => Ok(Self::Cosine),
            _ => Err(format!(
                "there is no schedule named {name:?}; choose from constant, cosine, lambda"
            )),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
