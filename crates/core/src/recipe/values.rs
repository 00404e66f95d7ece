//! The values of a recipe that can be written in more than one way.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lithoscope_network::Optimizer;
use serde::{Deserialize, Serialize};

/// The weights that a training starts from. Written as `pretrained`, `none` or a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Start {
    Pretrained,
    Random,
    File(PathBuf),
}

impl From<String> for Start {
    fn from(text: String) -> Self {
        match text.trim().to_lowercase().as_str() {
            "pretrained" => Self::Pretrained,
            "none" => Self::Random,
            _ => Self::File(text.into()),
        }
    }
}

impl From<Start> for String {
    fn from(start: Start) -> Self {
        match start {
            Start::Pretrained => "pretrained".to_owned(),
            Start::Random => "none".to_owned(),
            Start::File(path) => path.display().to_string(),
        }
    }
}

/// The side of a view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "it must be a number of pixels, or \"native\""
)]
pub enum Size {
    /// The one that the architecture was designed for.
    Native,
    #[serde(untagged)]
    Pixels(u32),
}

/// Into how many folds the specimens are dealt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "it must be a number of folds, 0 for a single split, or \"auto\""
)]
pub enum Folds {
    /// Five, or one per specimen if there are fewer; none if the photos bring their own test part.
    Auto,
    /// 0 uses the recipe's split instead.
    #[serde(untagged)]
    Count(usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "it must be a number, or one per optimiser, such as { sgd = 0.005 }"
)]
pub enum Decay {
    Always(f64),
    /// 0 for an optimiser that is not named.
    ByOptimizer(BTreeMap<String, f64>),
}

impl Decay {
    pub(super) fn is_valid(&self) -> bool {
        let is_strength = |strength: &f64| (0.0..f32::MAX.into()).contains(strength);
        let is_optimizer = |name: &String| Optimizer::ALL.iter().any(|known| known.name() == name);
        match self {
            Self::Always(strength) => is_strength(strength),
            Self::ByOptimizer(table) => {
                table.keys().all(is_optimizer) && table.values().all(is_strength)
            }
        }
    }
}
