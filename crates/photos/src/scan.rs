//! An image that may be too large for memory, read a block of windows at a time.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use fast_image_resize::FilterType;
use image::RgbImage;

use crate::decode::Pyramid;
use crate::resize::{resized, scaled};
use crate::windows::copy;
use crate::{Area, DecodeError, Format, Microns, Photo, Region, Unreadable, Windows};

/// What is held at once, unless one window is larger.
const BLOCK_PIXELS: u64 = 32 << 20;
const MOST_WINDOW_PIXELS: u64 = 150_000_000;

pub struct Scan {
    file: PathBuf,
    /// Upright, at its finest.
    pub size: (u32, u32),
    pub microns: Option<Microns>,
    source: Source,
}

enum Source {
    Memory(RgbImage),
    Tiff(Pyramid),
}

/// Some neighbouring windows, and the pixels under them.
pub struct Block<'a> {
    pub windows: Vec<usize>,
    layout: Windows,
    pixels: Cow<'a, RgbImage>,
    /// The size of the level that was read, and the block's part of it.
    level: (u32, u32),
    area: Area,
}

impl Scan {
    /// A TIFF in tiles or strips stays on disk; any other image is decoded whole.
    pub fn open(file: &Path) -> Result<Self, Unreadable> {
        let pyramid = match Format::of_file(file) {
            Some(Format::Tiff) => Pyramid::open(file).map_err(|cause| cause.of(file))?,
            _ => None,
        };
        let (size, microns, source) = match pyramid {
            Some(pyramid) => (pyramid.size(), pyramid.microns, Source::Tiff(pyramid)),
            None => {
                let photo = Photo::open(file, u32::MAX)?;
                (photo.full_size, photo.microns, Source::Memory(photo.pixels))
            }
        };
        Ok(Self {
            file: file.to_owned(),
            size,
            microns,
            source,
        })
    }

    pub fn from_pixels(pixels: RgbImage) -> Self {
        Self {
            file: PathBuf::new(),
            size: pixels.dimensions(),
            microns: None,
            source: Source::Memory(pixels),
        }
    }

    /// A black picture of its shape, for blocks to be drawn into.
    pub fn canvas(&self, max_side: u32) -> RgbImage {
        let scale = f64::from(max_side) / f64::from(self.size.0.max(self.size.1));
        let (width, height) = scaled(self.size, scale.min(1.0));
        RgbImage::new(width, height)
    }

    /// Every window once, from the coarsest level that leaves it `min_side` pixels each way.
    pub fn blocks(
        &self,
        layout: Windows,
        min_side: u32,
    ) -> impl Iterator<Item = Result<Block<'_>, Unreadable>> {
        let Windows { across, down } = layout;
        let shrinking = f64::from(min_side) / f64::from(across.window.min(down.window));
        let (level, budget) = match &self.source {
            Source::Memory(_) => (self.size, u64::MAX),
            Source::Tiff(pyramid) => {
                let level = pyramid.level(shrinking);
                (
                    level,
                    BLOCK_PIXELS * u64::from(self.size.0 / level.0).pow(2),
                )
            }
        };
        // Whole rows if they fit, since a strip is decoded from end to end.
        let columns = across.within(budget / u64::from(down.window));
        let rows = down.within(budget / u64::from(across.span(columns - 1).end));
        let lefts = move |top| {
            (0..across.windows())
                .step_by(columns)
                .map(move |x| (x, top))
        };
        let corners = (0..down.windows()).step_by(rows).flat_map(lefts);
        corners.map(move |(left, top)| {
            let row = |row: usize| {
                (left..across.windows().min(left + columns))
                    .map(move |x| row * across.windows() + x)
            };
            let windows = Vec::from_iter((top..down.windows().min(top + rows)).flat_map(row));
            (self.read(layout, windows, level)).map_err(|cause| cause.of(&self.file))
        })
    }

    fn read(
        &self,
        layout: Windows,
        windows: Vec<usize>,
        level: (u32, u32),
    ) -> Result<Block<'_>, DecodeError> {
        let [first, last] = [windows[0], windows[windows.len() - 1]]
            .map(|window| layout.area(window).rescaled(self.size, level));
        if first.pixels() > MOST_WINDOW_PIXELS {
            let (width, height) = first.size();
            return Err(DecodeError::WindowTooLarge(width, height));
        }
        let area = Area {
            x: first.x.start..last.x.end,
            y: first.y.start..last.y.end,
        };
        let pixels = match &self.source {
            Source::Memory(pixels) => Cow::Borrowed(pixels),
            Source::Tiff(pyramid) => Cow::Owned(pyramid.read(level, &area)?),
        };
        Ok(Block {
            windows,
            layout,
            pixels,
            level,
            area,
        })
    }
}

impl Block<'_> {
    /// One of its windows, as [`Photo::open`] would give a file of it.
    pub fn photo(&self, window: usize, min_side: u32) -> Photo {
        let area = (self.layout.area(window)).rescaled(self.layout.image(), self.level);
        Photo::from_pixels(area.cut(&self.pixels, &self.area), min_side)
            .expect("a window has pixels, and fewer than the limit")
    }

    /// Into its place in a small picture of the whole scan.
    pub fn draw(&self, canvas: &mut RgbImage) {
        let whole = Area::whole(canvas.dimensions());
        let place = self.area.rescaled(self.level, whole.size());
        let small = resized(&self.pixels, Region::WHOLE, place.size(), FilterType::Box);
        copy((&small, &place), (canvas, &whole));
    }
}
