//! How a frame was taken: in which light, and at what magnification.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Light {
    PlanePolarised,
    CrossPolarised,
    Reflected,
    Ultraviolet,
    Cathodoluminescence,
}

impl Light {
    /// The light that one lower-case word stands for.
    pub(super) fn named(word: &str) -> Option<Self> {
        match word {
            "ppl" | "pp" | "pl" | "plane" | "parallel" | "lpna" | "单偏光" | "单偏" => {
                Some(Self::PlanePolarised)
            }
            "xpl" | "xp" | "cpl" | "cp" | "xn" | "nx" | "xpol" | "cross" | "crossed" | "lpa"
            | "正交" | "正交光" | "正交偏光" => Some(Self::CrossPolarised),
            "rl" | "reflected" | "反射光" => Some(Self::Reflected),
            "uv" | "ultraviolet" => Some(Self::Ultraviolet),
            "cl" | "cathodoluminescence" => Some(Self::Cathodoluminescence),
            _ => None,
        }
    }
}

impl fmt::Display for Light {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PlanePolarised => "plane-polarised",
            Self::CrossPolarised => "cross-polarised",
            Self::Reflected => "reflected",
            Self::Ultraviolet => "ultraviolet",
            Self::Cathodoluminescence => "cathodoluminescence",
        })
    }
}

/// Shown as `2.5×`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Magnification {
    hundredths: u32,
}

impl Magnification {
    pub(super) fn parse(number: &str) -> Option<Self> {
        let times: f32 = number.trim().replace(',', ".").parse().ok()?;
        (0.1..1e6).contains(&times).then(|| Self {
            hundredths: (times * 100.0).round() as u32,
        })
    }

    /// Whether objectives come in it. In a name, `12x` is more likely a specimen with a suffix.
    pub(super) fn is_usual(self) -> bool {
        const OBJECTIVES: [u32; 17] = [
            100, 125, 150, 160, 200, 250, 320, 400, 500, 600, 630, 800, 1000, 1250, 1600, 2000,
            2500,
        ];
        OBJECTIVES.iter().any(|objective| {
            [1, 10, 100]
                .map(|ocular| objective * ocular)
                .contains(&self.hundredths)
        })
    }
}

impl fmt::Display for Magnification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}×", f64::from(self.hundredths) / 100.0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Frame {
    pub light: Option<Light>,
    pub magnification: Option<Magnification>,
}

impl Frame {
    /// This frame, with its gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            light: self.light.or(other.light),
            magnification: self.magnification.or(other.magnification),
        }
    }
}
