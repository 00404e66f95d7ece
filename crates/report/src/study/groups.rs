//! Scores by rock family where the collection has families, and otherwise by class.

use lithoscope_core::Level;
use lithoscope_core::comparison::Setup;
use lithoscope_core::metrics::Metrics;

use super::{Study, sheets};
use crate::sheet::{Sheet, Value};
use crate::words::score;

/// With more, matrices and tables are too large to lie side by side.
pub(super) const FEW: usize = 8;

pub(super) struct Groups {
    pub are_families: bool,
    pub level: Level,
}

impl Groups {
    pub fn new(study: &Study) -> Self {
        match Level::all(study.classes, study.families).pop() {
            Some(level) => Self {
                are_families: true,
                level,
            },
            None => Self::classes(study),
        }
    }

    fn classes(study: &Study) -> Self {
        let level = Level {
            name: "class".to_owned(),
            families: study.classes.to_vec(),
            of_class: (0..study.classes.len()).collect(),
        };
        Self {
            are_families: false,
            level,
        }
    }

    pub fn noun(&self) -> &'static str {
        if self.are_families { "family" } else { "class" }
    }

    pub fn are_few(&self) -> bool {
        self.level.families.len() <= FEW
    }

    pub fn metrics(&self, setup: &Setup) -> Option<Metrics> {
        self.level.metrics(&setup.answers())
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
        self.level.families.iter().zip((0..).map(cells)).collect()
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
