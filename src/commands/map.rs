use std::path::PathBuf;

use lithoscope_jobs::words::percent;
use lithoscope_jobs::{MapResult, MapSettings, Microns, PhotoSize, map};

use crate::flags::NetworkFlags;
use crate::{Result, Terminal, print};

/// Map the rocks in a slide scan or a panorama, and measure their areas
#[derive(clap::Args)]
pub struct Map {
    /// A run folder or a model file
    model: PathBuf,
    /// A large image; a tiled, pyramidal or OME TIFF may be of any size
    scan: PathBuf,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The scan's microns per pixel [default: from its file]
    #[arg(long, value_name = "X")]
    microns: Option<Microns>,
    /// The training photos' microns per pixel [default: from the model]
    #[arg(long, value_name = "X")]
    photo_microns: Option<Microns>,
    /// The training photos' size in pixels [default: from the model]
    #[arg(long, value_name = "WxH")]
    photo_size: Option<PhotoSize>,
    /// Steps to a window's length: 1 is four times as fast, and half as fine [default: 2]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Map {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = MapSettings {
            model: self.model,
            scan: self.scan,
            output: self.output,
            microns: self.microns,
            photo_size: self.photo_size,
            photo_microns: self.photo_microns,
            steps: self.steps,
            precision: self.network.precision,
            device: self.network.device,
        };
        let result = (terminal.progress).watch(|observer| map(&settings, observer))?;
        Ok(terminal.printer.print(&result, || readable(&result))?)
    }
}

fn readable(result: &MapResult) -> String {
    let rows = result
        .fractions
        .iter()
        .map(|(name, &share)| vec![name.clone(), percent(share)]);
    let [rock, unfamiliar, glass, background] = [
        result.rock,
        result.unfamiliar,
        result.glass,
        result.background,
    ]
    .map(percent);
    format!(
        "\n{}\n\nThe scan is {rock} known rock, {unfamiliar} unfamiliar, {glass} glass and {background} \
         background.\n\nPage:    {}\nRegions: {}",
        print::table(&["Class", "Of the known rock"], 1, rows),
        result.page,
        result.regions,
    )
}
