use std::ops::Range;

use lithoscope_kernels::{Band, Block, Blocks, Format, Isa, Patches, STRIP, Window};
use proptest::prelude::*;

use crate::support::{Plain, formats, poisoned, seeded, zeros};

#[derive(Debug, Clone)]
struct Planes {
    views: usize,
    rows: Range<usize>,
    width: usize,
}

impl Planes {
    fn pixels(&self) -> usize {
        self.views * self.rows.len() * self.width
    }

    fn index(&self, view: usize, y: Option<usize>, x: Option<usize>) -> Option<usize> {
        let (y, x) = (
            y.filter(|y| self.rows.contains(y))?,
            x.filter(|&x| x < self.width)?,
        );
        Some((view * self.rows.len() + y - self.rows.start) * self.width + x)
    }

    fn band<M>(&self, matrix: M) -> Band<M> {
        Band {
            matrix,
            views: self.views,
            rows: self.rows.clone(),
            width: self.width,
        }
    }
}

/// Every (input pixel, tap, output pixel) that the convolution joins.
fn links(window: Window, input: &Planes, output: &Planes) -> Vec<[usize; 3]> {
    let mut links = Vec::new();
    for pixel in 0..output.pixels() {
        let (line, x) = (pixel / output.width, pixel % output.width);
        let (view, y) = (
            line / output.rows.len(),
            line % output.rows.len() + output.rows.start,
        );
        for tap in 0..window.size * window.size {
            let y = (y * window.stride + tap / window.size).checked_sub(window.top);
            let x = (x * window.stride + tap % window.size).checked_sub(window.left);
            links.extend(input.index(view, y, x).map(|from| [from, tap, pixel]));
        }
    }
    links
}

/// Random inputs, taps and output gradients for each lane. Then the inputs' gradients, the taps plus
/// their gradients, and the outputs.
fn convolved(
    window: Window,
    input: &Planes,
    output: &Planes,
    seed: u64,
) -> ([Plain; 3], [Plain; 3]) {
    let rows = [input.pixels(), window.size * window.size, output.pixels()];
    let given = [0, 1, 2].map(|side| Plain::random(rows[side], STRIP, seed ^ side as u64));
    // The convolution is linear in each of its sides, so each is a sum over the other two.
    let mut expected = rows.map(|rows| Plain::from_fn(rows, STRIP, |_, _| 0.0));
    expected[1] = given[1].clone();
    for link in links(window, input, output) {
        for (side, [a, b]) in [[1, 2], [0, 2], [0, 1]].into_iter().enumerate() {
            for lane in 0..STRIP {
                let term = given[a].at(link[a], lane) * given[b].at(link[b], lane);
                expected[side].values[link[side] * STRIP + lane] += term;
            }
        }
    }
    (given, expected)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn depthwise_and_its_gradients_match(
        size in prop::sample::select(&[3usize, 5][..]), stride in 1..3usize,
        (top, left, right) in (0..3usize, 0..3usize, 0..3usize),
        views in 1..3usize, width in 5..32usize,
        input_rows in (0..3usize, 3..9usize), output_rows in (0..2usize, 2..7usize), seed: u64,
    ) {
        let window = Window { size, stride, top, left };
        let input = Planes { views, rows: input_rows.0..input_rows.1, width };
        let width = (width + left + right - size) / stride + 1;
        let output = Planes { views, rows: output_rows.0..output_rows.1, width };
        let rows = [input.pixels(), size * size, output.pixels()];
        let (given, expected) = convolved(window, &input, &output, seed);
        let [x, weights, gradient] = given.map(|plain| plain.stored(Format::F32));
        let (x, gradient) = (input.band(x.view()), output.band(gradient.view()));
        for isa in Isa::available() {
            let mut found = rows.map(|rows| poisoned(Format::F32, rows, STRIP));
            found[1] = weights.clone();
            window.filter_input_gradient(isa, weights.view(), &input.band(found[0].view_mut()), &gradient);
            window.add_filter_weight_gradient(isa, found[1].view_mut(), &x, &gradient);
            window.filter(isa, weights.view(), &x, &output.band(found[2].view_mut()));
            for (expected, found) in expected.iter().zip(&found) {
                expected.assert_matches(found, 5e-5, isa);
            }
        }
    }

    #[test]
    fn winograd_convolves_and_gives_both_gradients(
        views in 1..3usize, width in 1..9usize, (first, rows) in (0..3usize, 1..6usize),
        format in formats(), is_large: bool, seed: u64,
    ) {
        let output = Planes { views, rows: first..first + rows, width };
        let input = Planes { views, rows: first.saturating_sub(1)..first + rows + 1, width };
        let window = Window { size: 3, stride: 1, top: 1, left: 1 };
        let (given, expected) = convolved(window, &input, &output, seed);
        let block = if is_large && format == Format::F32 { Block::Four } else { Block::Two };
        let blocks = Blocks::new(block, &output.band(()));
        let (count, channels) = (blocks.count(), block.points() * STRIP);
        // Each lane is a convolution of its own, so the products are lane by lane.
        let as_strips = |taps: &Plain| Plain { rows: 1, channels: 9 * STRIP, ..taps.clone() };
        let taps = as_strips(&given[1]).stored(Format::F32);
        let [x, _, gradient] = given.map(|plain| plain.stored(Format::F32));
        let tolerance = if format == Format::F32 { 1e-4 } else { 0.4 };
        for isa in Isa::available() {
            let mut points = [(format, count), (Format::F32, 1), (format, count)].map(|(format, rows)| poisoned(format, rows, channels));
            blocks.spread_inputs(isa, &input.band(x.view()), points[0].view_mut());
            block.spread_taps(isa, taps.view(), points[1].view_mut());
            blocks.spread_outputs(isa, &output.band(gradient.view()), points[2].view_mut());
            let [x, weights, gradient] = points.map(|points| Plain::read(&points, channels));
            let weighted = |side: &Plain| {
                Plain::from_fn(count, channels, |r, c| side.at(r, c) * weights.at(0, c)).stored(Format::F32)
            };

            let mut found = zeros(Format::F32, input.pixels(), STRIP);
            blocks.add_folded_inputs(isa, weighted(&gradient).view(), &input.band(found.view_mut()));
            expected[0].assert_matches(&found, tolerance, isa);
            let learned = Plain::from_fn(1, channels, |_, c| (0..count).map(|r| x.at(r, c) * gradient.at(r, c)).sum());
            let mut found = taps.clone();
            block.add_folded_taps(isa, learned.stored(Format::F32).view(), found.view_mut());
            as_strips(&expected[1]).assert_matches(&found, tolerance, isa);
            let mut found = poisoned(Format::F32, output.pixels(), STRIP);
            blocks.fold_outputs(isa, weighted(&x).view(), &output.band(found.view_mut()));
            expected[2].assert_matches(&found, tolerance, isa);
        }
    }

    #[test]
    fn taps_gather_and_scatter(
        size in 1..8usize, stride in 1..3usize, (padding, tap) in (0..4usize, 0..49usize),
        views in 1..3usize, width in 7..16usize, format in formats(), seed: u64,
    ) {
        let (padding, tap) = (padding % size, tap % (size * size));
        let window = Window { size, stride, top: padding, left: padding };
        let input = Planes { views, rows: 1..6, width };
        let output = Planes { views, rows: 0..4, width: (width + 2 * padding - size) / stride + 1 };
        let x = Plain::random(input.pixels(), STRIP, seed);
        let gradient = Plain::random(output.pixels(), STRIP, !seed);
        let (mut gathered, mut scattered) = (Plain::from_fn(gradient.rows, STRIP, |_, _| 0.0), x.clone());
        for [from, _, to] in links(window, &input, &output).into_iter().filter(|link| link[1] == tap) {
            for lane in 0..STRIP {
                gathered.values[to * STRIP + lane] = x.at(from, lane);
                scattered.values[from * STRIP + lane] += gradient.at(to, lane);
            }
        }
        for isa in Isa::available() {
            let mut found = poisoned(format, gradient.rows, STRIP);
            let source = x.stored(format);
            window.gather(isa, tap, &input.band(source.view()), &output.band(found.view_mut()));
            prop_assert_eq!(&Plain::read(&found, STRIP).values, &gathered.values);
            let (mut found, source) = (x.stored(Format::F32), gradient.stored(Format::F32));
            window.scatter(isa, tap, &input.band(found.view_mut()), &output.band(source.view()));
            scattered.assert_matches(&found, 1e-7, isa);
        }
    }

    #[test]
    fn max_pool_and_its_gradient_match(
        size in 2..4usize, stride in 1..3usize, (before, after) in (0..2usize, 0..2usize),
        views in 1..3usize, side in 3..12usize, seed: u64,
    ) {
        let window = Window { size, stride, top: before, left: before };
        let input = Planes { views, rows: 0..side, width: side };
        let side = (side + before + after - size) / stride + 1;
        let output = Planes { views, rows: 0..side, width: side };
        let mut x = Plain::random(input.pixels(), STRIP, seed);
        // Whole numbers, so that there are ties.
        x.values.iter_mut().for_each(|value| *value = value.round());
        let gradient = Plain::random(output.pixels(), STRIP, !seed);
        let (links, mut routed) = (links(window, &input, &output), x.clone());
        let largest = Plain::from_fn(output.pixels(), STRIP, |pixel, lane| {
            let seen = links.iter().filter(|link| link[2] == pixel).map(|link| link[0]);
            let first = seen.reduce(|a, b| if x.at(b, lane) > x.at(a, lane) { b } else { a }).unwrap();
            routed.values[first * STRIP + lane] += gradient.at(pixel, lane);
            x.at(first, lane)
        });
        let (x, gradient) = (x.stored(Format::F32), gradient.stored(Format::F32));
        for isa in Isa::available() {
            let (mut found, input) = (poisoned(Format::F32, largest.rows, STRIP), input.band(x.view()));
            window.max_pool(isa, &input, &output.band(found.view_mut()));
            largest.assert_matches(&found, 0.0, isa);
            let mut found = x.clone();
            window.add_max_pool_gradient(isa, &input, &output.band(gradient.view()), found.view_mut());
            routed.assert_matches(&found, 1e-6, isa);
        }
    }

    #[test]
    fn patches_match(
        size in 1..15usize, stride in 1..3usize, (top, left) in (0..4usize, 0..4usize),
        width in 16..30usize, skipped in 0..4usize, format in formats(), seed: u8,
    ) {
        let output_width = (width + 2 * left - size) / stride + 1;
        let (scale, shift) = ([0.01, 0.02, 0.03], [-1.0, -2.0, 0.5]);
        let patches = Patches { size, stride, top, left, view_width: width, output_width, scale, shift };
        let view: Vec<u8> = (0..width * width * 3).map(|at| (at * at / 7) as u8 ^ seed).collect();
        let planes = Planes { views: 1, rows: 0..width, width };
        let end = output_width * ((width + 2 * top - size) / stride + 1);
        let pixels = skipped.min(end - 1)..end;
        let expected = Plain::from_fn(pixels.len(), size * size * 3, |row, channel| {
            let (pixel, tap, colour) = (pixels.start + row, channel / 3, channel % 3);
            let y = (pixel / output_width * stride + tap / size).checked_sub(top);
            let x = (pixel % output_width * stride + tap % size).checked_sub(left);
            let value = |at: usize| f32::from(view[at * 3 + colour]) * scale[colour] + shift[colour];
            planes.index(0, y, x).map_or(0.0, value).into()
        });
        for isa in Isa::available() {
            let mut found = poisoned(format, expected.rows, expected.channels);
            patches.gather(isa, &view, pixels.clone(), found.view_mut());
            expected.assert_matches(&found, 1e-6, isa);
            let padded = Plain::read(&found, expected.channels.next_multiple_of(STRIP));
            let mut padding = padded.values.chunks(padded.channels).flat_map(|row| &row[expected.channels..]);
            prop_assert!(padding.all(|&value| value == 0.0));
        }
    }
}
