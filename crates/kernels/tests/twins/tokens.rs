use lithoscope_kernels::{Format, Isa, STRIP, softmax_columns, standardize_rows};
use proptest::prelude::*;

use crate::support::{Plain, poisoned, seeded};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_are_standardized(rows in 1..20usize, strips in 1..6usize, offset in 0..100u8, seed: u64) {
        let channels = strips * STRIP;
        let mut source = Plain::random(rows, channels, seed);
        source.values.iter_mut().for_each(|value| *value += f64::from(offset));
        let expected = Plain::from_fn(rows, channels, |row, channel| {
            let values = &source.values[row * channels..][..channels];
            let mean = values.iter().sum::<f64>() / channels as f64;
            let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
            (values[channel] - mean) / (squares / channels as f64 + 0.01).sqrt()
        });
        for isa in Isa::available() {
            let mut found = poisoned(Format::F32, rows, channels);
            standardize_rows(isa, source.stored(Format::F32).view(), 0.01, found.view_mut());
            expected.assert_matches(&found, 3e-5, isa);
        }
    }

    #[test]
    fn softmax_matches(rows in 1..40usize, channels in 1..40usize, scale in 0.1..90f32, seed: u64) {
        let scores = Plain::random(rows, channels, seed);
        let power = |row, channel| (scores.at(row, channel) * f64::from(scale)).exp();
        let expected = Plain::from_fn(rows, channels, |row, channel| {
            power(row, channel) / (0..rows).map(|row| power(row, channel)).sum::<f64>()
        });
        for isa in Isa::available() {
            for (format, tolerance) in [(Format::F32, 1e-5), (Format::Bf16Pairs, 1e-4)] {
                let mut found = poisoned(format, rows, channels);
                softmax_columns(isa, scores.stored(Format::F32).view_mut(), scale, found.view_mut());
                expected.assert_matches(&found, tolerance, isa);
            }
        }
    }
}
