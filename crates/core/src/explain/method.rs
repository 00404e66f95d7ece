//! The ways of weighing a layer's channels.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{
    Evidence, Target, ablation_cam, grad_cam, grad_cam_plus_plus, hires_cam, layer_cam, score_cam,
};
use crate::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    #[default]
    GradCam,
    ScoreCam,
    AblationCam,
    HiresCam,
    #[serde(rename = "grad-cam++")]
    GradCamPlusPlus,
    LayerCam,
}

impl Method {
    pub const ALL: [Self; 6] = [
        Self::GradCam,
        Self::ScoreCam,
        Self::AblationCam,
        Self::HiresCam,
        Self::GradCamPlusPlus,
        Self::LayerCam,
    ];

    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// The name as papers print it.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::GradCam => ("grad-cam", "Grad-CAM"),
            Self::ScoreCam => ("score-cam", "Score-CAM"),
            Self::AblationCam => ("ablation-cam", "Ablation-CAM"),
            Self::HiresCam => ("hires-cam", "HiResCAM"),
            Self::GradCamPlusPlus => ("grad-cam++", "Grad-CAM++"),
            Self::LayerCam => ("layer-cam", "LayerCAM"),
        }
    }

    /// Whether a negative cell is evidence against the target. The others keep only what speaks
    /// for it, so theirs merely has a negative activation.
    pub(super) fn weighs_against(self) -> bool {
        matches!(self, Self::GradCam | Self::AblationCam | Self::HiresCam)
    }

    /// `[views, channels]`, or `[views, pixels, channels]` where each pixel has its own.
    pub(super) fn weights(self, evidence: &Evidence, target: Target) -> Result<Vec<f32>> {
        match self {
            Self::GradCam => grad_cam::weights(evidence, target),
            Self::ScoreCam => score_cam::weights(evidence, target),
            Self::AblationCam => ablation_cam::weights(evidence, target),
            Self::HiresCam => hires_cam::weights(evidence, target),
            Self::GradCamPlusPlus => grad_cam_plus_plus::weights(evidence, target),
            Self::LayerCam => layer_cam::weights(evidence, target),
        }
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let letters = |name: &str| {
            let name = name.to_lowercase().replace(['-', '_', ' '], "");
            name.replace("plus", "+").replace("pp", "++")
        };
        let found = Self::ALL
            .into_iter()
            .find(|known| letters(known.name()) == letters(name));
        let known = Self::ALL.map(Self::name).join(", ");
        found.ok_or_else(|| format!("there is no method named {name:?}; choose from {known}"))
    }
}
