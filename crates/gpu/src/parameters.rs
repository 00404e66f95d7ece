//! Where each parameter lies on the device.
//!
//! A parameter is a matrix with a column per output channel. Many share a bank, so that one launch
//! updates them all; one that outgrows a bank is cut into pieces by its columns.

use std::ops::Range;

use lithoscope_network::graph::{Operation, ParameterId};
use lithoscope_network::{Graph, Result, Tensor, Weights};
use rayon::prelude::*;

use crate::kernels::quads;

/// Half of the largest buffer that every device binds.
pub const BANK_QUADS: usize = 4 << 20;

pub struct Layout {
    matrices: Vec<Matrix>,
    /// The quads in each bank.
    pub banks: Vec<usize>,
    /// The first bank starts with all but the dense layers' weights, which take so many quads.
    pub small_quads: usize,
}

#[derive(Clone, Default)]
struct Matrix {
    /// In PyTorch's layout: where each row starts, unless it is padding, and how far columns lie apart.
    rows: Vec<Option<usize>>,
    column_step: usize,
    columns: usize,
    is_dense: bool,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
pub struct Piece {
    pub bank: usize,
    /// All three are counted in quads.
    pub start: usize,
    pub columns: Range<usize>,
    pub size: usize,
}

impl Layout {
    pub fn new(graph: &Graph) -> Self {
        let mut matrices = Vec::from_iter(
            graph
                .parameters()
                .iter()
                .map(|it| Matrix::of_rows(1, it.elements())),
        );
        for node in graph.nodes() {
            let channels = node.shape.channels;
            match node.operation {
                Operation::Tokens { positions, .. } => {
                    matrices[positions] = Matrix::of_rows(node.shape.pixels(), channels);
                }
                Operation::Convolution {
                    window,
                    depthwise,
                    weight,
                    ..
                } => {
                    let inputs = graph.nodes()[node.inputs[0]].shape.channels;
                    let (inputs, padded) = if depthwise {
                        (1, 1)
                    } else {
                        (inputs, 4 * quads(inputs))
                    };
                    let row = |row| {
                        (row % padded < inputs).then(|| row % padded * window.taps() + row / padded)
                    };
                    matrices[weight] = Matrix {
                        rows: (0..window.taps() * padded).map(row).collect(),
                        column_step: inputs * window.taps(),
                        columns: channels,
                        is_dense: !depthwise,
                        pieces: Vec::new(),
                    };
                }
                _ => {}
            }
        }
        let (mut banks, mut small_quads) = (vec![0], 0);
        for is_dense in [false, true] {
            small_quads = banks[0];
            for matrix in matrices.iter_mut().filter(|it| it.is_dense == is_dense) {
                matrix.place(&mut banks);
            }
        }
        Self {
            matrices,
            banks,
            small_quads,
        }
    }

    pub fn pieces(&self, id: ParameterId) -> &[Piece] {
        &self.matrices[id].pieces
    }

    /// In the first bank, of a parameter that is not a dense layer's weights.
    pub fn start(&self, id: ParameterId) -> usize {
        self.pieces(id)[0].start
    }

    /// The contents of each bank, from tensors with the parameters' names and shapes.
    pub fn import(&self, graph: &Graph, tensors: &Weights) -> Result<Vec<Vec<f32>>> {
        let mut banks = Vec::from_iter(self.banks.iter().map(|quads| vec![0.0; 4 * quads]));
        for (declared, matrix) in graph.parameters().iter().zip(&self.matrices) {
            let values = tensors.get(declared)?;
            for piece in &matrix.pieces {
                let stored = &mut banks[piece.bank][4 * piece.start..][..4 * piece.size];
                let rows = stored
                    .par_chunks_mut(4 * piece.columns.len())
                    .zip(&matrix.rows);
                rows.with_min_len(64).for_each(|(stored, row)| {
                    let columns = (4 * piece.columns.start..matrix.columns)
                        .filter_map(|column| Some((*row)? + column * matrix.column_step));
                    stored
                        .iter_mut()
                        .zip(columns)
                        .for_each(|(stored, at)| *stored = values[at]);
                });
            }
        }
        Ok(banks)
    }

    pub fn export(&self, graph: &Graph, banks: &[Vec<f32>]) -> Weights {
        let tensors =
            graph
                .parameters()
                .par_iter()
                .zip(&self.matrices)
                .map(|(declared, matrix)| {
                    let mut data = vec![0.0; declared.elements()];
                    for piece in &matrix.pieces {
                        let stored =
                            banks[piece.bank][4 * piece.start..].chunks(4 * piece.columns.len());
                        for (stored, row) in stored
                            .zip(&matrix.rows)
                            .filter_map(|(it, row)| Some((it, (*row)?)))
                        {
                            for (&value, column) in
                                stored.iter().zip(4 * piece.columns.start..matrix.columns)
                            {
                                data[row + column * matrix.column_step] = value;
                            }
                        }
                    }
                    let shape = declared.shape.clone();
                    (declared.name.clone(), Tensor { shape, data })
                });
        Weights {
            tensors: tensors.collect(),
        }
    }
}

impl Matrix {
    fn of_rows(rows: usize, columns: usize) -> Self {
        Self {
            rows: (0..rows).map(|row| Some(row * columns)).collect(),
            column_step: 1,
            columns,
            ..Self::default()
        }
    }

    fn place(&mut self, banks: &mut Vec<usize>) {
        let (width, most) = (quads(self.columns), (BANK_QUADS / self.rows.len()).max(1));
        for first in (0..width).step_by(most) {
            let columns = first..width.min(first + most);
            let size = self.rows.len() * columns.len();
            if self.is_dense && banks[banks.len() - 1] + size > BANK_QUADS {
                banks.push(0);
            }
            let bank = banks.len() - 1;
            self.pieces.push(Piece {
                bank,
                start: banks[bank],
                columns,
                size,
            });
            banks[bank] += size;
        }
    }
}
