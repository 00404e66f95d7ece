//! Photos of rocks, from files to the squares that a network sees.
//!
//! [`find_photos`] lists files and [`Photo::open`] decodes one. A [`Collection`] gives them labels
//! and specimens, and a [`Split`] deals its specimens into parts. [`ViewSettings`] cuts a photo
//! into views for answering, and [`Augmentation`] draws random ones for training.

mod audit;
mod augment;
mod cache;
mod collection;
mod copies;
mod decode;
mod error;
mod find;
mod fingerprint;
mod folds;
mod resize;
mod split;
mod surroundings;
mod survey;
pub mod synthetic;
pub mod text;
mod texture;
mod tiles;
mod views;

pub use audit::{Finding, FindingKind, audit};
pub use augment::Augmentation;
pub use cache::PhotoCache;
pub use collection::{
    ClassSize, Collection, CollectionSettings, Corrections, Entry, Grouping, Light, Magnification,
    Progress, group_photos, unlabelled_photos,
};
pub use decode::{DecodeError, Format, MAX_PIXELS, Photo};
pub use error::{Error, Unreadable};
pub use find::{Found, OUTPUT_MARK, PHOTO_EXTENSIONS, find_photos};
pub use fingerprint::Fingerprint;
pub use image::RgbImage;
pub use split::{Part, Ratios, Split};
pub use surroundings::Surroundings;
pub use tiles::{Flaw, Tile};
pub use views::{Region, Tiling, View, ViewSettings};
