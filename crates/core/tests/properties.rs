//! What holds for any recipe and any model file. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` search further.

use std::fs;
use std::sync::LazyLock;

use lithoscope_core::explain::Explainer;
use lithoscope_core::{Architecture, Card, Model, Precision, Recipe, Result};
use lithoscope_network::{GraphSettings, Weights};
use lithoscope_photos::{Photo, RgbImage, Tiling, ViewSettings};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;
use tempfile::NamedTempFile;

const TOML_VALUES: &str = "0|1|2|-1|12|64|0.5|1e-50|1e39|nan|inf|4294967296|9223372036854775807|true|\
    ''|'3'|'auto'|'native'|'none'|'quarters'|'sgd'|'lambda'|'dinov2-small'|'vgg-16'|'8:1:1'|'0:0:0'|\
    '1:nan'|'1e308:1e308'|'4294967295:4294967295:1'|[]|[1, 2]|{}|{ sgd = 1 }|2024-01-31|\"|";
const JSON_VALUES: &str = r#"null|0|1|-1|33|4294967295|1e-45|1e39|true|""|"stage2"|"fc"|"quarters"|[]|[0,0]|["a"]|["a","a"]|[0,0,0]|{}"#;

static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let architecture = Architecture::ShuffleNetV2;
    let settings = GraphSettings {
        size: 32,
        ..architecture.settings(2)
    };
    let views = ViewSettings {
        size: 32,
        tiles: Tiling::Whole,
    };
    let card = Card::new(architecture, vec!["a".into(), "b".into()], views);
    let weights = Weights::random(&architecture.graph(&settings).unwrap(), 0);
    let model = Model::new(card, &weights, Precision::Auto).unwrap();
    model.to_bytes().unwrap()
});

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    file
}

fn open(bytes: &[u8]) -> Result<Model> {
    Model::open(file(bytes).path(), Precision::Auto)
}

/// A pointer to each value within.
fn places(value: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|at: u8| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(key, it)| {
        places(it)
            .into_iter()
            .map(move |rest| format!("/{key}{rest}"))
    };
    inner
        .into_iter()
        .flat_map(below)
        .chain([String::new()])
        .collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_recipe_is_refused_or_survives_being_written_out(
        lines in vec((any::<Index>(), select(Vec::from_iter(TOML_VALUES.split('|')))), 1..3),
    ) {
        let every_key = Recipe::default().to_toml() + "landmarks = 0\nsplit_seed = 0\nother = 0";
        let keys = Vec::from_iter(every_key.lines().filter_map(|line| Some(line.split_once('=')?.0)));
        let text = String::from_iter(lines.iter().map(|(key, value)| format!("{}= {value}\n", key.get(&keys))));
        if let Ok(recipe) = Recipe::load(file(text).path()) {
            let again = Recipe::load(file(recipe.to_toml()).path()).unwrap();
            prop_assert_eq!(again.to_toml(), recipe.to_toml());
            prop_assert!(recipe.lr > 0.0 && (recipe.decay() as f32).is_finite());
        }
    }

    #[test]
    fn a_model_that_is_cut_short_or_has_a_wrong_bit_is_refused_or_unharmed(
        at in any::<Index>(),
        within in select(&[8, 600, 30_000, usize::MAX]),
        bit in 0..9u32,
    ) {
        let (mut bytes, at) = (MODEL.clone(), at.index(within.min(MODEL.len())));
        match 1u8.checked_shl(bit) {
            Some(mask) => bytes[at] ^= mask,
            None => bytes.truncate(at),
        }
        if let Ok(model) = open(&bytes) {
            prop_assert!(model.to_bytes().unwrap() == *MODEL);
        }
    }

    #[test]
    fn a_model_with_any_description_is_refused_or_answers(
        at in any::<Index>(),
        value in select(Vec::from_iter(JSON_VALUES.split('|'))),
    ) {
        let (weights, card) = (Weights::from_safetensors(&MODEL).unwrap(), Weights::metadata(&MODEL).unwrap());
        let mut card: Value = serde_json::from_str(&card.unwrap()).unwrap();
        let place = at.get(&places(&card)).clone();
        *card.pointer_mut(&place).unwrap() = serde_json::from_str(value).unwrap();
        let Ok(model) = open(&weights.to_safetensors(&card.to_string()).unwrap()) else {
            return Ok(());
        };
        let pixels = RgbImage::from_fn(40, 30, |x, y| [6 * x as u8, 8 * y as u8, 0].into());
        let photo = Photo::from_pixels(pixels, 72).unwrap();
        if let Ok(evidence) = Explainer::new(&model, None).and_then(|it| it.examine(&photo)) {
            let probabilities = evidence.response.probabilities;
            prop_assert_eq!(probabilities.len(), model.card().classes.len());
            prop_assert!((probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-4);
        }
    }
}
