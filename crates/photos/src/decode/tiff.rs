//! TIFF and BigTIFF: the first image of the file, in strips or tiles.

use std::borrow::Cow;
use std::io::{Cursor, Read, Seek};

use tiff::decoder::{ChunkType, Decoder, DecodingResult, Limits, TiffCodingUnit};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use super::raster::{Channels, Raster, narrow};
use super::{DecodeError, camera, check_size, microns, orientation};

const PREVIEW: u32 = 1;
pub(super) const PALETTE: u16 = 3;
const BLACK_IS_ZERO: u8 = 1;
const PREMULTIPLIED_ALPHA: u16 = 1;
const ALPHA: u16 = 2;

type Reader<'a> = Decoder<Cursor<&'a [u8]>>;

pub(super) fn decode(bytes: &[u8]) -> Result<Raster, DecodeError> {
    let mut tags = Decoder::new(Cursor::new(bytes))?;
    let size = check_size(tags.dimensions()?)?;
    if tags
        .get_tag_u32(Tag::NewSubfileType)
        .is_ok_and(|kind| kind & PREVIEW != 0)
        && tags.get_tag(Tag::SubIfd).is_ok()
    {
        return Err(DecodeError::Unsupported("it is a camera's raw file".into()));
    }
    let mut readable = Cow::Borrowed(bytes);
    let mut palette = None;
    if tags.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(PALETTE) {
        palette = Some(tags.get_tag_u16_vec(Tag::ColorMap)?);
        relabel_as_grey(&mut tags, readable.to_mut())
            .ok_or_else(|| DecodeError::Damaged("its directory is out of place".into()))?;
    }

    let mut limits = Limits::default();
    // Four channels of f32, and no more: the size has been checked, but not the channel count.
    limits.decoding_buffer_size = limits
        .decoding_buffer_size
        .max(16 * size.0 as usize * size.1 as usize);
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(bytes.len());
    let mut reader = Decoder::new(Cursor::new(&*readable))?.with_limits(limits.clone());
    let coding = Coding {
        palette,
        ..Coding::read(&mut reader)?
    };
    let mut stored = DecodingResult::U8(Vec::new());
    let layout = reader.image_buffer_layout()?;
    if layout.planes > 1 && reader.get_chunk_type() == ChunkType::Tile {
        stored.resize_to(&layout, &limits)?;
        read_planar_tiles(&mut reader, size, stored.as_buffer(0).as_bytes_mut())?;
    } else {
        reader.read_image_to_buffer(&mut stored)?;
    }
    let has_exif = tags
        .find_tag(Tag::ExifDirectory)
        .is_ok_and(|tag| tag.is_some());
    Ok(Raster {
        orientation: orientation(tags.get_tag_u32(Tag::Orientation).unwrap_or(1)),
        shot: has_exif.then(|| camera::read(bytes)?.1).flatten(),
        microns: microns::of_tiff(&mut tags),
        ..coding.raster(stored, layout.planes, size)?
    })
}

/// The samples of a tile or a strip, and how many planes they lie in.
pub(super) fn read_chunk(
    reader: &mut Decoder<impl Read + Seek>,
    index: u32,
) -> Result<(DecodingResult, usize), DecodeError> {
    let mut layout = reader.image_coding_unit_layout(TiffCodingUnit(index))?;
    if layout.planes > 1 && reader.get_chunk_type() == ChunkType::Tile {
        // After the first plane, `tiff` 0.11 writes out the padding below the image too.
        let rows = reader.chunk_dimensions().1 as usize;
        layout.complete_len += layout.row_stride.map_or(0, usize::from) * rows;
    }
    let mut stored = DecodingResult::U8(Vec::new());
    stored.resize_to(&layout, &Limits::default())?;
    reader.read_coding_unit_bytes(TiffCodingUnit(index), stored.as_buffer(0).as_bytes_mut())?;
    Ok((stored, layout.planes))
}

/// One by one, or that padding would land in the next plane.
fn read_planar_tiles(
    reader: &mut Reader,
    size: (u32, u32),
    image: &mut [u8],
) -> Result<(), DecodeError> {
    let pair = |(x, y): (u32, u32)| (x as usize, y as usize);
    let ((width, height), tile) = (pair(size), pair(reader.chunk_dimensions()));
    let (bytes, across) = (
        usize::from(reader.colortype()?.bit_depth() / 8),
        width.div_ceil(tile.0),
    );
    for index in 0..across * height.div_ceil(tile.1) {
        let (mut stored, planes) = read_chunk(reader, index as u32)?;
        let (columns, rows) = pair(reader.chunk_data_dimensions(index as u32));
        let (left, top) = (index % across * tile.0, index / across * tile.1);
        let (samples, run) = (stored.as_buffer(0), columns * bytes);
        for line in 0..planes * rows {
            let start = ((line / rows * height + top + line % rows) * width + left) * bytes;
            image[start..][..run].copy_from_slice(&samples.as_bytes()[line * run..][..run]);
        }
    }
    Ok(())
}

/// What an image's tags say of its samples.
pub(super) struct Coding {
    pub colour: ColorType,
    /// The brightest level of 16-bit samples, where it is known.
    pub white: Option<u16>,
    extra: Option<u16>,
    palette: Option<Vec<u16>>,
    profile: Option<Vec<u8>>,
}

impl Coding {
    pub fn read(tags: &mut Decoder<impl Read + Seek>) -> Result<Self, DecodeError> {
        let colour = tags.colortype()?;
        let description = tags.get_tag_ascii_string(Tag::ImageDescription);
        if colour.num_samples() == 1 && description.is_ok_and(|it| it.contains("SizeC=\"3\"")) {
            let problem = "its three channels lie in separate pages";
            return Err(DecodeError::Unsupported(problem.into()));
        }
        // The tag states a depth only if it is one: some writers put the frame's own maximum there.
        let most = tags.find_tag_unsigned_vec::<u16>(Tag::MaxSampleValue);
        let white = (most.ok().flatten())
            .and_then(|most| most.into_iter().max())
            .filter(|&most| most >= 255 && (u32::from(most) + 1).is_power_of_two());
        Ok(Self {
            colour,
            white: white.or(matches!(colour, ColorType::CMYK(_)).then_some(u16::MAX)),
            extra: tags
                .find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?
                .and_then(|kinds| kinds.first().copied()),
            palette: None,
            profile: tags
                .find_tag(Tag::IccProfile)?
                .and_then(|profile| profile.into_u8_vec().ok()),
        })
    }

    /// Of the whole image, or of one tile or strip.
    pub fn raster(
        &self,
        stored: DecodingResult,
        planes: usize,
        size: (u32, u32),
    ) -> Result<Raster, DecodeError> {
        let Self { colour, extra, .. } = *self;
        let (mut samples, guessed_bits) = self.samples(stored, planes, size)?;
        let channels = match (colour, &self.palette) {
            (ColorType::Gray(bits), Some(palette)) => {
                samples = look_up(&samples, bits, palette)?;
                Channels::Rgb
            }
            (ColorType::YCbCr(_), _) => {
                samples.as_chunks_mut().0.iter_mut().for_each(ycbcr_to_rgb);
                Channels::Rgb
            }
            (ColorType::CMYK(_), _) => Channels::Cmyk,
            (ColorType::Lab(_) | ColorType::CMYKA(_), _) => {
                return Err(DecodeError::Unsupported(format!(
                    "its colours are {colour:?}"
                )));
            }
            (ColorType::Multiband { num_samples, .. }, _)
                if num_samples != 3 && !matches!(extra, Some(ALPHA | PREMULTIPLIED_ALPHA)) =>
            {
                return Err(DecodeError::Unsupported(format!(
                    "it has {num_samples} bands"
                )));
            }
            _ => Channels::by_count(colour.num_samples().into())?,
        };
        if extra == Some(PREMULTIPLIED_ALPHA) {
            samples
                .chunks_exact_mut(colour.num_samples().into())
                .for_each(unmultiply);
        }
        Ok(Raster {
            profile: self.profile.clone(),
            guessed_bits,
            ..Raster::new(size, channels, samples)
        })
    }

    /// Interleaved samples from 0 to 255, whatever their depth and layout in the file, and any
    /// depth that had to be guessed.
    fn samples(
        &self,
        stored: DecodingResult,
        planes: usize,
        size: (u32, u32),
    ) -> Result<(Vec<u8>, Option<u32>), DecodeError> {
        let colour = self.colour;
        let (channels, bits) = (usize::from(colour.num_samples()), colour.bit_depth());
        let pixels = size.0 as usize * size.1 as usize;
        let samples = match stored {
            DecodingResult::U8(samples) if bits == 8 => {
                interleave(samples, planes, channels, pixels)?
            }
            DecodingResult::U8(packed) if channels == 1 && 8 % bits == 0 => {
                unpack(&packed, bits, size.0 as usize)
            }
            DecodingResult::U16(samples) if bits == 16 => {
                let samples = interleave(samples, planes, channels, pixels)?;
                return Ok(narrow(&samples, channels, self.white));
            }
            DecodingResult::F32(samples) if samples.iter().all(|&sample| sample <= 2.0) => {
                let samples = samples
                    .iter()
                    .map(|sample| (sample * 255.0 + 0.5) as u8)
                    .collect();
                interleave(samples, planes, channels, pixels)?
            }
            _ => {
                return Err(DecodeError::Unsupported(format!(
                    "its samples are {colour:?}"
                )));
            }
        };
        Ok((samples, None))
    }
}

fn interleave<T: Copy>(
    samples: Vec<T>,
    planes: usize,
    channels: usize,
    pixels: usize,
) -> Result<Vec<T>, DecodeError> {
    if samples.len() < channels * pixels {
        return Err(DecodeError::Truncated);
    }
    if planes == 1 {
        return Ok(samples);
    }
    let samples = &samples;
    Ok((0..pixels)
        .flat_map(|pixel| (0..channels).map(move |plane| samples[plane * pixels + pixel]))
        .collect())
}

/// Spreads samples of 1, 2 or 4 bits over whole bytes. Each row starts on a byte.
fn unpack(packed: &[u8], bits: u8, width: usize) -> Vec<u8> {
    let (most, bits) = ((1 << bits) - 1, usize::from(bits));
    let sample =
        move |row: &[u8], x: usize| (row[x * bits / 8] >> (8 - bits - x * bits % 8)) & most;
    packed
        .chunks_exact((width * bits).div_ceil(8))
        .flat_map(|row| (0..width).map(move |x| sample(row, x) * (255 / most)))
        .collect()
}

/// The `tiff` crate reads no palettes, but it does read the same samples as grey levels.
fn relabel_as_grey(tags: &mut Reader, file: &mut [u8]) -> Option<()> {
    let is_big_tiff = file[2..4].contains(&43);
    let (count_bytes, entry_bytes, value_at) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let first_entry = usize::try_from(tags.ifd_pointer()?.0).ok()? + count_bytes;
    let wanted = Tag::PhotometricInterpretation.to_u16();
    let wanted = match tags.byte_order() {
        ByteOrder::LittleEndian => wanted.to_le_bytes(),
        ByteOrder::BigEndian => wanted.to_be_bytes(),
    };
    let mut entries = file.get_mut(first_entry..)?.chunks_exact_mut(entry_bytes);
    let value = &mut entries.find(|entry| entry.starts_with(&wanted))?[value_at..];
    *value.iter_mut().find(|byte| u16::from(**byte) == PALETTE)? = BLACK_IS_ZERO;
    Some(())
}

/// `palette` lists every red, then every green, then every blue.
fn look_up(levels: &[u8], bits: u8, palette: &[u16]) -> Result<Vec<u8>, DecodeError> {
    let count = palette.len() / 3;
    if bits > 8 || count != 1 << bits {
        return Err(DecodeError::Unsupported(format!(
            "its palette has {count} colours"
        )));
    }
    // Some writers fill only the low byte of each entry.
    let shift = if palette.iter().all(|&entry| entry < 256) {
        0
    } else {
        8
    };
    let colour = |&level: &u8| {
        let index = usize::from(level >> (8 - bits));
        [0, 1, 2].map(|channel| (palette[channel * count + index] >> shift) as u8)
    };
    Ok(levels.iter().flat_map(colour).collect())
}

fn ycbcr_to_rgb(pixel: &mut [u8; 3]) {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    *pixel = [
        1.402 * red,
        -0.344_136 * blue - 0.714_136 * red,
        1.772 * blue,
    ]
    .map(|chroma| (luma + chroma + 0.5) as u8);
}

fn unmultiply(pixel: &mut [u8]) {
    if let [colours @ .., alpha @ 1..=255] = pixel {
        for colour in colours {
            *colour = (f32::from(*colour) * 255.0 / f32::from(*alpha) + 0.5) as u8;
        }
    }
}

impl From<TiffError> for DecodeError {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                Self::Truncated
            }
            TiffError::UnsupportedError(error) => Self::Unsupported(error.to_string()),
            error => Self::Damaged(error.to_string()),
        }
    }
}
