use std::io::{self, IsTerminal};
use std::path::PathBuf;

use lithoscope_web::{ServeSettings, Server};
use serde_json::json;

use crate::flags::NetworkFlags;
use crate::{Error, Result, Terminal};

/// Open the workbench: train, identify and correct labels in a browser
#[derive(clap::Args)]
pub struct Serve {
    /// A run folder or a model file [default: the page opens the newest run below this folder]
    model: Option<PathBuf>,
    /// 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8765)]
    port: u16,
    /// The address to listen at; any but loopback lets other machines in, with a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: String,
    /// Do not open a browser
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    network: NetworkFlags,
}

impl Serve {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let settings = ServeSettings {
            model: self.model,
            host: self.host,
            port: self.port,
            threads: terminal.threads,
            precision: self.network.precision,
            device: self.network.device,
        };
        let server = Server::bind(&settings).map_err(Error::Serve)?;
        let url = server.url();
        let line = || format!("The workbench is at {url}\nCtrl-C stops it.");
        terminal.printer.print(&json!({ "url": url }), line)?;
        if !self.no_browser && io::stdout().is_terminal() {
            // The address is printed, for a machine that has no browser.
            _ = open::that_detached(&url);
        }
        server.run().map_err(Error::Serve)
    }
}
