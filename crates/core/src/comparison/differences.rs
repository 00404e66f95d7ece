//! Which runs are set against which.

use serde::Serialize;

use super::{Factor, Run, Setup};
use crate::metrics::{Paired, holm};

/// The corrected p-value below which a difference is called larger than chance.
const LEVEL: f64 = 0.05;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    pub first: String,
    pub second: String,
    #[serde(flatten)]
    pub paired: Paired,
    /// Corrected for the other differences of its list.
    pub p_holm: f64,
    pub beyond_chance: bool,
}

impl Difference {
    /// The fewest specimens with which one of so many differences could be beyond chance.
    pub fn needs_specimens(differences: usize) -> usize {
        (2.0 * differences as f64 / LEVEL).log2() as usize + 1
    }
}

type Trial = (String, String, Paired);

pub(super) fn against_first(setups: &[&Setup]) -> Vec<Difference> {
    let trial = |other: &&Setup| {
        let paired = matched(&other.runs, &setups[0].runs, &[])?;
        Some((other.name.clone(), setups[0].name.clone(), paired))
    };
    corrected(setups.iter().skip(1).filter_map(trial).collect())
}

pub(super) fn by_factor(factors: &[Factor], runs: &[&Run]) -> Vec<Difference> {
    let mut trials = Vec::new();
    for factor in factors {
        let held: Vec<_> = (factors.iter().copied())
            .filter(|other| other != factor)
            .collect();
        let at = |level: &String| -> Vec<&Run> {
            let runs = runs.iter().copied();
            runs.filter(|run| factor.level(&run.recipe) == *level)
                .collect()
        };
        let levels = factor.levels(runs.iter().map(|run| &run.recipe));
        for (index, second) in levels.iter().enumerate() {
            for first in &levels[index + 1..] {
                let paired = matched(&at(first), &at(second), &held);
                trials.extend(paired.map(|paired| (first.clone(), second.clone(), paired)));
            }
        }
    }
    corrected(trials)
}

/// Pairs the runs that share their seed and the `held` factors. One whose partner failed is left out.
fn matched(first: &[&Run], second: &[&Run], held: &[Factor]) -> Option<Paired> {
    let key = |run: &Run| (run.recipe.seed, Factor::describe(held, &run.recipe));
    let partners = first.iter().filter_map(|one| {
        let other = second.iter().find(|other| key(other) == key(one))?;
        Some(one.outcome.answers.iter().zip(&other.outcome.answers))
    });
    Paired::new(partners.flatten())
}

fn corrected(trials: Vec<Trial>) -> Vec<Difference> {
    let p_values: Vec<f64> = trials.iter().map(|(_, _, paired)| paired.p).collect();
    let difference = |((first, second, paired), p_holm)| Difference {
        first,
        second,
        paired,
        p_holm,
        beyond_chance: p_holm < LEVEL,
    };
    let trials = trials.into_iter().zip(holm(&p_values));
    trials.map(difference).collect()
}
