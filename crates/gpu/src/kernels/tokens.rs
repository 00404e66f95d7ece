//! A transformer's own kernels. They only run forward.

use cubecl::prelude::*;

use super::{
    Quad,
    access::{Source, Target, zero},
    sweep::Sweep,
    vectors::{ACROSS, DOWN, row_board, row_total},
};

/// The queries in a workgroup, a thread each, and the keys that it holds at a time.
pub const QUERIES: usize = 64;
const KEYS: usize = 32;

#[cube(launch_unchecked)]
pub fn tokens(
    sweep: &Sweep,
    source: &Source,
    parameters: &[Quad],
    class_token: usize,
    positions: usize,
    target: &mut Target,
) {
    let place = sweep.place();
    for token in range_stepped(place.first, place.end, place.step) {
        let row = place.view * source.image.pixels() + max(token, 1usize) - 1;
        let patch = source.get(place.view, row, place.quad);
        let value = select(token == 0, parameters[class_token + place.quad], patch);
        let position = parameters[positions + token * sweep.quads + place.quad];
        target.set(
            place.view * sweep.items + token,
            place.quad,
            value + position,
        );
    }
}

#[cube(launch_unchecked)]
pub fn standardize(source: &Source, epsilon: f32, target: &mut Target) {
    let (lane, view) = (UNIT_POS as usize % ACROSS, CUBE_POS_Z as usize);
    let (pixels, quads) = (source.image.pixels(), source.image.quads);
    let pixel = CUBE_POS_X as usize * DOWN + UNIT_POS as usize / ACROSS;
    let row = view * pixels + min(pixel, pixels - 1);
    let channels = f32::cast_from(4 * quads);
    let mut board = row_board();
    let mut sum = zero();
    for quad in range_stepped(lane, quads, ACROSS) {
        sum += source.get(view, row, quad);
    }
    let mean = Quad::new(row_total(&mut board, sum) / channels);
    let mut squares = zero();
    for quad in range_stepped(lane, quads, ACROSS) {
        let centred = source.get(view, row, quad) - mean;
        squares += centred * centred;
    }
    let factor = Quad::new(1.0f32 / (row_total(&mut board, squares) / channels + epsilon).sqrt());
    if pixel < pixels {
        for quad in range_stepped(lane, quads, ACROSS) {
            target.set(row, quad, (source.get(view, row, quad) - mean) * factor);
        }
    }
}

/// One head of `depth` quads to a workgroup. The softmax runs along with the keys, so no score is
/// stored.
#[cube(launch_unchecked)]
pub fn attention(source: &Source, target: &mut Target, #[comptime] depth: usize) {
    let (unit, view) = (UNIT_POS as usize, CUBE_POS_Z as usize);
    let (count, third) = (source.image.pixels(), target.image.quads);
    let (token, head) = (
        CUBE_POS_X as usize * QUERIES + unit,
        CUBE_POS_Y as usize * depth,
    );
    let row = view * count + min(token, count - 1);
    let scale = Quad::new(comptime!(((4 * depth) as f32).sqrt().recip()));
    let mut query = Array::<Quad>::new(depth);
    let mut mixed = Array::<Quad>::new(depth);
    #[unroll]
    for quad in 0..depth {
        query[quad] = source.get(view, row, head + quad) * scale;
        mixed[quad] = zero();
    }
    let mut keys = Shared::<[Quad]>::new_slice(comptime!(KEYS * depth));
    let mut values = Shared::<[Quad]>::new_slice(comptime!(KEYS * depth));
    let mut highest = f32::new(-3.0e38f32);
    let mut total = f32::new(0.0f32);
    for first in range_stepped(0usize, count, KEYS) {
        let held = min(count - first, KEYS);
        sync_cube();
        for at in range_stepped(unit, held * depth, QUERIES) {
            let (key, quad) = (view * count + first + at / depth, head + at % depth);
            keys[at] = source.get(view, key, third + quad);
            values[at] = source.get(view, key, 2 * third + quad);
        }
        sync_cube();
        for key in 0..select(token < count, held, 0usize) {
            let mut terms = zero();
            #[unroll]
            for quad in 0..depth {
                terms = fma(query[quad], keys[key * depth + quad], terms);
            }
            let score = terms.vector_sum();
            if score > highest {
                let fading = (highest - score).exp();
                #[unroll]
                for quad in 0..depth {
                    mixed[quad] *= Quad::new(fading);
                }
                total *= fading;
                highest = score;
            }
            let weight = (score - highest).exp();
            total += weight;
            #[unroll]
            for quad in 0..depth {
                mixed[quad] = fma(Quad::new(weight), values[key * depth + quad], mixed[quad]);
            }
        }
    }
    if token < count {
        #[unroll]
        for quad in 0..depth {
            target.set(row, head + quad, mixed[quad] / Quad::new(total));
        }
    }
}
