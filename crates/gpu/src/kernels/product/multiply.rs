//! One step of a product.

use cubecl::prelude::*;

use super::{Panel, Tile};
use crate::kernels::Quad;

/// Each thread multiplies blocks of four by four.
#[cube]
pub fn add_product(
    left: &Shared<[Quad]>,
    right: &Shared<[Quad]>,
    results: &mut Array<Quad>,
    #[comptime] tile: Tile,
) {
    let (unit, lanes) = (UNIT_POS as usize, comptime!(tile.columns / 4));
    for deep in 0..comptime!(tile.depth / 4) {
        let lefts = block(left, unit / lanes, deep, comptime!(tile.left()));
        let rights = block(right, unit % lanes, deep, comptime!(tile.right()));
        #[unroll]
        for row in 0..4usize {
            #[unroll]
            for step in 0..4usize {
                results[row] = fma(
                    Quad::new(lefts[step].extract(row)),
                    rights[step],
                    results[row],
                );
            }
        }
    }
}

/// A quad across for each of four steps in depth.
#[cube]
fn block(
    tile: &Shared<[Quad]>,
    across: usize,
    deep: usize,
    #[comptime] panel: Panel,
) -> Array<Quad> {
    let mut block = Array::<Quad>::new(4usize);
    if comptime!(panel.is_deep) {
        let mut lines = Array::<Quad>::new(4usize);
        #[unroll]
        for line in 0..4usize {
            lines[line] = tile[(4 * across + line) * panel.stride + deep];
        }
        #[unroll]
        for step in 0..4usize {
            let mut quad = Quad::new(0.0f32);
            #[unroll]
            for line in 0..4usize {
                quad.insert(line, lines[line].extract(step));
            }
            block[step] = quad;
        }
    } else {
        #[unroll]
        for step in 0..4usize {
            block[step] = tile[(4 * deep + step) * panel.stride + across];
        }
    }
    block
}
