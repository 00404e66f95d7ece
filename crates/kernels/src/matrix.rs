//! The one memory layout that every kernel reads: `[strip][row][16 channels]`.
//!
//! A row is a pixel (or a view, or an output channel). With channels in strips, per-channel
//! constants stay in registers while a kernel streams down a strip, and no kernel has a ragged
//! edge: the last strip is padded.

use std::{cell::Cell, marker::PhantomData, ops::Deref, ops::Range};

/// The channels in a strip.
pub const STRIP: usize = 16;
/// The rows in a group of [`Format::Fixed`]: those of a register tile, with sixteen registers.
pub(crate) const GROUP: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    F32,
    Bf16,
    /// bf16, with rows `2k` and `2k + 1` sharing each word, as bf16 products want them.
    Bf16Pairs,
    /// 16-bit whole numbers, as `[group][strip][row][16 channels]`, then each row's unit as an f32.
    Fixed,
    /// Such numbers in strips of paired rows. Each strip ends with its channels' units.
    FixedPairs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub format: Format,
    pub rows: usize,
    pub strips: usize,
}

/// A matrix that is only read through this handle.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    start: *const f32,
    layout: Layout,
    /// Words from one strip to the next, or from one fixed group.
    stride: usize,
    borrow: PhantomData<&'a [Cell<f32>]>,
}

/// A matrix that may be written. Like the cells under it, it may be aliased, on one thread.
#[derive(Clone, Copy)]
pub struct MatrixMut<'a>(Matrix<'a>);

#[derive(Clone)]
pub struct OwnedMatrix {
    layout: Layout,
    lines: Vec<Line>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; STRIP]);

impl Format {
    /// The 32-bit words that so many rows of one strip take.
    #[inline]
    fn words(self, rows: usize) -> usize {
        match self {
            Self::F32 => rows * STRIP,
            Self::Bf16 | Self::Fixed => rows * STRIP / 2,
            Self::Bf16Pairs => rows.div_ceil(2) * STRIP,
            Self::FixedPairs => (rows.div_ceil(2) + 1) * STRIP,
        }
    }

    /// Of the left side of a product whose right side is in this format.
    #[inline]
    pub fn unpaired(self) -> Self {
        match self {
            Self::Bf16Pairs => Self::Bf16,
            Self::FixedPairs => Self::Fixed,
            other => other,
        }
    }

    /// In which that left side is loaded. A fixed one is rounded afterwards.
    #[inline]
    pub fn operands(self) -> Self {
        match self {
            Self::Bf16Pairs => Self::Bf16,
            _ => Self::F32,
        }
    }
}

impl Layout {
    #[inline]
    pub fn new(format: Format, rows: usize, channels: usize) -> Self {
        let strips = channels.div_ceil(STRIP);
        Self {
            format,
            rows,
            strips,
        }
    }

    /// The 32-bit words that the matrix takes: always whole cache lines.
    #[inline]
    pub fn words(self) -> usize {
        // Far above any real matrix, and low enough that no size overflows.
        assert!(self.rows < 1 << 36 && self.strips < 1 << 20);
        match self.format {
            Format::Fixed => {
                self.rows.div_ceil(GROUP) * self.stride() + self.rows.next_multiple_of(STRIP)
            }
            _ => self.strips * self.stride(),
        }
    }

    /// An odd count of cache lines, so that strips fall in different cache sets.
    #[inline]
    fn stride(self) -> usize {
        match self.format {
            Format::Fixed => self.strips * self.format.words(GROUP),
            _ => (self.format.words(self.rows).div_ceil(STRIP) | 1) * STRIP,
        }
    }
}

impl<'a> Matrix<'a> {
    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.layout.format
    }

    #[inline]
    pub fn rows(mut self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.layout.rows);
        assert!(match self.format() {
            Format::F32 | Format::Bf16 => true,
            Format::Bf16Pairs => range.start.is_multiple_of(2),
            Format::Fixed | Format::FixedPairs => false,
        });
        self.start = self.start.wrapping_add(self.format().words(range.start));
        self.layout.rows = range.len();
        self
    }

    #[inline]
    pub fn strips(mut self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.layout.strips);
        assert_ne!(self.format(), Format::Fixed);
        self.start = self.strip(range.start);
        self.layout.strips = range.len();
        self
    }

    /// One of so many equal runs of the strips.
    #[inline]
    pub fn share(self, index: usize, shares: usize) -> Self {
        let each = self.layout.strips / shares;
        self.strips(index * each..(index + 1) * each)
    }

    /// The same strip of each of so many equal runs.
    #[inline]
    pub fn across_shares(mut self, strip: usize, shares: usize) -> Self {
        let each = self.layout.strips / shares;
        assert!(strip < each && self.format() != Format::Fixed);
        (self.start, self.stride) = (self.strip(strip), self.stride * each);
        self.layout.strips = shares;
        self
    }

    /// One row of one strip of an f32 matrix.
    #[inline]
    pub fn get(&self, strip: usize, row: usize) -> [f32; STRIP] {
        // SAFETY: `locate` checks the bounds.
        unsafe { self.locate(strip, row).read() }
    }

    #[inline]
    fn locate(&self, strip: usize, row: usize) -> *const [f32; STRIP] {
        let layout = self.layout;
        assert!(layout.format == Format::F32 && strip < layout.strips && row < layout.rows);
        self.strip(strip).wrapping_add(row * STRIP).cast()
    }

    #[inline(always)]
    pub(crate) fn strip(&self, strip: usize) -> *const f32 {
        self.start.wrapping_add(strip * self.stride)
    }

    /// A row's place in the first strip of its group.
    #[inline(always)]
    pub(crate) fn fixed_row(&self, row: usize) -> *const f32 {
        (self.start).wrapping_add(row / GROUP * self.stride + Format::Fixed.words(row % GROUP))
    }

    /// Of a strip's channels if rows are paired, and else of all the rows.
    #[inline(always)]
    pub(crate) fn units(&self, strip: usize) -> *const f32 {
        match self.format() {
            Format::Fixed => self.fixed_row(self.layout.rows.next_multiple_of(GROUP)),
            _ => (self.strip(strip)).wrapping_add(self.layout.rows.div_ceil(2) * STRIP),
        }
    }

    #[inline(always)]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    #[track_caller]
    #[inline]
    pub(crate) fn expect(&self, format: Format, rows: usize, strips: usize) {
        let expected = Layout {
            format,
            rows,
            strips,
        };
        assert_eq!(self.layout, expected);
    }
}

impl<'a> MatrixMut<'a> {
    /// Lays a matrix over the first words of a buffer.
    #[inline]
    pub fn new(words: &'a [Cell<f32>], layout: Layout) -> Self {
        assert!(layout.words() <= words.len());
        Self(Matrix {
            start: words.as_ptr().cast(),
            layout,
            stride: layout.stride(),
            borrow: PhantomData,
        })
    }

    #[inline]
    pub fn exclusive(words: &'a mut [f32], layout: Layout) -> Self {
        Self::new(Cell::from_mut(words).as_slice_of_cells(), layout)
    }

    #[inline]
    pub fn rows(self, range: Range<usize>) -> Self {
        Self(self.0.rows(range))
    }

    #[inline]
    pub fn strips(self, range: Range<usize>) -> Self {
        Self(self.0.strips(range))
    }

    #[inline]
    pub fn share(self, index: usize, shares: usize) -> Self {
        Self(self.0.share(index, shares))
    }

    #[inline]
    pub fn across_shares(self, strip: usize, shares: usize) -> Self {
        Self(self.0.across_shares(strip, shares))
    }

    /// Writes one row of one strip of an f32 matrix.
    #[inline]
    pub fn set(&self, strip: usize, row: usize, values: [f32; STRIP]) {
        // SAFETY: `locate` checks the bounds, and the words are cells.
        unsafe { self.locate(strip, row).cast_mut().write(values) }
    }

    #[inline]
    pub fn clear(&self) {
        assert_ne!(self.format(), Format::Fixed);
        let words = self.format().words(self.layout.rows);
        for strip in 0..self.layout.strips {
            // SAFETY: these are the strip's own words, and they are cells.
            unsafe { self.strip_mut(strip).write_bytes(0, words) }
        }
    }

    /// Moves some rows to the top.
    #[inline]
    pub fn raise(&self, rows: Range<usize>) {
        let words = self.format().words(rows.len());
        let source = self.0.rows(rows);
        for strip in 0..self.layout.strips {
            // SAFETY: both ranges lie in the strip, and `copy_from` allows them to overlap.
            unsafe { self.strip_mut(strip).copy_from(source.strip(strip), words) }
        }
    }

    #[inline(always)]
    pub(crate) fn strip_mut(&self, strip: usize) -> *mut f32 {
        self.strip(strip).cast_mut()
    }
}

impl<'a> Deref for MatrixMut<'a> {
    type Target = Matrix<'a>;

    #[inline(always)]
    fn deref(&self) -> &Matrix<'a> {
        &self.0
    }
}

impl<'a> From<MatrixMut<'a>> for Matrix<'a> {
    #[inline(always)]
    fn from(matrix: MatrixMut<'a>) -> Self {
        matrix.0
    }
}

impl OwnedMatrix {
    pub fn zeros(layout: Layout) -> Self {
        let lines = vec![Line([0.0; STRIP]); layout.words() / STRIP];
        Self { layout, lines }
    }

    #[inline]
    pub fn view(&self) -> Matrix<'_> {
        Matrix {
            start: self.lines.as_ptr().cast(),
            layout: self.layout,
            stride: self.layout.stride(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub fn view_mut(&mut self) -> MatrixMut<'_> {
        let layout = self.layout;
        MatrixMut::exclusive(self.words_mut(), layout)
    }

    /// The words of each run of so many strips, with its layout, for threads to share out.
    pub fn split_mut(&mut self, strips: usize) -> impl Iterator<Item = (&mut [f32], Layout)> {
        let (layout, stride) = (self.layout, self.layout.stride());
        self.words_mut()
            .chunks_mut(strips * stride)
            .map(move |words| {
                let strips = words.len() / stride;
                (words, Layout { strips, ..layout })
            })
    }

    /// Every word, padding included, for work that treats all alike.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [f32] {
        let words = self.lines.len() * STRIP;
        // SAFETY: a line is sixteen `f32`s, with no padding.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), words) }
    }
}
