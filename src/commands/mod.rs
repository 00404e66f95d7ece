//! One file per command: its flags, and how its result reads.

mod evaluate;
mod explain;
mod predict;
mod train;

use crate::{Result, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    Train(train::Train),
    Predict(predict::Predict),
    Evaluate(evaluate::Evaluate),
    Explain(explain::Explain),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Train(command) => command.run(terminal),
            Self::Predict(command) => command.run(terminal),
            Self::Evaluate(command) => command.run(terminal),
            Self::Explain(command) => command.run(terminal),
        }
    }
}
