//! `export`: a model as an ONNX file.

use std::path::{Path, PathBuf};

use lithoscope_core::{Model, Precision};
use lithoscope_photos::ViewSettings;
use serde::{Deserialize, Serialize};

use crate::run_folder::open_model;
use crate::{Classifier, Result, output};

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
    write(
        &open_model(&settings.model, Precision::F32)?,
        &settings.output,
    )
}

impl Classifier {
    /// As [`export`], without opening it again.
    pub fn export(&self, file: &Path) -> Result<ExportResult> {
        write(&self.model, file)
    }
}

fn write(model: &Model, file: &Path) -> Result<ExportResult> {
    output::prepare_file(file, "onnx")?;
    let onnx = model.to_onnx()?;
    output::write(file, &onnx)?;
    Ok(ExportResult {
        file: file.display().to_string(),
        bytes: onnx.len(),
        classes: model.card().classes.clone(),
        views: model.card().views,
    })
}
