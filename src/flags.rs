//! Flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lithoscope_jobs::{CollectionSettings, CoreSettings, Device, Precision};

const MOST_THREADS: usize = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Labels and specimens")]
pub struct CollectionFlags {
    /// A CSV, TSV or xlsx table of labels; TABLE#Sheet chooses a sheet [default: a labels.csv in the folder, else folder names]
    #[arg(long, value_name = "TABLE")]
    labels: Option<PathBuf>,
    /// What to learn: a folder depth from 1, family, or a column of the table
    #[arg(long)]
    level: Option<String>,
    /// A pattern whose group picks the specimen out of a file's name, such as 'sample_(\d+)'; or
    /// none, for each photo on its own [default: inferred]
    #[arg(long, value_name = "REGEX|none")]
    specimen: Option<String>,
}

impl From<CollectionFlags> for CollectionSettings {
    fn from(
        CollectionFlags {
            labels,
            level,
            specimen,
        }: CollectionFlags,
    ) -> Self {
        Self {
            labels,
            level,
            specimen,
            microns: None,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Drill core")]
pub struct CoreFlags {
    /// Each photo is a tray of so many even rows [default: 1, a cropped strip]
    #[arg(long, value_name = "N")]
    rows: Option<u32>,
    /// A table of each photo's file, hole, from and to, and any rows and corners [default: a
    /// depths.csv in the folder, else names such as HOLE_BOX_FROM_TO]
    #[arg(long, value_name = "TABLE")]
    depths: Option<PathBuf>,
    /// Depths that state no unit are in feet, not metres
    #[arg(long)]
    feet: bool,
}

impl From<CoreFlags> for CoreSettings {
    fn from(CoreFlags { rows, depths, feet }: CoreFlags) -> Self {
        Self { rows, depths, feet }
    }
}

#[derive(clap::Args)]
pub struct NetworkFlags {
    /// The arithmetic: auto uses 16-bit numbers where that is faster
    #[arg(long, default_value = "auto", help_heading = "General", value_parser = precision())]
    pub precision: Precision,
    /// Where the network runs: auto takes a GPU for long work, if a trial shows it right and faster
    #[arg(long, default_value = "auto", help_heading = "General", value_parser = device())]
    pub device: Device,
}

#[derive(clap::Args)]
pub struct ModelAndPhotos {
    /// A run folder or a model file
    pub model: PathBuf,
    /// Any mix of files and folders
    #[arg(required = true)]
    pub photos: Vec<PathBuf>,
}

fn precision() -> impl TypedValueParser<Value = Precision> {
    PossibleValuesParser::new(["auto", "f32"]).map(|name| {
        if name == "f32" {
            Precision::F32
        } else {
            Precision::Auto
        }
    })
}

fn device() -> impl TypedValueParser<Value = Device> {
    PossibleValuesParser::new(["auto", "cpu", "gpu"]).map(|name| match name.as_str() {
        "cpu" => Device::Cpu,
        "gpu" => Device::Gpu,
        _ => Device::Auto,
    })
}

pub fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let count = text
        .parse()
        .ok()
        .filter(|count: &NonZeroUsize| count.get() <= MOST_THREADS);
    count.ok_or(format!("give a number from 1 to {MOST_THREADS}"))
}
