use lithoscope_kernels::{Format, Isa, product, transpose};
use proptest::prelude::*;

use crate::support::{Plain, poisoned, seeded};

fn transposed(plain: &Plain) -> Plain {
    Plain::from_fn(plain.channels, plain.rows, |row, channel| {
        plain.at(channel, row)
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_value_is_kept_within_a_share_of_its_own_line(
        rows in 1..50usize, channels in 1..70usize, seed: u64,
    ) {
        let random = Plain::random(rows, channels, seed);
        let plain = Plain::from_fn(rows, channels, |row, channel| {
            random.at(row, channel) * 2f64.powi(row as i32 % 7 * 10 - 30)
        });
        for isa in Isa::available() {
            let mut turned = poisoned(Format::FixedPairs, channels, rows);
            transpose(isa, plain.stored(Format::F32).view(), turned.view_mut());
            let paired = transposed(&plain).stored_by(isa, Format::FixedPairs);
            let [turned, paired] = [turned, paired].map(|it| transposed(&Plain::read(&it, rows)));
            let fixed = Plain::read(&plain.stored_by(isa, Format::Fixed), channels);
            for found in [fixed, turned, paired] {
                for (line, found) in plain.values.chunks(channels).zip(found.values.chunks(channels)) {
                    let length = line.iter().map(|value| value * value).sum::<f64>().sqrt();
                    for (value, found) in line.iter().zip(found) {
                        prop_assert!((value - found).abs() <= 1.6e-5 * length, "{found} for {value}");
                    }
                }
            }
        }
    }
}

#[test]
fn the_largest_sums_fit_and_what_is_not_finite_stays_so() {
    const DEPTH: usize = 3072;
    let fills = [-3.0, 0.0, f64::INFINITY, f64::NAN];
    let left = Plain::from_fn(fills.len(), DEPTH, |row, _| fills[row]);
    let right = Plain::from_fn(DEPTH, 1, |_, _| -2.0);
    for isa in Isa::available() {
        if isa.pairs() == Some(Format::FixedPairs) {
            let left = left.stored_by(isa, Format::Fixed);
            let right = right.stored_by(isa, Format::FixedPairs);
            let mut found = poisoned(Format::F32, fills.len(), 1);
            product(isa, left.view(), right.view(), found.view_mut());
            let found = Plain::read(&found, 1).values;
            assert!(
                (found[0] / (6 * DEPTH) as f64 - 1.0).abs() < 2e-3,
                "{found:?}"
            );
            assert!(
                found[1] == 0.0 && !found[2].is_finite() && found[3].is_nan(),
                "{found:?}"
            );
        }
    }
}
