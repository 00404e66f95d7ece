//! The linear maps between pixels or taps and Winograd's points.

use fearless_simd::prelude::*;

use crate::machine::{Machine, Row};

pub type Square<M, const N: usize> = [[Row<M>; N]; N];

/// From a line of `N` values to `P` points.
pub trait Side<const P: usize, const N: usize> {
    const SPREAD: [[f32; N]; P];
}

pub struct Inputs;
pub struct Taps;
pub struct Outputs;

impl Side<4, 4> for Inputs {
    const SPREAD: [[f32; 4]; 4] = [
        [1.0, 0.0, -1.0, 0.0],
        [0.0, 1.0, 1.0, 0.0],
        [0.0, -1.0, 1.0, 0.0],
        [0.0, 1.0, 0.0, -1.0],
    ];
}

impl Side<4, 3> for Taps {
    const SPREAD: [[f32; 3]; 4] = [
        [1.0, 0.0, 0.0],
        [0.5, 0.5, 0.5],
        [0.5, -0.5, 0.5],
        [0.0, 0.0, 1.0],
    ];
}

impl Side<4, 2> for Outputs {
    const SPREAD: [[f32; 2]; 4] = [[1.0, 0.0], [1.0, 1.0], [1.0, -1.0], [0.0, -1.0]];
}

impl Side<6, 6> for Inputs {
    const SPREAD: [[f32; 6]; 6] = [
        [4.0, 0.0, -5.0, 0.0, 1.0, 0.0],
        [0.0, -4.0, -4.0, 1.0, 1.0, 0.0],
        [0.0, 4.0, -4.0, -1.0, 1.0, 0.0],
        [0.0, -2.0, -1.0, 2.0, 1.0, 0.0],
        [0.0, 2.0, -1.0, -2.0, 1.0, 0.0],
        [0.0, 4.0, 0.0, -5.0, 0.0, 1.0],
    ];
}

impl Side<6, 3> for Taps {
    const SPREAD: [[f32; 3]; 6] = [
        [1.0 / 4.0, 0.0, 0.0],
        [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
        [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
        [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
        [0.0, 0.0, 1.0],
    ];
}

impl Side<6, 4> for Outputs {
    const SPREAD: [[f32; 4]; 6] = [
        [1.0, 0.0, 0.0, 0.0],
        [1.0, 1.0, 1.0, 1.0],
        [1.0, -1.0, 1.0, -1.0],
        [1.0, 2.0, 4.0, 8.0],
        [1.0, -2.0, 4.0, -8.0],
        [0.0, 0.0, 0.0, 1.0],
    ];
}

/// `map · square · mapᵀ`.
#[inline(always)]
pub fn apply<M: Machine, const FROM: usize, const TO: usize>(
    machine: M,
    map: [[f32; FROM]; TO],
    square: Square<M, FROM>,
) -> Square<M, TO> {
    apply_across(machine, map, apply_across(machine, map, square))
}

/// Maps each line, and transposes. The map is a constant, so its zeros and ones cost nothing.
#[inline(always)]
fn apply_across<M: Machine, const FROM: usize, const TO: usize, const LINES: usize>(
    machine: M,
    map: [[f32; FROM]; TO],
    lines: [[Row<M>; FROM]; LINES],
) -> [[Row<M>; LINES]; TO] {
    let mut result = [[machine.splat(0.0); LINES]; TO];
    for line in 0..LINES {
        for to in 0..TO {
            // Adding to a negative zero changes nothing, so the compiler drops it.
            let mut sum = machine.splat(-0.0);
            for from in 0..FROM {
                let (term, factor) = (lines[line][from], map[to][from]);
                sum = match factor {
                    0.0 => sum,
                    1.0 | -1.0 => sum + term * factor,
                    _ => term.mul_add(factor, sum),
                };
            }
            result[to][line] = sum;
        }
    }
    result
}

#[inline(always)]
pub fn transposed<const P: usize, const N: usize>(map: [[f32; N]; P]) -> [[f32; P]; N] {
    let mut result = [[0.0; P]; N];
    for at in 0..P * N {
        result[at % N][at / N] = map[at / N][at % N];
    }
    result
}
