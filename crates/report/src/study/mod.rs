//! The report on a study, with its figures and tables as files for a manuscript.

mod groups;
mod panels;
mod sheets;
mod verdict;

use askama::Template;
use indexmap::IndexMap;
use lithoscope_core::comparison::{Comparison, Factor, Run, Setup};
use lithoscope_core::{Architecture, NetworkSize, Recipe, Start};

use crate::figures::overlay::{self, Look, Series};
use crate::sheet::Sheet;
use crate::verdict::Verdict;
use crate::{Result, figures, networks, words};
use groups::Groups;
use panels::Panel;

/// Everything that the report says.
pub struct Study<'a> {
    /// The name of the collection.
    pub subject: &'a str,
    /// False where each photo was taken as its own specimen.
    pub grouped: bool,
    /// The photos that corrections relabel or leave out.
    pub corrected: usize,
    pub classes: &'a [String],
    /// One per class; empty for a class that has none.
    pub families: &'a [String],
    /// What the scores rest on, a sentence each.
    pub basis: &'a [String],
    /// Whether each run is cross-validated, and then trained once more on every photo.
    pub has_folds: bool,
    pub attempts: &'a [Attempt],
    /// Of the attempts that succeeded, of which there is at least one.
    pub comparison: &'a Comparison<'a>,
    pub networks: &'a [NetworkSize],
}

/// A run, or why there is none.
pub struct Attempt {
    /// From the report, with forward slashes.
    pub folder: String,
    pub recipe: Recipe,
    pub run: std::result::Result<Run, String>,
}

pub struct Written {
    pub html: String,
    pub verdict: Verdict,
    /// A row per run.
    pub runs: Sheet,
    /// A row per set-up, with few columns.
    pub standings: Sheet,
    /// By their paths from the report.
    pub figures: IndexMap<String, String>,
    pub tables: IndexMap<String, Sheet>,
}

/// A figure, and what the page says beside it.
struct Plate {
    file: String,
    caption: String,
    svg: String,
}

#[derive(Template)]
#[template(path = "study.html")]
struct Page<'a> {
    it: &'a Study<'a>,
    verdict: &'a Verdict,
    groups: &'a Groups,
    panels: &'a [Panel<'a>],
    /// Accuracy against time, and against arithmetic.
    costs: &'a [Plate],
    /// By rank.
    confusions: &'a [Plate],
    runs: &'a Sheet,
    tables: &'a IndexMap<String, Sheet>,
}

impl Study<'_> {
    pub fn render(&self) -> Result<Written> {
        let (verdict, groups) = (verdict::of(self), Groups::new(self));
        let (panels, runs) = (panels::of(self)?, sheets::runs(self));
        let (costs, confusions) = (self.costs()?, self.confusions(&groups)?);
        let comparison = self.comparison;
        let tables = [
            ("metrics", sheets::metrics(self)),
            (
                "differences",
                sheets::against_first(&comparison.against_first),
            ),
            ("factors", sheets::by_factor(&comparison.by_factor)),
            ("optimizer-by-schedule", sheets::optimizer_by_schedule(self)),
            ("families", groups.family_sheet(self)),
            ("classes", groups::class_sheet(self)),
            ("learning", sheets::learning(self)),
            ("roc", sheets::roc(self)),
            ("speed", sheets::speed(self)),
            (
                "complexity",
                networks::sheet(self.networks, Architecture::title),
            ),
        ];
        let tables = (tables.into_iter())
            .filter(|(_, sheet)| !sheet.is_empty())
            .map(|(name, sheet)| (table_file(name), sheet))
            .collect();
        let page = Page {
            it: self,
            verdict: &verdict,
            groups: &groups,
            panels: &panels,
            costs: &costs,
            confusions: &confusions,
            runs: &runs,
            tables: &tables,
        };
        let html = page.render()?;
        let plates = (panels.into_iter())
            .flat_map(|panel| panel.learning.into_iter().chain(panel.roc))
            .chain(costs)
            .chain(confusions);
        Ok(Written {
            html,
            verdict,
            runs,
            standings: sheets::standings(self),
            figures: plates.map(|plate| (plate.file, plate.svg)).collect(),
            tables,
        })
    }

    fn is_ranked(&self) -> bool {
        self.comparison.setups[0].rank.is_some()
    }

    /// The most seeds of any set-up.
    fn seeds(&self) -> usize {
        let setups = self.comparison.setups.iter();
        setups.map(|setup| setup.runs.len()).max().unwrap_or(0)
    }

    fn setups_of<'a>(&'a self, network: &NetworkSize) -> Vec<&'a Setup<'a>> {
        let setups = self.comparison.setups.iter();
        setups
            .filter(|setup| setup.recipe().arch == network.arch)
            .collect()
    }

    /// The first of `factors` gives a set-up its colour, and the second its dashes or its shape.
    fn look(&self, factors: &[Factor], setup: &Setup) -> Look {
        let position = |factor: &Factor| {
            let levels = factor.levels(self.comparison.setups.iter().map(Setup::recipe));
            levels.get_index_of(&factor.level(setup.recipe()))
        };
        let [colour, pattern] = [0, 1].map(|index| factors.get(index).and_then(position));
        Look::new(colour.unwrap_or(0), pattern.unwrap_or(0))
    }

    fn costs(&self) -> Result<Vec<Plate>> {
        type Cost = fn(&Setup, &NetworkSize) -> Option<f64>;
        let costs: [(_, _, Cost); 2] = [
            ("time", "Training time (s)", |setup, _| {
                setup.summary.training_seconds
            }),
            (
                "arithmetic",
                "Multiply-adds per view (millions)",
                |_, network| Some(network.complexity.multiply_adds as f64 / 1e6),
            ),
        ];
        let mut plates = Vec::new();
        for (name, title, cost) in costs {
            // A colour for each network, and a shape for each optimiser.
            let mut series = IndexMap::new();
            for network in self.networks {
                for setup in self.setups_of(network) {
                    let factors = [Factor::Network, Factor::Optimizer];
                    let named = factors.iter().copied().filter(|factor| {
                        *factor == Factor::Network || self.comparison.factors.contains(factor)
                    });
                    let label = Factor::describe(&Vec::from_iter(named), setup.recipe());
                    let marks = series.entry(label.clone()).or_insert(Series {
                        label,
                        look: self.look(&factors, setup),
                        points: Vec::new(),
                    });
                    let point = cost(setup, network).zip(setup.summary.accuracy);
                    marks.points.extend(point.map(<[f64; 2]>::from));
                }
            }
            let svg = overlay::against_cost(title, series.into_values().collect())?;
            plates.extend(svg.map(|svg| {
                let caption = format!("Accuracy against {name}");
                Plate::new(&format!("accuracy-by-{name}"), caption, svg)
            }));
        }
        Ok(plates)
    }

    fn confusions(&self, groups: &Groups) -> Result<Vec<Plate>> {
        let mut plates = Vec::new();
        for setup in self.comparison.ranked() {
            if let Some(metrics) = groups.metrics(setup) {
                let Recipe {
                    arch,
                    optimizer,
                    schedule,
                    ..
                } = setup.recipe();
                plates.push(Plate::new(
                    &format!("confusion_{arch}_{optimizer}_{schedule}"),
                    setup.name.clone(),
                    figures::confusion(&metrics)?.svg,
                ));
            }
        }
        Ok(plates)
    }
}

impl Plate {
    fn new(name: &str, caption: String, svg: String) -> Self {
        Self {
            file: format!("figures/{name}.svg"),
            caption,
            svg,
        }
    }
}

fn table_file(name: &str) -> String {
    format!("tables/{name}.csv")
}

impl Page<'_> {
    fn table(&self, name: &str) -> Option<&Sheet> {
        self.tables.get(&table_file(name))
    }

    /// Between them, they hold each set-up once.
    fn whole_panels(&self) -> &[Panel<'_>] {
        &self.panels[usize::from(self.panels.len() > 1)..]
    }

    /// How long the runs were, which a time limit or early stopping makes differ.
    fn epochs(&self) -> String {
        let runs = self.it.attempts.iter().flat_map(|attempt| &attempt.run);
        let lengths = runs.map(|run| run.outcome.history.epochs.len());
        let most = lengths.clone().max().unwrap_or(0);
        match lengths.min() {
            Some(least) if least < most => format!("{least} to {}", words::counted(most, "epoch")),
            _ => words::counted(most, "epoch"),
        }
    }

    fn start(&self) -> &'static str {
        match self.it.comparison.setups[0].recipe().weights {
            Start::Pretrained => "pretrained weights",
            Start::Random => "random weights",
            Start::File(_) => "the weights in a file",
        }
    }

    /// The levels that every run shares, if any.
    fn shared_levels(&self) -> String {
        let Comparison {
            factors, setups, ..
        } = self.it.comparison;
        let mut shared = Factor::ALL.to_vec();
        shared.retain(|factor| !factors.contains(factor));
        Factor::describe(&shared, setups[0].recipe())
    }
}
