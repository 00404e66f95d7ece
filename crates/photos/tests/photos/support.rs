//! Drawn photos in a scratch folder.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;
use std::ops::ControlFlow;
use std::path::PathBuf;

use image::{ImageFormat, Rgb, RgbImage};
use lithoscope_photos::{Collection, CollectionSettings, Entry, Error, Photo, PhotoCache};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tempfile::TempDir;

/// Sharp grains of random tones. No two seeds give copies of one picture.
pub fn rock(seed: u64, (width, height): (u32, u32)) -> RgbImage {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let tones: Vec<u8> = (0..(width / 3 + 1) * (height / 3 + 1))
        .map(|_| random.random_range(50..200))
        .collect();
    RgbImage::from_fn(width, height, |x, y| {
        let tone = tones[(y / 3 * (width / 3 + 1) + x / 3) as usize];
        Rgb([tone + 20, tone, tone - 20])
    })
}

pub fn encode(picture: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn photo(picture: &RgbImage) -> Photo {
    Photo::decode(&encode(picture, ImageFormat::Bmp), u32::MAX).unwrap()
}

pub fn mean_difference(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter()
        .zip(b)
        .map(|(a, b)| f64::from(a.abs_diff(*b)))
        .sum::<f64>()
        / a.len() as f64
}

/// Every name that a pattern stands for: `a{1,2}_{x,y}` gives four, and `{1..3}` three.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else {
        return vec![pattern.to_owned()];
    };
    let (choices, after) = rest.split_once('}').unwrap();
    let choices: Vec<String> = match choices.split_once("..") {
        Some((first, last)) => (first.parse::<u32>().unwrap()..=last.parse().unwrap())
            .map(|n| n.to_string())
            .collect(),
        None => choices.split(',').map(str::to_owned).collect(),
    };
    choices
        .iter()
        .flat_map(|choice| expand(&format!("{before}{choice}{after}")))
        .collect()
}

pub struct Shelf(TempDir);

impl Shelf {
    /// With a different small photo under each name of the patterns. Whatever its name, it is a BMP.
    pub fn with(patterns: &[&str]) -> Self {
        let shelf = Self(TempDir::new().unwrap());
        for (seed, name) in (0..).zip(patterns.iter().flat_map(|pattern| expand(pattern))) {
            shelf.write(&name, encode(&rock(seed, (32, 24)), ImageFormat::Bmp));
        }
        shelf
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("rocks").join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// In the format that the name's extension stands for.
    pub fn save(&self, name: &str, picture: &RgbImage) {
        self.write(name, encode(picture, ImageFormat::from_path(name).unwrap()));
    }

    pub fn read_from(
        &self,
        paths: &[&str],
        settings: CollectionSettings,
    ) -> Result<Collection, Error> {
        let paths: Vec<PathBuf> = paths.iter().map(|name| self.path(name)).collect();
        Collection::read(&paths, &settings, &PhotoCache::new(504, 0), &|_, _| {
            ControlFlow::Continue(())
        })
    }

    pub fn read_with(&self, settings: CollectionSettings) -> Collection {
        self.read_from(&[""], settings).unwrap()
    }

    pub fn read(&self) -> Collection {
        self.read_with(CollectionSettings::default())
    }

    pub fn refusal(&self, settings: CollectionSettings) -> String {
        self.read_from(&[""], settings)
            .map(|collection| collection.notes)
            .unwrap_err()
            .to_string()
    }
}

pub fn level(level: &str) -> CollectionSettings {
    CollectionSettings {
        level: Some(level.to_owned()),
        ..Default::default()
    }
}

pub fn specimen(rule: &str) -> CollectionSettings {
    CollectionSettings {
        specimen: Some(rule.to_owned()),
        ..Default::default()
    }
}

pub fn entry<'a>(collection: &'a Collection, name: &str) -> &'a Entry {
    collection
        .entries
        .iter()
        .find(|entry| entry.file.ends_with(name))
        .unwrap_or_else(|| panic!("no {name}"))
}

pub fn class_of<'a>(collection: &'a Collection, name: &str) -> &'a str {
    &collection.classes[entry(collection, name).class]
}

pub fn file_names<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<&'a str> {
    files
        .into_iter()
        .map(|file| file.file_name().unwrap().to_str().unwrap())
        .collect()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
