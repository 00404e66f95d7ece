//! The command line: parses flags, calls a job, prints.

mod commands;
mod flags;
mod print;
mod progress;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;

use clap::Parser;
use lithoscope_jobs as jobs;

use commands::Command;
use print::Printer;
use progress::Progress;

/// Train a rock classifier on your own photos, measure it on new specimens, and see its evidence.
#[derive(Parser)]
#[command(name = "lithoscope", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print results as JSON
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Threads to compute with [default: one per processor]
    #[arg(long, global = true, value_name = "N", help_heading = "General", value_parser = flags::threads)]
    threads: Option<NonZeroUsize>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Job(#[from] jobs::Error),
    #[error("cannot print the results: {0}")]
    Print(#[from] io::Error),
    #[error(transparent)]
    Serve(io::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// What a command talks to the user through.
struct Terminal {
    printer: Printer,
    progress: Progress,
    threads: Option<NonZeroUsize>,
}

/// Runs a command line, and returns its exit status: 0 done, 1 failed, 2 wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments {
        command,
        json,
        threads,
    } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let terminal = Terminal {
        printer: Printer { json },
        progress: Progress::default(),
        threads,
    };
    let outcome = jobs::with_threads(threads, || command.run(&terminal));
    match outcome.unwrap_or_else(|error| Err(error.into())) {
        Ok(()) => 0,
        // The reader has all that it wants, as in `lithoscope predict … | head`.
        Err(Error::Print(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error}");
            if matches!(error, Error::Job(jobs::Error::Usage(_))) {
                2
            } else {
                1
            }
        }
    }
}
