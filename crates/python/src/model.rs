//! An open model.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use lithoscope_jobs::{self as jobs, Answered, Drawing, Input};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::json;

use crate::watch::Workers;
use crate::{failed, json, parse};

/// A photo's name, and its file's contents unless they are to be read under that name.
type Given = (PathBuf, Option<PyBackedBytes>);

#[pyclass(frozen)]
pub struct Classifier {
    classifier: jobs::Classifier,
    workers: Workers,
}

#[pymethods]
impl Classifier {
    #[new]
    fn open(
        path: PathBuf,
        precision: &str,
        device: &str,
        threads: Option<NonZeroUsize>,
        listener: Bound<PyAny>,
    ) -> PyResult<Self> {
        let workers = Workers::new(threads)?;
        let open = |_: jobs::Observer| {
            jobs::Classifier::open(&path, parse(&json(precision)?)?, parse(&json(device)?)?)
        };
        Ok(Self {
            classifier: workers.watch(&listener, open)?,
            workers,
        })
    }

    fn card(&self) -> String {
        let card = self.classifier.card();
        let (classes, families) = (&card.classes, !card.levels().is_empty());
        json!({ "architecture": card.architecture, "classes": classes, "has_families": families })
            .to_string()
    }

    fn predict(&self, photos: Vec<Given>, listener: Bound<PyAny>) -> PyResult<String> {
        let inputs = inputs(&photos);
        (self.workers).watch(&listener, |observer| {
            json(self.classifier.predict(&inputs, observer)?)
        })
    }

    fn join(&self, py: Python, answers: &str) -> PyResult<String> {
        let join = || {
            json(
                self.classifier
                    .join(&parse::<Vec<Answered>>(answers)?, false)?,
            )
        };
        py.detach(join).map_err(failed)
    }

    fn export(&self, file: PathBuf, listener: Bound<PyAny>) -> PyResult<()> {
        (self.workers).watch(&listener, |_| self.classifier.export(&file).map(drop))
    }

    /// As `float32`, end to end.
    fn embed(&self, photos: Vec<Given>, listener: Bound<PyAny>) -> PyResult<Vec<u8>> {
        let inputs = inputs(&photos);
        let embed = |observer: jobs::Observer| self.classifier.embed(&inputs, observer);
        Ok(bytes(&self.workers.watch(&listener, embed)?.concat()))
    }

    /// For each photo: what is said of it, its heatmap's width, and its heatmap as `float32`.
    fn draw(
        &self,
        photos: Vec<Given>,
        question: &str,
        is_scored: bool,
        listener: Bound<PyAny>,
    ) -> PyResult<Vec<(String, u32, Vec<u8>)>> {
        let inputs = inputs(&photos);
        self.workers.watch(&listener, |observer| {
            let drawings = self
                .classifier
                .draw(&inputs, &parse(question)?, is_scored, observer)?;
            let parts = |it: Drawing| Ok((json(&it)?, it.heatmap.width, bytes(&it.heatmap.values)));
            drawings.into_iter().map(parts).collect()
        })
    }
}

fn inputs(photos: &[Given]) -> Vec<Input<'_>> {
    let inputs = photos.iter().map(|(file, contents)| Input {
        file: file.clone(),
        contents: contents.as_deref(),
    });
    inputs.collect()
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_ne_bytes())
        .collect()
}
