//! Prints the median seconds from a photo in memory to its heatmaps, for `benchmarks/explain.py`.
//!
//! `time_heatmaps MODEL PHOTO METHOD CLASSES auto|f32`

use std::env;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use lithoscope_core::explain::{Explainer, Method};
use lithoscope_core::{Model, Precision};
use lithoscope_photos::Photo;

const LEAST_SECONDS: f64 = 1.0;
const LEAST_RUNS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [model, photo, method, classes, precision] = arguments.as_slice() else {
        return Err("usage: time_heatmaps MODEL PHOTO METHOD CLASSES auto|f32".into());
    };
    let precision: Precision = serde_json::from_value(precision.as_str().into())?;
    let model = Model::open(model.as_ref(), precision)?;
    let photo = Photo::open(photo.as_ref(), model.card().views.photo_side());
    let photo = photo.map_err(lithoscope_core::Error::from)?;
    let (method, classes): (Method, usize) = (method.parse()?, classes.parse()?);

    let explainer = Explainer::new(&model, None)?;
    let time = || -> lithoscope_core::Result<f64> {
        let start = Instant::now();
        let evidence = explainer.examine(&photo)?;
        for class in 0..classes {
            let explanation = evidence.explain(method, class)?;
            black_box(explanation.heatmap(photo.pixels.dimensions()));
        }
        Ok(start.elapsed().as_secs_f64())
    };
    let mut times = Vec::new();
    while times.len() < LEAST_RUNS || times.iter().sum::<f64>() < LEAST_SECONDS {
        // Inside the pool, as a job is.
        times.push(rayon::scope(|_| time())?);
    }
    times.sort_by(f64::total_cmp);
    println!("{}", times[times.len() / 2]);
    Ok(())
}
