//! Convolutions that filter each channel on its own. An item is a run of pixels in one row.

use cubecl::prelude::*;

use super::{
    Quad,
    access::{Image, Source, Target, or_zero, reader, unpad, zero},
    pools::gather_moments,
    sweep::{Sums, Sweep, board},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Filter {
    pub size: usize,
    pub stride: usize,
    pub left: usize,
}

/// `[taps, quads]`, from `start`.
#[derive(CubeType, CubeLaunch)]
pub struct Taps {
    pub weights: Box<[Quad]>,
    pub start: usize,
    pub top: usize,
}

impl Filter {
    /// The pixels in a run. As a multiple of the stride, it lets every run use the same taps.
    pub fn run(self) -> usize {
        4usize.next_multiple_of(self.stride)
    }

    /// The tap that joins an input of a run to an output, counted from `size` before the run's own.
    fn tap(self, input: usize, output: usize) -> Option<usize> {
        let tap = (input + self.left + self.stride * self.size).checked_sub(self.stride * output);
        tap.filter(|&tap| tap < self.size)
    }
}

#[cube(launch_unchecked)]
pub fn depthwise(
    sweep: &Sweep,
    source: &Source,
    taps: &Taps,
    target: &mut Target,
    sums: &mut Sums,
    #[comptime] filter: Filter,
) {
    let (place, size, stride) = (sweep.place(), filter.size, filter.stride);
    let run = comptime!(filter.run());
    let runs = sweep.items / target.image.height;
    let mut plain = zero();
    let mut squares = zero();
    for item in range_stepped(place.first, place.end, place.step) {
        let (top, left) = (item / runs, item % runs * run);
        let mut outputs = Array::<Quad>::new(run);
        #[unroll]
        for output in 0..run {
            outputs[output] = zero();
        }
        for down in 0..size {
            let y = unpad(top * stride + down, taps.top, source.image.height);
            let mut weights = Array::<Quad>::new(comptime!(filter.size));
            #[unroll]
            for across in 0..comptime!(filter.size) {
                let at = taps.start + (down * size + across) * sweep.quads + place.quad;
                weights[across] = taps.weights[at];
            }
            #[unroll]
            for input in 0..comptime!((run - 1) * filter.stride + filter.size) {
                let x = unpad(left * stride + input, filter.left, source.image.width);
                let row = source.image.row(place.view, y.at, x.at);
                let found = source.get(place.view, row, place.quad);
                let value = or_zero(y.is_inside & x.is_inside, found);
                #[unroll]
                for output in 0..run {
                    let across = comptime!(input.wrapping_sub(output * filter.stride));
                    if comptime!(across < filter.size) {
                        outputs[output] = fma(value, weights[across], outputs[output]);
                    }
                }
            }
        }
        #[unroll]
        for output in 0..run {
            if left + output < target.image.width {
                let row = target.image.row(place.view, top, left + output);
                let stored = target.set(row, place.quad, outputs[output]);
                plain += stored;
                squares += stored * stored;
            }
        }
    }
    gather_moments(sweep, sums, plain, squares);
}

/// One visit to each run of inputs gives its gradient and, if `learned` has a kind for each tap,
/// its share of the weights'.
#[cube(launch_unchecked)]
pub fn depthwise_backward(
    sweep: &Sweep,
    source: &Source,
    taps: &Taps,
    gradient: &Image,
    target: &mut Target,
    learned: &mut Sums,
    #[comptime] filter: Filter,
) {
    let place = sweep.place();
    let (run, learns) = (comptime!(filter.run()), comptime!(learned.kinds > 0));
    let (runs, quad) = (sweep.items / source.image.height, place.quad);
    let mut of_taps = Array::<Quad>::new(comptime!(filter.size * filter.size));
    #[unroll]
    for tap in 0..comptime!(learned.kinds) {
        of_taps[tap] = zero();
    }
    for item in range_stepped(place.first, place.end, place.step) {
        let (top, left) = (item / runs, item % runs * run);
        let first = source.image.row(place.view, top, left);
        let mut values = Array::<Quad>::new(run);
        let mut of_inputs = Array::<Quad>::new(run);
        #[unroll]
        for input in 0..run {
            of_inputs[input] = zero();
            if learns {
                let is_inside = left + input < source.image.width;
                let row = select(is_inside, first + input, first);
                values[input] = or_zero(is_inside, source.get(place.view, row, quad));
            }
        }
        #[unroll]
        for down in 0..comptime!(filter.size) {
            let y = reader(top + taps.top, down, filter.stride, gradient.height);
            if y.is_inside {
                #[unroll]
                for output in 0..comptime!(run + filter.left + filter.size) {
                    if comptime!((0..run).any(|input| filter.tap(input, output).is_some())) {
                        let x = unpad(left / filter.stride + output, filter.size, gradient.width);
                        let row = gradient.row(place.view, y.at, x.at);
                        let sent = or_zero(x.is_inside, gradient.get(row, quad));
                        #[unroll]
                        for input in 0..run {
                            if comptime!(filter.tap(input, output).is_some()) {
                                let tap = comptime!(
                                    down * filter.size + filter.tap(input, output).unwrap_or(0)
                                );
                                let weight = taps.weights[taps.start + tap * sweep.quads + quad];
                                of_inputs[input] = fma(sent, weight, of_inputs[input]);
                                if learns {
                                    of_taps[tap] = fma(sent, values[input], of_taps[tap]);
                                }
                            }
                        }
                    }
                }
            }
        }
        #[unroll]
        for input in 0..run {
            if left + input < source.image.width {
                target.set(first + input, quad, of_inputs[input]);
            }
        }
    }
    if learns {
        let mut board = board();
        #[unroll]
        for tap in 0..comptime!(learned.kinds) {
            learned.gather(sweep, &place, &mut board, tap, of_taps[tap]);
        }
    }
}
