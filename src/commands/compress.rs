use std::path::PathBuf;

use lithoscope_jobs::words::{counted, some_of};
use lithoscope_jobs::{CompressResult, CompressSettings, Measured, compress};

use crate::flags::{CollectionFlags, ModelAndPhotos, NetworkFlags};
use crate::{Result, Terminal, print};

/// Store a model's weights in 8 bits, and measure what that costs on labelled photos
#[derive(clap::Args)]
pub struct Compress {
    #[command(flatten)]
    input: ModelAndPhotos,
    /// The new model file, such as small.safetensors
    #[arg(short, long, value_name = "SMALL")]
    output: PathBuf,
    #[command(flatten)]
    collection: CollectionFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Compress {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = CompressSettings {
            model: self.input.model,
            photos: self.input.photos,
            output: self.output,
            collection: self.collection.into(),
            precision: self.network.precision,
            device: self.network.device,
        };
        let result = (terminal.progress).watch(|observer| compress(&settings, observer))?;
        Ok(terminal.printer.print(&result, || readable(&result))?)
    }
}

fn readable(result: &CompressResult) -> String {
    let row = |(name, it): (&str, Measured)| {
        let (megabytes, percent) = (it.bytes as f64 / 1e6, 100.0 * it.accuracy);
        vec![
            name.to_owned(),
            format!("{megabytes:.1}"),
            format!("{percent:.1}%"),
        ]
    };
    let rows = [("Before", result.before), ("After", result.after)].map(row);
    let mut lines = vec![
        format!("\n{}\n", print::table(&["", "MB", "Accuracy"], 1, rows)),
        format!(
            "It is {:.1} times smaller, and answers {} of {} otherwise.",
            result.before.bytes as f64 / result.after.bytes as f64,
            result.changed,
            counted(result.photos, "photo"),
        ),
    ];
    lines.push(match result.seen {
        true => "The model learned from these specimens, so both accuracies flatter it.".to_owned(),
        false => "Only specimens that the model had not met were scored.".to_owned(),
    });
    if !result.wide.is_empty() {
        lines.push(format!("Kept in 32 bits: {}.", some_of(&result.wide)));
    }
    format!("{}\n\nModel: {}", lines.join("\n"), result.model)
}
