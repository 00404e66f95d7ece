//! Kernels that only copy or add.

use cubecl::prelude::*;

use super::{
    Quad,
    access::{Source, Target, or_zero, zero},
    sweep::Sweep,
};

/// What a target takes from one source: `count` channels, each side's from a first one by a step.
#[derive(CubeType, CubeLaunch)]
pub struct Strand {
    pub source: Source,
    pub count: usize,
    pub from: usize,
    pub from_step: usize,
    pub to: usize,
    pub to_step: usize,
    /// The source's pixel that is the target's first.
    pub first_pixel: usize,
    /// Whether whole quads move.
    #[cube(comptime)]
    pub is_aligned: bool,
}

/// From RGB bytes, with a fourth channel of zeros. The constants are a scale and a shift.
#[cube(launch_unchecked)]
pub fn normalize(sweep: &Sweep, bytes: &[u32], target: &mut Target) {
    let place = sweep.place();
    for pixel in range_stepped(place.first, place.end, place.step) {
        let row = place.view * sweep.items + pixel;
        let mut levels = zero();
        #[unroll]
        for colour in 0..3usize {
            let at = 3 * row + colour;
            let level = (bytes[at / 4] >> (8 * (at % 4)) as u32) & 255u32;
            levels.insert(colour, f32::cast_from(level));
        }
        target.set(row, 0usize, levels);
    }
}

/// Adds up its strands. It serves sums, routes, tokens, and the gradients of them all.
#[cube(launch_unchecked)]
pub fn combine(sweep: &Sweep, strands: &Sequence<Strand>, target: &mut Target) {
    let place = sweep.place();
    for pixel in range_stepped(place.first, place.end, place.step) {
        let mut total = zero();
        #[unroll]
        for index in 0..strands.len() {
            total += strands[index].get(place.view, pixel, place.quad);
        }
        target.set(place.view * sweep.items + pixel, place.quad, total);
    }
}

#[cube]
impl Strand {
    fn get(&self, view: usize, pixel: usize, quad: usize) -> Quad {
        let row = view * self.source.image.pixels() + self.first_pixel + pixel;
        let mut value = zero();
        if comptime!(self.is_aligned) {
            if (4 * quad >= self.to) & (4 * quad < self.to + self.count) {
                value = self
                    .source
                    .get(view, row, quad + self.from / 4 - self.to / 4);
            }
        } else {
            #[unroll]
            for lane in 0..4usize {
                let channel = 4 * quad + lane;
                let index = (channel - self.to) / self.to_step;
                let is_linked = (channel >= self.to)
                    & (self.to + index * self.to_step == channel)
                    & (index < self.count);
                let from = select(is_linked, self.from + index * self.from_step, 0usize);
                let found = or_zero(is_linked, self.source.get(view, row, from / 4));
                value.insert(lane, found.extract_dynamic(from % 4));
            }
        }
        value
    }
}
