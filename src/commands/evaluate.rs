use std::path::PathBuf;

use lithoscope_jobs::{EvaluateSettings, evaluate};

use crate::flags::{CollectionFlags, ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal, print};

/// Score a model on labelled photos, leaving out the specimens that it was trained on
#[derive(clap::Args)]
pub struct Evaluate {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// Also write a report, with its metrics, predictions and figures
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    collection: CollectionFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Evaluate {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = EvaluateSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            collection: self.collection.into(),
            precision: self.network.precision,
            device: self.network.device,
        };
        let result = terminal
            .progress
            .watch(|observer| evaluate(&settings, observer))?;
        Ok(terminal.printer.print(&result, || {
            let report = result
                .report
                .as_ref()
                .map(|report| format!("\n\nReport: {report}"));
            print::scores(&result.scores) + &report.unwrap_or_default()
        })?)
    }
}
