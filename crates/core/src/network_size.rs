//! What a network takes, counted from its graph.

use lithoscope_network::{Architecture, Complexity, GraphSettings};
use serde::Serialize;

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct NetworkSize {
    pub arch: Architecture,
    /// The side of a view, in pixels.
    pub size: u32,
    #[serde(flatten)]
    pub complexity: Complexity,
    pub total_bytes: usize,
}

impl NetworkSize {
    /// Without a `size`, at the architecture's own.
    pub fn new(arch: Architecture, classes: usize, size: Option<u32>) -> Result<Self> {
        let native = arch.settings(classes);
        let size = size.unwrap_or(native.size as u32);
        let graph = arch.graph(&GraphSettings {
            size: size as usize,
            ..native
        });
        let graph = graph.map_err(|error| Error::Setting(error.to_string()))?;
        let complexity = graph.complexity();
        Ok(Self {
            arch,
            size,
            complexity,
            total_bytes: complexity.total_bytes(),
        })
    }
}
