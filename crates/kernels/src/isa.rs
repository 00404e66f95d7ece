//! Choosing an instruction set at run time.

use std::{env, fmt};

use fearless_simd::Level;

use crate::Format;
#[cfg(target_arch = "x86_64")]
use crate::machine::x86::{Avx2, Avx512, Avx512Bf16};
use crate::machine::{Baseline, Kernel, Machine};

const CAP: &str = "LITHOSCOPE_ISA";
/// From the weakest to the strongest. On Arm the baseline is NEON.
const NAMES: [&str; 4] = ["baseline", "avx2", "avx512", "avx512-bf16"];

/// Proof that the processor has an instruction set.
#[derive(Debug, Clone, Copy)]
pub struct Isa(Choice);

#[derive(Debug, Clone, Copy)]
enum Choice {
    Baseline(Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16(Avx512Bf16),
}

#[derive(Debug)]
pub struct UnknownIsa(String);

impl Isa {
    /// Every instruction set that this processor has, the weakest first.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        let choices = [
            Some(Choice::Baseline(Baseline::new(level))),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect(level).map(Choice::Avx2),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect(level).map(Choice::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx512Bf16::detect(level).map(Choice::Avx512Bf16),
        ];
        choices.into_iter().flatten().map(Self).collect()
    }

    /// The strongest instruction set that the processor has and `LITHOSCOPE_ISA` allows.
    pub fn best() -> Result<Self, UnknownIsa> {
        let cap = env::var(CAP).unwrap_or_default().trim().to_lowercase();
        let rank = match &*cap {
            "" => NAMES.len(),
            "neon" => 0,
            _ => (NAMES.iter().position(|name| *name == cap)).ok_or(UnknownIsa(cap))?,
        };
        let available = Self::available();
        Ok(available[rank.min(available.len() - 1)])
    }

    pub fn name(self) -> &'static str {
        NAMES[match self.0 {
            Choice::Baseline(_) => 0,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => 1,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => 2,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512Bf16(_) => 3,
        }]
    }

    /// The paired format, if any, that it multiplies faster than f32.
    pub fn pairs(self) -> Option<Format> {
        match self.0 {
            Choice::Baseline(_) => Baseline::PAIRS,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => Avx2::PAIRS,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => Avx512::PAIRS,
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512Bf16(_) => Avx512Bf16::PAIRS,
        }
    }

    #[inline]
    pub(crate) fn execute(self, kernel: impl Kernel) {
        match self.0 {
            Choice::Baseline(machine) => machine.execute(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(machine) => machine.execute(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(machine) => machine.execute(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512Bf16(machine) => machine.execute(kernel),
        }
    }
}

impl fmt::Display for UnknownIsa {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (value, names) = (&self.0, NAMES.join(", "));
        write!(
            formatter,
            "{CAP} is {value:?}; unset it, or choose from {names}"
        )
    }
}

impl std::error::Error for UnknownIsa {}
