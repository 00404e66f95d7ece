//! A coarse map of a photo: where it is textured, where blurred, and where it shows no rock.

use std::ops::Range;

use image::{GrayImage, RgbImage};

/// Cells along a photo's shorter side, where it has pixels enough.
const CELLS: usize = 40;
/// How far apart the pixels of the fine, the coarse and the wide Laplacian are.
const STEPS: [usize; 3] = [1, 3, 9];
/// The mean square that rounding to 8 bits alone gives a Laplacian.
const ROUNDING: f32 = 20.0 / 12.0;
/// The fine detail that JPEG's blocks give even a blurred photo.
const BLOCKS: f32 = 3.0;
/// The least ratio of fine to wide detail in focus. A Gaussian blur of 1.5 pixels brings rock to it.
const SHARP_RATIO: f32 = 0.06;
/// Ground darker than this may be even and still be rock: coal, basalt, a grain at extinction.
const DARK: f32 = 90.0;

/// The plain surround of a photo, if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Border {
    None,
    White,
    Black,
    Coloured,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    colour: [f32; 3],
    level: f32,
    /// Root mean squares of the Laplacians.
    fine: f32,
    coarse: f32,
    wide: f32,
    is_background: bool,
}

/// What a block of cells holds.
pub(crate) struct Ground {
    /// The share that is not rock.
    pub background: f32,
    /// Whether much of the rock is out of focus.
    pub is_blurred: bool,
    /// The rock's median detail, which the sharp edges of a scale bar do not move.
    pub detail: f32,
}

pub(crate) struct Texture {
    pub columns: usize,
    pub rows: usize,
    pub border: Border,
    cells: Vec<Cell>,
}

impl Texture {
    pub fn new(pixels: &RgbImage, grey: &GrayImage) -> Self {
        let (width, height) = (grey.width() as usize, grey.height() as usize);
        let pitch = (width.min(height) as f32 / CELLS as f32).max(4.0);
        let count = |pixels: usize| ((pixels as f32 / pitch).round() as usize).max(1);
        let (columns, rows) = (count(width), count(height));
        let mut cells = Vec::with_capacity(columns * rows);
        for row in 0..rows {
            let band = Band::new(pixels, grey, row * height / rows..(row + 1) * height / rows);
            cells.extend(
                (0..columns).map(|x| band.cell(x * width / columns..(x + 1) * width / columns)),
            );
        }
        let mut texture = Self {
            columns,
            rows,
            border: Border::None,
            cells,
        };
        texture.mark_surround();
        texture.mark_blanks();
        texture
    }

    /// Whether next to nothing of the rock is in focus.
    pub fn is_blurred(&self) -> bool {
        let rock: Vec<&Cell> = self
            .cells
            .iter()
            .filter(|cell| !cell.is_background)
            .collect();
        is_blurred(&rock, 0.85)
    }

    pub fn ground(&self, columns: Range<usize>, rows: Range<usize>) -> Ground {
        let area = (columns.len() * rows.len()) as f32;
        let cells = rows.flat_map(|row| &self.cells[row * self.columns..][columns.clone()]);
        let rock: Vec<&Cell> = cells.filter(|cell| !cell.is_background).collect();
        Ground {
            background: 1.0 - rock.len() as f32 / area,
            is_blurred: is_blurred(&rock, 0.4),
            detail: quantile(rock.iter().map(|cell| cell.fine + cell.coarse), 0.5),
        }
    }

    /// A table, a cloth or a field stop: one colour runs round the edge, and the middle has another.
    fn mark_surround(&mut self) {
        const NEAR: f32 = 22.0;
        let edge: Vec<usize> = self.edge().collect();
        let colour =
            [0, 1, 2].map(|c| quantile(edge.iter().map(|&at| self.cells[at].colour[c]), 0.5));
        let distance = |cell: &Cell| {
            (0..3)
                .map(|c| (cell.colour[c] - colour[c]).abs())
                .fold(0.0, f32::max)
        };
        let middle = |count: usize| count * 2 / 5..=count * 3 / 5;
        let middle = middle(self.rows)
            .flat_map(|row| &self.cells[row * self.columns..][middle(self.columns)]);
        let contrast = quantile(middle.map(distance), 0.5);
        let spread = quantile(edge.iter().map(|&at| distance(&self.cells[at])), 0.7);
        if spread > NEAR || contrast < 12.0 + 3.0 * spread {
            return;
        }
        let reach = (2.0 * spread + 6.0).min(NEAR * 1.5);
        let surround = self.flood(edge, |cell| distance(cell) <= reach);
        // Dark rock around one bright grain has detail of its own, which black card has not.
        let is_dark = colour.iter().all(|&level| level < DARK);
        if is_dark && quantile(surround.iter().map(|&at| self.cells[at].coarse), 0.5) > 6.0 {
            return;
        }
        self.mark(&surround);
        self.border = match colour {
            _ if colour.iter().all(|&level| level > 225.0) => Border::White,
            _ if colour.iter().all(|&level| level < 40.0) => Border::Black,
            _ => Border::Coloured,
        };
    }

    /// Featureless ground beside a rock that has features: sky, a wall, a label, a black band.
    fn mark_blanks(&mut self) {
        let typical = quantile(self.cells.iter().map(|cell| cell.coarse), 0.85);
        // Little detail is blank beside much more, and next to none beside a little more.
        let blank = (0.25 * typical).min(9.0).max(0.12 * typical);
        let is_light_blank =
            |cell: &Cell| cell.coarse < blank && cell.wide < 2.0 * blank && cell.level > DARK;
        self.mark(&self.flood(self.edge().collect(), is_light_blank));
        let is_burnt_out = |cell: &Cell| cell.coarse < blank && cell.level > 250.0;
        self.mark(&self.flood((0..self.cells.len()).collect(), is_burnt_out));

        let last = self.cells.len() - 1;
        let corners = [0, self.columns - 1, last + 1 - self.columns, last];
        let is_black = |cell: &Cell| cell.coarse < blank.min(1.5) && cell.level < 8.0;
        if corners
            .iter()
            .filter(|&&at| is_black(&self.cells[at]))
            .count()
            >= 2
        {
            self.mark(&self.flood(corners.into(), is_black));
        }
    }

    fn edge(&self) -> impl Iterator<Item = usize> {
        let is_end = |at: usize, count: usize| at == 0 || at == count - 1;
        (0..self.cells.len()).filter(move |at| {
            is_end(at % self.columns, self.columns) || is_end(at / self.columns, self.rows)
        })
    }

    /// The cells that can be reached from `next` through cells that `belong`.
    fn flood(&self, mut next: Vec<usize>, belong: impl Fn(&Cell) -> bool) -> Vec<usize> {
        let mut is_seen = vec![false; self.cells.len()];
        let mut reached = Vec::new();
        while let Some(at) = next.pop() {
            if std::mem::replace(&mut is_seen[at], true) || !belong(&self.cells[at]) {
                continue;
            }
            reached.push(at);
            let (x, y) = (at % self.columns, at / self.columns);
            next.extend((x > 0).then(|| at - 1));
            next.extend((x + 1 < self.columns).then_some(at + 1));
            next.extend((y > 0).then(|| at - self.columns));
            next.extend((y + 1 < self.rows).then_some(at + self.columns));
        }
        reached
    }

    fn mark(&mut self, background: &[usize]) {
        background
            .iter()
            .for_each(|&at| self.cells[at].is_background = true);
    }
}

/// Whether at least `share` of the cells have wide detail without the fine detail to match.
fn is_blurred(cells: &[&Cell], share: f32) -> bool {
    let of = |measure: fn(&Cell) -> f32| quantile(cells.iter().map(|cell| measure(cell)), share);
    let fine = (of(|cell| cell.fine).powi(2) - BLOCKS.powi(2))
        .max(0.0)
        .sqrt();
    let wide = of(|cell| cell.wide);
    // Ground of one even tone has nothing to be in or out of focus, and dark rock is often nearly so.
    let even = if of(|cell| cell.level) < 0.7 * DARK {
        7.0
    } else {
        2.5
    };
    wide > even && fine < SHARP_RATIO * wide
}

/// Sums down each column of pixels, over the rows of one row of cells.
struct Band {
    rows: usize,
    colour: Vec<u32>,
    squares: [Vec<f32>; 3],
}

impl Band {
    /// Every other row says as much as all of them.
    fn new(pixels: &RgbImage, grey: &GrayImage, rows: Range<usize>) -> Self {
        let width = grey.width() as usize;

        let mut band = Self {
            rows: 0,
            colour: vec![0; 3 * width],
            squares: STEPS.map(|_| vec![0.0; width]),
        };
        for y in rows.step_by(2) {
            band.rows += 1;
            let row = &pixels.as_raw()[3 * y * width..][..3 * width];
            band.colour
                .iter_mut()
                .zip(row)
                .for_each(|(sum, &level)| *sum += u32::from(level));
            for (step, sums) in STEPS.into_iter().zip(&mut band.squares) {
                add_squared_laplacian(grey, y, step, sums);
            }
        }
        band
    }

    fn cell(&self, columns: Range<usize>) -> Cell {
        let count = (self.rows * columns.len()) as f32;
        let sums = &self.colour.as_chunks::<3>().0[columns.clone()];
        let colour = [0, 1, 2].map(|c| sums.iter().map(|sum| sum[c]).sum::<u32>() as f32 / count);
        let root_mean = |squares: &[f32]| {
            (squares[columns.clone()].iter().sum::<f32>() / count - ROUNDING)
                .max(0.0)
                .sqrt()
        };
        let [fine, coarse, wide] = self.squares.each_ref().map(|squares| root_mean(squares));
        Cell {
            colour,
            level: 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2],
            fine,
            coarse,
            wide,
            is_background: false,
        }
    }
}

fn add_squared_laplacian(grey: &GrayImage, y: usize, step: usize, sums: &mut [f32]) {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    if width.min(height) <= 2 * step {
        return;
    }
    let (y, inner) = (y.clamp(step, height - 1 - step), width - 2 * step);
    let from = |x: usize, y: usize| &grey.as_raw()[y * width + x..][..inner];
    let (centre, left, right) = (from(step, y), from(0, y), from(2 * step, y));
    let (above, below) = (from(step, y - step), from(step, y + step));
    for (x, sum) in sums[step..][..inner].iter_mut().enumerate() {
        let around =
            i32::from(left[x]) + i32::from(right[x]) + i32::from(above[x]) + i32::from(below[x]);
        let laplacian = (around - 4 * i32::from(centre[x])) as f32;
        *sum += laplacian * laplacian;
    }
}

/// The value below which `share` of the values lie, or 0 of none.
fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    if values.is_empty() {
        return 0.0;
    }
    let rank = (values.len() as f32 * share) as usize;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}
