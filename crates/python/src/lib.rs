//! The jobs, from Python. Settings and results cross as JSON, and `lithoscope/` gives them their shape.

mod model;
mod watch;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use lithoscope_jobs as jobs;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use watch::Workers;

pyo3::create_exception!(
    lithoscope,
    Error,
    PyException,
    "A job failed. Its message is the command line's."
);

fn failed(cause: impl ToString) -> PyErr {
    Error::new_err(cause.to_string())
}

fn parse<T: DeserializeOwned>(json: &str) -> jobs::Result<T> {
    // By way of a value, so that the message names no line of a text that the user never saw.
    let parsed = serde_json::from_str(json).and_then(serde_json::from_value);
    parsed.map_err(|error| jobs::Error::Usage(error.to_string()))
}

fn json(result: impl Serialize) -> jobs::Result<String> {
    serde_json::to_string(&result).map_err(|error| jobs::Error::Usage(error.to_string()))
}

#[pyfunction]
fn run(
    job: &str,
    settings: &str,
    threads: Option<NonZeroUsize>,
    listener: Bound<PyAny>,
) -> PyResult<String> {
    Workers::new(threads)?.watch(&listener, |observer| match job {
        "train" => json(jobs::train(&parse(settings)?, observer)?),
        "evaluate" => json(jobs::evaluate(&parse(settings)?, observer)?),
        "compress" => json(jobs::compress(&parse(settings)?, observer)?),
        "map" => json(jobs::map(&parse(settings)?, observer)?),
        "log" => json(jobs::log(&parse(settings)?, observer)?),
        "study" => json(jobs::study(&parse(settings)?, observer)?),
        "study_runs" => json(jobs::study_runs(&parse(settings)?)?),
        "study_run" => {
            let (study, run): (_, String) = parse(settings)?;
            json(jobs::study_run(&study, &run, observer).map(|()| &run)?)
        }
        _ => Err(jobs::Error::Usage(format!("there is no job {job}"))),
    })
}

/// With the places that could not be searched.
#[pyfunction]
fn find_photos(py: Python, paths: Vec<PathBuf>) -> PyResult<(Vec<OsString>, Vec<String>)> {
    let found = py.detach(|| jobs::find_photos(&paths)).map_err(failed)?;
    let files = found.files.into_iter().map(OsString::from);
    Ok((
        files.collect(),
        found.unreadable.iter().map(ToString::to_string).collect(),
    ))
}

#[pyfunction]
fn model_file(path: PathBuf) -> PathBuf {
    jobs::model_file(&path)
}

#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| lithoscope::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("PHOTO_EXTENSIONS", jobs::PHOTO_EXTENSIONS)?;
    module.add_class::<model::Classifier>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(find_photos, module)?)?;
    module.add_function(wrap_pyfunction!(model_file, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
