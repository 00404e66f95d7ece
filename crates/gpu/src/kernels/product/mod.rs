//! The matrix product behind every dense layer and both of its gradients.
//!
//! The left factor is an image's patches, gathered and put through their chain as they are loaded.
//! Each factor's tile lies in shared memory as it lies in the device's.

mod factors;
mod multiply;

use cubecl::prelude::*;

pub use factors::{Matrix, MatrixLaunch, Patches, PatchesLaunch};

use super::{
    Quad, THREADS,
    access::{Target, or_zero, zero},
    sweep::{Sums, board, total},
};
use multiply::add_product;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pass {
    /// The input's patches times the weights.
    Forward,
    /// The patches of the output's gradient times the transposed weights.
    ToInput,
    /// The input's patches, transposed, times the output's gradient. Its depth is cut into parts.
    ToWeights,
}

/// A workgroup's share of a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile {
    pub rows: usize,
    pub columns: usize,
    /// Of one step.
    pub depth: usize,
    pub pass: Pass,
}

/// A factor's tile in shared memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Panel {
    lines: usize,
    quads: usize,
    /// A little more than `quads`, so that lines start in different banks.
    stride: usize,
    /// Whether a line runs along the depth.
    is_deep: bool,
}

#[derive(CubeType, CubeLaunch)]
pub struct Extent {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// The depth of a part.
    pub share: usize,
    pub row_tiles: usize,
    pub parts: usize,
    /// Where in the target the first column lies, in quads.
    pub first_quad: usize,
    /// The input's channels, without the padding, whose weights must stay zero.
    pub channels: usize,
}

impl Tile {
    fn left(self) -> Panel {
        self.panel(self.rows, self.pass != Pass::ToWeights)
    }

    fn right(self) -> Panel {
        self.panel(self.columns, self.pass == Pass::ToInput)
    }

    fn panel(self, side: usize, is_deep: bool) -> Panel {
        let (lines, quads) = match is_deep {
            true => (side, self.depth / 4),
            false => (self.depth, side / 4),
        };
        Panel {
            lines,
            quads,
            stride: quads + 1,
            is_deep,
        }
    }

    /// A thread ends with one quad of so many neighbouring rows.
    fn held(self) -> usize {
        self.rows * self.columns / (4 * THREADS)
    }
}

/// `sums` takes a forward product's statistics, or the parts of the weights' gradient.
#[cube(launch_unchecked)]
pub fn product(
    extent: &Extent,
    patches: &Patches,
    matrix: &Matrix,
    target: &mut Target,
    sums: &mut Sums,
    #[comptime] tile: Tile,
) {
    let index = (CUBE_POS_Z * CUBE_COUNT_Y + CUBE_POS_Y) as usize;
    let (row_tile, part) = (index % extent.row_tiles, index / extent.row_tiles);
    if part >= extent.parts {
        terminate!();
    }
    let (top, left) = (row_tile * tile.rows, CUBE_POS_X as usize * tile.columns);
    let end = min((part + 1) * extent.share, extent.depth);
    let (lefts, rights) = (comptime!(tile.left()), comptime!(tile.right()));
    let held = comptime!(tile.held());
    let mut left_tile = Shared::<[Quad]>::new_slice(comptime!(lefts.lines * lefts.stride));
    let mut right_tile = Shared::<[Quad]>::new_slice(comptime!(rights.lines * rights.stride));
    let mut results = Array::<Quad>::new(held);
    #[unroll]
    for row in 0..held {
        results[row] = zero();
    }

    for step in range_stepped(part * extent.share, end, tile.depth) {
        let mut from_left = Array::<Quad>::new(comptime!(lefts.lines * lefts.quads / THREADS));
        let mut from_right = Array::<Quad>::new(comptime!(rights.lines * rights.quads / THREADS));
        #[unroll]
        for turn in 0..from_left.len() {
            let cell = cell(turn, top, extent.rows, step, end, lefts);
            from_left[turn] = patches.get(cell.line, cell.quad, cell.is_inside);
        }
        #[unroll]
        for turn in 0..from_right.len() {
            let cell = cell(turn, left, extent.columns, step, end, rights);
            let found = matrix.get(cell.line, cell.quad, comptime!(rights.is_deep));
            from_right[turn] = or_zero(cell.is_inside, found);
        }
        sync_cube();
        place(&from_left, &mut left_tile, lefts);
        place(&from_right, &mut right_tile, rights);
        sync_cube();
        add_product(&left_tile, &right_tile, &mut results, tile);
    }

    let lanes = comptime!(tile.columns / 4);
    let unit = UNIT_POS as usize;
    let (first, quad) = (top + unit / lanes * held, left / 4 + unit % lanes);
    let is_column = 4 * quad < extent.columns;
    let mut plain = zero();
    let mut squares = zero();
    #[unroll]
    for offset in 0..held {
        let row = first + offset;
        if is_column & (row < extent.rows) {
            if comptime!(tile.pass == Pass::ToWeights) {
                let is_real = row % (4 * patches.quads) < extent.channels;
                let value = or_zero(is_real, results[offset]);
                sums.set(part * extent.rows + row, 0usize, quad, value);
            } else {
                let stored = target.set(row, extent.first_quad + quad, results[offset]);
                plain += stored;
                squares += stored * stored;
            }
        }
    }
    if comptime!(sums.kinds == 2) {
        let mut board = board();
        let (sum, sum_of_squares) = (
            total(&mut board, lanes, plain),
            total(&mut board, lanes, squares),
        );
        if is_column & (unit < lanes) {
            sums.set(row_tile, 0usize, extent.first_quad + quad, sum);
            sums.set(row_tile, 1usize, extent.first_quad + quad, sum_of_squares);
        }
    }
}

/// A quad of a factor, or its first if the tile hangs over the edge there.
#[derive(CubeType)]
struct Cell {
    line: usize,
    quad: usize,
    is_inside: bool,
}

/// What a thread loads in this turn, of the tile from `first` across and from `step` in depth.
#[cube]
fn cell(
    turn: usize,
    first: usize,
    side: usize,
    step: usize,
    end: usize,
    #[comptime] panel: Panel,
) -> Cell {
    let unit = UNIT_POS as usize;
    let down = turn * comptime!(THREADS / panel.quads) + unit / panel.quads;
    let is_deep = comptime!(panel.is_deep);
    let line = down + if is_deep { first } else { step };
    let quad = unit % panel.quads + if is_deep { step / 4 } else { first / 4 };
    let has_line = line < if is_deep { side } else { end };
    let has_quad = 4 * quad < if is_deep { end } else { side };
    Cell {
        line: select(has_line, line, 0usize),
        quad: select(has_quad, quad, 0usize),
        is_inside: has_line & has_quad,
    }
}

#[cube]
fn place(loaded: &Array<Quad>, tile: &mut Shared<[Quad]>, #[comptime] panel: Panel) {
    let unit = UNIT_POS as usize;
    #[unroll]
    for turn in 0..loaded.len() {
        let line = comptime!(turn * THREADS / panel.quads) + unit / panel.quads;
        tile[line * panel.stride + unit % panel.quads] = loaded[turn];
    }
}
