//! One file per command: its flags, and how its result reads.

mod audit;
mod demo;
mod evaluate;
mod explain;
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
    Audit(audit::Audit),
    Tiles(tiles::Tiles),
    Study(study::Study),
    Networks(networks::Networks),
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
            Self::Audit(command) => command.run(terminal),
            Self::Tiles(command) => command.run(terminal),
            Self::Study(command) => command.run(terminal),
            Self::Networks(command) => command.run(terminal),
        }
    }
}
