use std::path::PathBuf;
use std::time::Duration;

use lithoscope_jobs::{
    Architecture, Optimizer, Overrides, Ratios, Schedule, Start, Tiling, TrainSettings, train,
};

use crate::flags::{CollectionFlags, NetworkFlags};
use crate::{Result, Terminal, print};

/// Train a classifier on labelled photos, test it on held-out specimens, and write a report
#[derive(clap::Args)]
pub struct Train {
    /// Any mix of files and folders; a photo's label is the name of its folder
    #[arg(required = true)]
    photos: Vec<PathBuf>,
    /// The run folder to write
    #[arg(short, long, value_name = "RUN")]
    output: PathBuf,
    /// Replace the run in that folder, once the new model is trained
    #[arg(long)]
    overwrite: bool,
    /// Go on with the unfinished training in that folder, or fail if anything has changed
    #[arg(long)]
    resume: bool,
    /// Train for as many epochs as fit in this time, such as 90s, 20m or 2h
    #[arg(long, conflicts_with = "epochs", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    #[command(flatten)]
    collection: CollectionFlags,
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe (each flag overrides one key; the defaults are fine-tune's)")]
struct RecipeFlags {
    /// A built-in recipe (fine-tune, efficientnet-tiles, vgg16-rmsprop, demo) or a TOML file [default: fine-tune]
    #[arg(long, value_name = "NAME|FILE")]
    recipe: Option<PathBuf>,
    /// efficientnet-b0 to -b7, resnet-18, vgg-16, googlenet, mobilenet-v2 or shufflenet-v2
    /// [default: efficientnet-b0]
    #[arg(long)]
    arch: Option<Architecture>,
    /// Start from a safetensors or .pth file, or from random weights [default: pretrained, downloaded once]
    #[arg(long, value_name = "FILE|none")]
    weights: Option<String>,
    /// The side of a view, in pixels [default: the architecture's own]
    #[arg(long, value_name = "N")]
    size: Option<u32>,
    /// Up to N tiles chosen by texture; 0 is the whole photo alone [default: quarters, which is
    /// the whole photo and its four quarters]
    #[arg(long, value_name = "N")]
    tiles: Option<Tiling>,
    /// The shares of train, validation and test; 1:0:0 trains on everything [default: 8:1:1]
    #[arg(long, value_name = "A:B:C")]
    split: Option<Ratios>,
    /// Cross-validate by specimen in K folds, then train on everything
    #[arg(long, value_name = "K", conflicts_with = "split")]
    folds: Option<usize>,
    /// Decides the split and every random draw [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Passes over the training part [default: 30]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The most views in one step [default: 32]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// adamw, adam, sgd or rmsprop [default: adamw]
    #[arg(long)]
    optimizer: Option<Optimizer>,
    /// The learning rate, at its peak [default: 0.001]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
    /// cosine, lambda (linear) or constant [default: cosine]
    #[arg(long)]
    schedule: Option<Schedule>,
}

impl RecipeFlags {
    fn resolve(self) -> (Option<PathBuf>, Overrides) {
        let overrides = Overrides {
            arch: self.arch,
            weights: self.weights.map(Start::from),
            size: self.size,
            tiles: self.tiles,
            split: self.split,
            seed: self.seed,
            epochs: self.epochs,
            batch: self.batch,
            optimizer: self.optimizer,
            lr: self.lr,
            schedule: self.schedule,
            // A split that is asked for outranks a recipe's folds.
            folds: self.folds.or(self.split.map(|_| 0)),
            ..Overrides::default()
        };
        (self.recipe, overrides)
    }
}

impl Train {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let (recipe, overrides) = self.recipe.resolve();
        let settings = TrainSettings {
            photos: self.photos,
            output: self.output,
            collection: self.collection.into(),
            recipe,
            overrides,
            precision: self.network.precision,
            overwrite: self.overwrite,
            resume: self.resume,
            time: self.time,
        };
        let result = terminal
            .progress
            .watch(|observer| train(&settings, observer))?;
        Ok(terminal.printer.print(&result, || {
            let scores = print::scores(&result.scores);
            format!(
                "{scores}\n\nModel:  {}\nReport: {}",
                result.model, result.report
            )
        })?)
    }
}
