//! Batch norm and bias as constants per channel, and the sums that those come from.
//!
//! Forward, a norm is `y · scale + shift`. Backward, it is `g · scale + y · slope + offset`.

use std::array;

use lithoscope_kernels::{Deposit, Format, Layout, Matrix, OwnedMatrix, STRIP};

use super::{
    parameters::Parameters,
    shard::{Shard, Worker},
};
use crate::{
    graph::BatchNorm,
    plan::{Affine, Mode, Part, Plan, SlotId},
};

const SCALE: usize = 0;
const SHIFT: usize = 1;
const SLOPE: usize = 2;
const OFFSET: usize = 3;
const MEAN: usize = 4;
const INVERSE_DEVIATION: usize = 5;
const ROWS: usize = 6;

type Lanes = [f32; STRIP];

/// Each slot's constants, where it has a norm or a bias.
pub struct Affines {
    mode: Mode,
    rows: Vec<Option<OwnedMatrix>>,
}

/// Per strip, two sums over some views. They are f64 because variance is a small difference.
pub struct Totals(Vec<[[f64; STRIP]; 2]>);

impl Affines {
    /// From the running statistics. Training replaces them with each batch's as it goes.
    pub fn new(plan: &Plan, parameters: &Parameters) -> Self {
        let rows = plan.slots.iter().map(|slot| {
            let affine = slot.affine?;
            let mut rows = OwnedMatrix::zeros(Layout::new(Format::F32, ROWS, slot.shape.channels));
            for strip in 0..rows.view().layout().strips {
                let value = |id, lane: usize| parameters.values(id).get(strip, 0)[lane];
                let both: [_; STRIP] =
                    array::from_fn(|lane| affine.constants(|id| value(id, lane)));
                rows.view_mut().set(strip, SCALE, both.map(|it| it[0]));
                rows.view_mut().set(strip, SHIFT, both.map(|it| it[1]));
            }
            Some(rows)
        });
        Self {
            mode: plan.mode,
            rows: rows.collect(),
        }
    }

    pub fn scale_and_shift(&self, slot: SlotId) -> Option<Matrix<'_>> {
        Some(self.rows[slot].as_ref()?.view().rows(SCALE..SHIFT + 1))
    }

    pub fn correction(&self, slot: SlotId) -> Option<Matrix<'_>> {
        let rows = self.rows[slot]
            .as_ref()
            .filter(|_| self.mode == Mode::Training);
        Some(rows?.view().rows(SLOPE..OFFSET + 1))
    }

    /// Takes a batch's statistics from its shards' totals, over `count` values a channel.
    pub fn measure(
        &mut self,
        (slot, norm): (SlotId, BatchNorm),
        totals: &[Totals],
        count: usize,
        parameters: &mut Parameters,
    ) {
        let rows = self.rows[slot].as_mut().expect("the slot has a norm");
        for strip in 0..rows.view().layout().strips {
            let [mean, mean_square] = [0, 1].map(|power| -> [f64; STRIP] {
                let sum = |lane| {
                    totals
                        .iter()
                        .map(|each| each.0[strip][power][lane])
                        .sum::<f64>()
                };
                array::from_fn(|lane| sum(lane) / count as f64)
            });
            let variance = lanes(|lane| (mean_square[lane] - mean[lane].powi(2)).max(0.0) as f32);
            let mean = mean.map(|mean| mean as f32);
            standardize(rows, strip, (norm, parameters), [mean, variance]);
            // One value says nothing of the spread, so it must not drag the running variance to 0.
            if count > 1 {
                let unbiased =
                    variance.map(|variance| variance * count as f32 / (count - 1) as f32);
                for (id, seen) in [(norm.running_mean, mean), (norm.running_variance, unbiased)] {
                    let running = parameters.0[id].values.view_mut();
                    let old = running.get(strip, 0);
                    let new = lanes(|lane| old[lane] + norm.momentum * (seen[lane] - old[lane]));
                    running.set(strip, 0, new);
                }
            }
        }
    }

    /// Works out the gradient that flows through the statistics, from each shard's gradients.
    pub fn correct(
        &mut self,
        (slot, norm): (SlotId, BatchNorm),
        shards: &mut [Shard],
        count: usize,
    ) {
        let rows = self.rows[slot]
            .as_mut()
            .expect("the slot has a norm")
            .view_mut();
        for strip in 0..rows.layout().strips {
            let [of_weight, of_bias] = [norm.weight, norm.bias].map(|id| {
                let shares = shards
                    .iter_mut()
                    .map(|shard| shard.gradients[id].sum_mut().get(strip, 0));
                shares.fold([0.0; STRIP], |sum, share| {
                    lanes(|lane| sum[lane] + share[lane])
                })
            });
            let [scale, mean, inverse] =
                [SCALE, MEAN, INVERSE_DEVIATION].map(|row| rows.get(strip, row));
            let share = lanes(|lane| -scale[lane] / count as f32);
            let slope = lanes(|lane| share[lane] * inverse[lane] * of_weight[lane]);
            let offset = lanes(|lane| share[lane] * of_bias[lane] - slope[lane] * mean[lane]);
            rows.set(strip, SLOPE, slope);
            rows.set(strip, OFFSET, offset);
        }
    }
}

fn standardize(
    rows: &mut OwnedMatrix,
    strip: usize,
    (norm, parameters): (BatchNorm, &Parameters),
    [mean, variance]: [Lanes; 2],
) {
    let [weight, bias] = [norm.weight, norm.bias].map(|id| parameters.values(id).get(strip, 0));
    let inverse = variance.map(|variance| (variance + norm.epsilon).sqrt().recip());
    let scale = lanes(|lane| weight[lane] * inverse[lane]);
    let rows = rows.view_mut();
    rows.set(strip, SCALE, scale);
    rows.set(
        strip,
        SHIFT,
        lanes(|lane| bias[lane] - mean[lane] * scale[lane]),
    );
    rows.set(strip, MEAN, mean);
    rows.set(strip, INVERSE_DEVIATION, inverse);
}

fn lanes(each: impl Fn(usize) -> f32) -> Lanes {
    array::from_fn(each)
}

impl Worker<'_> {
    /// `Σ y` and `Σ y²` over this shard.
    pub fn totals(&self, id: SlotId) -> Totals {
        let sums = self.part(id, Part::Sums, &self.whole(id));
        self.sum_views(id, |strip, view, power| sums.get(strip, view * 2 + power))
    }

    /// Writes this shard's gradients of a slot's norm or bias, once every reader has deposited.
    pub fn settle(&mut self, id: SlotId) {
        let (slot, whole) = (self.slot(id), self.whole(id));
        let is_due = self.shared.plan.mode == Mode::Training && self.reached[id];
        let Some(affine) = slot.affine.filter(|_| is_due) else {
            return;
        };
        let sums = self.part(id, Part::GradientSums, &whole);
        let gate = self.pending(id, &whole).gate;
        let squeezed = slot.squeeze.map(|_| self.part(id, Part::Squeezed, &whole));
        // `Σ g` and `Σ g·y`, where `g` is the gradient of the norm's output.
        let totals = self.sum_views(id, |strip, view, power| {
            let Some(gate) = gate else {
                return sums.get(strip, view * Deposit::SUMS + power);
            };
            let first = view * Deposit::GATED_SUMS + power;
            let (direct, slopes) = (sums.get(strip, first), sums.get(strip, first + 2));
            let gate = gate.get(strip, view);
            let squeezed = squeezed.map_or([0.0; STRIP], |rows| rows.get(strip, view));
            lanes(|lane| gate[lane] * direct[lane] + squeezed[lane] * slopes[lane])
        });
        let rows = self.shared.affines.rows[id].as_ref();
        let rows = rows.expect("the slot has a norm or a bias").view();
        for (strip, [plain, weighted]) in totals.0.into_iter().enumerate() {
            let mut set = |id: usize, row| self.gradients[id].sum_mut().set(strip, 0, row);
            let of_bias = plain.map(|sum| sum as f32);
            match affine {
                Affine::Bias(bias) => set(bias, of_bias),
                Affine::ScaleThenShift(_) | Affine::Scaled { .. } => {
                    unreachable!("no plan trains them")
                }
                Affine::Constant(_) => {}
                Affine::Norm(norm) => {
                    let [mean, inverse] = [MEAN, INVERSE_DEVIATION].map(|row| rows.get(strip, row));
                    let centred =
                        |lane: usize| weighted[lane] - plain[lane] * f64::from(mean[lane]);
                    set(norm.bias, of_bias);
                    set(
                        norm.weight,
                        lanes(|lane| centred(lane) as f32 * inverse[lane]),
                    );
                }
            }
        }
    }

    fn sum_views(&self, id: SlotId, term: impl Fn(usize, usize, usize) -> Lanes) -> Totals {
        let whole = self.whole(id);
        let total = |strip, power| {
            let mut total = [0.0; STRIP];
            for view in whole.views.clone() {
                for (total, term) in total.iter_mut().zip(term(strip, view, power)) {
                    *total += f64::from(term);
                }
            }
            total
        };
        let strips = whole.strips.clone();
        Totals(
            strips
                .map(|strip| [total(strip, 0), total(strip, 1)])
                .collect(),
        )
    }
}
