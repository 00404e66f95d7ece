use lithoscope_jobs::{Architecture, Grid, Optimizer, Preset, Schedule, StudySettings, study};

use super::train::TrainFlags;
use crate::{Result, Terminal, print};

/// Train several networks, optimisers and schedules on one split, and compare them
#[derive(clap::Args)]
#[command(
    mut_arg("output", |flag| flag.value_name("DIR").help("The folder to write; a study that stopped there goes on")),
    mut_arg("resume", |flag| flag.help("Fail a run that was cut short if anything has changed, and do not start it anew")),
    mut_arg("time", |flag| flag.help("Train each run for as many epochs as fit in this time, such as 90s, 20m or 2h")),
    mut_arg("overwrite", |flag| flag.help("Replace runs that were made with other photos or settings")),
)]
pub struct Study {
    #[command(flatten)]
    training: TrainFlags,
    #[command(flatten)]
    grid: GridFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What to compare (a run for each combination)")]
struct GridFlags {
    /// A paper's whole comparison: efficientnet-family (7 runs) or optimizers (24 runs). Other
    /// flags override its choices
    #[arg(long, value_name = "P")]
    preset: Option<Preset>,
    /// Architectures; `lithoscope networks` lists them [default: the recipe's]
    #[arg(long, value_name = "A,…", value_delimiter = ',')]
    arch: Vec<Architecture>,
    /// Any of adamw, adam, sgd and rmsprop [default: the recipe's]
    #[arg(long, value_name = "O,…", value_delimiter = ',')]
    optimizer: Vec<Optimizer>,
    /// Any of cosine, lambda and constant [default: the recipe's]
    #[arg(long, value_name = "S,…", value_delimiter = ',')]
    schedule: Vec<Schedule>,
    /// Repeat each set-up with these seeds; the first decides the split of all [default: the recipe's]
    #[arg(long, value_name = "N,…", value_delimiter = ',', value_parser = |text: &str| text.trim().parse::<u32>())]
    seed: Vec<u32>,
}

impl Study {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = StudySettings {
            training: self.training.into(),
            preset: self.grid.preset,
            grid: Grid {
                arch: self.grid.arch,
                optimizer: self.grid.optimizer,
                schedule: self.grid.schedule,
                seed: self.grid.seed,
            },
        };
        let result = terminal
            .progress
            .watch(|observer| study(&settings, observer))?;
        Ok(terminal.printer.print(&result, || {
            let verdict = &result.verdict;
            let mut lines = vec![format!("{}.", verdict.headline), verdict.outlook.clone()];
            lines.extend(verdict.cautions.iter().cloned());
            format!(
                "\n{}\n\n{}\n\nTable:  {}\nReport: {}",
                print::sheet(&result.standings),
                lines.join("\n"),
                result.table,
                result.report,
            )
        })?)
    }
}
