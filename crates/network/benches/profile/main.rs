//! Where the time of a network goes, stage by stage.
//!
//! `cargo bench --bench profile -- [ARCHITECTURE] [infer] [f32] [stages]`

mod limits;

use std::{collections::BTreeMap, env, time::Instant};

use lithoscope_network::{
    Architecture, Batch, CpuExecutor, Executor, Optimizer, Precision, Request, Result, Update,
    Weights,
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const VIEWS: usize = 32;
const CLASSES: usize = 8;

fn main() -> Result<()> {
    let has = |word: &str| env::args().any(|argument| argument == word);
    let named = env::args().find_map(|argument| argument.parse().ok());
    let architecture = named.unwrap_or(Architecture::EfficientNetB0);
    let graph = architecture.graph(&architecture.settings(CLASSES))?;
    let mut views = vec![0u8; VIEWS * graph.view_shape().elements()];
    Pcg64Mcg::seed_from_u64(0).fill(&mut views[..]);
    let precision = if has("f32") {
        Precision::F32
    } else {
        Precision::Auto
    };
    let weights = Weights::random(&graph, 0);
    let mut executor = CpuExecutor::new(graph, &weights, precision)?;
    let batch = Batch {
        views: &views,
        labels: &std::array::from_fn::<_, VIEWS, _>(|view| view % CLASSES),
        seeds: &[0; VIEWS],
        class_weights: &[],
        label_smoothing: 0.1,
    };
    let update = Update::new(Optimizer::AdamW, 1e-4);
    let step = |executor: &mut CpuExecutor| match has("infer") {
        true => executor.run(&Request::logits(&views)).map(drop),
        false => executor.train_step(&batch, &update).map(drop),
    };

    step(&mut executor)?;
    step(&mut executor)?;
    executor.take_profile();
    let (start, mut steps, mut fastest) = (Instant::now(), 0, f64::MAX);
    while start.elapsed().as_secs() < 2 {
        let started = Instant::now();
        step(&mut executor)?;
        (steps, fastest) = (steps + 1, fastest.min(started.elapsed().as_secs_f64()));
    }
    let (seconds, count) = (start.elapsed().as_secs_f64(), (steps * VIEWS) as f64);

    println!("{:<28} forward backward  (core-ms per view)", "stage");
    let mut kinds = BTreeMap::<&str, [f64; 2]>::new();
    for stage in executor.take_profile() {
        let times = [stage.forward, stage.backward].map(|time| time.as_secs_f64() * 1e3 / count);
        if has("stages") {
            println!("{:<28} {:7.3} {:8.3}", stage.name, times[0], times[1]);
        }
        for kind in [stage.kind, "~ all stages"] {
            let total = kinds.entry(kind).or_default();
            *total = [total[0] + times[0], total[1] + times[1]];
        }
    }
    for (kind, [forward, backward]) in kinds {
        println!("{kind:<28} {forward:7.3} {backward:8.3}");
    }
    limits::print(executor.graph(), executor.settings(), !has("infer"));
    let (threads, isa) = (rayon::current_num_threads(), executor.settings().isa.name());
    let [each, least] =
        [seconds / count, fastest / VIEWS as f64].map(|it| it * 1e3 * threads as f64);
    println!(
        "{:.1} views/s, {each:.2} core-ms each ({least:.2} in the fastest step), {threads} threads, {isa}",
        count / seconds
    );
    Ok(())
}
