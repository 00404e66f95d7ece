use std::path::PathBuf;

use lithoscope_jobs::{ExportSettings, export};

use crate::{Result, Terminal};

/// Write a model as an ONNX file, for other programs to run
#[derive(clap::Args)]
pub struct Export {
    /// A run folder or a model file
    model: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE.onnx")]
    output: PathBuf,
}

impl Export {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let Self { model, output } = self;
        let result = export(&ExportSettings { model, output })?;
        Ok(terminal.printer.print(&result, || {
            format!(
                "Wrote {}: uint8 RGB views [N, {size}, {size}, 3] in, probabilities [N, {}] out.",
                result.file,
                result.classes.len(),
                size = result.views.size,
            )
        })?)
    }
}
