//! The largest value under each window, in f32.

use fearless_simd::prelude::*;

use super::{Band, Plane, Window};
use crate::{
    Format, Isa, Matrix, MatrixMut,
    machine::{Element, F32, Kernel, Machine},
};

impl Window {
    pub fn max_pool(self, isa: Isa, input: &Band<Matrix>, output: &Band<MatrixMut>) {
        let (input, output) = (input.plane(Format::F32), output.plane(Format::F32));
        self.pool::<false>(isa, [input, output, input]);
    }

    /// Adds each output's gradient to that of the first input that was largest, as PyTorch does.
    pub fn add_max_pool_gradient(
        self,
        isa: Isa,
        input: &Band<Matrix>,
        output_gradient: &Band<Matrix>,
        input_gradient: MatrixMut,
    ) {
        let target = input.over(input_gradient).plane(Format::F32);
        let (input, output) = (input.plane(Format::F32), output_gradient.plane(Format::F32));
        self.pool::<true>(isa, [input, output, target]);
    }

    fn pool<const BACKWARD: bool>(self, isa: Isa, planes: [Plane; 3]) {
        assert_eq!(planes[0].views, planes[1].views);
        match self.size {
            2 => isa.execute(MaxPool::<2, BACKWARD>(self, planes)),
            3 => isa.execute(MaxPool::<3, BACKWARD>(self, planes)),
            size => panic!("a max pool is 2 or 3 wide, not {size}"),
        }
    }
}

/// The planes are the input, the output or its gradient, and the input's gradient.
struct MaxPool<const SIZE: usize, const BACKWARD: bool>(Window, [Plane; 3]);

impl<const SIZE: usize, const BACKWARD: bool> Kernel for MaxPool<SIZE, BACKWARD> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(window, [input, output, gradient]) = self;
        let (stride, zero) = (window.stride as isize, machine.splat(0.0));
        // A tap past the border repeats the nearest pixel, which changes no maximum.
        let taps = |first: isize, least: isize, end: isize| -> [isize; SIZE] {
            std::array::from_fn(|tap| (first + tap as isize).clamp(least, end - 1))
        };
        for view in 0..output.views {
            for y in output.first_row..output.end_row {
                let rows = taps(
                    y * stride - window.top as isize,
                    input.first_row,
                    input.end_row,
                );
                for x in 0..output.width {
                    let columns = taps(x * stride - window.left as isize, 0, input.width);
                    let here = output.index(view, y, x);
                    // SAFETY: the planes were checked, and every tap is clamped into the input.
                    unsafe {
                        let mut largest = machine.splat(f32::NEG_INFINITY);
                        for row in rows {
                            for column in columns {
                                let at = input.index(view, row, column);
                                largest = largest.max(F32::load(machine, input.start, at));
                            }
                        }
                        if !BACKWARD {
                            F32::store(machine, largest, output.start, here);
                            continue;
                        }
                        let mut unclaimed = F32::load(machine, output.start, here);
                        for row in rows {
                            for column in columns {
                                let at = input.index(view, row, column);
                                let wins = F32::load(machine, input.start, at).simd_eq(largest);
                                // Choosing between sums would become a masked store, which is slow.
                                let claimed = wins.select(unclaimed, zero);
                                let sum = F32::load(machine, gradient.start, at) + claimed;
                                F32::store(machine, sum, gradient.start, at);
                                unclaimed = wins.select(zero, unclaimed);
                            }
                        }
                    }
                }
            }
        }
    }
}
