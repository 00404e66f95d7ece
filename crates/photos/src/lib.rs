//! Photos of rocks, from files to the squares that a network sees.
//!
//! [`find_photos`] lists files and [`Photo::open`] decodes one. A [`Collection`] gives them labels
//! and specimens, and a [`Split`] deals its specimens into parts. [`ViewSettings`] cuts a photo
//! into views for answering, and [`Augmentation`] draws random ones for training. A [`Scan`]
//! and [`drill`] core are too large to be one photo, and are read in [`Windows`].

mod audit;
mod augment;
mod blank;
mod cache;
mod collection;
mod copies;
mod decode;
mod depth;
pub mod drill;
mod error;
mod find;
mod fingerprint;
mod folds;
mod resize;
mod scale;
mod scan;
mod split;
mod surroundings;
mod survey;
pub mod synthetic;
pub mod text;
mod texture;
mod tiles;
mod views;
mod windows;

pub use audit::{Finding, FindingKind, audit};
pub use augment::Augmentation;
pub use blank::{Blank, blanks};
pub use cache::PhotoCache;
pub use collection::{
    AllCorrections, ClassSize, Collection, CollectionSettings, Corrections, Entry, Grouping, Light,
    Magnification, Progress, group_photos, unlabelled_photos,
};
pub use decode::{DecodeError, Format, MAX_PIXELS, Photo};
pub use error::{Error, Unreadable};
pub use find::{Found, OUTPUT_MARK, PHOTO_EXTENSIONS, find_photos};
pub use fingerprint::Fingerprint;
pub use image::RgbImage;
pub use scale::{Microns, PhotoSize, Scale};
pub use scan::{Block, Scan};
pub use split::{Part, Ratios, Split};
pub use surroundings::Surroundings;
pub use tiles::{Flaw, Tile};
pub use views::{Region, Tiling, View, ViewSettings};
pub use windows::{Area, Axis, Windows};
