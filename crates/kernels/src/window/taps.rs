//! What one tap of a window sees, as a matrix: this turns a dense convolution into a product.

use std::ops::Range;

use super::{Band, Plane, Window};
use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Element, F32, Kernel, Machine},
};

impl Window {
    /// For each output pixel, copies the input pixel under a tap, or zeros. Taps count row by row.
    pub fn gather(self, isa: Isa, tap: usize, input: &Band<Matrix>, output: &Band<MatrixMut>) {
        let format = input.matrix.format();
        let tap = Tap::new(self, tap, input.plane(format), output.plane(format));
        match format {
            Format::F32 => isa.execute(Gather::<STRIP>(tap)),
            Format::Bf16 => isa.execute(Gather::<{ STRIP / 2 }>(tap)),
            format => panic!("only products read {format:?}"),
        }
    }

    /// The reverse, in f32: adds each output pixel to the input pixel under the tap.
    pub fn scatter(self, isa: Isa, tap: usize, input: &Band<MatrixMut>, output: &Band<Matrix>) {
        let tap = Tap::new(
            self,
            tap,
            input.plane(Format::F32),
            output.plane(Format::F32),
        );
        isa.execute(Scatter(tap));
    }
}

struct Tap {
    input: Plane,
    output: Plane,
    stride: usize,
    /// Where the tap lies for the output's first pixel.
    down: isize,
    across: isize,
    /// The output columns for which the tap is inside the input.
    columns: Range<usize>,
}

impl Tap {
    #[inline]
    fn new(window: Window, tap: usize, input: Plane, output: Plane) -> Self {
        assert!(input.views == output.views && window.stride.max(window.size) < 1 << 16);
        assert!(tap < window.size * window.size && window.top.max(window.left) < window.size);
        let down = (tap / window.size) as isize - window.top as isize;
        let across = (tap % window.size) as isize - window.left as isize;
        let reaching = |column: isize| {
            let outputs = ((column - across).max(0) as usize).div_ceil(window.stride);
            outputs.min(output.width as usize)
        };
        let columns = reaching(0)..reaching(input.width);
        Self {
            input,
            output,
            stride: window.stride,
            down,
            across,
            columns,
        }
    }

    /// For one output row: the columns that see the input, and the input pixel under the first.
    #[inline(always)]
    fn seen(&self, view: usize, y: isize) -> (Range<usize>, usize) {
        let row = y * self.stride as isize + self.down;
        if self.columns.is_empty() || !self.input.has_row(row) {
            return (0..0, 0);
        }
        let column = (self.columns.start * self.stride) as isize + self.across;
        (self.columns.clone(), self.input.index(view, row, column))
    }
}

struct Gather<const WORDS: usize>(Tap);

impl<const WORDS: usize> Kernel for Gather<WORDS> {
    #[inline(always)]
    fn run<M: Machine>(self, _: M) {
        let Tap {
            input,
            output,
            stride,
            ..
        } = self.0;
        let source = input.start.cast::<[f32; WORDS]>();
        let target = output.start.cast::<[f32; WORDS]>();
        // Then the tap is one shift of the whole band, which wraps around only in the border.
        let is_shift = stride == 1 && input.width == output.width;
        for view in 0..output.views {
            let lines = || {
                (output.first_row..output.end_row)
                    .map(|y| (output.index(view, y, 0), self.0.seen(view, y)))
            };
            let mut seeing = lines().filter(|(_, (columns, _))| !columns.is_empty());
            // SAFETY: both planes were checked, and `seen` keeps to their pixels. A shift copies
            // from the first pixel that is seen to the last.
            unsafe {
                while let Some((line, (columns, from))) = seeing.next() {
                    let (to, mut count) = (target.add(line + columns.start), columns.len());
                    if is_shift {
                        count += seeing.by_ref().count() * output.width as usize;
                    }
                    match stride {
                        1 => to.copy_from(source.add(from), count),
                        _ => (0..count).for_each(|x| *to.add(x) = *source.add(from + x * stride)),
                    }
                }
                for (line, (columns, _)) in lines() {
                    for border in [0..columns.start, columns.end..output.width as usize] {
                        match border.len() {
                            0 => {}
                            // The usual case, and too short for a call.
                            1 => *target.add(line + border.start) = [0.0; WORDS],
                            count => target.add(line + border.start).write_bytes(0, count),
                        }
                    }
                }
            }
        }
    }
}

struct Scatter(Tap);

impl Kernel for Scatter {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Tap {
            input,
            output,
            stride,
            ..
        } = self.0;
        for view in 0..output.views {
            for y in output.first_row..output.end_row {
                let (columns, mut to) = self.0.seen(view, y);
                let line = output.index(view, y, 0);
                for x in columns {
                    // SAFETY: both planes were checked, and `seen` keeps to their pixels.
                    unsafe {
                        let term = F32::load(machine, output.start, line + x);
                        let sum = F32::load(machine, input.start, to) + term;
                        F32::store(machine, sum, input.start, to);
                    }
                    to += stride;
                }
            }
        }
    }
}
