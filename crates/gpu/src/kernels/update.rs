//! The optimiser's step, for a whole bank of parameters in one launch.

use cubecl::prelude::*;
use lithoscope_kernels::{BETAS, EPSILON, Rule, Step};

use super::{
    Quad, THREADS,
    access::zero,
    sweep::{board, total},
};

/// A workgroup's job is so many numbers: where its weights start and how many quads they are,
/// where their gradient's first part starts, how far apart the parts lie, and how many there are.
pub const JOB: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Method {
    Adam,
    Sgd,
    RmsProp,
}

/// What is compiled into the kernel, and the numbers that it reads at each step.
pub fn settings(step: Step) -> (Method, [f32; 5]) {
    let (method, [first, second]) = match step.rule {
        Rule::Adam { step } => (Method::Adam, Rule::adam_corrections(step)),
        Rule::Sgd { momentum } => (Method::Sgd, [momentum, 0.0]),
        Rule::RmsProp { alpha } => (Method::RmsProp, [alpha, 0.0]),
    };
    let kept = 1.0 - step.learning_rate * step.decay;
    (
        method,
        [step.learning_rate, kept, step.penalty, first, second],
    )
}

/// Only Adam uses `squares`.
#[cube(launch_unchecked)]
pub fn update(
    jobs: &[u32],
    numbers: &[f32],
    gradients: &[Quad],
    weights: &mut [Quad],
    moments: &mut [Quad],
    squares: &mut [Quad],
    #[comptime] method: Method,
) {
    let (unit, job) = (UNIT_POS as usize, CUBE_POS_X as usize * JOB);
    let (start, lanes) = (jobs[job] as usize, jobs[job + 1] as usize);
    let (first, apart) = (jobs[job + 2] as usize, jobs[job + 3] as usize);
    let mut sum = zero();
    for part in range_stepped(unit / lanes, jobs[job + 4] as usize, THREADS / lanes) {
        sum += gradients[first + part * apart + unit % lanes];
    }
    let mut board = board();
    let joined = total(&mut board, lanes, sum);
    if unit < lanes {
        let (at, one) = (start + unit, Quad::new(1.0f32));
        let (weight, moment) = (weights[at], moments[at]);
        let (gradient, first) = (
            joined + Quad::new(numbers[2]) * weight,
            Quad::new(numbers[3]),
        );
        let direction = if comptime!(method == Method::Adam) {
            let mean = moment + Quad::new(comptime!(1.0 - BETAS[0])) * (gradient - moment);
            let square = squares[at]
                + Quad::new(comptime!(1.0 - BETAS[1])) * (gradient * gradient - squares[at]);
            moments[at] = mean;
            squares[at] = square;
            first * mean / (square.sqrt() * Quad::new(numbers[4]) + Quad::new(EPSILON))
        } else if comptime!(method == Method::Sgd) {
            moments[at] = first * moment + gradient;
            moments[at]
        } else {
            let square = moment + (one - first) * (gradient * gradient - moment);
            moments[at] = square;
            gradient / (square.sqrt() + Quad::new(EPSILON))
        };
        weights[at] = weight * Quad::new(numbers[1]) - Quad::new(numbers[0]) * direction;
    }
}
