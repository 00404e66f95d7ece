use std::path::PathBuf;

use lithoscope_jobs::words::{counted, some_of};
use lithoscope_jobs::{TilesResult, TilesSettings, Tiling, tiles};

use crate::{Result, Terminal};

/// Cut photos into the tiles that a model would see, with a contact sheet of kept and rejected ones
#[derive(clap::Args)]
pub struct Tiles {
    /// Any mix of files and folders
    #[arg(required = true)]
    photos: Vec<PathBuf>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The most tiles to choose by texture; 0 is the whole photo alone, and quarters adds its quarters
    #[arg(long, value_name = "N", default_value_t = TilesSettings::default().tiles)]
    tiles: Tiling,
    /// The side of a view, in pixels, as in the training whose tiles you want to see
    #[arg(long, value_name = "N", default_value_t = TilesSettings::default().size)]
    size: u32,
}

impl Tiles {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = TilesSettings {
            photos: self.photos,
            output: self.output,
            tiles: self.tiles,
            size: self.size,
        };
        let result = terminal
            .progress
            .watch(|observer| tiles(&settings, observer))?;
        Ok(terminal.printer.print(&result, || readable(&result))?)
    }
}

fn readable(
    TilesResult {
        page,
        folder,
        photos,
        unreadable,
    }: &TilesResult,
) -> String {
    let views = photos.iter().map(|photo| photo.views.len()).sum();
    let mut lines = vec![format!(
        "Cut {} from {}.",
        counted(views, "view"),
        counted(photos.len(), "photo")
    )];
    let flawed: Vec<&String> = photos
        .iter()
        .filter(|photo| photo.is_flawed())
        .map(|photo| &photo.file)
        .collect();
    if !flawed.is_empty() {
        lines.push(format!(
            "{} had too few sound tiles, so the least flawed were kept: {}.",
            counted(flawed.len(), "photo"),
            some_of(flawed),
        ));
    }
    if !unreadable.is_empty() {
        lines.push(format!(
            "{} could not be read.",
            counted(unreadable.len(), "file")
        ));
    }
    lines.push(format!("\nViews: {folder}\nContact sheet: {page}"));
    lines.join("\n")
}
