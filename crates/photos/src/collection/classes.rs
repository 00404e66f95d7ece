//! From labels as people wrote them to a list of classes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::text::{fold, tidy};

/// A class's name, and the coarser levels above it (joined by `/`, and empty if there are none).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    pub name: String,
    pub family: String,
}

impl Label {
    pub fn with_family(&self) -> String {
        format!("{} ({})", self.name, self.family)
    }
}

/// One label per class, in alphabetical order.
#[derive(Clone, Debug)]
pub(super) struct Classes(Vec<Label>);

impl Classes {
    /// The classes among `labels`, each in its commonest spelling, and the class of each label.
    pub fn new<'a>(labels: impl Iterator<Item = &'a Label>) -> (Self, Vec<usize>) {
        let labels: Vec<&Label> = labels.collect();
        let mut by_name: BTreeMap<String, BTreeMap<String, Vec<usize>>> = BTreeMap::new();
        for (index, label) in labels.iter().enumerate() {
            by_name
                .entry(fold(&label.name))
                .or_default()
                .entry(fold(&label.family))
                .or_default()
                .push(index);
        }
        let (mut classes, mut class_of) = (Vec::new(), vec![0; labels.len()]);
        for mut families in by_name.into_values() {
            // A label that leaves its family out belongs to the only family that has such a class.
            if families.len() == 2
                && let Some(without) = families.remove("")
            {
                families
                    .values_mut()
                    .for_each(|members| members.extend(&without));
            }
            for members in families.into_values() {
                members
                    .iter()
                    .for_each(|&index| class_of[index] = classes.len());
                classes.push(Label {
                    name: commonest(members.iter().map(|&index| &labels[index].name)),
                    family: commonest(members.iter().map(|&index| &labels[index].family)),
                });
            }
        }
        (Self(classes), class_of)
    }

    /// Each class by its own name, with its family only where two share a name.
    pub fn shown(&self) -> Vec<String> {
        let same_name = self.0.chunk_by(|a, b| fold(&a.name) == fold(&b.name));
        let show = |label: &Label, namesakes: usize| {
            if namesakes > 1 && !label.family.is_empty() {
                label.with_family()
            } else {
                label.name.clone()
            }
        };
        same_name
            .flat_map(|labels| labels.iter().map(move |label| show(label, labels.len())))
            .collect()
    }

    /// Each class's family, in one spelling for all its classes.
    pub fn families(&self) -> Vec<String> {
        let mut spellings = BTreeMap::new();
        self.0
            .iter()
            .map(|label| {
                (*spellings
                    .entry(fold(&label.family))
                    .or_insert(&label.family))
                .clone()
            })
            .collect()
    }

    pub fn match_to(&self, known: &[String]) -> Vec<Option<usize>> {
        let known: Vec<String> = known.iter().map(|name| fold(name)).collect();
        let position = |name: &str| {
            let name = fold(name);
            known.iter().position(|known| *known == name)
        };
        self.0
            .iter()
            .map(|label| position(&label.with_family()).or_else(|| position(&label.name)))
            .collect()
    }
}

fn commonest<'a>(spellings: impl Iterator<Item = &'a String>) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for spelling in spellings.filter(|spelling| !spelling.is_empty()) {
        *counts.entry(tidy(spelling)).or_default() += 1;
    }
    counts
        .into_iter()
        .min_by_key(|(_, count)| Reverse(*count))
        .unwrap_or_default()
        .0
}
