//! The time that a view would take if only arithmetic counted, or only memory.

use std::time::Instant;

use lithoscope_kernels::{Format, Layout, OwnedMatrix, product};
use lithoscope_network::{CpuSettings, Graph, Precision, graph::Operation};
use rayon::prelude::*;

/// A stored value is written, read, and read again going back; its gradient is written and read.
const TRAINING_TRANSFERS: usize = 5;

pub fn print(graph: &Graph, settings: CpuSettings, is_training: bool) {
    let is_auto = settings.precision == Precision::Auto;
    let format = settings
        .isa
        .pairs()
        .filter(|_| is_auto)
        .unwrap_or(Format::F32);
    let (passes, transfers) = if is_training {
        (3, TRAINING_TRANSFERS)
    } else {
        (1, 2)
    };
    let convolutions = (graph.nodes().iter())
        .filter(|node| matches!(node.operation, Operation::Convolution { .. }));
    let values: usize = convolutions.map(|node| node.shape.elements()).sum();
    let bytes = transfers * values * if is_auto { 2 } else { 4 };
    let multiply_adds = passes * graph.complexity().multiply_adds;
    for (limit, amount, rate, unit) in [
        (
            "arithmetic",
            multiply_adds,
            multiplying(settings, format),
            "multiply-adds",
        ),
        ("memory", bytes, copying(), "bytes"),
    ] {
        let (time, billions) = (1e3 * amount as f64 / rate, rate / 1e9);
        println!("{limit} alone: {time:.2} core-ms, at {billions:.1} billion {unit} a core-second");
    }
}

/// Of a product that stays in the first cache.
fn multiplying(settings: CpuSettings, format: Format) -> f64 {
    const SHAPE: [usize; 3] = [24, 96, 48];
    const REPEATS: usize = 10_000;
    let [rows, depth, width] = SHAPE;
    let zeros = |format, rows, channels| OwnedMatrix::zeros(Layout::new(format, rows, channels));
    best_rate(rows * depth * width * REPEATS, || {
        let (left, right) = (
            zeros(format.unpaired(), rows, depth),
            zeros(format, depth, width),
        );
        let mut target = zeros(Format::F32, rows, width);
        for _ in 0..REPEATS {
            product(settings.isa, left.view(), right.view(), target.view_mut());
        }
    })
}

/// Bytes read and written, with every thread at work.
fn copying() -> f64 {
    const BYTES: usize = 128 << 20;
    let threads = rayon::current_num_threads();
    let (source, mut target) = (vec![1u8; threads * BYTES], vec![2u8; threads * BYTES]);
    best_rate(2 * BYTES, || {
        let shares = target.par_chunks_mut(BYTES).zip(source.par_chunks(BYTES));
        shares.for_each(|(target, source)| target.copy_from_slice(source));
    })
}

fn best_rate(amount: usize, mut work: impl FnMut()) -> f64 {
    let rate = |_| {
        let start = Instant::now();
        work();
        amount as f64 / start.elapsed().as_secs_f64()
    };
    (0..5).map(rate).fold(0.0, f64::max)
}
