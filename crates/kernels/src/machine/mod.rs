//! What a kernel may ask of an instruction set, beyond `fearless_simd`'s portable vectors.
//!
//! Everything that a kernel calls is `inline(always)`: only code inlined into
//! [`Machine::execute`] is compiled with the machine's instructions.

#[cfg(target_arch = "x86_64")]
pub mod x86;

use fearless_simd::{Level, f32x16, prelude::*, u16x16, u32x16};

use crate::{Format, STRIP};

/// One row of a strip: one, two or four registers.
pub type Row<M> = f32x16<<M as Machine>::Simd>;
/// One register.
pub type Vector<M> = <<M as Machine>::Simd as Simd>::f32s;

pub trait Kernel {
    fn run<M: Machine>(self, machine: M);
}

pub trait Machine: Copy {
    type Simd: Simd;
    const REGISTERS: usize;
    /// The pairs that [`Self::add_pair_products`] multiplies.
    const PAIRS: Option<Format> = None;
    const LANES: usize = <Vector<Self> as SimdBase<Self::Simd>>::LEN;

    fn simd(self) -> Self::Simd;

    /// Runs a kernel in a function of its own, compiled for this machine.
    fn execute(self, kernel: impl Kernel);

    #[inline(always)]
    fn widen(self, bits: [u16; STRIP]) -> Row<Self> {
        let (low, high) = u16x16::load_array(self.simd(), bits).widen();
        (low.combine(high) << 16).bitcast()
    }

    #[inline(always)]
    fn narrow(self, row: Row<Self>) -> [u16; STRIP] {
        let (low, high) = (self.round_to_bf16(row) >> 16).split();
        low.relaxed_narrow(high).to_array()
    }

    /// The nearest bf16 in each word's upper half, with ties away from zero.
    #[inline(always)]
    fn round_to_bf16(self, row: Row<Self>) -> u32x16<Self::Simd> {
        row.to_bits() + 0x8000
    }

    /// Two rows as bf16, the first in each word's lower half.
    #[inline(always)]
    fn pair(self, first: Row<Self>, second: Row<Self>) -> Row<Self> {
        let (low, high) = (self.round_to_bf16(first), self.round_to_bf16(second));
        ((low >> 16) | (high & 0xffff_0000)).bitcast()
    }

    /// Adds `left · right` to each sum, where each word is a pair. Whole numbers have a whole sum.
    #[inline(always)]
    fn add_pair_products<const N: usize>(
        self,
        _: &mut [Vector<Self>; N],
        _: Vector<Self>,
        _: [Vector<Self>; N],
    ) {
        unreachable!("this machine multiplies no pairs")
    }

    /// A whole sum as an f32.
    #[inline(always)]
    fn whole_to_float(self, sum: Vector<Self>) -> Vector<Self> {
        sum.bitcast::<<Self::Simd as Simd>::i32s>().to_float()
    }

    /// `2^floor(x) · polynomial(x - floor(x))`, with the highest coefficient first.
    #[inline(always)]
    fn exp2<const N: usize>(self, x: Row<Self>, polynomial: [f32; N]) -> Row<Self> {
        let x = x.max(-120.0).min(120.0);
        let whole = x.floor();
        // Adding 1.5 · 2^23 leaves the integer in the low bits.
        let exponent = (whole + 12_582_912.0).to_bits() << 23;
        (self.horner(x - whole, polynomial).to_bits() + exponent).bitcast()
    }

    #[inline(always)]
    fn horner<const N: usize>(self, x: Row<Self>, polynomial: [f32; N]) -> Row<Self> {
        let mut sum = self.splat(polynomial[0]);
        for index in 1..N {
            sum = sum.mul_add(x, polynomial[index]);
        }
        sum
    }

    /// `1 / x`, within 4e-4 of it.
    #[inline(always)]
    fn rough_reciprocal(self, x: Row<Self>) -> Row<Self> {
        x.approximate_recip()
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Row<Self> {
        f32x16::splat(self.simd(), value)
    }

    #[inline(always)]
    fn splat_vector(self, value: f32) -> Vector<Self> {
        Vector::<Self>::splat(self.simd(), value)
    }

    /// # Safety
    /// A register's worth of words must be readable there.
    #[inline(always)]
    unsafe fn load_vector(self, from: *const f32) -> Vector<Self> {
        // SAFETY: the caller's promise.
        let words = unsafe { std::slice::from_raw_parts(from, Self::LANES) };
        Vector::<Self>::from_slice(self.simd(), words)
    }

    /// # Safety
    /// A register's worth of words must be writable there.
    #[inline(always)]
    unsafe fn store_vector(self, vector: Vector<Self>, to: *mut f32) {
        // SAFETY: the caller's promise.
        vector.store_slice(unsafe { std::slice::from_raw_parts_mut(to, Self::LANES) });
    }
}

/// How a matrix's rows are stored.
pub trait Element {
    /// # Safety
    /// The strip must have that row, in this format.
    unsafe fn load<M: Machine>(machine: M, strip: *const f32, row: usize) -> Row<M>;

    /// # Safety
    /// The strip must be writable and have that row, in this format.
    unsafe fn store<M: Machine>(machine: M, values: Row<M>, strip: *mut f32, row: usize);
}

pub struct F32;
pub struct Bf16;

impl Element for F32 {
    #[inline(always)]
    unsafe fn load<M: Machine>(machine: M, strip: *const f32, row: usize) -> Row<M> {
        // SAFETY: the caller's promise.
        let values = unsafe { strip.cast::<[f32; STRIP]>().add(row).read() };
        f32x16::load_array(machine.simd(), values)
    }

    #[inline(always)]
    unsafe fn store<M: Machine>(_: M, values: Row<M>, strip: *mut f32, row: usize) {
        // SAFETY: the caller's promise.
        unsafe { *strip.cast::<[f32; STRIP]>().add(row) = values.to_array() }
    }
}

impl Element for Bf16 {
    #[inline(always)]
    unsafe fn load<M: Machine>(machine: M, strip: *const f32, row: usize) -> Row<M> {
        prefetch(strip.wrapping_add(row * (STRIP / 2)));
        // SAFETY: the caller's promise.
        machine.widen(unsafe { strip.cast::<[u16; STRIP]>().add(row).read() })
    }

    #[inline(always)]
    unsafe fn store<M: Machine>(machine: M, values: Row<M>, strip: *mut f32, row: usize) {
        prefetch(strip.wrapping_add(row * (STRIP / 2)));
        // SAFETY: the caller's promise.
        unsafe { *strip.cast::<[u16; STRIP]>().add(row) = machine.narrow(values) }
    }
}

/// Asks for the same place in the next tile. A tile's strips are too short, and too many, for the
/// processor to notice them by itself.
#[inline(always)]
fn prefetch(current: *const f32) {
    const AHEAD: usize = 12_800;
    hint::<false>(current.wrapping_byte_add(AHEAD));
}

/// Asks for a line in the first cache.
#[inline(always)]
pub fn prefetch_now(line: *const f32) {
    hint::<true>(line);
}

#[inline(always)]
fn hint<const IS_URGENT: bool>(_line: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match IS_URGENT {
            true => _mm_prefetch::<_MM_HINT_T0>(_line.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(_line.cast()),
        }
    }
}

/// Evaluates an expression with a name bound to a format's [`Element`].
macro_rules! with_element {
    ($format:expr, $name:ident => $body:expr) => {
        match $format {
            $crate::Format::F32 => {
                type $name = $crate::machine::F32;
                $body
            }
            $crate::Format::Bf16 => {
                type $name = $crate::machine::Bf16;
                $body
            }
            format => panic!("only products read {format:?}"),
        }
    };
}
pub(crate) use with_element;

/// Repeats a block up to seventeen times, with its index as a constant. The compiler would not
/// unroll so long a loop by itself.
macro_rules! unrolled {
    ($index:ident < $count:expr, $body:block) => {
        $crate::machine::unrolled!(@ $index, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    (@ $index:ident, $count:expr, $body:block, $($value:literal)*) => {{$(
        if const { $value < $count } {
            let $index: usize = $value;
            $body
        }
    )*}};
}
pub(crate) use unrolled;

#[cfg(target_arch = "x86_64")]
type BaselineSimd = fearless_simd::x86::Sse2;
#[cfg(target_arch = "aarch64")]
type BaselineSimd = fearless_simd::aarch64::Neon;

/// What every processor of the architecture has: SSE2 or NEON.
#[derive(Debug, Clone, Copy)]
pub struct Baseline(BaselineSimd);

impl Baseline {
    pub fn new(level: Level) -> Self {
        #[cfg(target_arch = "x86_64")]
        let simd = level.as_sse2();
        #[cfg(target_arch = "aarch64")]
        let simd = level.as_neon();
        Self(simd.expect("the architecture guarantees it"))
    }
}

impl Machine for Baseline {
    type Simd = BaselineSimd;
    const REGISTERS: usize = if cfg!(target_arch = "aarch64") {
        32
    } else {
        16
    };

    #[inline(always)]
    fn simd(self) -> Self::Simd {
        self.0
    }

    #[inline(never)]
    fn execute(self, kernel: impl Kernel) {
        kernel.run(self);
    }

    /// NEON's estimate has only eight bits.
    #[inline(always)]
    fn rough_reciprocal(self, x: Row<Self>) -> Row<Self> {
        self.splat(1.0) / x
    }
}
