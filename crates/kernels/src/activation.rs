//! Activation functions, each with its derivative.

use std::f32::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::machine::{Machine, Row};

/// Minimax fits of `2^x` between 0 and 1, with relative errors of 2e-9 and 9e-5.
#[rustfmt::skip]
#[allow(clippy::approx_constant, reason = "a fitted coefficient, which lies near ln 2")]
const PRECISE: [f32; 7] =
    [0.000_216_129_2, 0.001_246_784_5, 0.009_675_452, 0.055_485_282, 0.240_229_31, 0.693_147_06, 1.0];
const ROUGH: [f32; 4] = [0.077_067_085, 0.227_644_95, 0.695_116_8, 1.0];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Identity,
    Sigmoid,
    Silu,
    /// SiLU without a division. Its relative error, under 5e-4, vanishes in bf16's rounding.
    RoughSilu,
}

pub trait Function {
    fn value_and_slope<M: Machine>(machine: M, z: Row<M>) -> (Row<M>, Row<M>);

    #[inline(always)]
    fn value<M: Machine>(machine: M, z: Row<M>) -> Row<M> {
        Self::value_and_slope(machine, z).0
    }
}

pub struct Identity;
pub struct Sigmoid;
pub struct Silu<const IS_ROUGH: bool>;

impl Function for Identity {
    #[inline(always)]
    fn value_and_slope<M: Machine>(machine: M, z: Row<M>) -> (Row<M>, Row<M>) {
        (z, machine.splat(1.0))
    }
}

impl Function for Sigmoid {
    #[inline(always)]
    fn value_and_slope<M: Machine>(machine: M, z: Row<M>) -> (Row<M>, Row<M>) {
        let value = machine.splat(1.0) / (machine.exp2(z * -LOG2_E, PRECISE) + 1.0);
        (value, value - value * value)
    }
}

impl<const IS_ROUGH: bool> Function for Silu<IS_ROUGH> {
    #[inline(always)]
    fn value_and_slope<M: Machine>(machine: M, z: Row<M>) -> (Row<M>, Row<M>) {
        let sigmoid = match IS_ROUGH {
            true => machine.rough_reciprocal(machine.exp2(z * -LOG2_E, ROUGH) + 1.0),
            false => Sigmoid::value(machine, z),
        };
        let value = z * sigmoid;
        (value, value.mul_add(machine.splat(1.0) - sigmoid, sigmoid))
    }
}

/// Evaluates an expression with a name bound to an activation's [`Function`].
macro_rules! with_function {
    ($activation:expr, $name:ident => $body:expr) => {
        with_function!(@ $activation, $name, $body,
            Identity: Identity, Sigmoid: Sigmoid, Silu: Silu<false>, RoughSilu: Silu<true>)
    };
    (@ $activation:expr, $name:ident, $body:expr,
        $($variant:ident: $function:ident $(<$flag:literal>)?),*) => {
        match $activation {$(
            $crate::Activation::$variant => {
                type $name = $crate::activation::$function$(<$flag>)?;
                $body
            }
        )*}
    };
}
pub(crate) use with_function;
