//! Prints how often each method's peak lies on the grains that give a synthetic class away.
//!
//! `telltale_grains RUN/model.safetensors`, with the demo's run. It fails if a method does not
//! reach twice the rate of chance.

use std::error::Error;

use lithoscope_core::explain::{Explainer, Method};
use lithoscope_core::{Model, Precision};
use lithoscope_photos::{Photo, synthetic};

/// The demo draws with seed 0, so these are specimens that its model has not met.
const SEED: u64 = 1;
const FRAMES: usize = 64;

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("give the demo's model")?;
    let model = Model::open(file.as_ref(), Precision::Auto)?;
    let explainer = Explainer::new(&model, None)?;
    let (mut hits, mut chance) = ([0; Method::ALL.len()], 0.0);
    for frame in synthetic::frames().iter().step_by(5).take(FRAMES) {
        let synthetic::Drawing { pixels, telltale } = frame.draw(SEED);
        let evidence = explainer.examine(&Photo::from_pixels(pixels, u32::MAX)?)?;
        let on_grains = telltale.iter().filter(|&&mask| mask > 0).count();
        chance += on_grains as f32 / telltale.len() as f32;
        for (method, hits) in Method::ALL.into_iter().zip(&mut hits) {
            let explanation = evidence.explain(method, frame.class())?;
            let heat = explanation.heatmap(telltale.dimensions()).values;
            let peak = heat.iter().position(|&value| value == 1.0);
            *hits += usize::from(peak.is_some_and(|at| telltale.as_raw()[at] > 0));
        }
    }
    println!("chance: {chance:.0} of {FRAMES}");
    for (method, hits) in Method::ALL.into_iter().zip(hits) {
        println!("{}: {hits} of {FRAMES}", method.name());
    }
    match hits.iter().all(|&hits| hits as f32 > 2.0 * chance) {
        true => Ok(()),
        false => Err("a method's peak misses the grains too often".into()),
    }
}
