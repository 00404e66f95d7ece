use std::array;

use half::bf16;
use lithoscope_kernels::{Apply, Format, Isa, Layout, OwnedMatrix, STRIP, fix_rows, pair_rows};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use rand::SeedableRng as _;
use rand_pcg::Pcg64Mcg;

pub fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn formats() -> impl Strategy<Value = Format> {
    prop_oneof![Just(Format::F32), Just(Format::Bf16)]
}

/// The relative error of storing a value.
pub fn rounding(format: Format) -> f64 {
    if format == Format::F32 {
        0.0
    } else {
        1.0 / 256.0
    }
}

/// A row-major matrix.
#[derive(Debug, Clone)]
pub struct Plain {
    pub rows: usize,
    pub channels: usize,
    pub values: Vec<f64>,
}

impl Plain {
    pub fn from_fn(
        rows: usize,
        channels: usize,
        mut value: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let values = (0..rows * channels).map(|at| value(at / channels, at % channels));
        Self {
            rows,
            channels,
            values: values.collect(),
        }
    }

    /// Values between -2 and 2 that bf16 holds exactly.
    pub fn random(rows: usize, channels: usize, seed: u64) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        Self::from_fn(rows, channels, |_, _| {
            bf16::from_f32(random.random_range(-2.0..2.0)).into()
        })
    }

    pub fn at(&self, row: usize, channel: usize) -> f64 {
        self.values[row * self.channels + channel]
    }

    pub fn stored(&self, format: Format) -> OwnedMatrix {
        self.stored_by(Isa::available()[0], format)
    }

    pub fn stored_by(&self, isa: Isa, format: Format) -> OwnedMatrix {
        let mut wide = zeros(Format::F32, self.rows, self.channels);
        for (row, values) in self.values.chunks(self.channels).enumerate() {
            for (strip, values) in values.chunks(STRIP).enumerate() {
                let lane = |lane| values.get(lane).map_or(0.0, |&value| value as f32);
                wide.view_mut().set(strip, row, array::from_fn(lane));
            }
        }
        let mut stored = zeros(format, self.rows, self.channels);
        match format {
            Format::Bf16Pairs | Format::FixedPairs => {
                pair_rows(isa, wide.view(), stored.view_mut())
            }
            Format::Fixed => fix_rows(isa, wide.view(), stored.view_mut()),
            _ => Apply::copy(wide.view(), stored.view_mut()).run(isa),
        }
        stored
    }

    /// Reads the words by the documented layout, with no kernel's help.
    pub fn read(matrix: &OwnedMatrix, channels: usize) -> Self {
        let layout = matrix.view().layout();
        let (stride, mut matrix) = (layout.words() / layout.strips, matrix.clone());
        let words = matrix.words_mut();
        Self::from_fn(layout.rows, channels, |row, channel| {
            let (strip, lane) = (&words[channel / STRIP * stride..], channel % STRIP);
            let bits = |word: f32, upper: usize| (word.to_bits() >> (16 * upper)) as u16;
            let half = |word: usize, upper| bf16::from_bits(bits(strip[word], upper)).into();
            let fixed =
                |word, upper, unit: f32| f64::from(bits(word, upper) as i16) * f64::from(unit);
            match layout.format {
                Format::F32 => strip[row * STRIP + lane].into(),
                Format::Bf16 => half((row * STRIP + lane) / 2, lane % 2),
                Format::Bf16Pairs => half(row / 2 * STRIP + lane, row % 2),
                Format::Fixed => {
                    const GROUP: usize = 6;
                    let line =
                        (row / GROUP * layout.strips + channel / STRIP) * GROUP + row % GROUP;
                    let lines = layout.rows.next_multiple_of(GROUP) * layout.strips;
                    let unit = words[lines * STRIP / 2 + row];
                    fixed(words[(line * STRIP + lane) / 2], lane % 2, unit)
                }
                Format::FixedPairs => {
                    let unit = strip[layout.rows.div_ceil(2) * STRIP + lane];
                    fixed(strip[row / 2 * STRIP + lane], row % 2, unit)
                }
            }
        })
    }

    /// Asserts that a kernel's result is within `tolerance · (1 + |expected|)`, plus its rounding.
    #[track_caller]
    pub fn assert_matches(&self, found: &OwnedMatrix, tolerance: f64, isa: Isa) {
        let rounding = rounding(found.view().format());
        let found = Self::read(found, self.channels);
        assert_eq!(found.rows, self.rows);
        for (at, (expected, found)) in self.values.iter().zip(found.values).enumerate() {
            let allowed = tolerance * (1.0 + expected.abs()) + rounding * expected.abs();
            let name = isa.name();
            assert!(
                (found - expected).abs() <= allowed,
                "{name}: {found} for {expected} at {at}"
            );
        }
    }
}

pub fn zeros(format: Format, rows: usize, channels: usize) -> OwnedMatrix {
    OwnedMatrix::zeros(Layout::new(format, rows, channels))
}

/// A target that shows any entry which a kernel leaves unwritten.
pub fn poisoned(format: Format, rows: usize, channels: usize) -> OwnedMatrix {
    let mut matrix = zeros(format, rows, channels);
    matrix.words_mut().fill(f32::from_bits(0x7fc0_7fc0));
    matrix
}
