//! The x86 machines. Holding one proves that the processor has its instructions.

use std::{arch::x86_64::*, mem::transmute};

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
    fn add_pair_products(
        self,
        sum: Vector<Self>,
        left: Vector<Self>,
        right: Vector<Self>,
    ) -> Vector<Self> {
        // SAFETY: the machine has AVX2.
        unsafe {
            let left = _mm256_castps_si256(left.into());
            let products = _mm256_madd_epi16(left, _mm256_castps_si256(right.into()));
            let sum = _mm256_add_epi32(_mm256_castps_si256(sum.into()), products);
            _mm256_castsi256_ps(sum).simd_into(self.0)
        }
    }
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
    fn add_pair_products(
        self,
        sum: Vector<Self>,
        left: Vector<Self>,
        right: Vector<Self>,
    ) -> Vector<Self> {
        assert!(BF16);
        // SAFETY: the machine has bf16 products, and both register types hold any bits.
        unsafe {
            let left = transmute::<__m512, __m512bh>(left.into());
            let right = transmute::<__m512, __m512bh>(right.into());
            _mm512_dpbf16_ps(sum.into(), left, right).simd_into(self.0)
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
