use lithoscope_kernels::{Activation, Chain, Format, Isa, PoolAblations};
use proptest::prelude::*;

use crate::support::{Plain, poisoned, seeded};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn pooled_ablations_match(
        (pixels, count, channels) in (1..20usize, 1..20usize, 1..40usize), is_silu: bool, seed: u64,
    ) {
        let inputs = Plain::random(count, pixels, seed);
        let weights = Plain::random(count, channels, seed ^ 1);
        let affine = Plain::random(2, channels, seed ^ 2);
        let output = |pixel, channel, zeroed| -> f64 {
            let kept = (0..count).filter(|&input| input != zeroed);
            kept.map(|input| inputs.at(input, pixel) * weights.at(input, channel)).sum()
        };
        let expected = Plain::from_fn(count + 1, channels, |zeroed, channel| {
            let activated = (0..pixels).map(|pixel| {
                let z = output(pixel, channel, zeroed) * affine.at(0, channel) + affine.at(1, channel);
                if is_silu { z / (1.0 + (-z).exp()) } else { z.max(0.0) }
            });
            activated.sum::<f64>() / pixels as f64
        });
        let outputs = Plain::from_fn(pixels, channels, |pixel, channel| output(pixel, channel, count));
        let [outputs, weights, affine] = [outputs, weights, affine].map(|plain| plain.stored(Format::F32));
        let inputs: Vec<f32> = inputs.values.iter().map(|&value| value as f32).collect();
        for isa in Isa::available() {
            let mut target = poisoned(Format::F32, count + 1, channels);
            let activation = if is_silu { Activation::Silu } else { Activation::Relu };
            let job = PoolAblations {
                outputs: outputs.view(),
                inputs: &inputs,
                weights: weights.view(),
                chain: Chain { affine: Some(affine.view()), activation, gate: None },
                target: target.view_mut(),
            };
            job.run(isa);
            expected.assert_matches(&target, 1e-5, isa);
        }
    }
}
