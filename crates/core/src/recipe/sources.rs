//! From built-in recipes, files and flags to one recipe.

use std::path::Path;

use lithoscope_network::Architecture;
use toml::{Table, Value};

use super::{Overrides, Recipe, Start};
use crate::{Error, Result};

const DEFAULT: &str = include_str!("../../recipes/default.toml");
/// It has every key.
pub(super) const FINE_TUNE: &str = include_str!("../../recipes/fine-tune.toml");
pub(super) const BUILT_IN: [(&str, &str); 6] = [
    ("default", DEFAULT),
    ("thorough", include_str!("../../recipes/thorough.toml")),
    ("fine-tune", FINE_TUNE),
    (
        "efficientnet-tiles",
        include_str!("../../recipes/efficientnet-tiles.toml"),
    ),
    (
        "vgg16-rmsprop",
        include_str!("../../recipes/vgg16-rmsprop.toml"),
    ),
    ("demo", include_str!("../../recipes/demo.toml")),
];

/// The keys that mean nothing to a frozen network.
pub(super) const FINE_TUNING_KEYS: [&str; 16] = [
    "epochs",
    "batch",
    "optimizer",
    "lr",
    "schedule",
    "warmup",
    "momentum",
    "alpha",
    "patience",
    "weight_decay",
    "label_smoothing",
    "dropout",
    "stochastic_depth",
    "min_area",
    "flip",
    "rotate",
];

impl Recipe {
    /// The flags, over the built-in recipe or the file of this name, over `default`; or over
    /// `fine-tune`, where those two ask for fine-tuning.
    pub fn new(name: Option<&Path>, overrides: &Overrides) -> Result<Self> {
        let flags =
            Table::try_from(overrides).map_err(|error| Error::Setting(error.to_string()))?;
        let path = name.unwrap_or(Path::new(""));
        let invalid = |problem| Error::Recipe {
            name: path.display().to_string(),
            problem,
        };
        let text = name.map(read).transpose()?.unwrap_or_default();
        let recipe = Self::parse_under(&text, &flags).map_err(invalid)?;
        let recipe = recipe.anchored(path.parent().unwrap_or(path));
        Ok((recipe.merged(flags).map_err(Error::Setting)?).anchored(Path::new("")))
    }

    /// The built-in recipe of this name, or else the file at this path.
    pub fn load(name: &Path) -> Result<Self> {
        Self::new(Some(name), &Overrides::default())
    }

    /// `flags` have a say in where it starts from, and are not yet applied.
    pub(super) fn parse_under(text: &str, flags: &Table) -> std::result::Result<Self, String> {
        let keys = text.parse::<Table>().map_err(|error| error.to_string())?;
        let start = match asks_for_fine_tuning(|key| flags.get(key).or(keys.get(key))) {
            true => Self::default(),
            false => Self::default().merged(DEFAULT.parse().expect("it is TOML"))?,
        };
        start.merged(keys)
    }

    /// Takes the keys one at a time, so that a fault names its key.
    fn merged(mut self, mut keys: Table) -> std::result::Result<Self, String> {
        // A split that is asked for outranks the folds of the recipe beneath.
        if keys.contains_key("split") {
            keys.entry("folds").or_insert(0.into());
        }
        for (key, value) in keys {
            let mut table = self.table();
            // The one key that may be absent.
            if !table.contains_key(&key) && key != "split_seed" {
                return Err(unknown_key(&key, &value, &table));
            }
            let fault = |problem: &str| format!("{key} = {value}: {problem}");
            table.insert(key.clone(), value.clone());
            let unquoted = value.as_str().and_then(|text| text.parse::<Value>().ok());
            self = table
                .try_into()
                .map_err(|error: toml::de::Error| match unquoted {
                    Some(_) if error.message().starts_with("invalid type") => {
                        fault("write it without quotes")
                    }
                    _ => fault(error.message()),
                })?;
            self.check().map_err(fault)?;
        }
        Ok(self)
    }

    /// Makes the path of the weights absolute, so that a run's recipe works from any folder.
    fn anchored(mut self, folder: &Path) -> Self {
        if let Start::File(file) = &mut self.weights
            && let Ok(absolute) = std::path::absolute(folder.join(&file))
        {
            *file = absolute;
        }
        self
    }
}

fn read(name: &Path) -> Result<String> {
    if let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| name == Path::new(known)) {
        return Ok((*text).to_owned());
    }
    if !name.exists() {
        let known = BUILT_IN.map(|(known, _)| known).join(", ");
        return Err(Error::Recipe {
            name: name.display().to_string(),
            problem: format!("there is no such file, and the built-in recipes are {known}"),
        });
    }
    Ok(encoding_rs::UTF_8
        .decode(&crate::error::read(name)?)
        .0
        .into_owned())
}

/// By naming a network that is fine-tuned; or, naming none, by what only fine-tuning can do.
fn asks_for_fine_tuning<'a>(given: impl Fn(&str) -> Option<&'a Value>) -> bool {
    let text = |key| given(key).and_then(Value::as_str);
    match text("arch").and_then(|name| name.parse::<Architecture>().ok()) {
        Some(arch) => !arch.is_frozen(),
        None => {
            text("weights").is_some_and(|start| Start::from(start.to_owned()) == Start::Random)
                || FINE_TUNING_KEYS.iter().any(|key| given(key).is_some())
        }
    }
}

fn unknown_key(key: &str, value: &Value, known: &Table) -> String {
    if value.is_table() {
        return format!("a recipe has no sections; remove the line [{key}]");
    }
    let spelled = key.to_lowercase().replace("learning_rate", "lr");
    let likeness = |known: &&String| strsim::jaro_winkler(known, &spelled);
    let nearest = known
        .keys()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    format!(
        "there is no key {key:?}; the nearest is {:?}",
        nearest.map_or("", String::as_str)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Folds;

    #[test]
    fn what_is_asked_for_decides_between_a_frozen_network_and_fine_tuning() {
        use Architecture::{Dinov2Base, Dinov2Small, EfficientNetB0, ResNet18};
        let (folds, split) = (Folds::Auto, Folds::Count(0));
        for (file, flags, expected) in [
            ("", "", (Dinov2Small, folds)),
            ("tiles = 0", "weights = 'dino.pth'", (Dinov2Small, folds)),
            ("", "split = '7:3'", (Dinov2Small, split)),
            ("split = '7:3'", "", (Dinov2Small, split)),
            ("", "arch = 'dinov2-base'", (Dinov2Base, folds)),
            ("", "arch = 'resnet-18'", (ResNet18, split)),
            (
                "arch = 'dinov2-base'",
                "arch = 'resnet-18'",
                (ResNet18, split),
            ),
            ("", "epochs = 3", (EfficientNetB0, split)),
            ("weights = 'none'", "", (EfficientNetB0, split)),
        ] {
            let flags: Table = flags.parse().unwrap();
            let recipe = Recipe::parse_under(file, &flags)
                .unwrap()
                .merged(flags)
                .unwrap();
            assert_eq!((recipe.arch, recipe.folds), expected, "{file}");
        }
    }
}
