use std::path::PathBuf;
use std::time::Duration;

use lithoscope_jobs::{
    Architecture, CollectionSettings, Microns, Optimizer, Overrides, Ratios, Schedule, Start,
    Tiling, TrainSettings, train,
};

use crate::flags::{CollectionFlags, CoreFlags, NetworkFlags};
use crate::{Result, Terminal, print};

const RECIPE_HEADING: &str = "Recipe (each flag overrides one key)";

/// Train a classifier on labelled photos, test it on held-out specimens, and write a report
#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    training: TrainFlags,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    core: CoreFlags,
}

// A study takes a list for each of these.
#[derive(clap::Args)]
#[command(next_help_heading = RECIPE_HEADING)]
struct Choices {
    /// Frozen: dinov2-small or dinov2-base. Fine-tuned: efficientnet-b0 to -b7, resnet-18, vgg-16,
    /// googlenet, mobilenet-v2 or shufflenet-v2 [default: dinov2-small, or efficientnet-b0 with a
    /// flag that only fine-tuning reads]
    #[arg(long)]
    arch: Option<Architecture>,
    /// In fine-tuning: adamw, adam, sgd or rmsprop [default: adamw]
    #[arg(long)]
    optimizer: Option<Optimizer>,
    /// In fine-tuning: cosine, lambda (linear) or constant [default: cosine]
    #[arg(long)]
    schedule: Option<Schedule>,
    /// Decides the split and every random draw [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
}

// A study takes these too.
#[derive(clap::Args)]
pub struct TrainFlags {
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
    /// Fine-tune for as many epochs as fit in this time, such as 90s, 20m or 2h
    #[arg(long, conflicts_with = "epochs", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    #[command(flatten)]
    collection: CollectionFlags,
    /// The photos' microns per pixel, which `map` matches [default: from a table or the files]
    #[arg(long, value_name = "X")]
    microns: Option<Microns>,
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = RECIPE_HEADING)]
struct RecipeFlags {
    /// A built-in recipe (default, thorough, fine-tune, efficientnet-tiles, vgg16-rmsprop, demo) or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    recipe: Option<PathBuf>,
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
    /// The shares of train, validation and test; 1:0:0 trains on everything [default: folds
    /// for a frozen network, else 8:1:1]
    #[arg(long, value_name = "A:B:C")]
    split: Option<Ratios>,
    /// Cross-validate by specimen in K folds, then train on everything [default: 5 for a frozen network]
    #[arg(long, value_name = "K", conflicts_with = "split")]
    folds: Option<usize>,
    /// In fine-tuning: passes over the training part [default: 30]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// In fine-tuning: the most views in one step [default: 32]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// In fine-tuning: the learning rate, at its peak [default: 0.001]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lr: Option<f64>,
}

impl RecipeFlags {
    fn resolve(self) -> (Option<PathBuf>, Overrides) {
        let overrides = Overrides {
            weights: self.weights.map(Start::from),
            size: self.size,
            tiles: self.tiles,
            split: self.split,
            epochs: self.epochs,
            batch: self.batch,
            lr: self.lr,
            folds: self.folds,
            ..Overrides::default()
        };
        (self.recipe, overrides)
    }
}

impl From<TrainFlags> for TrainSettings {
    fn from(flags: TrainFlags) -> Self {
        let (recipe, overrides) = flags.recipe.resolve();
        Self {
            photos: flags.photos,
            output: flags.output,
            collection: CollectionSettings {
                microns: flags.microns,
                ..flags.collection.into()
            },
            recipe,
            overrides,
            precision: flags.network.precision,
            device: flags.network.device,
            overwrite: flags.overwrite,
            resume: flags.resume,
            time: flags.time,
            ..Self::default()
        }
    }
}

impl Train {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let mut settings = TrainSettings::from(self.training);
        settings.core = self.core.into();
        settings.overrides = Overrides {
            arch: self.choices.arch,
            optimizer: self.choices.optimizer,
            schedule: self.choices.schedule,
            seed: self.choices.seed,
            ..settings.overrides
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
