//! A dense layer and its two gradients, as matrix products.

use lithoscope_network::graph::{ParameterId, Shape, Window};
use lithoscope_network::plan::{SlotId, Work};
use lithoscope_network::{Precision, Result};

use super::forward::Summed;
use super::{Grid, Launcher, Operand, Parts, frame};
use crate::device::{QUAD_BYTES, launch};
use crate::kernels::access::StorageLaunch;
use crate::kernels::chain::Links;
use crate::kernels::light::normalize;
use crate::kernels::product::{ExtentLaunch, MatrixLaunch, Pass, PatchesLaunch, Tile, product};
use crate::kernels::{THREADS, quads};
use crate::parameters::Piece;
use crate::workspace::Use;

/// The weights' gradient is cut along its depth until it has about so many workgroups.
const WORKGROUPS: usize = 384;
const LEAST_DEPTH: usize = 256;
const DEPTH_STEP: usize = 32;
const MOST_GRID_SIDE: usize = 1 << 15;

struct Product {
    pass: Pass,
    rows: usize,
    columns: usize,
    depth: usize,
    parts: usize,
    /// Where the first column lies in the target, in quads.
    first_quad: usize,
    /// The layer's input.
    input: Shape,
}

impl Product {
    /// It does not depend on the number of views, as the room for a product's sums does not.
    fn tile(&self) -> Tile {
        let (rows, columns) = if self.columns <= 32 {
            (128, 32)
        } else {
            (64, 64)
        };
        Tile {
            rows,
            columns,
            depth: DEPTH_STEP,
            pass: self.pass,
        }
    }
}

/// How many parts a piece's gradient is left in, for an output of so many rows.
pub fn weight_parts(piece: &Piece, rows: usize) -> usize {
    let tiles = (piece.size / piece.columns.len()).div_ceil(64) * piece.columns.len().div_ceil(16);
    (WORKGROUPS / tiles).clamp(1, rows.div_ceil(LEAST_DEPTH))
}

impl Launcher<'_> {
    pub(super) fn dense(&mut self, id: SlotId) -> Result<Summed> {
        let (input, window, weight) = self.layer(id)?;
        if let Work::Stem(..) = self.plan().stages[id].work {
            self.normalize(&input);
        }
        let (output, layout) = (self.output(id), self.layout);
        let kinds = 2 * usize::from(self.plan().batch_norm(id).is_some());
        let whole = Product {
            pass: Pass::Forward,
            rows: self.views * output.shape.pixels(),
            columns: 4 * quads(output.shape.channels),
            depth: window.taps() * 4 * quads(input.shape.channels),
            parts: 1,
            first_quad: 0,
            input: input.shape,
        };
        let tile = whole.tile();
        let most = (self.workspace.capacity * output.shape.pixels()).div_ceil(tile.rows);
        let sums = self.parts((id, Use::Sums), most, kinds)?;
        for piece in layout.pieces(weight) {
            let product = Product {
                columns: 4 * piece.columns.len(),
                first_quad: piece.columns.start,
                ..whole
            };
            let factors = (
                patches(&input, window, output.shape),
                self.weights(piece, input.shape),
            );
            self.multiply(&product, tile, factors, &output, &sums);
        }
        Ok((kinds > 0).then(|| (sums, whole.rows.div_ceil(tile.rows))))
    }

    pub(super) fn dense_to_input(&mut self, id: SlotId, mut receiver: Operand) -> Result<()> {
        let (input, mut window, weight) = self.layer(id)?;
        // A window over a whole image meets each pixel through one tap, so the image is one long row.
        if window == Window::unpadded(input.shape.width, window.stride)
            && input.shape.height == window.size
        {
            receiver.shape = Shape::vector(window.taps() * 4 * quads(input.shape.channels));
            window = Window::POINT;
        }
        let (sent, grid, unused) = (
            self.gradient(id),
            receiver.shape,
            self.parts((id, Use::Sums), 0, 0)?,
        );
        for piece in self.layout.pieces(weight) {
            let product = Product {
                pass: Pass::ToInput,
                rows: self.views * grid.pixels(),
                columns: 4 * quads(grid.channels),
                depth: window.taps() * 4 * piece.columns.len(),
                parts: 1,
                first_quad: 0,
                input: input.shape,
            };
            let (first, count, is_pointwise) = (
                piece.columns.start,
                piece.columns.len(),
                window == Window::POINT,
            );
            let patches = PatchesLaunch::new(
                sent.source(),
                first,
                count,
                frame(window),
                grid.height,
                grid.width,
                is_pointwise,
                true,
            );
            self.multiply(
                &product,
                product.tile(),
                (patches, self.weights(piece, input.shape)),
                &receiver,
                &unused,
            );
            receiver.accumulates = true;
        }
        Ok(())
    }

    pub(super) fn dense_to_weights(&mut self, id: SlotId) -> Result<()> {
        let ((input, window, weight), sent) = (self.layer(id)?, self.gradient(id));
        let unused = self.plain(self.nothing.clone(), sent.shape, false);
        for (index, piece) in self.layout.pieces(weight).iter().enumerate() {
            let product = Product {
                pass: Pass::ToWeights,
                rows: window.taps() * 4 * quads(input.shape.channels),
                columns: 4 * piece.columns.len(),
                depth: self.views * sent.shape.pixels(),
                parts: weight_parts(piece, self.workspace.capacity * sent.shape.pixels()),
                first_quad: 0,
                input: input.shape,
            };
            let matrix = MatrixLaunch::new(
                sent.storage(),
                piece.columns.start,
                0,
                quads(sent.shape.channels),
            );
            let factors = (patches(&input, window, sent.shape), matrix);
            self.multiply(
                &product,
                product.tile(),
                factors,
                &unused,
                &self.learned(weight, index),
            );
        }
        Ok(())
    }

    /// A dense stage's input, window and weights.
    fn layer(&mut self, id: SlotId) -> Result<(Operand, Window, ParameterId)> {
        let stage = &self.plan().stages[id];
        Ok(match stage.work {
            Work::Pointwise(weight) => (self.input(stage.inputs[0]), Window::POINT, weight),
            Work::Wide(window, weight) => (self.input(stage.inputs[0]), window, weight),
            Work::Stem(_, window, weight) => {
                let is_half = self.workspace.precision == Precision::Auto;
                let bytes = (self.workspace.capacity * self.view.pixels() * QUAD_BYTES)
                    >> usize::from(is_half);
                let buffer = self.workspace.other(self.gpu, (id, Use::Input), bytes)?;
                (self.plain(buffer, self.view, is_half), window, weight)
            }
            _ => unreachable!("it is not dense"),
        })
    }

    fn normalize(&self, input: &Operand) {
        let output = Operand {
            constants: self.workspace.constants.clone(),
            affine: [0, 1],
            links: Links {
                scales: true,
                shifts: true,
                activation: None,
            },
            ..input.clone()
        };
        let grid = Grid::over(
            self.view.channels,
            self.view.pixels(),
            self.workspace.capacity,
        );
        launch!(
            self.gpu,
            normalize::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            self.workspace.views.argument(),
            output.target()
        );
    }

    fn weights(&self, piece: &Piece, input: Shape) -> MatrixLaunch {
        let storage = StorageLaunch::new(self.banks[piece.bank].argument(), false);
        MatrixLaunch::new(
            storage,
            piece.start,
            4 * quads(input.channels),
            piece.columns.len(),
        )
    }

    fn multiply(
        &self,
        job: &Product,
        tile: Tile,
        (left, right): (PatchesLaunch, MatrixLaunch),
        output: &Operand,
        sums: &Parts,
    ) {
        let Product {
            rows,
            columns,
            depth,
            parts,
            first_quad,
            input,
            ..
        } = *job;
        let (row_tiles, share) = (
            rows.div_ceil(tile.rows),
            depth.div_ceil(parts).next_multiple_of(DEPTH_STEP),
        );
        let extent = ExtentLaunch::new(
            rows,
            columns,
            depth,
            share,
            row_tiles,
            parts,
            first_quad,
            input.channels,
        );
        let layers = (row_tiles * parts).div_ceil(MOST_GRID_SIDE);
        let count = [
            columns.div_ceil(tile.columns),
            (row_tiles * parts).div_ceil(layers),
            layers,
        ];
        launch!(
            self.gpu,
            product::launch_unchecked,
            count,
            THREADS,
            extent,
            left,
            right,
            output.target(),
            sums.sums(),
            tile
        );
    }
}

fn patches(input: &Operand, window: Window, output: Shape) -> PatchesLaunch {
    let (quads, is_pointwise) = (quads(input.shape.channels), window == Window::POINT);
    PatchesLaunch::new(
        input.source(),
        0,
        quads,
        frame(window),
        output.height,
        output.width,
        is_pointwise,
        false,
    )
}
