//! Calls one job as a Rust program would: `job NAME SETTINGS_AS_JSON THREADS`.

use std::env;
use std::error::Error;
use std::ops::ControlFlow;

use lithoscope_jobs::{self as jobs, Observer};
use serde_json::from_str;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

fn main() -> Outcome {
    let Ok([name, settings, threads]) = <[_; 3]>::try_from(Vec::from_iter(env::args().skip(1)))
    else {
        return Err("usage: job NAME SETTINGS_AS_JSON THREADS".into());
    };
    jobs::with_threads(Some(threads.parse()?), || call(&name, &settings))?
}

fn call(name: &str, settings: &str) -> Outcome {
    let (silent, go_on) = (Observer::SILENT, ControlFlow::Continue(()));
    match name {
        "audit" => _ = jobs::audit(&from_str(settings)?, silent)?,
        "compress" => _ = jobs::compress(&from_str(settings)?, silent)?,
        "evaluate" => _ = jobs::evaluate(&from_str(settings)?, silent)?,
        "explain" => _ = jobs::explain(&from_str(settings)?, silent, drop)?,
        "export" => _ = jobs::export(&from_str(settings)?)?,
        "log" => _ = jobs::log(&from_str(settings)?, silent)?,
        "map" => _ = jobs::map(&from_str(settings)?, silent)?,
        "predict" => _ = jobs::predict(&from_str(settings)?, silent, |_| go_on)?,
        "study" => _ = jobs::study(&from_str(settings)?, silent)?,
        "tiles" => _ = jobs::tiles(&from_str(settings)?, silent)?,
        "train" => _ = jobs::train(&from_str(settings)?, silent)?,
        _ => return Err(format!("there is no job {name}").into()),
    }
    Ok(())
}
