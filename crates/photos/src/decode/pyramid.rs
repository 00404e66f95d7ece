//! A TIFF that stays on disk, and is read by tiles or strips at any of its levels.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use image::{Rgb, RgbImage};
use rayon::prelude::*;
use tiff::decoder::{ChunkType, Decoder, DecodingResult};
use tiff::tags::Tag;

use super::raster::white_by_range;
use super::tiff::{Coding, PALETTE, read_chunk};
use super::{DecodeError, check_size, microns};
use crate::windows::copy;
use crate::{Area, Microns};

const MOST_CHUNK_PIXELS: u64 = 16 << 20;
const MOST_LEVELS: usize = 32;
/// So many chunks tell the depth of 16-bit samples, which must be one for the whole image.
const SAMPLED_CHUNKS: u32 = 32;

type Reader = Decoder<Redirected>;

pub(crate) struct Pyramid {
    file: PathBuf,
    pub microns: Option<Microns>,
    coding: Coding,
    /// The finest first.
    levels: Vec<Level>,
}

struct Level {
    directory: u64,
    size: (u32, u32),
    chunk: (u32, u32),
    /// Scanners store nothing for a tile that they did not scan.
    chunk_bytes: Vec<u64>,
}

impl Pyramid {
    /// `None` for a file that can only be decoded whole.
    pub fn open(file: &Path) -> Result<Option<Self>, DecodeError> {
        let mut reader = Redirected::open(file, None)?;
        let finest = Level::of(&mut reader)?;
        if !finest.has_small_chunks()
            || reader.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(PALETTE)
            || reader.get_tag_u32(Tag::Orientation).unwrap_or(1) != 1
        {
            return check_size(finest.size).map(|_| None);
        }
        let mut coding = Coding::read(&mut reader)?;
        if coding.colour.bit_depth() == 16 && coding.white.is_none() {
            coding.white = Some(finest.white(&mut reader)?);
        }
        let microns = microns::of_tiff(&mut reader);

        // OME hangs its levels below the first image; others put them after it, among their labels.
        let below = reader.find_tag(Tag::SubIfd).ok().flatten();
        let below = below.and_then(|pointers| pointers.into_ifd_vec().ok());
        let mut directories = Vec::from_iter(below.into_iter().flatten().map(|it| it.0));
        while directories.len() < MOST_LEVELS && reader.more_images() && reader.next_image().is_ok()
        {
            directories.extend(reader.ifd_pointer().map(|it| it.0));
        }
        let reduction = |&directory: &u64| {
            let mut reader = Redirected::open(file, Some(directory)).ok()?;
            let level = Level::of(&mut reader).ok()?;
            let is_alike = reader.get_chunk_type() == ChunkType::Tile
                && reader.colortype().ok()? == coding.colour;
            (is_alike && level.has_small_chunks() && level.reduces(&finest)).then_some(level)
        };
        let mut levels = Vec::from_iter(directories.iter().take(MOST_LEVELS).filter_map(reduction));
        levels.push(finest);
        levels.sort_by_key(|level| std::cmp::Reverse(level.size));
        Ok(Some(Self {
            file: file.to_owned(),
            microns,
            coding,
            levels,
        }))
    }

    pub fn size(&self) -> (u32, u32) {
        self.levels[0].size
    }

    /// The size of the coarsest level that is at least this share of the finest.
    pub fn level(&self, share: f64) -> (u32, u32) {
        let sizes = self.levels.iter().map(|level| level.size);
        let mut enough = sizes.filter(|size| f64::from(size.0) >= share * f64::from(self.size().0));
        enough.next_back().unwrap_or(self.size())
    }

    /// An area of the level of this size.
    pub fn read(&self, size: (u32, u32), area: &Area) -> Result<RgbImage, DecodeError> {
        let level = self.levels.iter().find(|level| level.size == size);
        let level = level.expect("the size is a level's");
        let (width, height) = level.chunk;
        let columns = area.x.start / width..area.x.end.div_ceil(width);
        let rows = area.y.start / height..area.y.end.div_ceil(height);
        let chunks = Vec::from_iter(rows.flat_map(|y| columns.clone().map(move |x| (x, y))));
        let (across, down) = area.size();
        let pixels = Mutex::new(RgbImage::from_pixel(across, down, Rgb([255; 3])));
        let share = chunks.len().div_ceil(rayon::current_num_threads());
        chunks.par_chunks(share).try_for_each(|chunks| {
            let mut reader = Redirected::open(&self.file, Some(level.directory))?;
            for &(x, y) in chunks {
                let index = y * size.0.div_ceil(width) + x;
                let Some((stored, planes)) = level.chunk(&mut reader, index)? else {
                    continue;
                };
                let chunk_size = reader.chunk_data_dimensions(index);
                let raster = self.coding.raster(stored, planes, chunk_size)?;
                let chunk = raster.into_srgb(|pixels| pixels)?;
                let place = Area {
                    x: x * width..x * width + chunk_size.0,
                    y: y * height..y * height + chunk_size.1,
                };
                let mut pixels = pixels.lock().unwrap_or_else(PoisonError::into_inner);
                copy((&chunk, &place), (&mut pixels, area));
            }
            Ok::<_, DecodeError>(())
        })?;
        Ok(pixels.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Level {
    fn of(reader: &mut Reader) -> Result<Self, DecodeError> {
        let (size, chunk) = (reader.dimensions()?, reader.chunk_dimensions());
        let (counts, chunk) = match reader.get_chunk_type() {
            ChunkType::Tile => (Tag::TileByteCounts, chunk),
            ChunkType::Strip => (Tag::StripByteCounts, (chunk.0, chunk.1.min(size.1))),
        };
        Ok(Self {
            directory: reader.ifd_pointer().ok_or(DecodeError::Truncated)?.0,
            size,
            chunk,
            chunk_bytes: reader.get_tag_u64_vec(counts)?,
        })
    }

    fn has_small_chunks(&self) -> bool {
        (1..=MOST_CHUNK_PIXELS).contains(&Area::whole(self.chunk).pixels())
    }

    fn reduces(&self, finest: &Self) -> bool {
        let share = f64::from(self.size.0) / f64::from(finest.size.0);
        share < 0.9 && (share * f64::from(finest.size.1) - f64::from(self.size.1)).abs() <= 2.0
    }

    /// Its samples and how many planes they lie in, unless it is absent.
    fn chunk(
        &self,
        reader: &mut Reader,
        index: u32,
    ) -> Result<Option<(DecodingResult, usize)>, DecodeError> {
        let is_stored = self.chunk_bytes.get(index as usize) != Some(&0);
        is_stored.then(|| read_chunk(reader, index)).transpose()
    }

    fn white(&self, reader: &mut Reader) -> Result<u16, DecodeError> {
        let count = self.size.0.div_ceil(self.chunk.0) * self.size.1.div_ceil(self.chunk.1);
        let mut is_used = vec![false; 1 << 16];
        for index in (0..count).step_by(count.div_ceil(SAMPLED_CHUNKS) as usize) {
            if let Some((DecodingResult::U16(samples), _)) = self.chunk(reader, index)? {
                (samples.iter()).for_each(|&sample| is_used[usize::from(sample)] = true);
            }
        }
        let levels = (0..=u16::MAX).filter(|&level| is_used[usize::from(level)]);
        Ok(white_by_range(levels))
    }
}

/// A file whose header points at a directory of our choice: the `tiff` crate opens no other way
/// to one that hangs below another.
struct Redirected {
    header: Cursor<Vec<u8>>,
    file: BufReader<File>,
}

impl Redirected {
    fn open(file: &Path, directory: Option<u64>) -> Result<Reader, DecodeError> {
        let (mut file, mut header) = (BufReader::new(File::open(file)?), vec![0; 16]);
        file.read_exact(&mut header)
            .or(Err(DecodeError::Truncated))?;
        let width = if header[2..4].contains(&43) { 8 } else { 4 };
        header.truncate(2 * width);
        if let Some(directory) = directory {
            header[width..].copy_from_slice(&directory.to_le_bytes()[..width]);
            if header.starts_with(b"MM") {
                header[width..].reverse();
            }
        }
        let header = Cursor::new(header);
        Ok(Decoder::new(Self { header, file })?)
    }
}

impl Read for Redirected {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.header.read(buffer)? {
            0 => self.file.read(buffer),
            count => Ok(count),
        }
    }
}

impl Seek for Redirected {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
