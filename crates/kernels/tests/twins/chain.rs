use lithoscope_kernels::{
    Activation, Apply, Chain, Deposit, Format, Isa, OwnedMatrix, Recall, Sums,
};
use proptest::prelude::*;

use crate::support::{Plain, formats, poisoned, seeded, zeros};

const ACTIVATIONS: [Activation; 8] = [
    Activation::Identity,
    Activation::Relu,
    Activation::Relu6,
    Activation::Sigmoid,
    Activation::Silu,
    Activation::RoughSilu,
    Activation::Gelu,
    Activation::RoughGelu,
];

/// A chain, and the values that it is applied to.
#[derive(Debug, Clone)]
struct Case {
    views: usize,
    pixels: usize,
    channels: usize,
    activation: Activation,
    y: Plain,
    affine: Option<Plain>,
    gate: Option<Plain>,
    formats: (Format, Format),
    seed: u64,
}

prop_compose! {
    fn cases()(
        views in 1..4usize, pixels in 1..20usize, channels in 1..40usize,
        activation in prop::sample::select(&ACTIVATIONS[..]),
        affine: bool, gate: bool, formats in (formats(), formats()), seed: u64,
    ) -> Case {
        let mut y = Plain::random(views * pixels, channels, seed);
        // Wide enough to reach ReLU6's cap.
        y.values.iter_mut().for_each(|value| *value *= 2.0);
        let affine = affine.then(|| Plain::random(2, channels, seed ^ 1));
        let gate = gate.then(|| Plain::random(views, channels, seed ^ 2));
        Case { views, pixels, channels, activation, y, affine, gate, formats, seed }
    }
}

fn activate(activation: Activation, z: f64) -> f64 {
    match activation {
        Activation::Identity => z,
        Activation::Relu => z.max(0.0),
        Activation::Relu6 => z.clamp(0.0, 6.0),
        Activation::Sigmoid => 1.0 / (1.0 + (-z).exp()),
        Activation::Silu | Activation::RoughSilu => z / (1.0 + (-z).exp()),
        Activation::Gelu | Activation::RoughGelu => {
            // Φ by Simpson's rule, from 0 to z.
            let density = |step: u32| (-(z * f64::from(step) / 400.0).powi(2) / 2.0).exp();
            let panel = |at: u32| density(2 * at) + 4.0 * density(2 * at + 1) + density(2 * at + 2);
            let area = (0..200).map(panel).sum::<f64>() * z / 1200.0;
            z * (0.5 + area / std::f64::consts::TAU.sqrt())
        }
    }
}

fn entry(matrix: &Option<Plain>, row: usize, channel: usize, default: f64) -> f64 {
    matrix
        .as_ref()
        .map_or(default, |matrix| matrix.at(row, channel))
}

impl Case {
    fn z(&self, row: usize, channel: usize) -> f64 {
        self.y.at(row, channel) * self.scale(channel) + entry(&self.affine, 1, channel, 0.0)
    }

    fn scale(&self, channel: usize) -> f64 {
        entry(&self.affine, 0, channel, 1.0)
    }

    fn gate(&self, row: usize, channel: usize) -> f64 {
        entry(&self.gate, row / self.pixels, channel, 1.0)
    }

    fn s(&self, row: usize, channel: usize) -> f64 {
        activate(self.activation, self.z(row, channel))
    }

    /// By central differences, so that the kernels' derivatives are checked too.
    fn slope(&self, row: usize, channel: usize) -> f64 {
        let z = self.z(row, channel);
        if matches!(self.activation, Activation::Relu | Activation::Relu6) && z == 0.0
            || self.activation == Activation::Relu6 && z == 6.0
        {
            return 0.0;
        }
        (activate(self.activation, z + 1e-7) - activate(self.activation, z - 1e-7)) / 2e-7
    }

    fn each(&self, value: impl FnMut(usize, usize) -> f64) -> Plain {
        Plain::from_fn(self.y.rows, self.channels, value)
    }

    fn random(&self, salt: u64) -> Plain {
        Plain::random(self.y.rows, self.channels, self.seed ^ salt)
    }

    fn sums(&self, terms: &[Plain]) -> Plain {
        Plain::from_fn(self.views * terms.len(), self.channels, |row, channel| {
            let (view, term) = (row / terms.len(), &terms[row % terms.len()]);
            (0..self.pixels)
                .map(|pixel| term.at(view * self.pixels + pixel, channel))
                .sum()
        })
    }

    fn tolerance(&self) -> f64 {
        if matches!(
            self.activation,
            Activation::RoughSilu | Activation::RoughGelu
        ) {
            5e-3
        } else {
            1e-5
        }
    }

    fn with_chain(&self, check: impl Fn(Isa, Chain, &OwnedMatrix)) {
        let [affine, gate] =
            [&self.affine, &self.gate].map(|m| Some(m.as_ref()?.stored(Format::F32)));
        let chain = Chain {
            affine: affine.as_ref().map(OwnedMatrix::view),
            activation: self.activation,
            gate: gate.as_ref().map(OwnedMatrix::view),
        };
        let stored = self.y.stored(self.formats.0);
        Isa::available()
            .into_iter()
            .for_each(|isa| check(isa, chain, &stored));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn apply_matches(case in cases(), accumulate: bool, powers in 0..3usize) {
        let before = case.random(3);
        let value = case.each(|r, c| {
            case.s(r, c) * case.gate(r, c) + if accumulate { before.at(r, c) } else { 0.0 }
        });
        let terms = [value.clone(), case.each(|r, c| value.at(r, c).powi(2))];
        case.with_chain(|isa, chain, stored| {
            let mut target = before.stored(case.formats.1);
            let mut sums = zeros(Format::F32, case.views * powers, case.channels);
            let job = Apply {
                views: case.views,
                chain,
                accumulate,
                sums: (powers > 0).then_some(Sums(sums.view_mut())),
                ..Apply::copy(stored.view(), target.view_mut())
            };
            job.run(isa);
            value.assert_matches(&target, case.tolerance(), isa);
            if powers > 0 {
                case.sums(&terms[..powers]).assert_matches(&sums, case.tolerance(), isa);
            }
        });
    }

    #[test]
    fn deposit_matches(case in cases()) {
        let g = case.random(3);
        let through = case.each(|r, c| g.at(r, c) * case.slope(r, c));
        let terms = [
            through.clone(),
            case.each(|r, c| through.at(r, c) * case.y.at(r, c)),
            case.each(|r, c| case.slope(r, c)),
            case.each(|r, c| case.slope(r, c) * case.y.at(r, c)),
            case.each(|r, c| g.at(r, c) * case.s(r, c)),
        ];
        let (deposited, count) = match case.gate {
            Some(_) => (&g, Deposit::GATED_SUMS),
            None => (&through, Deposit::SUMS),
        };
        case.with_chain(|isa, chain, stored| {
            let gradient = g.stored(Format::F32);
            let mut target = poisoned(case.formats.0, g.rows, case.channels);
            let mut result = poisoned(case.formats.1, g.rows, case.channels);
            let mut sums = zeros(Format::F32, case.views * count, case.channels);
            let job = Deposit {
                gradient: gradient.view(),
                stored: stored.view(),
                views: case.views,
                chain,
                target: target.view_mut(),
                sums: Sums(sums.view_mut()),
                result: Some(result.view_mut()),
            };
            job.run(isa);
            deposited.assert_matches(&target, case.tolerance(), isa);
            case.sums(&terms[..count]).assert_matches(&sums, case.tolerance(), isa);
            let value = case.each(|r, c| case.s(r, c) * case.gate(r, c));
            value.assert_matches(&result, case.tolerance(), isa);
        });
    }

    #[test]
    fn recall_matches(case in cases(), corrected: bool) {
        let g = case.random(3);
        let pooled = case.gate.as_ref().map(|_| Plain::random(case.views, case.channels, 4));
        let correction = corrected.then(|| Plain::random(2, case.channels, 5));
        let expected = case.each(|r, c| {
            let of_s = g.at(r, c) * case.gate(r, c) + entry(&pooled, r / case.pixels, c, 0.0);
            let of_z = if case.gate.is_some() { of_s * case.slope(r, c) } else { of_s };
            let slope = entry(&correction, 0, c, 0.0);
            of_z * case.scale(c) + slope * case.y.at(r, c) + entry(&correction, 1, c, 0.0)
        });
        let [pooled, correction] = [pooled, correction].map(|m| Some(m?.stored(Format::F32)));
        case.with_chain(|isa, chain, stored| {
            let deposited = g.stored(case.formats.0);
            let mut target = poisoned(case.formats.1, g.rows, case.channels);
            let job = Recall {
                deposited: deposited.view(),
                stored: stored.view(),
                views: case.views,
                chain,
                pooled: pooled.as_ref().map(OwnedMatrix::view),
                correction: correction.as_ref().map(OwnedMatrix::view),
                target: target.view_mut(),
            };
            job.run(isa);
            expected.assert_matches(&target, case.tolerance(), isa);
        });
    }
}

#[test]
fn activations_keep_their_error_bounds_far_from_zero() {
    let z = Plain::from_fn(2001, 1, |row, _| (row as f64 - 1000.0).powi(3) / 1e6);
    let source = z.stored(Format::F32);
    let bounds = [
        (Activation::Sigmoid, 1e-5),
        (Activation::Silu, 1e-5),
        (Activation::RoughSilu, 5e-4),
    ];
    for isa in Isa::available() {
        for (activation, bound) in bounds {
            let mut target = poisoned(Format::F32, z.rows, 1);
            let chain = Chain {
                activation,
                ..Chain::default()
            };
            Apply {
                chain,
                ..Apply::copy(source.view(), target.view_mut())
            }
            .run(isa);
            for (&z, found) in z.values.iter().zip(Plain::read(&target, 1).values) {
                let expected = activate(activation, z);
                let allowed = bound * expected.abs() + 1e-30;
                assert!(
                    (found - expected).abs() <= allowed,
                    "{activation:?}({z}) = {found}"
                );
            }
        }
    }
}
