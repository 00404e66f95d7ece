use std::marker::PhantomData;

use super::{Chain, Sums, expect_f32};
use crate::{
    Isa, Matrix, MatrixMut,
    activation::{Function, with_function},
    machine::{Element, Kernel, Machine, with_element},
};

/// `value = chain(source)`, stored, summed, or both.
#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub source: Matrix<'a>,
    pub views: usize,
    pub chain: Chain<'a>,
    pub target: Option<MatrixMut<'a>>,
    /// Whether the value also takes in what the target held.
    pub accumulate: bool,
    /// Gains `Σ value`, and `Σ value²` too if it has two rows per view.
    pub sums: Option<Sums<'a>>,
}

impl<'a> Apply<'a> {
    /// A copy, from one format to another.
    #[inline]
    pub fn copy(source: Matrix<'a>, target: MatrixMut<'a>) -> Self {
        Self {
            source,
            views: 1,
            chain: Chain::default(),
            target: Some(target),
            accumulate: false,
            sums: None,
        }
    }

    pub fn run(&self, isa: Isa) {
        let layout = self.source.layout();
        let pixels = self.chain.check(layout, self.views);
        let sums = self.sums.map(|sums| *sums.0);
        let powers = sums
            .map_or(1, |sums| sums.layout().rows / self.views)
            .clamp(1, 2);
        expect_f32(sums, self.views * powers, layout.strips);
        let target = self.target.map_or(self.source, |target| *target);
        target.expect(target.format(), layout.rows, layout.strips);
        with_element!(layout.format, Source => with_element!(target.format(), Target =>
            with_function!(self.chain.activation, F =>
                isa.execute(Checked::<Source, Target, F>(self, pixels, PhantomData)))));
    }
}

struct Checked<'a, Source, Target, F>(&'a Apply<'a>, usize, PhantomData<(Source, Target, F)>);

impl<Source: Element, Target: Element, F: Function> Kernel for Checked<'_, Source, Target, F> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        // These loops are bound by their count of instructions, so the common ones do no more
        // than they must.
        let Apply {
            chain,
            sums,
            accumulate,
            ..
        } = self.0;
        match (
            chain.gate.is_some(),
            sums.map_or(0, |sums| sums.0.layout().rows / self.0.views),
        ) {
            _ if *accumulate => self.sweep::<M, true, 2, true>(machine),
            (false, 0) => self.sweep::<M, false, 0, false>(machine),
            (false, 1) => self.sweep::<M, false, 1, false>(machine),
            (false, _) => self.sweep::<M, false, 2, false>(machine),
            (true, 0) => self.sweep::<M, true, 0, false>(machine),
            (true, _) => self.sweep::<M, true, 2, false>(machine),
        }
    }
}

impl<Source: Element, Target: Element, F: Function> Checked<'_, Source, Target, F> {
    #[inline(always)]
    fn sweep<M: Machine, const GATED: bool, const POWERS: usize, const ACCUMULATE: bool>(
        self,
        machine: M,
    ) {
        let Self(&apply, pixels, _) = self;
        for strip in 0..apply.source.layout().strips {
            let source = apply.source.strip(strip);
            let target = apply.target.map(|target| target.strip_mut(strip));
            for view in 0..apply.views {
                // SAFETY: `Apply::run` checked that every matrix has these strips and rows.
                unsafe {
                    let constants = apply.chain.constants(machine, strip, view);
                    let [mut sum, mut squares] = [machine.splat(0.0); 2];
                    let rows = view * pixels..(view + 1) * pixels;
                    constants.visit::<F, Source>(
                        machine,
                        (source, rows),
                        #[inline(always)]
                        |row, _, (mut value, _)| {
                            if GATED {
                                value *= constants.gate;
                            }
                            if let Some(target) = target {
                                if ACCUMULATE {
                                    value += Target::load(machine, target, row);
                                }
                                Target::store(machine, value, target, row);
                            }
                            if POWERS > 0 {
                                sum += value;
                            }
                            if POWERS > 1 {
                                // An addition alone has half the latency of a fused one.
                                squares += value * value;
                            }
                        },
                    );
                    match apply.sums {
                        Some(sums) if sums.0.layout().rows == apply.views => {
                            sums.add(machine, (strip, view), [sum])
                        }
                        Some(sums) => sums.add(machine, (strip, view), [sum, squares]),
                        None => {}
                    }
                }
            }
        }
    }
}
