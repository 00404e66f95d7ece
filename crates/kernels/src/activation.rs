//! Activation functions, each with its derivative.

use std::f32::consts::{LOG2_E, TAU};

use fearless_simd::prelude::*;

use crate::machine::{Machine, Row};

/// Minimax fits of `2^x` between 0 and 1, with relative errors of 2e-9 and 9e-5.
#[rustfmt::skip]
#[allow(clippy::approx_constant, reason = "a fitted coefficient, which lies near ln 2")]
pub(crate) const PRECISE: [f32; 7] =
    [0.000_216_129_2, 0.001_246_784_5, 0.009_675_452, 0.055_485_282, 0.240_229_31, 0.693_147_06, 1.0];
pub(crate) const ROUGH: [f32; 4] = [0.077_067_085, 0.227_644_95, 0.695_116_8, 1.0];

/// Minimax fits of `logit(Φ(x)) / x` in `x²`, up to 36. They give GELU within 1e-7 and 3e-5.
#[rustfmt::skip]
const PRECISE_PROBIT: [f32; 7] =
    [3.611_122_7e-9, -2.668_883_5e-7, 7.938_153e-6, -1.104_798_8e-4, -6.626_136e-5, 0.072_668_57, 1.595_768_5];
const ROUGH_PROBIT: [f32; 3] = [-7.031_852e-4, 0.074_011_99, 1.595_015_2];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Identity,
    Relu,
    /// ReLU, capped at 6.
    Relu6,
    Sigmoid,
    Silu,
    /// SiLU without a division. Its relative error, under 5e-4, vanishes in bf16's rounding.
    RoughSilu,
    /// `x · Φ(x)`, with Φ the normal distribution.
    Gelu,
    /// GELU without a division, and as near as the rough SiLU.
    RoughGelu,
}

pub trait Function {
    /// Its argument is `t = z · PRESCALE`. Callers fold that into a norm's scale, at no cost.
    const PRESCALE: f32;

    /// Whether [`Self::start`] does any work.
    const HAS_START: bool = false;

    /// The first half of a long computation.
    #[inline(always)]
    fn start<M: Machine>(_: M, t: Row<M>) -> Row<M> {
        t
    }

    /// The value, and its derivative with respect to `z`.
    fn finish<M: Machine>(machine: M, t: Row<M>, started: Row<M>) -> (Row<M>, Row<M>);
}

pub struct Identity;
pub struct Relu<const CAPPED: bool>;
pub struct Sigmoid;
pub struct Silu<const IS_ROUGH: bool>;
pub struct Gelu<const IS_ROUGH: bool>;

impl Function for Identity {
    const PRESCALE: f32 = 1.0;

    #[inline(always)]
    fn finish<M: Machine>(machine: M, t: Row<M>, _: Row<M>) -> (Row<M>, Row<M>) {
        (t, machine.splat(1.0))
    }
}

impl<const CAPPED: bool> Function for Relu<CAPPED> {
    const PRESCALE: f32 = 1.0;

    #[inline(always)]
    fn finish<M: Machine>(machine: M, t: Row<M>, _: Row<M>) -> (Row<M>, Row<M>) {
        let (zero, six) = (machine.splat(0.0), machine.splat(6.0));
        // In this order a NaN passes through, so that it reaches the loss.
        let (value, rises) = match CAPPED {
            true => (six.min(zero.max(t)), t.simd_gt(zero) & t.simd_lt(six)),
            false => (zero.max(t), t.simd_gt(zero)),
        };
        (
            value,
            (rises.to_vector() & 1f32.to_bits().cast_signed()).bitcast(),
        )
    }
}

impl Function for Sigmoid {
    const PRESCALE: f32 = -LOG2_E;

    #[inline(always)]
    fn finish<M: Machine>(machine: M, t: Row<M>, _: Row<M>) -> (Row<M>, Row<M>) {
        let value = machine.splat(1.0) / (machine.exp2(t, PRECISE) + 1.0);
        (value, value - value * value)
    }
}

impl<const IS_ROUGH: bool> Function for Silu<IS_ROUGH> {
    const PRESCALE: f32 = -LOG2_E;
    const HAS_START: bool = true;

    /// One over the sigmoid, times the prescale, so that dividing `t` by it undoes that.
    #[inline(always)]
    fn start<M: Machine>(machine: M, t: Row<M>) -> Row<M> {
        let k = Self::PRESCALE;
        match IS_ROUGH {
            true => machine.exp2(t, times(ROUGH, k)) + k,
            false => machine.exp2(t, times(PRECISE, k)) + k,
        }
    }

    #[inline(always)]
    fn finish<M: Machine>(machine: M, t: Row<M>, started: Row<M>) -> (Row<M>, Row<M>) {
        let factor = match IS_ROUGH {
            true => machine.rough_reciprocal(started),
            false => machine.splat(1.0) / started,
        };
        let (value, k) = (t * factor, Self::PRESCALE);
        (value, factor.mul_add(value.mul_add(-k, k), value))
    }
}

impl<const IS_ROUGH: bool> Function for Gelu<IS_ROUGH> {
    const PRESCALE: f32 = 1.0;

    #[inline(always)]
    fn finish<M: Machine>(machine: M, t: Row<M>, _: Row<M>) -> (Row<M>, Row<M>) {
        let square = (t * t).min(36.0);
        let below = if IS_ROUGH {
            let exponent = t * machine.horner(square, times(ROUGH_PROBIT, -LOG2_E));
            machine.rough_reciprocal(machine.exp2(exponent, ROUGH) + 1.0)
        } else {
            let exponent = t * machine.horner(square, times(PRECISE_PROBIT, -LOG2_E));
            machine.splat(1.0) / (machine.exp2(exponent, PRECISE) + 1.0)
        };
        let density = machine.exp2(t * t * (-0.5 * LOG2_E), PRECISE) * TAU.sqrt().recip();
        (t * below, t.mul_add(density, below))
    }
}

#[inline(always)]
fn times<const N: usize>(mut polynomial: [f32; N], factor: f32) -> [f32; N] {
    for index in 0..N {
        polynomial[index] *= factor;
    }
    polynomial
}

/// Evaluates an expression with a name bound to an activation's [`Function`].
macro_rules! with_function {
    ($activation:expr, $name:ident => $body:expr) => {
        with_function!(@ $activation, $name, $body,
            Identity: Identity, Relu: Relu<false>, Relu6: Relu<true>,
            Sigmoid: Sigmoid, Silu: Silu<false>, RoughSilu: Silu<true>,
            Gelu: Gelu<false>, RoughGelu: Gelu<true>)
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
