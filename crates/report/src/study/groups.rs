//! Scores by rock family where the collection has families, and otherwise by class.

use indexmap::IndexSet;
use lithoscope_core::comparison::Setup;
use lithoscope_core::metrics::{Answer, Metrics};

use super::{Study, sheets};
use crate::sheet::{Sheet, Value};
use crate::words::score;

/// With more, matrices and tables are too large to lie side by side.
pub(super) const FEW: usize = 8;

pub(super) struct Groups {
    pub are_families: bool,
    pub names: Vec<String>,
    /// For each class, an index into `names`.
    of_class: Vec<usize>,
}

impl Groups {
    pub fn new(study: &Study) -> Self {
        let named = study.families.iter().filter(|family| !family.is_empty());
        if named.collect::<IndexSet<_>>().len() < 2 {
            return Self::classes(study);
        }
        let mut names = IndexSet::new();
        let of_class = (study.families.iter())
            .map(|family| if family.is_empty() { "(none)" } else { family })
            .map(|family| names.insert_full(family.to_owned()).0)
            .collect();
        Self {
            are_families: true,
            names: names.into_iter().collect(),
            of_class,
        }
    }

    fn classes(study: &Study) -> Self {
        Self {
            are_families: false,
            names: study.classes.to_vec(),
            of_class: (0..study.classes.len()).collect(),
        }
    }

    pub fn noun(&self) -> &'static str {
        if self.are_families { "family" } else { "class" }
    }

    pub fn are_few(&self) -> bool {
        self.names.len() <= FEW
    }

    /// An answer counts for the group of the class that it names, so AUCs mean nothing here.
    pub fn metrics(&self, setup: &Setup) -> Option<Metrics> {
        let regroup = |answer: Answer| {
            let named = self.of_class[answer.predicted()];
            let groups = 0..self.names.len();
            Answer {
                truth: self.of_class[answer.truth],
                probabilities: groups.map(|group| f32::from(group == named)).collect(),
                ..answer
            }
        };
        let answers: Vec<_> = setup.answers().into_iter().map(regroup).collect();
        Metrics::new(&self.names, &answers)
    }

    /// For each group, the precision and the F1 of each set-up.
    pub fn rows(&self, setups: &[&Setup]) -> Vec<(&String, Vec<[String; 2]>)> {
        let all: Vec<_> = setups.iter().flat_map(|each| self.metrics(each)).collect();
        let cells = |group: usize| {
            let cell = |metrics: &Metrics| {
                let [_, precision, f1, _] = metrics.classes[group].measured();
                [precision, f1].map(score)
            };
            all.iter().map(cell).collect()
        };
        self.names.iter().zip((0..).map(cells)).collect()
    }

    pub fn family_sheet(&self, study: &Study) -> Sheet {
        if self.are_families {
            self.sheet(study)
        } else {
            Sheet::default()
        }
    }

    fn sheet(&self, study: &Study) -> Sheet {
        let mut rows = Vec::new();
        for setup in &study.comparison.setups {
            let groups = self.metrics(setup).into_iter();
            for (name, group) in groups.flat_map(|metrics| metrics.classes) {
                let [recall, precision, f1, _] = group.measured().map(Value::Score);
                let mut row = sheets::levels(setup.recipe());
                row.extend([
                    Value::Text(name).saved(self.noun()),
                    Value::Count(Some(group.count / setup.runs.len())).saved("photos"),
                    precision.saved("precision"),
                    recall.saved("recall"),
                    f1.saved("f1"),
                ]);
                rows.push(row);
            }
        }
        rows.into_iter().collect()
    }
}

pub(super) fn class_sheet(study: &Study) -> Sheet {
    Groups::classes(study).sheet(study)
}
