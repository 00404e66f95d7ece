//! A slot's norm or bias, and its activation.

use std::f32::consts::FRAC_1_SQRT_2;

use cubecl::prelude::*;
use lithoscope_network::graph::Activation;

use super::{Quad, access::zero};

/// The normal distribution's density at 0.
const PEAK: f32 = 0.398_942_3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Links {
    pub scales: bool,
    pub shifts: bool,
    pub activation: Option<Activation>,
}

#[derive(CubeType, CubeLaunch)]
pub struct Chain {
    pub constants: Box<[Quad]>,
    /// Where each starts in the constants.
    pub scale: usize,
    pub shift: usize,
    #[cube(comptime)]
    pub links: Links,
}

#[cube]
impl Chain {
    pub fn scaled(&self, value: Quad, quad: usize) -> Quad {
        if comptime!(self.links.scales) {
            value * self.constants[self.scale + quad]
        } else {
            value
        }
    }

    pub fn affine(&self, value: Quad, quad: usize) -> Quad {
        if comptime!(self.links.shifts) {
            self.scaled(value, quad) + self.constants[self.shift + quad]
        } else {
            value
        }
    }

    pub fn apply(&self, value: Quad, quad: usize) -> Quad {
        activate(self.affine(value, quad), comptime!(self.links.activation))
    }

    /// Of the activation, at a stored value.
    pub fn slope(&self, value: Quad, quad: usize) -> Quad {
        slope(self.affine(value, quad), comptime!(self.links.activation))
    }
}

#[cube]
fn activate(z: Quad, #[comptime] activation: Option<Activation>) -> Quad {
    let mut value = z;
    if comptime!(matches!(
        activation,
        Some(Activation::Relu | Activation::Relu6)
    )) {
        // Unlike a maximum, this lets a NaN through, so that it reaches the loss.
        value = select_many(z.less_than(&zero()), zero(), z);
    }
    if comptime!(activation == Some(Activation::Relu6)) {
        let six = Quad::new(6.0f32);
        value = select_many(z.greater_than(&six), six, value);
    } else if comptime!(activation == Some(Activation::Sigmoid)) {
        value = sigmoid(z);
    } else if comptime!(activation == Some(Activation::Silu)) {
        value = z * sigmoid(z);
    } else if comptime!(activation == Some(Activation::Gelu)) {
        value = z * probability_below(z);
    }
    value
}

#[cube]
fn slope(z: Quad, #[comptime] activation: Option<Activation>) -> Quad {
    let one = Quad::new(1.0f32);
    let mut slope = one;
    if comptime!(matches!(
        activation,
        Some(Activation::Relu | Activation::Relu6)
    )) {
        slope = select_many(z.greater_than(&zero()), one, zero());
    }
    if comptime!(activation == Some(Activation::Relu6)) {
        slope = select_many(z.less_than(&Quad::new(6.0f32)), slope, zero());
    } else if comptime!(activation == Some(Activation::Sigmoid)) {
        let share = sigmoid(z);
        slope = share * (one - share);
    } else if comptime!(activation == Some(Activation::Silu)) {
        let share = sigmoid(z);
        slope = share * (one + z * (one - share));
    } else if comptime!(activation == Some(Activation::Gelu)) {
        slope = probability_below(z) + z * Quad::new(PEAK) * (z * z * Quad::new(-0.5f32)).exp();
    }
    slope
}

#[cube]
fn sigmoid(z: Quad) -> Quad {
    Quad::new(1.0f32) / (Quad::new(1.0f32) + (-z).exp())
}

#[cube]
fn probability_below(z: Quad) -> Quad {
    Quad::new(0.5f32) * (Quad::new(1.0f32) + (z * Quad::new(FRAC_1_SQRT_2)).erf())
}
