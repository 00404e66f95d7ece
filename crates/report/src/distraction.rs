//! The warning that a model leans on something other than rock.

use image::RgbImage;
use lithoscope_core::explain::{Distraction, Ground, Heatmap};

use crate::words::{percent, some_of};
use crate::{Result, picture};

pub struct Warning {
    pub sentence: String,
    /// The photos that show it best.
    pub pictures: Vec<(RgbImage, Heatmap)>,
}

impl Warning {
    pub(crate) fn overlay_uris(&self) -> Result<Vec<String>> {
        let overlays = self.pictures.iter();
        overlays
            .map(|(photo, heatmap)| picture::jpeg_data_uri(&picture::overlay(photo, heatmap)))
            .collect()
    }
}

/// What was found, and what to do about it.
pub fn sentence(distraction: &Distraction, classes: &[String]) -> String {
    const MARK: &str = "Look there for a label, a scale bar or a stamp, and crop it off";
    let (place, remedy) = match distraction.ground {
        Ground::ScaleBar => ("the scale bar", "Crop it off"),
        Ground::Background => (
            "the background",
            "Crop to the rock, or photograph every class on the same ground",
        ),
        Ground::TopLeft => ("the top left corner", MARK),
        Ground::TopRight => ("the top right corner", MARK),
        Ground::BottomLeft => ("the bottom left corner", MARK),
        Ground::BottomRight => ("the bottom right corner", MARK),
        Ground::Border => (
            "the border",
            "Look there for a frame, a caption or dark edges, and crop them off",
        ),
    };
    let names: Vec<_> = distraction.classes.iter().map(|&id| &classes[id]).collect();
    let answers = match names.as_slice() {
        [] => String::new(),
        names => format!(" when it answers {}", some_of(names)),
    };
    format!(
        "The model leans on {place}{answers}. In {} of {} photos examined, that held on average {} of \
         the evidence in {} of the area. {remedy}, then train again: the accuracy may not hold on \
         photos taken otherwise.",
        distraction.drawn.len(),
        distraction.photos,
        percent(distraction.evidence),
        percent(distraction.area),
    )
}
