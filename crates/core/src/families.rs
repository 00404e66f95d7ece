//! The levels above a model's classes.

use indexmap::IndexSet;

use crate::metrics::{Answer, Evaluation, Metrics, by_specimen};

/// A coarser way to name the classes.
#[derive(Debug, Clone, PartialEq)]
pub struct Level {
    /// As `--level` names it: a depth from 1, or `family` for the one just above the classes.
    pub name: String,
    pub families: Vec<String>,
    /// For each class, an index into `families`.
    pub of_class: Vec<usize>,
}

impl Level {
    /// Those that part the classes, coarsest first. `paths` holds each class's levels, joined by
    /// `/`. A class with none is a family of its own.
    pub fn all(classes: &[String], paths: &[String]) -> Vec<Self> {
        let depths = paths.iter().filter(|path| !path.is_empty());
        let deepest = depths.map(|path| path.split('/').count()).max();
        let level = |depth: usize| {
            let mut families = IndexSet::new();
            let family = |(class, path): (&String, &String)| match path.as_str() {
                "" => class.clone(),
                path => Vec::from_iter(path.split('/').take(depth)).join("/"),
            };
            let names = classes.iter().zip(paths).map(family);
            let of_class = names.map(|name| families.insert_full(name).0).collect();
            Self {
                name: match Some(depth) == deepest {
                    true => "family".to_owned(),
                    false => depth.to_string(),
                },
                families: families.into_iter().collect(),
                of_class,
            }
        };
        let levels = (1..=deepest.unwrap_or(0)).map(level);
        levels.filter(|level| level.families.len() > 1).collect()
    }

    /// The family of a class, and the sum of its classes' probabilities.
    pub fn family_of(&self, class: usize, probabilities: &[f32]) -> (&str, f32) {
        let family = self.of_class[class];
        let members = (self.of_class.iter().zip(probabilities)).filter(|(of, _)| **of == family);
        let total: f32 = members.map(|(_, probability)| probability).sum();
        (&self.families[family], total.min(1.0))
    }

    /// The family that is answered is that of the class that is answered.
    pub fn evaluation(&self, answers: &[Answer]) -> Option<Evaluation> {
        Some(Evaluation {
            photos: self.metrics(answers)?,
            specimens: self.metrics(&by_specimen(answers))?,
        })
    }

    pub fn metrics(&self, answers: &[Answer]) -> Option<Metrics> {
        let coarse: Vec<_> = answers.iter().map(|answer| self.coarsen(answer)).collect();
        Metrics::new(&self.families, &coarse)
    }

    /// Each family scores as its likeliest class does.
    fn coarsen(&self, answer: &Answer) -> Answer {
        let mut probabilities = vec![0.0; self.families.len()];
        for (&family, probability) in self.of_class.iter().zip(&answer.probabilities) {
            probabilities[family] = probability.max(probabilities[family]);
        }
        Answer {
            truth: self.of_class[answer.truth],
            specimen: answer.specimen,
            probabilities,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(paths: [&str; 3]) -> Vec<Level> {
        let classes = ["basalt", "chert", "granite"].map(String::from);
        Level::all(&classes, &paths.map(String::from))
    }

    #[test]
    fn only_levels_that_part_the_classes_count() {
        assert_eq!(levels([""; 3]), []);
        assert_eq!(levels(["photos"; 3]), []);
        let deep = levels(["igneous/volcanic", "", "igneous/plutonic"]);
        assert_eq!([&deep[0].name, &deep[1].name], ["1", "family"]);
        assert_eq!(deep[0].families, ["igneous", "chert"]);
        assert_eq!(deep[1].of_class, [0, 1, 2]);
    }

    #[test]
    fn the_family_agrees_with_the_class_even_where_another_family_sums_higher() {
        let level = &levels(["igneous", "sedimentary", "igneous"])[0];
        let probabilities = vec![0.3125, 0.375, 0.3125];
        assert_eq!(level.family_of(0, &probabilities), ("igneous", 0.625));
        let answer = Answer {
            truth: 1,
            specimen: 0,
            probabilities,
        };
        let photos = level.evaluation(&[answer]).unwrap().photos;
        assert_eq!(photos.confusion, [[0, 0], [0, 1]]);
    }
}
