use std::path::PathBuf;

use lithoscope_jobs::words::percent;
use lithoscope_jobs::{ExplainSettings, ExplainedPhoto, Method, explain};

use crate::flags::{ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal, print};

/// Draw heatmaps of the evidence for a model's answers
#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// The folder for the heatmaps and their page
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How evidence is weighed
    #[arg(
        long,
        value_name = "M,…",
        value_delimiter = ',',
        default_value = "grad-cam"
    )]
    method: Vec<Method>,
    /// The class to find evidence for [default: each photo's answer]
    #[arg(long, value_name = "NAME|all")]
    class: Option<String>,
    /// The layer to read, by timm's name for it, such as blocks.4 [default: the last block, or
    /// the one that the model's recipe named]
    #[arg(long)]
    layer: Option<String>,
    /// Also write each heatmap as a float32 .npy
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Explain {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = ExplainSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            methods: self.method,
            class: self.class,
            layer: self.layer,
            raw: self.raw,
            precision: self.network.precision,
        };
        let result = terminal
            .progress
            .watch(|observer| explain(&settings, observer))?;
        let row = |photo: &ExplainedPhoto| {
            vec![
                photo.file.clone(),
                photo.label.clone(),
                percent(photo.confidence),
            ]
        };
        Ok(terminal.printer.print(&result, || {
            let table = print::table(
                &["Photo", "Answer", "Confidence"],
                2,
                result.photos.iter().map(row),
            );
            format!("{table}\n\nHeatmaps: {}", result.page)
        })?)
    }
}
