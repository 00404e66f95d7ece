//! Depthwise convolution on one strip, and its two gradients.
//!
//! A register tile is a run of pixels in one image row. Nothing is padded: a tap that falls outside
//! the given band is skipped.

use fearless_simd::prelude::*;

use super::{Band, Plane, Window};
use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Kernel, Machine, Vector, unrolled},
};

/// Output pixels in a register tile. Networks halve 224 down to 7.
const RUN: usize = 7;

/// The window must be 3 or 5 wide, with a stride of 1 or 2.
impl Window {
    /// Fills `output`. `weights` has a row per tap.
    pub fn filter(self, isa: Isa, weights: Matrix, input: &Band<Matrix>, output: &Band<MatrixMut>) {
        let output = output.plane(Format::F32);
        self.run::<FORWARD>(isa, weights, input.plane(Format::F32), output);
    }

    /// Fills `input` with its gradient, from the output's.
    pub fn filter_input_gradient(
        self,
        isa: Isa,
        weights: Matrix,
        input: &Band<MatrixMut>,
        output: &Band<Matrix>,
    ) {
        let input = input.plane(Format::F32);
        self.run::<INPUT_GRADIENT>(isa, weights, input, output.plane(Format::F32));
    }

    /// Adds to `weights` their gradient, from the input and the output's gradient.
    pub fn add_filter_weight_gradient(
        self,
        isa: Isa,
        weights: MatrixMut,
        input: &Band<Matrix>,
        output: &Band<Matrix>,
    ) {
        let (input, output) = (input.plane(Format::F32), output.plane(Format::F32));
        self.run::<WEIGHT_GRADIENT>(isa, *weights, input, output);
    }

    fn run<const PASS: u8>(self, isa: Isa, weights: Matrix, input: Plane, output: Plane) {
        weights.expect(Format::F32, self.size * self.size, 1);
        assert!(matches!((self.size, self.stride), (3 | 5, 1 | 2)));
        assert!(self.top < self.size && self.left < self.size);
        assert_eq!(input.views, output.views);
        let operands = Operands {
            weights: weights.strip(0).cast_mut(),
            input,
            output,
            top: self.top as isize,
            left: self.left as isize,
        };
        match (self.size, self.stride) {
            (3, 1) => isa.execute(Pass::<PASS, 3, 1>(&operands)),
            (3, _) => isa.execute(Pass::<PASS, 3, 2>(&operands)),
            (_, 1) => isa.execute(Pass::<PASS, 5, 1>(&operands)),
            (_, _) => isa.execute(Pass::<PASS, 5, 2>(&operands)),
        }
    }
}

#[derive(Clone, Copy)]
struct Operands {
    weights: *mut f32,
    input: Plane,
    output: Plane,
    top: isize,
    left: isize,
}

const FORWARD: u8 = 0;
const INPUT_GRADIENT: u8 = 1;
const WEIGHT_GRADIENT: u8 = 2;

struct Pass<'a, const PASS: u8, const SIZE: usize, const STRIDE: usize>(&'a Operands);

/// Repeats a block for each column of a tile that a mask has. In a loop, the tile would leave the
/// registers.
macro_rules! for_columns {
    ($column:ident < $count:expr, $mask:expr, $body:block) => {
        unrolled!($column < $count, { if $mask & (1 << $column) != 0 $body })
    };
}

impl<const PASS: u8, const SIZE: usize, const STRIDE: usize> Kernel
    for Pass<'_, PASS, SIZE, STRIDE>
{
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let whole = *self.0;
        let runs = match PASS {
            INPUT_GRADIENT => {
                (-(whole.left % STRIDE as isize)..whole.input.width).step_by(RUN * STRIDE)
            }
            _ => (0..whole.output.width).step_by(RUN),
        };
        for view in 0..whole.input.views {
            // A column of runs stays in the first cache while each lane and tap goes down it.
            for x in runs.clone() {
                for lane in (0..STRIP).step_by(M::LANES) {
                    let part = Operands {
                        weights: whole.weights.wrapping_add(lane),
                        input: whole.input.select(view, lane),
                        output: whole.output.select(view, lane),
                        ..whole
                    };
                    // SAFETY: the planes and the weights were checked, and the view and lane exist.
                    unsafe {
                        match PASS {
                            FORWARD => Self::forward(machine, part, x),
                            INPUT_GRADIENT => Self::input_gradient(machine, part, x),
                            _ => Self::weight_gradient(machine, part, x),
                        }
                    }
                }
            }
        }
    }
}

impl<const PASS: u8, const SIZE: usize, const STRIDE: usize> Pass<'_, PASS, SIZE, STRIDE> {
    /// The input columns under a run of outputs.
    const SPAN: usize = (RUN - 1) * STRIDE + SIZE;
    /// How many outputs before a run still reach its inputs.
    const LEAD: usize = (SIZE - 1) / STRIDE;

    /// The output of a run that reads one of its input columns through a tap, if any does.
    #[inline(always)]
    fn reader(column: usize, tap: usize) -> Option<usize> {
        let offset = column.checked_sub(tap)?;
        (offset % STRIDE == 0 && offset / STRIDE < RUN).then_some(offset / STRIDE)
    }

    #[inline(always)]
    unsafe fn taps<M: Machine>(machine: M, weights: *const f32, row: usize) -> [Vector<M>; SIZE] {
        let mut taps = [machine.splat_vector(0.0); SIZE];
        for tap in 0..SIZE {
            // SAFETY: there is a row of weights for every tap.
            taps[tap] = unsafe { machine.load_vector(weights.add((row * SIZE + tap) * STRIP)) };
        }
        taps
    }

    #[inline(always)]
    unsafe fn forward<M: Machine>(machine: M, operands: Operands, x: isize) {
        let Operands { input, output, .. } = operands;
        let from = x * STRIDE as isize - operands.left;
        let (readable, writable) = (input.columns(from), output.columns(x));
        for y in output.first_row..output.end_row {
            let mut sums = [machine.splat_vector(0.0); RUN];
            // SAFETY: only rows that a plane has, and columns in its mask, are touched.
            unsafe {
                for tap_row in 0..SIZE {
                    let row = y * STRIDE as isize + tap_row as isize - operands.top;
                    if !input.has_row(row) {
                        continue;
                    }
                    let taps = Self::taps(machine, operands.weights, tap_row);
                    let source = input.at(row, from);
                    for_columns!(column < Self::SPAN, readable, {
                        let value = machine.load_vector(source.wrapping_add(column * STRIP));
                        for tap in 0..SIZE {
                            if let Some(reader) = Self::reader(column, tap) {
                                sums[reader] = value.mul_add(taps[tap], sums[reader]);
                            }
                        }
                    });
                }
                let target = output.at(y, x);
                for_columns!(column < RUN, writable, {
                    machine.store_vector(sums[column % RUN], target.add(column * STRIP));
                });
            }
        }
    }

    /// A tile is `RUN · STRIDE` inputs, starting where some output's window starts.
    #[inline(always)]
    unsafe fn input_gradient<M: Machine>(machine: M, operands: Operands, x: isize) {
        let Operands { input, output, .. } = operands;
        let stride = STRIDE as isize;
        let from = (x + operands.left) / stride - Self::LEAD as isize;
        let (readable, writable) = (output.columns(from), input.columns(x));
        for y in input.first_row..input.end_row {
            // SAFETY: the caller's promise.
            unsafe {
                let masks = [readable, writable];
                if M::REGISTERS < 32 && STRIDE == 2 {
                    // Fourteen sums would not fit, so even columns go first, and then odd ones.
                    Self::input_row::<M, 0x1555>(machine, operands, [y, x, from], masks);
                    Self::input_row::<M, 0x2aaa>(machine, operands, [y, x, from], masks);
                } else {
                    Self::input_row::<M, 0x3fff>(machine, operands, [y, x, from], masks);
                }
            }
        }
    }

    /// The gradient of those columns of a tile that `COLUMNS` has.
    #[inline(always)]
    unsafe fn input_row<M: Machine, const COLUMNS: u32>(
        machine: M,
        operands: Operands,
        [y, x, from]: [isize; 3],
        [readable, writable]: [u32; 2],
    ) {
        let Operands { input, output, .. } = operands;
        let (stride, mut sums) = (STRIDE as isize, [machine.splat_vector(0.0); 2 * RUN]);
        // SAFETY: only rows that a plane has, and columns in its mask, are touched.
        unsafe {
            for tap_row in 0..SIZE {
                let offset = y + operands.top - tap_row as isize;
                if offset % stride != 0 || !output.has_row(offset / stride) {
                    continue;
                }
                let taps = Self::taps(machine, operands.weights, tap_row);
                let source = output.at(offset / stride, from);
                for_columns!(column < Self::LEAD + RUN, readable, {
                    let value = machine.load_vector(source.wrapping_add(column * STRIP));
                    for tap in 0..SIZE {
                        let at = (column * STRIDE + tap).wrapping_sub(Self::LEAD * STRIDE);
                        if at < RUN * STRIDE && COLUMNS & (1 << at) != 0 {
                            sums[at] = value.mul_add(taps[tap], sums[at]);
                        }
                    }
                });
            }
            let target = input.at(y, x);
            for_columns!(column < RUN * STRIDE, writable & COLUMNS, {
                let sum = sums[column % (2 * RUN)];
                machine.store_vector(sum, target.wrapping_add(column * STRIP));
            });
        }
    }

    #[inline(always)]
    unsafe fn weight_gradient<M: Machine>(machine: M, operands: Operands, x: isize) {
        let Operands { input, output, .. } = operands;
        let from = x * STRIDE as isize - operands.left;
        let (inputs, outputs) = (input.columns(from), output.columns(x));
        for tap_row in 0..SIZE {
            // Two sets of sums keep enough multiplications in flight.
            let mut sums = [[machine.splat_vector(0.0); SIZE]; 2];
            // SAFETY: only rows that a plane has, and columns in its mask, are touched.
            unsafe {
                for y in output.first_row..output.end_row {
                    let row = y * STRIDE as isize + tap_row as isize - operands.top;
                    if !input.has_row(row) {
                        continue;
                    }
                    let mut gradients = [machine.splat_vector(0.0); RUN];
                    let (sent, source) = (output.at(y, x), input.at(row, from));
                    unrolled!(column < Self::SPAN, {
                        // Loaded any earlier, they would not all fit in sixteen registers.
                        if let Some(reader) = Self::reader(column, 0)
                            && outputs & (1 << reader) != 0
                        {
                            gradients[reader] = machine.load_vector(sent.add(reader * STRIP));
                        }
                        if inputs & (1 << column) != 0 {
                            let value = machine.load_vector(source.wrapping_add(column * STRIP));
                            for tap in 0..SIZE {
                                if let Some(reader) = Self::reader(column, tap) {
                                    let sum = &mut sums[reader % 2][tap];
                                    *sum = value.mul_add(gradients[reader], *sum);
                                }
                            }
                        }
                    });
                }
                let before = Self::taps(machine, operands.weights, tap_row);
                for tap in 0..SIZE {
                    let target = operands.weights.add((tap_row * SIZE + tap) * STRIP);
                    machine.store_vector(before[tap] + sums[0][tap] + sums[1][tap], target);
                }
            }
        }
    }
}
