//! Maxima, means and sums over pixels.

use cubecl::prelude::*;

use super::{
    Quad,
    access::{Frame, Image, Source, Target, or_zero, reader, unpad, zero},
    sweep::{Sums, Sweep, board, total},
};

/// For the backward pass, `winners` keeps which tap each maximum came from: a byte a channel.
#[cube(launch_unchecked)]
pub fn max_pool(
    sweep: &Sweep,
    frame: &Frame,
    source: &Source,
    target: &mut Target,
    winners: &mut [u32],
    #[comptime] keeps_winners: bool,
) {
    let place = sweep.place();
    for pixel in range_stepped(place.first, place.end, place.step) {
        let (top, left) = (pixel / target.image.width, pixel % target.image.width);
        let mut best = Quad::new(-3.0e38f32);
        let mut taps = Vector::<u32, Const<4>>::new(0u32);
        for down in 0..frame.size {
            let y = unpad(top * frame.stride + down, frame.top, source.image.height);
            for across in 0..frame.size {
                let x = unpad(left * frame.stride + across, frame.left, source.image.width);
                let row = source.image.row(place.view, y.at, x.at);
                let found = source.get(place.view, row, place.quad);
                let value = select(y.is_inside & x.is_inside, found, best);
                let stands = value.less_equal(&best);
                best = select_many(stands, best, value);
                taps = select_many(
                    stands,
                    taps,
                    Vector::new((down * frame.size + across) as u32),
                );
            }
        }
        let row = place.view * sweep.items + pixel;
        target.set(row, place.quad, best);
        if comptime!(keeps_winners) {
            let mut packed = 0u32;
            #[unroll]
            for lane in 0..4usize {
                packed |= taps.extract(lane) << comptime!(8 * lane as u32);
            }
            winners[row * sweep.quads + place.quad] = packed;
        }
    }
}

#[cube(launch_unchecked)]
pub fn max_pool_backward(
    sweep: &Sweep,
    frame: &Frame,
    gradient: &Image,
    winners: &[u32],
    target: &mut Target,
) {
    let place = sweep.place();
    for pixel in range_stepped(place.first, place.end, place.step) {
        let top = pixel / target.image.width + frame.top;
        let left = pixel % target.image.width + frame.left;
        let mut sum = zero();
        for down in range_stepped(top % frame.stride, frame.size, frame.stride) {
            let y = reader(top, down, frame.stride, gradient.height);
            for across in range_stepped(left % frame.stride, frame.size, frame.stride) {
                let x = reader(left, across, frame.stride, gradient.width);
                let row = gradient.row(place.view, y.at, x.at);
                let packed = winners[row * sweep.quads + place.quad];
                let mut won = zero();
                #[unroll]
                for lane in 0..4usize {
                    let tap = (packed >> comptime!(8 * lane as u32)) & 255u32;
                    won.insert(
                        lane,
                        f32::cast_from(tap as usize == down * frame.size + across),
                    );
                }
                sum += or_zero(
                    y.is_inside & x.is_inside,
                    won * gradient.get(row, place.quad),
                );
            }
        }
        target.set(place.view * sweep.items + pixel, place.quad, sum);
    }
}

/// A pixel lies in a cell exactly if the cell lies over the pixel, so the backward pass is the
/// forward one from the grid to the image, but for whose area divides.
#[cube(launch_unchecked)]
pub fn average_pool(
    sweep: &Sweep,
    source: &Source,
    target: &mut Target,
    #[comptime] is_backward: bool,
) {
    let place = sweep.place();
    let (height, width) = (target.image.height, target.image.width);
    for pixel in range_stepped(place.first, place.end, place.step) {
        let rows = span(pixel / width, height, source.image.height);
        let columns = span(pixel % width, width, source.image.width);
        let mut sum = zero();
        for y in rows.start..rows.start + rows.count {
            for x in columns.start..columns.start + columns.count {
                let mut area = rows.count * columns.count;
                if comptime!(is_backward) {
                    area = span(y, source.image.height, height).count
                        * span(x, source.image.width, width).count;
                }
                let value = source.get(place.view, source.image.row(place.view, y, x), place.quad);
                sum += value / Quad::new(f32::cast_from(area));
            }
        }
        target.set(place.view * sweep.items + pixel, place.quad, sum);
    }
}

#[derive(CubeType)]
struct Span {
    start: usize,
    count: usize,
}

/// What one of so many cells covers of a side.
#[cube]
#[allow(clippy::manual_div_ceil, reason = "a kernel has no such function")]
fn span(cell: usize, cells: usize, side: usize) -> Span {
    let start = cell * side / cells;
    Span {
        start,
        count: ((cell + 1) * side + cells - 1) / cells - start,
    }
}

/// Each chunk's sum, and if there is room for two kinds, its sum of squares.
#[cube(launch_unchecked)]
pub fn sum_pixels(sweep: &Sweep, source: &Source, sums: &mut Sums) {
    let place = sweep.place();
    let mut plain = zero();
    let mut squares = zero();
    for pixel in range_stepped(place.first, place.end, place.step) {
        let value = source.get(place.view, place.view * sweep.items + pixel, place.quad);
        plain += value;
        squares += value * value;
    }
    gather_moments(sweep, sums, plain, squares);
}

#[cube]
pub fn gather_moments(sweep: &Sweep, sums: &mut Sums, plain: Quad, squares: Quad) {
    if comptime!(sums.kinds > 0) {
        let place = sweep.place();
        let mut board = board();
        sums.gather(sweep, &place, &mut board, 0usize, plain);
        if comptime!(sums.kinds > 1) {
            sums.gather(sweep, &place, &mut board, 1usize, squares);
        }
    }
}

/// From one kind of sum of each of a view's chunks, which are the sweep's items, to its vector.
#[cube(launch_unchecked)]
pub fn join_chunks(sweep: &Sweep, sums: &Sums, kind: usize, factor: f32, target: &mut Target) {
    let place = sweep.place();
    let mut sum = zero();
    for chunk in range_stepped(place.first, place.end, place.step) {
        sum += sums.get(place.view * sweep.items + chunk, kind, place.quad);
    }
    let mut board = board();
    let joined = total(&mut board, sweep.lanes, sum);
    if place.leads {
        target.set(place.view, place.quad, joined * Quad::new(factor));
    }
}
