//! One file per command: its flags, and how its result reads.

mod audit;
mod compress;
mod demo;
mod evaluate;
mod explain;
mod export;
mod generate;
mod log;
mod map;
mod networks;
mod predict;
mod serve;
mod study;
mod tiles;
mod train;

use crate::{Result, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Serve(serve::Serve),
    Train(train::Train),
    Predict(predict::Predict),
    Evaluate(evaluate::Evaluate),
    Explain(explain::Explain),
    Map(map::Map),
    Log(log::Log),
    Audit(audit::Audit),
    Tiles(tiles::Tiles),
    Study(study::Study),
    Networks(networks::Networks),
    Export(export::Export),
    Compress(compress::Compress),
    Generate(generate::Generate),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(terminal),
            Self::Serve(command) => command.run(terminal),
            Self::Train(command) => command.run(terminal),
            Self::Predict(command) => command.run(terminal),
            Self::Evaluate(command) => command.run(terminal),
            Self::Explain(command) => command.run(terminal),
            Self::Map(command) => command.run(terminal),
            Self::Log(command) => command.run(terminal),
            Self::Audit(command) => command.run(terminal),
            Self::Tiles(command) => command.run(terminal),
            Self::Study(command) => command.run(terminal),
            Self::Export(command) => command.run(terminal),
            Self::Compress(command) => command.run(terminal),
            Self::Generate(command) => command.run(),
            Self::Networks(command) => command.run(terminal),
        }
    }
}
