//! Batch statistics, and the gradient's way back through a slot's chain.
//!
//! Forward, a norm is `y · scale + shift`. Backward, it is `g · scale + (y − mean) · slope +
//! offset`, where `g` is the gradient before the activation.

use cubecl::prelude::*;

use super::{
    Quad,
    access::{Gate, Image, Source, zero},
    sweep::{Sums, Sweep, board, total},
};

/// The rows of a batch norm's constants.
pub const SCALE: usize = 0;
pub const SHIFT: usize = 1;
const MEAN: usize = 2;
const INVERSE_DEVIATION: usize = 3;
const SLOPE: usize = 4;
const OFFSET: usize = 5;
pub const ROWS: usize = 6;

/// The kinds of a gradient's sums, with `d` what the readers sent and `a` the activation: `Σ d a′`
/// and `Σ d a′ (y − mean)`. A gated slot adds the same two without `d`, and then `Σ d a`.
pub const PLAIN_KINDS: usize = 2;
pub const OF_GATE: usize = 4;
pub const GATED_KINDS: usize = 5;

/// Where a norm's parameters start in their buffer, and its constants in theirs.
#[derive(CubeType, CubeLaunch)]
pub struct Norm {
    pub weight: usize,
    pub bias: usize,
    pub running_mean: usize,
    pub running_variance: usize,
    pub constants: usize,
    pub epsilon: f32,
    pub momentum: f32,
    /// Of the values in a channel.
    pub count: f32,
}

/// The gradient that a squeeze sends to each of so many pixels.
#[derive(CubeType, CubeLaunch)]
pub struct Squeeze {
    pub gradient: Gate,
    pub share: f32,
}

#[cube]
impl Squeeze {
    fn get(&self, at: usize) -> Quad {
        if comptime!(self.gradient.is_there) {
            self.gradient.apply(Quad::new(self.share), at)
        } else {
            zero()
        }
    }
}

/// Joins the parts, which are the sweep's items, into a scale, a shift and the running statistics.
#[cube(launch_unchecked)]
pub fn measure(
    sweep: &Sweep,
    sums: &Sums,
    norm: &Norm,
    parameters: &mut [Quad],
    constants: &mut [Quad],
) {
    let place = sweep.place();
    let mut plain = zero();
    let mut squares = zero();
    for part in range_stepped(place.first, place.end, place.step) {
        plain += sums.get(part, 0usize, place.quad);
        squares += sums.get(part, 1usize, place.quad);
    }
    let mut board = board();
    let mean = total(&mut board, sweep.lanes, plain) / Quad::new(norm.count);
    let mean_square = total(&mut board, sweep.lanes, squares) / Quad::new(norm.count);
    if place.leads {
        let (quad, at) = (place.quad, norm.constants + place.quad);
        let variance = max(mean_square - mean * mean, zero());
        let inverse = Quad::new(1.0f32) / (variance + Quad::new(norm.epsilon)).sqrt();
        let scale = parameters[norm.weight + quad] * inverse;
        constants[at + SCALE * sweep.quads] = scale;
        constants[at + SHIFT * sweep.quads] = parameters[norm.bias + quad] - mean * scale;
        constants[at + MEAN * sweep.quads] = mean;
        constants[at + INVERSE_DEVIATION * sweep.quads] = inverse;
        // One value says nothing of the spread, so it must not drag the running variance to 0.
        if norm.count > 1.0 {
            let unbiased = variance * Quad::new(norm.count / (norm.count - 1.0));
            follow(parameters, norm.running_mean + quad, mean, norm.momentum);
            follow(
                parameters,
                norm.running_variance + quad,
                unbiased,
                norm.momentum,
            );
        }
    }
}

#[cube]
fn follow(parameters: &mut [Quad], at: usize, seen: Quad, momentum: f32) {
    let old = parameters[at];
    parameters[at] = old + Quad::new(momentum) * (seen - old);
}

/// A row of a slot's constants, which only a batch norm in training has.
#[cube]
fn statistic(slot: &Source, row: usize, quad: usize, #[comptime] is_normed: bool) -> Quad {
    if comptime!(is_normed) {
        slot.chain.constants[slot.chain.scale + row * slot.image.quads + quad]
    } else {
        zero()
    }
}

#[cube(launch_unchecked)]
pub fn sum_gradient(
    sweep: &Sweep,
    slot: &Source,
    gradient: &Image,
    sums: &mut Sums,
    #[comptime] is_normed: bool,
) {
    let place = sweep.place();
    let mean = statistic(slot, MEAN, place.quad, is_normed);
    let mut terms = Array::<Quad>::new(GATED_KINDS);
    #[unroll]
    for kind in 0..GATED_KINDS {
        terms[kind] = zero();
    }
    for pixel in range_stepped(place.first, place.end, place.step) {
        let row = place.view * sweep.items + pixel;
        let (value, sent) = (
            slot.image.get(row, place.quad),
            gradient.get(row, place.quad),
        );
        let slope = slot.chain.slope(value, place.quad);
        terms[0] += sent * slope;
        terms[1] += sent * slope * (value - mean);
        if comptime!(sums.kinds == GATED_KINDS) {
            terms[2] += slope;
            terms[3] += slope * (value - mean);
            terms[OF_GATE] += sent * slot.chain.apply(value, place.quad);
        }
    }
    let mut board = board();
    #[unroll]
    for kind in 0..comptime!(sums.kinds) {
        sums.gather(sweep, &place, &mut board, kind, terms[kind]);
    }
}

/// Joins the parts of [`sum_gradient`] into the gradients of a bias or a norm, whose weight and
/// bias say where those go, and into a norm's slope and offset.
#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments, reason = "each is a buffer")]
pub fn settle(
    sweep: &Sweep,
    sums: &Sums,
    chunks: usize,
    gate: &Gate,
    squeeze: &Squeeze,
    norm: &Norm,
    gradients: &mut [Quad],
    constants: &mut [Quad],
    #[comptime] is_normed: bool,
) {
    let place = sweep.place();
    let quad = place.quad;
    let mut plain = zero();
    let mut weighted = zero();
    for part in range_stepped(place.first, place.end, place.step) {
        let at = part / chunks * sweep.quads + quad;
        plain += gate.apply(sums.get(part, 0usize, quad), at);
        weighted += gate.apply(sums.get(part, 1usize, quad), at);
        if comptime!(squeeze.gradient.is_there) {
            plain += squeeze.get(at) * sums.get(part, 2usize, quad);
            weighted += squeeze.get(at) * sums.get(part, 3usize, quad);
        }
    }
    let mut board = board();
    let of_bias = total(&mut board, sweep.lanes, plain);
    let centred = total(&mut board, sweep.lanes, weighted);
    if place.leads {
        gradients[norm.bias + quad] = of_bias;
        if comptime!(is_normed) {
            let at = norm.constants + quad;
            let inverse = constants[at + INVERSE_DEVIATION * sweep.quads];
            let share = -constants[at + SCALE * sweep.quads] / Quad::new(norm.count);
            gradients[norm.weight + quad] = centred * inverse;
            constants[at + SLOPE * sweep.quads] = share * centred * inverse * inverse;
            constants[at + OFFSET * sweep.quads] = share * of_bias;
        }
    }
}

/// Turns what the readers sent into the gradient of what the slot stores, in place.
#[cube(launch_unchecked)]
pub fn unchain(
    sweep: &Sweep,
    slot: &Source,
    squeeze: &Squeeze,
    gradient: &mut Image,
    #[comptime] is_normed: bool,
) {
    let place = sweep.place();
    let (quad, at) = (place.quad, place.view * sweep.quads + place.quad);
    let (factor, squeezed) = (slot.gate.apply(Quad::new(1.0f32), at), squeeze.get(at));
    let mean = statistic(slot, MEAN, quad, is_normed);
    let slope = statistic(slot, SLOPE, quad, is_normed);
    let offset = statistic(slot, OFFSET, quad, is_normed);
    for pixel in range_stepped(place.first, place.end, place.step) {
        let row = place.view * sweep.items + pixel;
        let value = slot.image.get(row, quad);
        let sent = gradient.get(row, quad) * factor + squeezed;
        let direct = slot
            .chain
            .scaled(sent * slot.chain.slope(value, quad), quad);
        gradient.set(row, quad, direct + (value - mean) * slope + offset);
    }
}
