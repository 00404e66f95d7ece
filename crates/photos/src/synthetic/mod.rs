//! Synthetic thin sections for the demo and for tests.
//!
//! Every class is the same sandstone: quartz, feldspar and a little pyroxene in calcite cement,
//! varying from specimen to specimen. Only one kind of grain tells the classes apart, so a
//! faithful heatmap has to point at it.

mod grain;
mod mineral;

use std::f32::consts::TAU;
use std::path::{Path, PathBuf};
use std::{fs, io};

use image::codecs::jpeg::JpegEncoder;
use image::{GrayImage, RgbImage};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use grain::Grain;
use mineral::{Colour, Mineral, Optics};

pub const WIDTH: u32 = 384;
pub const HEIGHT: u32 = 288;
/// In alphabetical order, as a collection lists them.
pub const CLASSES: [&str; 4] = [
    "Synthetic biotite sandstone",
    "Synthetic glauconite sandstone",
    "Synthetic glaucophane sandstone",
    "Synthetic ooid sandstone",
];
const TELLTALES: [Mineral; 4] = [
    Mineral::Biotite,
    Mineral::Glauconite,
    Mineral::Glaucophane,
    Mineral::Ooid,
];
const SPECIMENS_PER_CLASS: usize = 20;
const FIELDS_PER_SPECIMEN: usize = 2;

/// One photo of one field of view. A specimen's class is its number modulo the number of classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub specimen: usize,
    pub field: usize,
    pub crossed_polars: bool,
}

pub struct Drawing {
    pub pixels: RgbImage,
    /// 255 on the grains that give the class away, and 0 elsewhere.
    pub telltale: GrayImage,
}

/// The demo's frames, specimen by specimen: any first few specimens are spread over the classes.
pub fn frames() -> Vec<Frame> {
    let fields = |specimen| (0..FIELDS_PER_SPECIMEN).map(move |field| (specimen, field));
    (0..CLASSES.len() * SPECIMENS_PER_CLASS)
        .flat_map(fields)
        .flat_map(|(specimen, field)| {
            [false, true].map(|crossed_polars| Frame {
                specimen,
                field,
                crossed_polars,
            })
        })
        .collect()
}

/// Writes all the [`frames`] into a folder per class.
pub fn write_collection(folder: &Path, seed: u64) -> io::Result<()> {
    (frames().par_iter()).try_for_each(|frame| frame.write(folder, seed))
}

impl Frame {
    /// An index into [`CLASSES`].
    pub fn class(&self) -> usize {
        self.specimen % CLASSES.len()
    }

    /// Its place in the collection's folder.
    pub fn path(&self) -> PathBuf {
        let light = if self.crossed_polars { "XPL" } else { "PPL" };
        let name = format!(
            "synthetic_{:02}_{light}_{}.jpg",
            self.specimen + 1,
            self.field + 1
        );
        Path::new(CLASSES[self.class()]).join(name)
    }

    /// Draws it into the file at its [`path`](Self::path) below `folder`.
    pub fn write(&self, folder: &Path, seed: u64) -> io::Result<()> {
        let mut jpeg = Vec::new();
        let encoder = JpegEncoder::new_with_quality(&mut jpeg, 90);
        self.draw(seed)
            .pixels
            .write_with_encoder(encoder)
            .map_err(io::Error::other)?;
        fs::create_dir_all(folder.join(CLASSES[self.class()]))?;
        fs::write(folder.join(self.path()), jpeg)
    }

    pub fn draw(&self, seed: u64) -> Drawing {
        let stream = |parts: [usize; 2]| {
            let bytes = [seed, parts[0] as u64, parts[1] as u64].map(u64::to_le_bytes);
            Pcg64Mcg::seed_from_u64(xxhash_rust::xxh3::xxh3_64(bytes.as_flattened()))
        };
        let rock = Rock::new(&mut stream([self.specimen, 0]));
        let mut random = stream([self.specimen, self.field + 1]);
        let optics = Optics {
            crossed_polars: self.crossed_polars,
            thickness: rock.thickness,
        };
        let telltale = TELLTALES[self.class()];

        let mut canvas = vec![[0.0; 3]; (WIDTH * HEIGHT) as usize];
        let mut mask = GrayImage::new(WIDTH, HEIGHT);
        for grain in cement(&mut random)
            .iter()
            .chain(&rock.grains(telltale, &mut random))
        {
            grain.paint(optics, |x, y, colour, cover| {
                let pixel = &mut canvas[(y * WIDTH + x) as usize];
                *pixel = mineral::mix(*pixel, colour, cover);
                if cover > 0.5 {
                    mask.get_pixel_mut(x, y).0 = [if grain.mineral == telltale { 255 } else { 0 }];
                }
            });
        }
        Drawing {
            pixels: photograph(&canvas, rock.lamp, &mut random),
            telltale: mask,
        }
    }
}

/// What a specimen's frames share, whatever its class.
struct Rock {
    grain_radius: f32,
    angularity: f32,
    /// The direction along which long grains tend to lie.
    bedding: f32,
    /// Of the slice, relative to the standard 30 µm.
    thickness: f32,
    lamp: Colour,
}

impl Rock {
    fn new(random: &mut impl RngExt) -> Self {
        let (exposure, warmth) = (
            random.random_range(0.9..1.05),
            random.random_range(-0.03..0.06),
        );
        Self {
            grain_radius: random.random_range(13.0..22.0),
            angularity: random.random_range(0.6..1.2),
            bedding: random.random_range(0.0..TAU),
            thickness: random.random_range(0.9..1.2),
            lamp: [
                exposure,
                exposure * (1.0 - 0.3 * warmth),
                exposure * (1.0 - 1.5 * warmth),
            ],
        }
    }

    /// The framework, with the telltale grains last so that nothing covers them.
    fn grains(&self, telltale: Mineral, random: &mut impl RngExt) -> Vec<Grain> {
        const HOSTS: [(Mineral, u32); 6] = [
            (Mineral::Quartz, 62),
            (Mineral::Plagioclase, 15),
            (Mineral::Microcline, 10),
            (Mineral::Chert, 7),
            (Mineral::Pyroxene, 4),
            (Mineral::Opaque, 2),
        ];
        let (width, height) = (WIDTH as f32, HEIGHT as f32);
        let mut grains: Vec<Grain> = Vec::new();
        // One in each quarter of the field, so that any fair crop holds some.
        for quarter in 0..4 {
            let x = ((quarter % 2) as f32 + random.random_range(0.2..0.8)) * width / 2.0;
            let y = ((quarter / 2) as f32 + random.random_range(0.2..0.8)) * height / 2.0;
            let radius = random.random_range(27.0..40.0);
            grains.push(Grain::new(telltale, (x, y), radius, self, random));
        }
        // Large grains first, then ever smaller ones in the gaps.
        const TRIES: usize = 2500;
        for attempt in 0..TRIES {
            let radius = self.grain_radius * (1.25 - 0.9 * attempt as f32 / TRIES as f32);
            let centre = (
                random.random_range(0.0..width),
                random.random_range(0.0..height),
            );
            if grains.iter().all(|grain| grain.leaves_room(centre, radius)) {
                let (mineral, _) = HOSTS
                    .choose_weighted(random, |host| host.1)
                    .expect("weights above zero");
                grains.push(Grain::new(*mineral, centre, radius, self, random));
            }
        }
        grains.reverse();
        grains
    }
}

/// Calcite crystals that overlap enough to fill the field.
fn cement(random: &mut impl RngExt) -> Vec<Grain> {
    const PITCH: u32 = 48;
    let rock = Rock {
        angularity: 1.0,
        ..Rock::new(random)
    };
    let centres =
        (0..=HEIGHT / PITCH).flat_map(|y| (0..=WIDTH / PITCH).map(move |x| (x * PITCH, y * PITCH)));
    let radius = 0.95 * PITCH as f32;
    centres
        .map(|(x, y)| {
            Grain::new(
                Mineral::Calcite,
                (x as f32, y as f32),
                radius,
                &rock,
                random,
            )
        })
        .collect()
}

/// The lamp's tint, darker corners and the sensor's noise.
fn photograph(canvas: &[Colour], lamp: Colour, random: &mut impl RngExt) -> RgbImage {
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| {
        let (across, down) = (
            x as f32 / WIDTH as f32 - 0.5,
            y as f32 / HEIGHT as f32 - 0.5,
        );
        let light = 255.0 * (1.0 - 0.3 * (across * across + down * down));
        let noise = random.random_range(-3.0..3.0);
        let colour = canvas[(y * WIDTH + x) as usize];
        [0, 1, 2]
            .map(|c| (colour[c] * lamp[c] * light + noise) as u8)
            .into()
    })
}
