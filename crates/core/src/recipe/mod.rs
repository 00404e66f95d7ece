//! Every choice of a training, as one TOML document.

mod schedule;
mod sources;
mod values;

use lithoscope_network::{Architecture, Optimizer};
use lithoscope_photos::{Augmentation, Ratios, Tiling, ViewSettings};
use serde::{Deserialize, Serialize};
use toml::Table;

pub use schedule::Schedule;
use sources::FINE_TUNING_KEYS;
pub use values::{Decay, Folds, Size, Start};

/// A key has the name of the flag that overrides it. `docs/recipes.md` describes each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub arch: Architecture,
    pub weights: Start,
    pub size: Size,
    pub tiles: Tiling,
    pub split: Ratios,
    pub folds: Folds,
    pub seed: u32,
    /// Decides the split or the folds in place of `seed`, so that several seeds can share them.
    pub split_seed: Option<u32>,
    /// The most training views that a frozen network's head compares a view with.
    pub landmarks: usize,
    pub epochs: usize,
    pub batch: usize,
    pub optimizer: Optimizer,
    pub lr: f64,
    pub schedule: Schedule,
    /// The share of the steps over which the rate rises to `lr`.
    pub warmup: f64,
    pub momentum: f64,
    pub alpha: f64,
    /// Epochs with no gain in validation after which the training stops; 0 never stops it.
    pub patience: usize,
    pub class_weights: bool,
    pub weight_decay: Decay,
    pub label_smoothing: f64,
    pub dropout: f64,
    pub stochastic_depth: f64,
    pub min_area: f64,
    pub flip: bool,
    pub rotate: bool,
    /// A layer's name, or `last-block`.
    pub heatmap_layer: String,
}

/// The keys that flags can set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    pub arch: Option<Architecture>,
    pub weights: Option<Start>,
    pub size: Option<u32>,
    pub tiles: Option<Tiling>,
    pub split: Option<Ratios>,
    pub folds: Option<usize>,
    pub seed: Option<u32>,
    pub split_seed: Option<u32>,
    pub epochs: Option<usize>,
    pub batch: Option<usize>,
    pub optimizer: Option<Optimizer>,
    pub lr: Option<f64>,
    pub schedule: Option<Schedule>,
}

/// `fine-tune`, which gives every key that another recipe leaves out.
impl Default for Recipe {
    fn default() -> Self {
        toml::from_str(sources::FINE_TUNE).expect("it has every key")
    }
}

impl Recipe {
    pub const SIZES: std::ops::RangeInclusive<u32> = 32..=2048;
    pub const MOST_EPOCHS: usize = 100_000;

    /// The keys that bear on its network.
    pub fn to_toml(&self) -> String {
        let mut table = self.table();
        table.retain(|key, _| self.reads(key));
        table.to_string()
    }

    /// The keys that it sets in vain: fine-tuning's under a frozen network, or the reverse.
    pub fn unread_keys(&self) -> Vec<String> {
        let usual = Self::default().table();
        let is_set = |(key, value): &(String, _)| usual.get(key) != Some(value);
        let set = self.table().into_iter().filter(is_set).map(|(key, _)| key);
        set.filter(|key| !self.reads(key)).collect()
    }

    fn reads(&self, key: &str) -> bool {
        match self.arch.is_frozen() {
            true => !FINE_TUNING_KEYS.contains(&key),
            false => key != "landmarks",
        }
    }

    pub fn views(&self) -> ViewSettings {
        let size = match self.size {
            Size::Native => self.arch.settings(1).size as u32,
            Size::Pixels(size) => size,
        };
        ViewSettings {
            size,
            tiles: self.tiles,
        }
    }

    /// The weight decay of its optimiser.
    pub fn decay(&self) -> f64 {
        match &self.weight_decay {
            Decay::Always(strength) => *strength,
            Decay::ByOptimizer(table) => table.get(self.optimizer.name()).copied().unwrap_or(0.0),
        }
    }

    /// Its own `key = value` wherever `other` has something else.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (ours, theirs) = (self.table(), other.table());
        let changed = ours
            .iter()
            .filter(|(key, value)| theirs.get(*key) != Some(value));
        let added = theirs.keys().filter(|key| !ours.contains_key(*key));
        changed
            .map(|(key, value)| format!("{key} = {value}"))
            .chain(added.map(|key| format!("no {key}")))
            .collect()
    }

    pub fn augmentation(&self) -> Augmentation {
        Augmentation {
            min_area: self.min_area as f32,
            flip: self.flip,
            rotate: self.rotate,
        }
    }

    /// The name of the layer that the model's heatmaps read by default.
    pub fn layer(&self) -> &str {
        match self.heatmap_layer.as_str() {
            "last-block" => self.arch.evidence_layer(),
            layer => layer,
        }
    }

    #[cfg(test)]
    fn parse(text: &str) -> std::result::Result<Self, String> {
        Self::parse_under(text, &Table::new())
    }

    fn table(&self) -> Table {
        Table::try_from(self).expect("a recipe's values are TOML's")
    }

    fn check(&self) -> std::result::Result<(), &'static str> {
        let shares = [
            self.warmup,
            self.label_smoothing,
            self.dropout,
            self.stochastic_depth,
            self.momentum,
            self.alpha,
        ];
        let rules = [
            (
                Self::SIZES.contains(&self.views().size),
                "a view's side must be from 32 to 2048 pixels",
            ),
            (
                (1..=Self::MOST_EPOCHS).contains(&self.epochs),
                "there must be from 1 to 100,000 epochs",
            ),
            (
                (1..=4096).contains(&self.batch),
                "a batch must hold from 1 to 4096 views",
            ),
            (
                self.lr > 0.0 && self.lr.is_finite(),
                "the learning rate must be above 0, such as 0.001",
            ),
            (
                self.weight_decay.is_valid(),
                "it must be 0 or more, and name only adam, adamw, sgd or rmsprop",
            ),
            (
                self.weights != Start::File("".into()),
                "it must be \"pretrained\", \"none\" or a file",
            ),
            (
                self.folds != Folds::Count(1),
                "there must be 2 folds or more, or 0 for a single split",
            ),
            (
                (16..=8192).contains(&self.landmarks),
                "there must be from 16 to 8192 landmarks",
            ),
            (
                shares.iter().all(|share| (0.0..1.0).contains(share)),
                "it is a share: at least 0, and below 1",
            ),
            (
                self.min_area > 0.0 && self.min_area <= 1.0,
                "it is a share: above 0, and at most 1",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, rule)| Err(rule))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::sources::BUILT_IN;
    use super::*;

    #[test]
    fn built_in_recipes_survive_being_written_out() {
        for (name, _) in BUILT_IN {
            let recipe = Recipe::load(Path::new(name)).unwrap();
            assert_eq!(Recipe::parse(&recipe.to_toml()).unwrap(), recipe);
        }
    }

    #[test]
    fn flags_override_a_file_which_overrides_the_defaults() {
        let overrides = Overrides {
            epochs: Some(3),
            ..Overrides::default()
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "epochs = 9\nlr = 1").unwrap();
        let recipe = Recipe::new(Some(file.path()), &overrides).unwrap();
        assert_eq!(
            recipe,
            Recipe {
                epochs: 3,
                lr: 1.0,
                ..Recipe::default()
            }
        );
    }

    #[test]
    fn size_and_decay_follow_the_architecture_and_the_optimiser() {
        let size = |text| Recipe::parse(text).unwrap().views().size;
        assert_eq!(
            [
                "",
                "arch = 'efficientnet-b3'",
                "arch = 'efficientnet-b3'\nsize = 64"
            ]
            .map(size),
            [224, 300, 64]
        );

        let paper = Recipe::load(Path::new("vgg16-rmsprop")).unwrap();
        let sgd = Recipe {
            optimizer: Optimizer::Sgd,
            ..paper.clone()
        };
        assert_eq!([paper.decay(), sgd.decay()], [0.0, 0.005]);
    }

    #[test]
    fn a_fault_names_its_key_and_its_cure() {
        for (text, expected) in [
            ("Weight-Decay = 0", "the nearest is \"weight_decay\""),
            ("learning_rate = 0.1", "the nearest is \"lr\""),
            ("[training]\nepochs = 2", "remove the line [training]"),
            ("weight_decay = { sdg = 0.1 }", "name only adam"),
            ("epochs = 0", "epochs = 0: there must be from 1"),
            ("lr = nan", "lr = nan: the learning rate must be above 0"),
            ("warmup = 5", "warmup = 5: it is a share"),
            ("batch = \"many\"", "batch = \"many\": invalid type"),
            ("epochs = '3'", "write it without quotes"),
            ("weights = ''", "it must be \"pretrained\""),
            ("optimizer = \"lion\"", "choose from adam"),
            ("seed = 1\nlr = 0,1", "line 2"),
        ] {
            let problem = Recipe::parse(text).unwrap_err();
            assert!(problem.contains(expected), "{problem}");
        }
    }

    #[test]
    fn a_file_from_notepad_is_read_and_its_weights_lie_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{feff}epochs = 4\r\nweights = 'b0.safetensors'\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            std::fs::write(folder.path().join("mine.toml"), bytes).unwrap();
            let recipe = Recipe::load(&folder.path().join("mine.toml")).unwrap();
            assert_eq!(recipe.epochs, 4);
            assert_eq!(
                recipe.weights,
                Start::File(folder.path().join("b0.safetensors"))
            );
        }
    }
}
