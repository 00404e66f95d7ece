//! Tiny collections, a model trained on one, and a way to run the program.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use image::{Rgb, RgbImage};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::Value;
use tempfile::TempDir;

/// Each class has one grain of its own colour. The names are awkward on purpose.
pub const CLASSES: [(&str, [u8; 3]); 3] = [
    ("=jasper & co", [230, 30, 30]),
    ("Olivine", [30, 220, 40]),
    ("蓝晶石", [30, 60, 240]),
];
pub const PHOTO_SIZE: (u32, u32) = (120, 90);
const GRAIN_RADIUS: u32 = 22;

/// Flags for a training whose model need not be any good.
pub const BRIEFLY: &str = "--weights none --size 32 --epochs 1 --tiles 0";

/// A scratch folder to run the program in.
pub struct Desk(TempDir);

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// With `photos/`: two photos each of so many specimens per class.
    pub fn with_photos(specimens: u64) -> Self {
        let desk = Self::new();
        desk.draw_collection("photos", 0, specimens);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    pub fn table(&self, name: &str) -> Vec<HashMap<String, String>> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// Specimens are numbered from `first`, and the same number always gives the same photos.
    pub fn draw_collection(&self, folder: &str, first: u64, specimens: u64) {
        for specimen in first..first + 3 * specimens {
            let class = specimen as usize % 3;
            for frame in 1..=2 {
                let name = format!(
                    "{folder}/{}/sample_{specimen}_PP_{frame}.png",
                    CLASSES[class].0
                );
                self.draw(&name, class, specimen * 2 + frame);
            }
        }
    }

    /// Returns the centre of the grain.
    pub fn draw(&self, name: &str, class: usize, seed: u64) -> (u32, u32) {
        let mut random = Pcg64::seed_from_u64(seed);
        let (width, height) = PHOTO_SIZE;
        let [x, y] =
            [width, height].map(|side| random.random_range(GRAIN_RADIUS..side - GRAIN_RADIUS));
        let matrix: Vec<u8> = (0..width * height)
            .map(|_| random.random_range(40..220))
            .collect();
        let photo = RgbImage::from_fn(width, height, |column, row| {
            Rgb(if in_grain((column, row), (x, y)) {
                CLASSES[class].1
            } else {
                [matrix[(row / 6 * width + column / 6) as usize]; 3]
            })
        });
        self.write(name, []);
        photo.save(self.path(name)).unwrap();
        (x, y)
    }

    /// Photos side by side: a row of digits per row, each a class, or `_` for glass.
    pub fn mosaic(&self, rows: &[&str], seed: u64) -> RgbImage {
        let (width, height) = PHOTO_SIZE;
        let size = (width * rows[0].len() as u32, height * rows.len() as u32);
        let mut mosaic = RgbImage::from_pixel(size.0, size.1, Rgb([240; 3]));
        for (row, y) in rows.iter().zip(0..) {
            for (class, x) in row
                .chars()
                .zip(0..)
                .filter_map(|(it, x)| Some((it.to_digit(3)?, x)))
            {
                self.draw(
                    ".photo.png",
                    class as usize,
                    1000 * seed + u64::from(20 * y + x),
                );
                let photo = image::open(self.path(".photo.png")).unwrap().into_rgb8();
                image::imageops::replace(
                    &mut mosaic,
                    &photo,
                    (x * width).into(),
                    (y * height).into(),
                );
            }
        }
        mosaic
    }

    pub fn save(&self, name: &str, picture: &RgbImage) {
        self.write(name, []);
        picture.save(self.path(name)).unwrap();
    }

    /// Arguments are split at spaces. `MODEL` stands for the run of [`trained`]. Nothing can be
    /// downloaded.
    pub fn command(&self, arguments: &str) -> Command {
        let expand = |word| {
            if word == "MODEL" {
                trained().path("run")
            } else {
                Path::new(word).to_owned()
            }
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_lithoscope"));
        command
            .args(arguments.split(' ').map(expand))
            .current_dir(self.0.path());
        command
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HUB_CACHE", self.path("hub"))
            .env("LITHOSCOPE_CACHE", self.path("cache"));
        command
    }

    #[track_caller]
    fn exits(&self, status: i32, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "{arguments}\n{stdout}\n{stderr}"
        );
        Outcome { stdout, stderr }
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        self.exits(0, arguments)
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, message: &str) {
        assert_contains(&self.exits(1, arguments).stderr, message);
    }

    #[track_caller]
    pub fn is_misuse(&self, arguments: &str, message: &str) {
        assert_contains(&self.exits(2, arguments).stderr, message);
    }
}

impl Outcome {
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// `photos/` of 30 specimens, and `run/`, which has learned them. It is trained once for all tests.
pub fn trained() -> &'static Desk {
    static DESK: LazyLock<Desk> = LazyLock::new(|| {
        let desk = Desk::with_photos(10);
        desk.write(
            "recipe.toml",
            "weights = 'none'\nsize = 64\nmin_area = 0.6\nbatch = 12\nlr = 0.002\nheatmap_layer = 'blocks.1'",
        );
        desk.run("train photos -o run --recipe recipe.toml --epochs 25 --split 6:2:2 --tiles 0");
        desk
    });
    &DESK
}

/// A grain covers 14% of its photo.
pub fn in_grain(pixel: (u32, u32), centre: (u32, u32)) -> bool {
    pixel.0.abs_diff(centre.0).pow(2) + pixel.1.abs_diff(centre.1).pow(2) < GRAIN_RADIUS.pow(2)
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text:.2000}");
}
