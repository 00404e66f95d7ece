use lithoscope_kernels::{
    Format, Isa, add_lanes, add_product, add_transposed_product, pair_rows, product, transpose,
};
use proptest::prelude::*;

use crate::support::{Plain, formats, poisoned, seeded};

/// Each instruction set with each pair of operand formats that it multiplies.
fn machines() -> impl Iterator<Item = (Isa, Format, Format)> {
    Isa::available().into_iter().flat_map(|isa| {
        let formats = [Format::F32].into_iter().chain(isa.pairs());
        formats.map(move |format| (isa, format.unpaired(), format))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn product_matches(rows in 1..40usize, depth in 1..70usize, width in 1..120usize, seed: u64) {
        let (left, right) = (Plain::random(rows, depth, seed), Plain::random(depth, width, !seed));
        for (isa, left_format, right_format) in machines() {
            let (left, right) = (left.stored(left_format), right.stored(right_format));
            let held = [Plain::read(&left, depth), Plain::read(&right, width)];
            let expected = Plain::from_fn(rows, width, |row, column| {
                (0..depth).map(|step| held[0].at(row, step) * held[1].at(step, column)).sum()
            });
            let mut found = poisoned(Format::F32, rows, width);
            product(isa, left.view(), right.view(), found.view_mut());
            expected.assert_matches(&found, 1e-5, isa);
            add_product(isa, left.view(), right.view(), found.view_mut());
            Plain::from_fn(rows, width, |r, c| 2.0 * expected.at(r, c)).assert_matches(&found, 2e-5, isa);
        }
    }

    #[test]
    fn transposed_product_matches(
        rows in 1..50usize, depth in 1..50usize, width in 1..120usize, seed: u64,
    ) {
        let (left, right) = (Plain::random(depth, rows, seed), Plain::random(depth, width, !seed));
        let before = Plain::random(rows, width, seed ^ 1);
        for (isa, _, format) in machines() {
            let (left, right) = (left.stored(format), right.stored(format));
            let held = [Plain::read(&left, rows), Plain::read(&right, width)];
            let expected = Plain::from_fn(rows, width, |row, column| {
                let terms = (0..depth).map(|step| held[0].at(step, row) * held[1].at(step, column));
                before.at(row, column) + terms.sum::<f64>()
            });
            let mut found = before.stored(Format::F32);
            add_transposed_product(isa, left.view(), right.view(), found.view_mut());
            expected.assert_matches(&found, 1e-5, isa);
        }
    }

    #[test]
    fn lanes_move(rows in 1..9usize, lanes: [Option<u8>; 16], in_place: bool, seed: u64) {
        let lanes = std::array::from_fn(|lane| match in_place {
            true => Some(lane as u8),
            false => lanes[lane].map(|from| from % 16),
        });
        let (source, before) = (Plain::random(rows, 16, seed), Plain::random(rows, 16, !seed));
        let expected = Plain::from_fn(rows, 16, |row, lane| {
            before.at(row, lane) + lanes[lane].map_or(0.0, |from| source.at(row, from.into()))
        });
        for isa in Isa::available() {
            let mut found = before.stored(Format::F32);
            add_lanes(isa, source.stored(Format::F32).view(), &lanes, found.view_mut());
            expected.assert_matches(&found, 1e-7, isa);
        }
    }

    #[test]
    fn packing_keeps_every_value(
        rows in 1..50usize, channels in 1..50usize, format in formats(), seed: u64,
    ) {
        let plain = Plain::random(rows, channels, seed);
        let transposed = Plain::from_fn(channels, rows, |row, channel| plain.at(channel, row));
        for isa in Isa::available() {
            let mut paired = poisoned(Format::Bf16Pairs, rows, channels);
            pair_rows(isa, plain.stored(format).view(), paired.view_mut());
            prop_assert_eq!(&Plain::read(&paired, channels).values, &plain.values);
            for format in [Format::F32, Format::Bf16Pairs] {
                let mut found = poisoned(format, channels, rows);
                transpose(isa, plain.stored(Format::F32).view(), found.view_mut());
                prop_assert_eq!(&Plain::read(&found, rows).values, &transposed.values);
            }
        }
    }
}
