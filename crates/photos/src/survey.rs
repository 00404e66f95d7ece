//! What is kept of each photo of a collection once its pixels are gone.

use crate::decode::Shot;
use crate::resize::{grey, resized_grey};
use crate::texture::{Border, Texture};
use crate::{Fingerprint, Format, Microns, Photo, fingerprint};

/// The side of a [`Survey::miniature`].
pub(crate) const MINIATURE: usize = 2 * fingerprint::SIDE;

#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub full_size: (u32, u32),
    pub format: Format,
    pub microns: Option<Microns>,
    pub shot: Option<Shot>,
    pub guessed_bits: Option<u32>,
    pub border: Border,
    pub is_blurred: bool,
    /// The photo in grey, squeezed into a small square.
    pub miniature: Vec<u8>,
}

pub(crate) fn survey(photo: &Photo) -> (Fingerprint, Survey) {
    let grey = grey(&photo.pixels);
    let texture = Texture::new(&photo.pixels, &grey);
    let miniature = resized_grey(&grey, (MINIATURE as u32, MINIATURE as u32)).into_raw();
    let levels: Vec<f32> = (0..fingerprint::SIDE.pow(2))
        .map(|cell| 2 * (cell / fingerprint::SIDE * MINIATURE + cell % fingerprint::SIDE))
        .map(|at| [0, 1, MINIATURE, MINIATURE + 1].map(|step| f32::from(miniature[at + step])))
        .map(|four| four.iter().sum::<f32>() / 4.0)
        .collect();
    let survey = Survey {
        full_size: photo.full_size,
        format: photo.format,
        microns: photo.microns,
        shot: photo.shot,
        guessed_bits: photo.guessed_bits,
        border: texture.border,
        is_blurred: texture.is_blurred(),
        miniature,
    };
    (Fingerprint::new(photo.digest, &levels), survey)
}
