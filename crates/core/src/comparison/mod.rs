//! Trainings on one split, side by side: their ranking, and which differences exceed chance.
//!
//! A set-up is a network, an optimiser and a schedule. It has a run for each seed. Test photos are
//! scored, and decide neither the order nor what is compared with what.

mod differences;
mod summary;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::Recipe;
use crate::metrics::{Answer, Metrics};
use crate::train::History;
pub use differences::Difference;
pub use summary::Summary;

/// A training that reached its end.
#[derive(Debug, Clone)]
pub struct Run {
    pub recipe: Recipe,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub history: History,
    /// For the test photos, which are the same, and in one order, in every run.
    pub answers: Vec<Answer>,
    /// Of the test part's tiles, if the model answers from tiles.
    pub views: Option<Metrics>,
    /// How fast the network answers.
    pub answering_views_per_second: f64,
}

/// What set-ups differ in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Factor {
    Network,
    Optimizer,
    Schedule,
}

#[derive(Debug, Clone)]
pub struct Setup<'a> {
    /// The levels in which it differs from others, such as "ResNet-18, SGD".
    pub name: String,
    /// From 1; equals share one. `None` without a validation part.
    pub rank: Option<usize>,
    pub runs: Vec<&'a Run>,
    pub summary: Summary,
}

#[derive(Debug, Clone)]
pub struct Comparison<'a> {
    /// Those that vary.
    pub factors: Vec<Factor>,
    /// In the order of the runs.
    pub setups: Vec<Setup<'a>>,
    /// Each other set-up against the first of [`ranked`](Self::ranked).
    pub against_first: Vec<Difference>,
    /// Each level of a factor against each other, where several factors vary.
    pub by_factor: Vec<Difference>,
}

impl Factor {
    pub const ALL: [Self; 3] = [Self::Network, Self::Optimizer, Self::Schedule];

    /// As papers print it.
    pub fn level(self, recipe: &Recipe) -> String {
        match self {
            Self::Network => recipe.arch.title().to_owned(),
            Self::Optimizer => recipe.optimizer.title().to_owned(),
            Self::Schedule => recipe.schedule.to_string(),
        }
    }

    /// Those that occur, in order.
    pub fn levels<'a>(self, recipes: impl IntoIterator<Item = &'a Recipe>) -> IndexSet<String> {
        let level = |recipe| self.level(recipe);
        recipes.into_iter().map(level).collect()
    }

    /// A recipe's levels of some factors, as one name.
    pub fn describe(factors: &[Self], recipe: &Recipe) -> String {
        let levels: Vec<_> = factors.iter().map(|factor| factor.level(recipe)).collect();
        levels.join(", ")
    }
}

impl Setup<'_> {
    /// That of its first seed.
    pub fn recipe(&self) -> &Recipe {
        &self.runs[0].recipe
    }

    /// Of all its runs, so each photo comes once per seed.
    pub fn answers(&self) -> Vec<Answer> {
        let answers = self.runs.iter().flat_map(|run| &run.outcome.answers);
        answers.cloned().collect()
    }
}

impl<'a> Comparison<'a> {
    /// Each run needs an epoch.
    pub fn new(classes: &[String], runs: &[&'a Run]) -> Self {
        let varies = |factor: &Factor| factor.levels(runs.iter().map(|run| &run.recipe)).len() > 1;
        let factors: Vec<_> = Factor::ALL.into_iter().filter(varies).collect();
        let naming = if factors.is_empty() {
            &Factor::ALL[..]
        } else {
            &factors
        };
        let mut groups = IndexMap::<String, Vec<&Run>>::new();
        for run in runs {
            let name = Factor::describe(naming, &run.recipe);
            groups.entry(name).or_default().push(run);
        }
        let setup = |(name, runs): (String, Vec<&'a Run>)| Setup {
            name,
            rank: None,
            summary: Summary::new(classes, &runs),
            runs,
        };
        let mut setups: Vec<_> = groups.into_iter().map(setup).collect();
        rank(&mut setups);

        let mut comparison = Self {
            by_factor: match factors.len() {
                0 | 1 => Vec::new(),
                _ => differences::by_factor(&factors, runs),
            },
            against_first: Vec::new(),
            factors,
            setups,
        };
        comparison.against_first = differences::against_first(&comparison.ranked());
        comparison
    }

    /// By rank; without a validation part, in the order of the runs.
    pub fn ranked(&self) -> Vec<&Setup<'a>> {
        let mut setups: Vec<_> = self.setups.iter().collect();
        setups.sort_by_key(|setup| setup.rank);
        setups
    }
}

/// By validation accuracy; among equals, by validation loss.
fn rank(setups: &mut [Setup]) {
    let merit = |Setup { summary, .. }: &Setup| {
        // Rounded, so that a mean over seeds does not break a tie in its last bits.
        let accuracy = (summary.validation_accuracy? * 1e6).round();
        Some((accuracy, -summary.validation_loss?))
    };
    let merits: Vec<_> = setups.iter().map(merit).collect();
    for (setup, own) in setups.iter_mut().zip(&merits) {
        let ahead = merits.iter().filter(|other| *other > own).count();
        setup.rank = own.map(|_| ahead + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::Epoch;
    use crate::{Architecture, Optimizer};

    /// Right on the first so many of twelve specimens.
    fn run(arch: Architecture, validation: Option<(f32, f32)>, right: usize) -> Run {
        let epoch = Epoch {
            epoch: 1,
            validation_accuracy: validation.map(|(accuracy, _)| accuracy),
            validation_loss: validation.map(|(_, loss)| loss),
            ..Epoch::default()
        };
        let answer = |specimen| Answer {
            truth: usize::from(specimen >= right),
            specimen,
            probabilities: vec![1.0, 0.0],
        };
        let mut history = History::default();
        (history.epochs, history.kept) = (vec![epoch], 1);
        Run {
            recipe: Recipe {
                arch,
                ..Recipe::default()
            },
            outcome: Outcome {
                history,
                answers: (0..12).map(answer).collect(),
                views: None,
                answering_views_per_second: 1.0,
            },
        }
    }

    fn compare(runs: &[Run]) -> Comparison<'_> {
        let classes = ["basalt", "chert"].map(String::from);
        Comparison::new(&classes, &runs.iter().collect::<Vec<_>>())
    }

    fn order<'a>(comparison: &'a Comparison) -> Vec<(Option<usize>, &'a str)> {
        let setups = comparison.ranked().into_iter();
        setups.map(|setup| (setup.rank, &*setup.name)).collect()
    }

    #[test]
    fn validation_ranks_whatever_the_test_says() {
        let runs = [
            run(Architecture::Vgg16, Some((0.5, 0.1)), 12),
            run(Architecture::ResNet18, Some((0.8, 0.9)), 8),
            run(Architecture::GoogLeNet, Some((0.8, 0.4)), 2),
        ];
        let comparison = compare(&runs);
        let expected = [(1, "GoogLeNet"), (2, "ResNet-18"), (3, "VGG-16")];
        assert_eq!(
            order(&comparison),
            expected.map(|(rank, name)| (Some(rank), name))
        );
        let vgg = &comparison.against_first[1];
        assert_eq!((&*vgg.first, &*vgg.second), ("VGG-16", "GoogLeNet"));
        assert_eq!((vgg.paired.p, vgg.p_holm), (2.0 / 1024.0, 4.0 / 1024.0));
    }

    #[test]
    fn without_validation_nothing_is_ranked() {
        let runs = [
            run(Architecture::Vgg16, None, 2),
            run(Architecture::ResNet18, None, 12),
        ];
        assert_eq!(
            order(&compare(&runs)),
            [(None, "VGG-16"), (None, "ResNet-18")]
        );
    }

    #[test]
    fn a_factor_is_judged_only_on_runs_that_match_in_all_else() {
        let mut runs = [
            run(Architecture::Vgg16, None, 9),
            run(Architecture::ResNet18, None, 6),
            run(Architecture::ResNet18, None, 0),
        ];
        runs[2].recipe.optimizer = Optimizer::Sgd;
        let by_factor = compare(&runs).by_factor;
        let differences: Vec<_> = (by_factor.iter())
            .map(|each| (&*each.first, &*each.second, each.paired.difference))
            .collect();
        assert_eq!(
            differences,
            [("ResNet-18", "VGG-16", -0.25), ("SGD", "AdamW", -0.5)]
        );
    }
}
