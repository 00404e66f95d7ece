use std::io::{self, Write};

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use crate::{Arguments, Result};

/// Print the manual page, or a shell's completions
#[derive(clap::Args)]
pub struct Generate {
    what: Document,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    Man,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let mut command = Arguments::command();
        let shell = match self.what {
            Document::Man => return Ok(manual(command)?),
            Document::Bash => Shell::Bash,
            Document::Zsh => Shell::Zsh,
            Document::Fish => Shell::Fish,
            Document::Powershell => Shell::PowerShell,
        };
        // The generator panics if its output is closed.
        let mut text = Vec::new();
        clap_complete::generate(shell, &mut command, "lithoscope", &mut text);
        Ok(io::stdout().write_all(&text)?)
    }
}

/// One page, with a section for each command.
fn manual(command: clap::Command) -> io::Result<()> {
    let (mut command, out) = (command.disable_help_subcommand(true), &mut io::stdout());
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    for subcommand in command.get_subcommands_mut() {
        writeln!(out, ".SH {}\n.nf", subcommand.get_name().to_uppercase())?;
        for line in subcommand.render_help().to_string().lines() {
            writeln!(out, "\\&{}", line.replace('\\', "\\e"))?;
        }
        writeln!(out, ".fi")?;
    }
    Ok(())
}
