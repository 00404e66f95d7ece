use std::path::PathBuf;

use lithoscope_jobs::words::percent;
use lithoscope_jobs::{Interval, LogResult, LogSettings, log};

use crate::flags::{CoreFlags, ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal, print};

/// Log drill core from its photos: intervals, LAS curves and a strip log
#[derive(clap::Args)]
pub struct Log {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The thinnest bed, in the depths' unit [default: one window]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_thickness: Option<f64>,
    #[command(flatten)]
    core: CoreFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Log {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = LogSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            core: self.core.into(),
            min_thickness: self.min_thickness,
            precision: self.network.precision,
            device: self.network.device,
        };
        let result = (terminal.progress).watch(|observer| log(&settings, observer))?;
        Ok(terminal.printer.print(&result, || readable(&result))?)
    }
}

fn readable(result: &LogResult) -> String {
    let row = |it: &Interval| {
        let [from, to] = [it.from, it.to].map(|depth| format!("{depth:.2}"));
        let confidence = it.confidence.map(percent).unwrap_or_default();
        vec![it.hole.clone(), it.class.clone(), from, to, confidence]
    };
    let [from, to] = ["From", "To"].map(|end| format!("{end} ({})", result.unit));
    let header = ["Hole", "Class", &from, &to, "Confidence"];
    let table = print::table(&header, 2, result.intervals.iter().map(row));
    format!(
        "\n{table}\n\nPage:      {}\nIntervals: {}",
        result.page, result.table
    )
}
