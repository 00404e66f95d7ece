//! Joining the shards' gradients and moving the weights, a piece at a time while it is in cache.

use std::ops::Range;

use lithoscope_kernels::{Isa, Layout, MatrixMut, OwnedMatrix, add_transposed_product, drain};
use rayon::prelude::*;

use super::{
    gradients::Share,
    parameters::{Parameters, strips_per_piece},
    shard::Shard,
};
use crate::{Graph, Update, graph::Role};

/// What the optimiser remembers, in the parameters' layout.
#[derive(Default)]
pub struct Moments {
    pub steps: u32,
    /// For each kind of moment, a matrix per parameter.
    pub matrices: Vec<Vec<OwnedMatrix>>,
}

/// Every shard's share of the gradient of some strips of one parameter.
struct Piece<'a> {
    strips: Range<usize>,
    layout: Layout,
    sums: Vec<&'a mut [f32]>,
    factors: Vec<&'a [OwnedMatrix; 2]>,
}

impl Moments {
    pub fn update(
        &mut self,
        isa: Isa,
        (graph, parameters): (&Graph, &mut Parameters),
        shards: &mut [Shard],
        update: &Update,
    ) {
        let count = update.optimizer.moments();
        self.matrices.resize_with(count, || parameters.zeros());
        self.steps += 1;
        let step = update.step(self.steps);
        let moments = by_parameter(&mut self.matrices);
        let shares = by_parameter(shards.iter_mut().map(|shard| &mut shard.gradients));
        (graph.parameters(), &mut parameters.0, shares, moments)
            .into_par_iter()
            .with_max_len(1)
            .filter(|(declared, ..)| declared.role != Role::Statistic)
            .for_each(|(_, parameter, shares, moments)| {
                let layout = parameter.values.view().layout();
                let strips = strips_per_piece(layout);
                let mut moments: Vec<_> = moments
                    .into_iter()
                    .map(|each| each.split_mut(strips))
                    .collect();
                let pieces: Vec<_> = (Piece::all(layout, shares).into_iter())
                    .zip(parameter.values.split_mut(strips))
                    .map(|(piece, (weights, _))| {
                        let moments = moments.iter_mut().filter_map(|each| Some(each.next()?.0));
                        (piece, weights, moments.collect::<Vec<_>>())
                    })
                    .collect();
                pieces
                    .into_par_iter()
                    .for_each(|(piece, weights, mut moments)| {
                        piece.join(isa, |gradient| {
                            step.run(isa, weights, &mut moments, gradient)
                        });
                    });
                parameter.repack(isa);
            });
    }
}

/// Each parameter's whole gradient.
pub fn join_gradients(isa: Isa, parameters: &Parameters, shards: &mut [Shard]) -> Vec<OwnedMatrix> {
    let mut totals = parameters.zeros();
    let shares = by_parameter(shards.iter_mut().map(|shard| &mut shard.gradients));
    for (total, shares) in totals.iter_mut().zip(shares) {
        let layout = total.view().layout();
        for (piece, (words, _)) in Piece::all(layout, shares)
            .into_iter()
            .zip(total.split_mut(strips_per_piece(layout)))
        {
            piece.join(isa, |gradient| words.copy_from_slice(gradient));
        }
    }
    totals
}

impl<'a> Piece<'a> {
    fn all(layout: Layout, shares: Vec<&'a mut Share>) -> Vec<Self> {
        let strips = strips_per_piece(layout);
        let mut pieces: Vec<_> = super::region::pieces(layout.strips, strips)
            .map(|strips| Self {
                layout: Layout {
                    strips: strips.len(),
                    ..layout
                },
                strips,
                sums: Vec::new(),
                factors: Vec::new(),
            })
            .collect();
        for share in shares {
            match share {
                Share::Sum(sum) => {
                    for (piece, (words, _)) in pieces.iter_mut().zip(sum.split_mut(strips)) {
                        piece.sums.push(words);
                    }
                }
                Share::Factors(factors) => {
                    let factors: &'a [_] = factors;
                    pieces
                        .iter_mut()
                        .for_each(|piece| piece.factors.extend(factors));
                }
            }
        }
        pieces
    }

    /// Sums the shares in the shards' order.
    fn join(mut self, isa: Isa, take: impl FnOnce(&mut [f32])) {
        let mut fresh;
        let (total, others): (&mut [f32], _) = match self.sums.split_first_mut() {
            Some((first, others)) => (first, others),
            None => {
                fresh = OwnedMatrix::zeros(self.layout);
                (fresh.words_mut(), &mut [][..])
            }
        };
        others.iter_mut().for_each(|share| drain(isa, share, total));
        for [left, right] in self.factors {
            let right = right.view().strips(self.strips.clone());
            add_transposed_product(
                isa,
                left.view(),
                right,
                MatrixMut::exclusive(total, self.layout),
            );
        }
        take(total);
    }
}

/// From lists with an item per parameter, to a list of items for each parameter.
fn by_parameter<'a, T>(lists: impl IntoIterator<Item = &'a mut Vec<T>>) -> Vec<Vec<&'a mut T>> {
    let mut gathered = Vec::new();
    for list in lists {
        gathered.resize_with(list.len(), Vec::new);
        gathered
            .iter_mut()
            .zip(list)
            .for_each(|(items, item)| items.push(item));
    }
    gathered
}
