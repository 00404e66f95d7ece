//! `networks`: each architecture's size, memory and arithmetic.

use std::path::PathBuf;

use lithoscope_core::{Architecture, NetworkSize};
use lithoscope_report::sheet::Sheet;
use serde::{Deserialize, Serialize};

use crate::{Result, output};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworksSettings {
    pub classes: usize,
    /// In place of each architecture's own.
    pub size: Option<u32>,
    /// A CSV or xlsx file to write.
    pub output: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize)]
pub struct NetworksResult {
    pub classes: usize,
    pub networks: Vec<NetworkSize>,
    #[serde(skip)]
    pub sheet: Sheet,
}

pub fn networks(settings: &NetworksSettings) -> Result<NetworksResult> {
    let measure = |arch| Ok(NetworkSize::new(arch, settings.classes, settings.size)?);
    let takes_size = |arch: &Architecture| {
        (settings.size).is_none_or(|size| (size as usize).is_multiple_of(arch.size_step()))
    };
    let networks: Result<Vec<_>> = Architecture::ALL
        .into_iter()
        .filter(takes_size)
        .map(measure)
        .collect();
    let networks = networks?;
    let sheet = lithoscope_report::networks::sheet(&networks, Architecture::name);
    if let Some(path) = &settings.output {
        output::prepare_table(path, |header| sheet.keys().eq(header))?;
        sheet.save(path)?;
    }
    Ok(NetworksResult {
        classes: settings.classes,
        networks,
        sheet,
    })
}
