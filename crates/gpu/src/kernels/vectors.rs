//! Functions of one vector a view, and sums over a pixel's channels.

use cubecl::prelude::*;
use lithoscope_network::graph::VectorFunction;

use super::{
    Quad, THREADS,
    access::{Image, Source, Target, zero},
};

/// The threads that share a pixel, and the pixels in a workgroup.
pub const ACROSS: usize = 32;
pub const DOWN: usize = THREADS / ACROSS;

#[cube]
pub fn row_board() -> Shared<[f32]> {
    Shared::<[f32]>::new_slice(THREADS)
}

/// The sum of all that a pixel's threads give, for each of them.
#[cube]
pub fn row_total(board: &mut Shared<[f32]>, value: Quad) -> f32 {
    let unit = UNIT_POS as usize;
    sync_cube();
    board[unit] = value.vector_sum();
    sync_cube();
    let mut total = f32::new(0.0f32);
    for lane in 0..ACROSS {
        total += board[unit / ACROSS * ACROSS + lane];
    }
    total
}

/// With the lanes past the last channel zeroed.
#[cube]
fn channels_of(source: &Source, view: usize, quad: usize, channels: usize) -> Quad {
    let mut value = source.get(view, view, quad);
    #[unroll]
    for lane in 0..4usize {
        value.insert(
            lane,
            select(4 * quad + lane < channels, value.extract(lane), 0.0f32),
        );
    }
    value
}

/// A workgroup of [`ACROSS`] threads to a view. Only the backward pass reads `gradient`.
#[cube(launch_unchecked)]
pub fn of_vector(
    source: &Source,
    channels: usize,
    gradient: &Image,
    target: &mut Target,
    #[comptime] function: VectorFunction,
    #[comptime] is_backward: bool,
) {
    let (lane, view, quads) = (UNIT_POS as usize, CUBE_POS_Z as usize, source.image.quads);
    let mut squares = zero();
    let mut products = zero();
    for quad in range_stepped(lane, quads, ACROSS) {
        let value = channels_of(source, view, quad, channels);
        squares += value * value;
        if comptime!(is_backward) {
            products += value * gradient.get(view, quad);
        }
    }
    let mut board = row_board();
    let least = comptime!(VectorFunction::LEAST_LENGTH);
    let length = Quad::new(max(row_total(&mut board, squares).sqrt(), least));
    let along = Quad::new(row_total(&mut board, products)) / length;
    for quad in range_stepped(lane, quads, ACROSS) {
        let value = channels_of(source, view, quad, channels);
        let mut result = value / length;
        if comptime!(function == VectorFunction::Exp) {
            result = value.exp();
            if comptime!(is_backward) {
                result *= gradient.get(view, quad);
            }
        } else if comptime!(is_backward) {
            result = (gradient.get(view, quad) - along * result) / length;
        }
        target.set(view, quad, result);
    }
}
