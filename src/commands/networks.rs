use std::path::PathBuf;

use lithoscope_jobs::words::counted;
use lithoscope_jobs::{NetworksSettings, networks};

use crate::{Result, Terminal, print};

/// List the architectures, with the size, memory and arithmetic of each
#[derive(clap::Args)]
pub struct Networks {
    /// The classes of the head; published counts are for ImageNet's
    #[arg(long, value_name = "N", default_value_t = 1000)]
    classes: usize,
    /// The side of a view, in pixels [default: each architecture's own]
    #[arg(long, value_name = "N")]
    size: Option<u32>,
    /// Also write the table to this file
    #[arg(short, long, value_name = "FILE.csv|FILE.xlsx")]
    output: Option<PathBuf>,
}

impl Networks {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let result = networks(&NetworksSettings {
            classes: self.classes,
            size: self.size,
            output: self.output,
        })?;
        Ok(terminal.printer.print(&result, || {
            format!(
                "{}\n\nFor one view and {}, in f32. The total includes the view itself.",
                print::sheet(&result.sheet),
                counted(result.classes, "class"),
            )
        })?)
    }
}
