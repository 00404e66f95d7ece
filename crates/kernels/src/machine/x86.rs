//! The x86 machines. Holding one proves that the processor has its instructions.

use std::{
    arch::{asm, x86_64::*},
    mem::transmute,
};

use fearless_simd::{Level, prelude::*, x86};

use super::{Kernel, Machine, Row, Vector};
use crate::{Format, STRIP};

#[derive(Debug, Clone, Copy)]
pub struct Avx2(x86::Avx2);

/// Ice Lake, Zen 4 and later.
#[derive(Debug, Clone, Copy)]
pub struct Avx512With<const BF16: bool>(x86::Avx512);
pub type Avx512 = Avx512With<false>;
pub type Avx512Bf16 = Avx512With<true>;

impl Avx2 {
    pub fn detect(level: Level) -> Option<Self> {
        level.as_avx2().map(Self)
    }
}

impl<const BF16: bool> Avx512With<BF16> {
    pub fn detect(level: Level) -> Option<Self> {
        let complete = !BF16 || is_x86_feature_detected!("avx512bf16");
        level.as_avx512().filter(|_| complete).map(Self)
    }
}

impl Machine for Avx2 {
    type Simd = x86::Avx2;
    const REGISTERS: usize = 16;
    const PAIRS: Option<Format> = Some(Format::FixedPairs);

    #[inline(always)]
    fn simd(self) -> Self::Simd {
        self.0
    }

    #[inline(always)]
    fn execute(self, kernel: impl Kernel) {
        #[inline(never)]
        #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe")]
        #[target_feature(enable = "popcnt,xsave")]
        fn with_features(machine: Avx2, kernel: impl Kernel) {
            kernel.run(machine);
        }
        // SAFETY: these are the features that the token stands for.
        unsafe { with_features(self, kernel) }
    }

    /// One shuffle a register, where the portable form also shifts.
    #[inline(always)]
    fn widen(self, bits: [u16; STRIP]) -> Row<Self> {
        // SAFETY: the machine has AVX2, and each array is as large as its registers.
        unsafe {
            const PLACES: [u32; 8] = [
                0x0100_8080,
                0x0302_8080,
                0x0504_8080,
                0x0706_8080,
                0x0908_8080,
                0x0b0a_8080,
                0x0d0c_8080,
                0x0f0e_8080,
            ];
            let places = transmute::<[u32; 8], __m256i>(PLACES);
            let [low, high] = transmute::<[u16; STRIP], [__m128i; 2]>(bits);
            let low = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(low), places);
            let high = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(high), places);
            transmute::<[__m256i; 2], [f32; STRIP]>([low, high]).simd_into(self.0)
        }
    }

    #[inline(always)]
    fn add_pair_products<const N: usize>(
        self,
        sums: &mut [Vector<Self>; N],
        left: Vector<Self>,
        right: [Vector<Self>; N],
    ) {
        let ([low, high], [first, second]) = (&mut sums[..], &right[..]) else {
            unreachable!("a strip is two registers")
        };
        let (before, right) = (
            [(*low).into(), (*high).into()],
            [(*first).into(), (*second).into()],
        );
        // SAFETY: the machine has AVX2.
        let after = unsafe { add_whole_products(before, left.into(), right) };
        (*low, *high) = (after[0].simd_into(self.0), after[1].simd_into(self.0));
    }
}

/// Given intrinsics, the compiler would regroup an unrolled tile's sums, and run out of registers.
#[inline]
#[target_feature(enable = "avx2")]
fn add_whole_products(mut sums: [__m256; 2], left: __m256, right: [__m256; 2]) -> [__m256; 2] {
    // SAFETY: it touches only the registers that it names.
    unsafe {
        asm!(
            "vpmaddwd {product}, {left}, {first}",
            "vpmaddwd {left}, {left}, {second}",
            "vpaddd {low}, {product}, {low}",
            "vpaddd {high}, {left}, {high}",
            product = out(ymm_reg) _,
            left = inout(ymm_reg) left => _,
            first = in(ymm_reg) right[0],
            second = in(ymm_reg) right[1],
            low = inout(ymm_reg) sums[0],
            high = inout(ymm_reg) sums[1],
            options(nostack, preserves_flags),
        );
    }
    sums
}

/// Declares a function with all the features of `fearless_simd`'s AVX-512 token, and one more.
/// Its vector functions are inlined only into callers that have them all.
macro_rules! avx512_function {
    ($name:ident, $feature:literal) => {
        #[inline(never)]
        #[target_feature(enable = "adx,aes,avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f")]
        #[target_feature(enable = "avx512ifma,avx512vbmi,avx512vbmi2,avx512vl,avx512vnni")]
        #[target_feature(enable = "avx512vpopcntdq,bmi1,bmi2,cmpxchg16b,fma,fxsr,gfni,lzcnt")]
        #[target_feature(enable = "movbe,pclmulqdq,popcnt,rdrand,rdseed,sha,vaes,vpclmulqdq")]
        #[target_feature(enable = "xsave,xsavec,xsaveopt,xsaves")]
        #[target_feature(enable = $feature)]
        fn $name(machine: impl Machine, kernel: impl Kernel) {
            kernel.run(machine);
        }
    };
}
avx512_function!(with_avx512, "avx512f");
avx512_function!(with_avx512_bf16, "avx512bf16");

impl<const BF16: bool> Machine for Avx512With<BF16> {
    type Simd = x86::Avx512;
    const REGISTERS: usize = 32;
    const PAIRS: Option<Format> = if BF16 { Some(Format::Bf16Pairs) } else { None };

    #[inline(always)]
    fn simd(self) -> Self::Simd {
        self.0
    }

    #[inline(always)]
    fn execute(self, kernel: impl Kernel) {
        // SAFETY: `detect` found these features.
        unsafe {
            if BF16 {
                with_avx512_bf16(self, kernel)
            } else {
                with_avx512(self, kernel)
            }
        }
    }

    #[inline(always)]
    fn widen(self, bits: [u16; STRIP]) -> Row<Self> {
        // SAFETY: the machine has AVX-512, and the array is as large as the register.
        unsafe {
            let words = _mm512_cvtepu16_epi32(transmute::<[u16; STRIP], __m256i>(bits));
            _mm512_castsi512_ps(_mm512_slli_epi32::<16>(words)).simd_into(self.0)
        }
    }

    #[inline(always)]
    fn narrow(self, row: Row<Self>) -> [u16; STRIP] {
        // SAFETY: the machine has these instructions, and the array is as large as the register.
        unsafe {
            if BF16 {
                transmute::<__m256bh, [u16; STRIP]>(_mm512_cvtneps_pbh(row.into()))
            } else {
                let words = (self.round_to_bf16(row) >> 16).into();
                transmute::<__m256i, [u16; STRIP]>(_mm512_cvtepi32_epi16(words))
            }
        }
    }

    #[inline(always)]
    fn add_pair_products<const N: usize>(
        self,
        sums: &mut [Vector<Self>; N],
        left: Vector<Self>,
        right: [Vector<Self>; N],
    ) {
        assert!(BF16);
        for column in 0..N {
            // SAFETY: the machine has bf16 products, and both register types hold any bits.
            sums[column] = unsafe {
                let left = transmute::<__m512, __m512bh>(left.into());
                let right = transmute::<__m512, __m512bh>(right[column].into());
                _mm512_dpbf16_ps(sums[column].into(), left, right).simd_into(self.0)
            };
        }
    }

    #[inline(always)]
    fn exp2<const N: usize>(self, x: Row<Self>, polynomial: [f32; N]) -> Row<Self> {
        const FLOOR: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
        // SAFETY: the machine has AVX-512.
        unsafe {
            let fraction = _mm512_reduce_ps::<FLOOR>(x.into()).simd_into(self.0);
            let power = self.horner(fraction, polynomial);
            _mm512_scalef_ps(power.into(), x.into()).simd_into(self.0)
        }
    }
}
