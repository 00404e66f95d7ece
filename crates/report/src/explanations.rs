//! The page that sets each photo beside its heatmaps. Its pictures are files, loaded as they
//! scroll into view.

use askama::Template;

use crate::{Result, words};

#[derive(Template)]
#[template(path = "explanations.html")]
pub struct Explanations<'a> {
    pub synthetic: bool,
    /// Whether the model answers from a photo's quarters.
    pub quarters: bool,
    /// The architecture's title.
    pub network: &'a str,
    pub layer: &'a str,
    /// Where the pictures lie, relative to the page.
    pub folder: &'a str,
    pub panels: &'a [Panel],
    /// A sentence for each file that could not be read.
    pub unreadable: &'a [String],
}

pub struct Panel {
    pub file: String,
    /// The likeliest classes, the answer first.
    pub ranking: Vec<(String, f32)>,
    /// The name of the photo's picture.
    pub picture: String,
    pub size: (u32, u32),
    pub overlays: Vec<Overlay>,
}

pub struct Overlay {
    pub picture: String,
    /// The method's title.
    pub method: &'static str,
    pub class: String,
    pub probability: f32,
    pub blank: bool,
}

impl Explanations<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }
}
