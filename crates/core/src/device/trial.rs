//! Whether a GPU is worth taking: the work is long, and on a few views it is right and faster.

use std::time::Instant;

use lithoscope_gpu::Gpu;
use lithoscope_network::{
    Batch, EMBEDDING, Executor, Graph, Optimizer, Precision, Request, Update, Weights,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::{Device, Workload};
use crate::Result;

/// About what one thread of a recent CPU does.
const MULTIPLY_ADDS_PER_SECOND: f64 = 60e9;
/// Shorter work would not repay the trial and the compiling of kernels.
const LEAST_SECONDS: f64 = 30.0;
const LEAST_COSINE: f32 = 0.99;
const LEAST_GAIN: f64 = 1.2;

/// The GPU's name and gain, or why it is not taken.
pub fn repays(
    graph: &Graph,
    precision: Precision,
    work: Workload,
) -> std::result::Result<String, String> {
    let threads = rayon::current_num_threads();
    let passes = work.views * if work.learns { 3.0 } else { 1.0 };
    let seconds = passes * graph.complexity().multiply_adds as f64 / MULTIPLY_ADDS_PER_SECOND;
    if seconds / (threads as f64) < LEAST_SECONDS {
        return Err("the work is too short to repay a GPU".to_owned());
    }
    let gpu = Gpu::has_hardware().then(Gpu::get).and_then(|it| it.ok());
    let name = &gpu.ok_or("no GPU was found")?.name;
    let [on_gpu, on_cpu] = [Device::Gpu, Device::Cpu].map(|device| {
        let executor = device.executor(graph.clone(), &Weights::random(graph, 0), precision)?;
        attempt(executor, work.learns, threads.clamp(8, 32))
    });
    let failed = |error| format!("{name} failed a trial ({error})");
    let ((ours, our_seconds), (theirs, their_seconds)) =
        (on_gpu.map_err(failed)?, on_cpu.map_err(failed)?);
    match their_seconds / our_seconds {
        _ if !agree(&ours, &theirs) => Err(format!("{name} gave other answers in a trial")),
        ..LEAST_GAIN => Err(format!("{name} was no faster in a trial")),
        gain => Ok(format!(
            "{name}, which was {gain:.1} times as fast as the CPU in a trial"
        )),
    }
}

/// The embeddings of random views, and the seconds of a pass once the first has warmed it up.
fn attempt(mut executor: Box<dyn Executor>, learns: bool, count: usize) -> Result<(Vec<f32>, f64)> {
    let mut views = vec![0; count * executor.graph().view_shape().elements()];
    Pcg64::seed_from_u64(0).fill_bytes(&mut views);
    let request = Request {
        views: &views,
        values: &[EMBEDDING],
        ..Request::default()
    };
    let batch = Batch {
        views: &views,
        labels: &vec![0; count],
        seeds: &vec![0; count],
        class_weights: &[],
        label_smoothing: 0.0,
    };
    let mut seconds = 0.0;
    // A step returns before its backward pass ends, so the third is the first that times it all.
    for _ in 0..2 + usize::from(learns) {
        let started = Instant::now();
        match learns {
            true => drop(executor.train_step(&batch, &Update::new(Optimizer::Sgd, 1e-5))?),
            false => drop(executor.run(&request)?),
        }
        seconds = started.elapsed().as_secs_f64();
    }
    Ok((executor.run(&request)?.values.swap_remove(0).data, seconds))
}

fn agree(ours: &[f32], theirs: &[f32]) -> bool {
    let dot = |a: &[f32], b: &[f32]| {
        a.iter()
            .zip(b)
            .map(|(&a, &b)| f64::from(a) * f64::from(b))
            .sum::<f64>()
    };
    dot(ours, theirs) >= f64::from(LEAST_COSINE) * (dot(ours, ours) * dot(theirs, theirs)).sqrt()
}
