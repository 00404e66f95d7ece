//! The self-contained page for a spot check of tiles: each photo beside those kept and rejected.

use std::path::Path;

use askama::Template;
use image::RgbImage;
use lithoscope_photos::text::short_name;
use lithoscope_photos::{Region, Tile};

use crate::{Result, picture, words};

/// Of a photo's longer side, in pixels. Its tiles are shown as parts of the same picture.
pub const PICTURE_SIDE: u32 = 480;

#[derive(Template)]
#[template(path = "contact_sheet.html")]
pub struct ContactSheet<'a> {
    pub subject: &'a str,
    /// How many were cut, of which `contacts` may be a sample.
    pub photos: usize,
    pub views: usize,
    /// How many photos had too few sound tiles.
    pub flawed: usize,
    pub contacts: &'a [Contact<'a>],
    /// A sentence for each file that could not be read.
    pub unreadable: &'a [String],
}

pub struct Contact<'a> {
    pub file: &'a Path,
    pub picture: RgbImage,
    pub tiles: &'a [Tile],
}

impl ContactSheet<'_> {
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?)
    }
}

/// A region as the custom properties that place it in the page.
fn place(
    Region {
        x,
        y,
        width,
        height,
    }: &Region,
) -> String {
    format!("--x: {x:.4}; --y: {y:.4}; --w: {width:.4}; --h: {height:.4}")
}
