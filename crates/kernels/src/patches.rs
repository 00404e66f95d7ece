//! Turns RGB bytes into the normalised windows that a first convolution multiplies.

use std::{marker::PhantomData, ops::Range};

use fearless_simd::{f32x16, prelude::*};

use crate::{
    Isa, MatrixMut, STRIP,
    machine::{Element, F32, Kernel, Machine, Row, with_element},
};

const COLOURS: usize = 3;
const LARGEST_WINDOW: usize = 14;
/// The registers under one row of the largest window.
const CHUNKS: usize = (LARGEST_WINDOW * COLOURS).div_ceil(STRIP);
/// Patches are assembled this many at a time, so that none is read while its stores are in flight.
const GROUP: usize = 16;
/// The rows of one patch, with room for the last store to overhang.
const PATCH_ROWS: usize = (LARGEST_WINDOW * LARGEST_WINDOW * COLOURS).div_ceil(STRIP) + 1;

/// A patch's channels run over the window's rows, then its columns, then the colours. Pixels outside
/// the view are zero.
#[derive(Debug, Clone, Copy)]
pub struct Patches {
    pub size: usize,
    pub stride: usize,
    pub top: usize,
    pub left: usize,
    pub view_width: usize,
    pub output_width: usize,
    /// A value is `byte · scale + shift`.
    pub scale: [f32; COLOURS],
    pub shift: [f32; COLOURS],
}

impl Patches {
    pub fn is_supported(&self) -> bool {
        self.size <= LARGEST_WINDOW
    }

    /// Writes a row for each of these output pixels of one view.
    pub fn gather(&self, isa: Isa, view: &[u8], pixels: Range<usize>, target: MatrixMut) {
        assert!(self.is_supported());
        let strips = (self.size * self.size * COLOURS).div_ceil(STRIP);
        target.expect(target.format(), pixels.len(), strips);
        with_element!(target.format(), Target => isa.execute(Gather::<Target> {
            patches: self,
            view,
            first: pixels.start,
            target,
            format: PhantomData,
        }));
    }

    /// The slow way, for windows that cross the border.
    fn fill_by_value(&self, view: &[u8], (y, x): (usize, usize), patch: &mut [f32]) {
        for (tap, values) in patch.chunks_mut(COLOURS).enumerate() {
            let row = (y + tap / self.size).checked_sub(self.top);
            let column = (x + tap % self.size).checked_sub(self.left);
            let column = column.filter(|&column| column < self.view_width);
            let at = row.zip(column).map(|(y, x)| y * self.view_width + x);
            let bytes = at.and_then(|at| view.get(at * COLOURS..(at + 1) * COLOURS));
            for colour in 0..COLOURS {
                let normalize =
                    |byte: u8| f32::from(byte) * self.scale[colour] + self.shift[colour];
                values[colour] = bytes.map_or(0.0, |bytes| normalize(bytes[colour]));
            }
        }
    }
}

struct Gather<'a, Target> {
    patches: &'a Patches,
    view: &'a [u8],
    first: usize,
    target: MatrixMut<'a>,
    format: PhantomData<Target>,
}

impl<Target: Element> Kernel for Gather<'_, Target> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        // With the usual sizes as constants, the loops over a window unroll.
        match self.patches.size {
            3 => self.gather(machine, 3),
            7 => self.gather(machine, 7),
            size => self.gather(machine, size),
        }
    }
}

impl<Target: Element> Gather<'_, Target> {
    #[inline(always)]
    fn gather<M: Machine>(self, machine: M, size: usize) {
        let (patches, layout) = (
            Patches {
                size,
                ..*self.patches
            },
            self.target.layout(),
        );
        let (run, line) = (patches.size * COLOURS, patches.view_width * COLOURS);
        let chunks = run.div_ceil(STRIP);
        let scale = repeat(machine, patches.scale, run);
        let shift = repeat(machine, patches.shift, run);
        let reach = (patches.size - 1) * line + chunks * STRIP;

        let mut group = [[[0.0; STRIP]; PATCH_ROWS]; GROUP];
        let (mut y, mut x) = (
            self.first / patches.output_width,
            self.first % patches.output_width,
        );
        for first in (0..layout.rows).step_by(GROUP) {
            let count = GROUP.min(layout.rows - first);
            for patch in &mut group[..count] {
                let patch = patch.as_flattened_mut();
                let (top, left) = (y * patches.stride, x * patches.stride);
                let inside = top >= patches.top
                    && left >= patches.left
                    && left - patches.left + patches.size <= patches.view_width;
                let start = match inside {
                    true => (top - patches.top) * line + (left - patches.left) * COLOURS,
                    false => self.view.len(),
                };
                match self.view.get(start..start + reach) {
                    Some(bytes) => {
                        for row in 0..patches.size {
                            for chunk in 0..chunks {
                                let bytes = &bytes[row * line + chunk * STRIP..][..STRIP];
                                let values = widen_bytes(machine, bytes);
                                let to = &mut patch[row * run + chunk * STRIP..][..STRIP];
                                values.mul_add(scale[chunk], shift[chunk]).store_slice(to);
                            }
                        }
                    }
                    None => {
                        let patch = &mut patch[..patches.size * run];
                        self.patches.fill_by_value(self.view, (top, left), patch);
                    }
                }
                x += 1;
                if x == patches.output_width {
                    (y, x) = (y + 1, 0);
                }
            }
            for strip in 0..layout.strips {
                for index in 0..count {
                    // SAFETY: `gather` checked the target's shape, and the source is a whole row.
                    unsafe {
                        let values = F32::load(machine, group[index][strip].as_ptr(), 0);
                        Target::store(machine, values, self.target.strip_mut(strip), first + index);
                    }
                }
            }
        }
    }
}

/// A constant per colour along one row of a window, then zeros, so that overhanging lanes vanish.
#[inline(always)]
fn repeat<M: Machine>(machine: M, colours: [f32; COLOURS], run: usize) -> [Row<M>; CHUNKS] {
    let mut rows = [machine.splat(0.0); CHUNKS];
    for index in 0..run {
        rows[index / STRIP][index % STRIP] = colours[index % COLOURS];
    }
    rows
}

#[inline(always)]
fn widen_bytes<M: Machine>(machine: M, bytes: &[u8]) -> Row<M> {
    let mut values = [0.0; STRIP];
    for lane in 0..STRIP {
        values[lane] = f32::from(bytes[lane]);
    }
    f32x16::load_array(machine.simd(), values)
}
