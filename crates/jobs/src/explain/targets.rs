//! The classes that `--class` and `--against` ask about.

use lithoscope_core::explain::Target;
use lithoscope_photos::text::fold;

use crate::{Error, Result};

pub(crate) struct Targets {
    /// `None` for each photo's likeliest.
    classes: Option<Vec<usize>>,
    pub against: Option<usize>,
}

impl Targets {
    pub fn new(names: &[String], class: Option<&str>, against: Option<&str>) -> Result<Self> {
        let find = |name: &str, others: &str| {
            let found = names.iter().position(|class| fold(class) == fold(name));
            found.ok_or_else(|| {
                Error::Usage(format!(
                    "the model has no class named {name:?}; choose from {others}{}",
                    names.join(", ")
                ))
            })
        };
        let against = against.map(|name| find(name, ""));
        let against = against.transpose()?;
        let mut classes = match class {
            None => None,
            Some(name) if fold(name) == "all" => Some((0..names.len()).collect()),
            Some(name) => Some(vec![find(name, "all, ")?]),
        };
        if let Some(classes) = &mut classes {
            classes.retain(|&class| Some(class) != against);
            if classes.is_empty() {
                let problem = "--class and --against name the same class; choose two that differ";
                return Err(Error::Usage(problem.into()));
            }
        }
        Ok(Self { classes, against })
    }

    /// For each photo.
    pub fn count(&self) -> usize {
        self.classes.as_ref().map_or(1, Vec::len)
    }

    /// For a photo with these probabilities, the likeliest first.
    pub fn of(&self, probabilities: &[f32]) -> Vec<Target> {
        let others = || (0..probabilities.len()).filter(|&class| Some(class) != self.against);
        let mut classes = self.classes.clone().unwrap_or_else(|| others().collect());
        classes.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
        let target = |class| Target {
            class,
            against: self.against,
        };
        classes.into_iter().take(self.count()).map(target).collect()
    }
}
