use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::{Chain, Sums, expect_f32, row_or};
use crate::{
    Format, Isa, Matrix, MatrixMut,
    activation::{Function, with_function},
    machine::{Element, F32, Kernel, Machine, with_element},
};

/// Stores `g`, the gradient of a chain's result, and gathers the sums that its parameters need.
///
/// Without a gate it stores `g · s'`, the gradient of `z`, and the sums are `Σ g·s'` and
/// `Σ g·s'·y`. With one, gradient may yet arrive from a pool of `s` that computed the gate. Then
/// it stores `g` itself, and three more sums follow: `Σ s'`, `Σ s'·y` and `Σ g·s`.
#[derive(Clone, Copy)]
pub struct Deposit<'a> {
    /// `g`, in f32.
    pub gradient: Matrix<'a>,
    /// `y`.
    pub stored: Matrix<'a>,
    pub views: usize,
    pub chain: Chain<'a>,
    /// In the format of `stored`.
    pub target: MatrixMut<'a>,
    pub sums: Sums<'a>,
    /// Takes the chain's result, which the reader's weight gradient needs.
    pub result: Option<MatrixMut<'a>>,
}

/// The gradient of `y`: `scale · gradient of z + slope · y + offset`.
#[derive(Clone, Copy)]
pub struct Recall<'a> {
    /// What [`Deposit`] stored.
    pub deposited: Matrix<'a>,
    /// `y`.
    pub stored: Matrix<'a>,
    pub views: usize,
    pub chain: Chain<'a>,
    /// With a gate, an f32 row per view: the gradient that a pool adds to each pixel of `s`.
    pub pooled: Option<Matrix<'a>>,
    /// Two f32 rows: the slope and offset that come through a batch's statistics.
    pub correction: Option<Matrix<'a>>,
    pub target: MatrixMut<'a>,
}

impl Deposit<'_> {
    /// The rows of sums per view without a gate, and with one.
    pub const SUMS: usize = 2;
    pub const GATED_SUMS: usize = 5;

    pub fn run(&self, isa: Isa) {
        let layout = self.stored.layout();
        let pixels = self.chain.check(layout, self.views);
        let sums = (self.chain.gate).map_or(Self::SUMS, |_| Self::GATED_SUMS);
        expect_f32(Some(*self.sums.0), self.views * sums, layout.strips);
        self.gradient
            .expect(Format::F32, layout.rows, layout.strips);
        assert_eq!(self.target.layout(), layout);
        let result = self.result.unwrap_or(self.target);
        result.expect(result.format(), layout.rows, layout.strips);
        with_element!(layout.format, Stored => with_element!(result.format(), Target =>
            with_function!(self.chain.activation, F =>
                isa.execute(Checked::<_, Stored, Target, F>(self, pixels, PhantomData)))));
    }
}

impl Recall<'_> {
    pub fn run(&self, isa: Isa) {
        let layout = self.stored.layout();
        let pixels = self.chain.check(layout, self.views);
        expect_f32(self.pooled, self.views, layout.strips);
        expect_f32(self.correction, 2, layout.strips);
        assert_eq!(self.deposited.layout(), layout);
        let format = self.target.format();
        self.target.expect(format, layout.rows, layout.strips);
        // Without a gate, the deposit has passed through the activation already.
        let pending = self.chain.gate.map(|_| self.chain.activation);
        with_element!(layout.format, Stored => with_element!(format, Target =>
            with_function!(pending.unwrap_or_default(), F =>
                isa.execute(Checked::<_, Stored, Target, F>(self, pixels, PhantomData)))));
    }
}

struct Checked<'a, Job, Stored, Target, F>(&'a Job, usize, PhantomData<(Stored, Target, F)>);

impl<S: Element, T: Element, F: Function> Kernel for Checked<'_, Deposit<'_>, S, T, F> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        match self.0.chain.gate {
            Some(_) => self.sweep::<M, true>(machine),
            None => self.sweep::<M, false>(machine),
        }
    }
}

impl<Stored: Element, Target: Element, F: Function> Checked<'_, Deposit<'_>, Stored, Target, F> {
    #[inline(always)]
    fn sweep<M: Machine, const GATED: bool>(self, machine: M) {
        let Self(&deposit, pixels, _) = self;
        for strip in 0..deposit.stored.layout().strips {
            let (gradient, stored) = (deposit.gradient.strip(strip), deposit.stored.strip(strip));
            let target = deposit.target.strip_mut(strip);
            let result = deposit.result.map(|result| result.strip_mut(strip));
            for view in 0..deposit.views {
                // SAFETY: `Deposit::run` checked that every matrix has these strips and rows.
                unsafe {
                    let constants = deposit.chain.constants(machine, strip, view);
                    let mut sums = [machine.splat(0.0); Deposit::GATED_SUMS];
                    let rows = view * pixels..(view + 1) * pixels;
                    constants.visit::<F, Stored>(
                        machine,
                        (stored, rows),
                        #[inline(always)]
                        |row, y, (s, slope)| {
                            let g = F32::load(machine, gradient, row);
                            let through = g * slope;
                            sums[0] += through;
                            sums[1] = through.mul_add(y, sums[1]);
                            if GATED {
                                sums[2] += slope;
                                sums[3] = slope.mul_add(y, sums[3]);
                                sums[4] = g.mul_add(s, sums[4]);
                            }
                            Stored::store(machine, if GATED { g } else { through }, target, row);
                            if let Some(result) = result {
                                let value = if GATED { s * constants.gate } else { s };
                                Target::store(machine, value, result, row);
                            }
                        },
                    );
                    if GATED {
                        deposit.sums.add(machine, (strip, view), sums);
                    } else {
                        deposit.sums.add(machine, (strip, view), [sums[0], sums[1]]);
                    }
                }
            }
        }
    }
}

impl<Stored: Element, T: Element, F: Function> Kernel for Checked<'_, Recall<'_>, Stored, T, F> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(&recall, pixels, _) = self;
        for strip in 0..recall.stored.layout().strips {
            let (deposited, stored) = (recall.deposited.strip(strip), recall.stored.strip(strip));
            let target = recall.target.strip_mut(strip);
            for view in 0..recall.views {
                // SAFETY: `Recall::run` checked that every matrix has these strips and rows.
                unsafe {
                    let constants = recall.chain.constants(machine, strip, view);
                    let gain = constants.gate * constants.scale;
                    let pooled = row_or(machine, recall.pooled, (strip, view), 0.0);
                    let lift = pooled * constants.scale;
                    let slope = row_or(machine, recall.correction, (strip, 0), 0.0);
                    let offset = row_or(machine, recall.correction, (strip, 1), 0.0);
                    let rows = view * pixels..(view + 1) * pixels;
                    constants.visit::<F, Stored>(
                        machine,
                        (stored, rows),
                        #[inline(always)]
                        |row, y, (_, through)| {
                            let g = Stored::load(machine, deposited, row).mul_add(gain, lift);
                            let value = g.mul_add(through, y.mul_add(slope, offset));
                            T::store(machine, value, target, row);
                        },
                    );
                }
            }
        }
    }
}
