use std::path::PathBuf;

use lithoscope_jobs::{DemoSettings, demo};

use crate::flags::NetworkFlags;
use crate::{Result, Terminal, print};

/// Draw synthetic thin sections, train on them and explain the answers; nothing is downloaded
#[derive(clap::Args)]
pub struct Demo {
    /// The folder to write
    #[arg(short, long, value_name = "DIR", default_value = "lithoscope-demo")]
    output: PathBuf,
    /// Train for less time, or more
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Demo {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = DemoSettings {
            output: self.output,
            epochs: self.epochs,
            precision: self.network.precision,
            device: self.network.device,
        };
        let result = terminal
            .progress
            .watch(|observer| demo(&settings, observer))?;
        Ok(terminal.printer.print(&result, || {
            format!(
                "{}\n\nPhotos:   {}\nHeatmaps: {}\nReport:   {}",
                print::scores(&result.training.scores),
                result.collection,
                result.explanations,
                result.training.report,
            )
        })?)
    }
}
