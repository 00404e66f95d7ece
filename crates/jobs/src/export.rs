//! `export`: a model as an ONNX file.

use std::path::PathBuf;

use lithoscope_core::Precision;
use lithoscope_photos::ViewSettings;
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Result, output};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportSettings {
    /// A run folder or a model file.
    pub model: PathBuf,
    pub output: PathBuf,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExportResult {
    pub file: String,
    pub bytes: usize,
    pub classes: Vec<String>,
    pub views: ViewSettings,
}

pub fn export(settings: &ExportSettings) -> Result<ExportResult> {
    output::prepare_file(&settings.output, "onnx")?;
    let model = open_model(&settings.model, Precision::F32)?;
    let onnx = model.to_onnx()?;
    output::write(&settings.output, &onnx)?;
    Ok(ExportResult {
        file: settings.output.display().to_string(),
        bytes: onnx.len(),
        classes: model.card().classes.clone(),
        views: model.card().views,
    })
}
