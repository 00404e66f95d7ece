//! From the choices to compare to the settings of each run.

use std::str::FromStr;

use lithoscope_core::Schedule;
use lithoscope_core::{Architecture, Optimizer, Overrides, Recipe};
use serde::{Deserialize, Serialize};

use super::StudySettings;
use crate::{Error, Result, TrainSettings};

/// The folder of a study that holds its runs.
const RUNS: &str = "runs";
const MOST_RUNS: usize = 2000;

/// Every combination is one run. An empty list leaves the choice to the preset, or to the recipe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grid {
    pub arch: Vec<Architecture>,
    pub optimizer: Vec<Optimizer>,
    pub schedule: Vec<Schedule>,
    pub seed: Vec<u32>,
}

/// The whole comparison of one paper.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    EfficientnetFamily,
    Optimizers,
}

pub(super) struct Planned {
    /// Within the study's folder, with forward slashes.
    pub folder: String,
    pub settings: TrainSettings,
    pub recipe: Recipe,
}

impl Preset {
    fn grid(self) -> Grid {
        use Architecture::*;
        match self {
            Self::EfficientnetFamily => Grid {
                arch: vec![
                    EfficientNetB0,
                    EfficientNetB1,
                    EfficientNetB2,
                    EfficientNetB3,
                    EfficientNetB4,
                    ResNet18,
                    Vgg16,
                ],
                ..Grid::default()
            },
            Self::Optimizers => Grid {
                arch: vec![GoogLeNet, Vgg16, MobileNetV2, ShuffleNetV2],
                optimizer: vec![Optimizer::Adam, Optimizer::Sgd, Optimizer::RmsProp],
                schedule: vec![Schedule::Cosine, Schedule::Lambda],
                ..Grid::default()
            },
        }
    }

    fn recipe(self) -> &'static str {
        match self {
            Self::EfficientnetFamily => "efficientnet-tiles",
            Self::Optimizers => "vgg16-rmsprop",
        }
    }
}

impl FromStr for Preset {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name.trim().to_lowercase().as_str() {
            "efficientnet-family" => Ok(Self::EfficientnetFamily),
            "optimizers" | "optimisers" => Ok(Self::Optimizers),
            _ => Err("choose from efficientnet-family, optimizers"),
        }
    }
}

/// At least one run. Seeds come outermost, so that a study cut short has tried every set-up.
pub(super) fn plan(study: &StudySettings) -> Result<Vec<Planned>> {
    let preset = study.preset.map(Preset::grid).unwrap_or_default();
    let (grid, given) = (&study.grid, &study.training.overrides);
    let archs = levels(&grid.arch, &preset.arch, given.arch);
    let optimizers = levels(&grid.optimizer, &preset.optimizer, given.optimizer);
    let schedules = levels(&grid.schedule, &preset.schedule, given.schedule);
    let seeds = levels(&grid.seed, &preset.seed, given.seed);
    let count = archs.len() * optimizers.len() * schedules.len() * seeds.len();
    if count > MOST_RUNS {
        return Err(Error::Usage(format!(
            "that is {count} runs, and a study holds up to {MOST_RUNS}; give fewer seeds"
        )));
    }

    let mut shared = study.training.clone();
    // Left to itself, a frozen network would choose another split than the others'.
    let usual = study.preset.map_or("fine-tune", Preset::recipe);
    shared.recipe.get_or_insert(usual.into());
    let recipe = shared.recipe()?;
    let split_seed = (recipe.split_seed.or(seeds[0])).or(Some(recipe.seed));

    let mut runs = Vec::new();
    for &seed in &seeds {
        for &arch in &archs {
            for &optimizer in &optimizers {
                for &schedule in &schedules {
                    let overrides = Overrides {
                        arch,
                        optimizer,
                        schedule,
                        seed,
                        split_seed,
                        ..given.clone()
                    };
                    runs.push(Planned::new(&shared, overrides)?);
                }
            }
        }
    }
    Ok(runs)
}

/// Each once, in the order given.
fn levels<T: Copy + PartialEq>(chosen: &[T], preset: &[T], otherwise: Option<T>) -> Vec<Option<T>> {
    let mut levels = Vec::new();
    for &level in if chosen.is_empty() { preset } else { chosen } {
        if !levels.contains(&Some(level)) {
            levels.push(Some(level));
        }
    }
    if levels.is_empty() {
        levels.push(otherwise);
    }
    levels
}

impl Planned {
    fn new(shared: &TrainSettings, overrides: Overrides) -> Result<Self> {
        let mut settings = TrainSettings {
            overrides,
            ..shared.clone()
        };
        let recipe = settings.recipe()?;
        let name = format!(
            "{}_{}_{}_seed{}",
            recipe.arch, recipe.optimizer, recipe.schedule, recipe.seed
        );
        settings.output.extend([RUNS, &name]);
        Ok(Self {
            folder: format!("{RUNS}/{name}"),
            settings,
            recipe,
        })
    }
}

#[cfg(test)]
mod tests {
    use lithoscope_core::Start;

    use super::*;

    fn recipes(preset: Preset, grid: Grid) -> Vec<Recipe> {
        let study = StudySettings {
            preset: Some(preset),
            grid,
            ..StudySettings::default()
        };
        let runs = plan(&study).unwrap();
        runs.into_iter().map(|run| run.recipe).collect()
    }

    #[test]
    fn the_first_papers_study_has_seven_networks_at_one_size() {
        let recipes = recipes(Preset::EfficientnetFamily, Grid::default());
        assert_eq!(recipes.len(), 7);
        for recipe in recipes {
            assert_eq!((recipe.views().size, recipe.batch), (224, 128));
            assert_eq!(recipe.weights, Start::Pretrained);
        }
    }

    #[test]
    fn the_second_papers_study_has_no_head_start_and_decay_for_sgd_alone() {
        let recipes = recipes(Preset::Optimizers, Grid::default());
        assert_eq!(recipes.len(), 24);
        for recipe in recipes {
            assert_eq!((recipe.epochs, &recipe.weights), (300, &Start::Random));
            let is_sgd = recipe.optimizer == Optimizer::Sgd;
            assert_eq!(recipe.decay(), if is_sgd { 0.005 } else { 0.0 });
        }
    }

    #[test]
    fn a_list_replaces_the_presets_and_the_first_seed_decides_the_split() {
        let grid = Grid {
            arch: vec![Architecture::ResNet18; 2],
            seed: vec![7, 3],
            ..Grid::default()
        };
        let seeds: Vec<_> = (recipes(Preset::EfficientnetFamily, grid).iter())
            .map(|recipe| (recipe.seed, recipe.split_seed))
            .collect();
        assert_eq!(seeds, [(7, Some(7)), (3, Some(7))]);
    }
}
