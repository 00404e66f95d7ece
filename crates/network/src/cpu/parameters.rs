//! Weights in the kernels' layout, and the copies that products read.

use lithoscope_kernels::{
    Format, Isa, Layout, Matrix, MatrixMut, OwnedMatrix, STRIP, pair_rows, transpose,
};
use rayon::prelude::*;

use super::{CpuSettings, arrangement::Arrangement};
use crate::{Graph, Result, Tensor, Weights, graph::ParameterId};

/// Work on a large parameter is shared out in pieces of about this many words.
const PIECE_WORDS: usize = 1 << 16;

pub struct Parameters(pub Vec<Parameter>);

pub struct Parameter {
    /// The master copy, in f32.
    pub values: OwnedMatrix,
    arrangement: Arrangement,
    /// For Winograd's method: the values spread over its points, from which the copies are made.
    points: Option<OwnedMatrix>,
    /// For a dense layer: a row per input channel.
    transposed: Option<OwnedMatrix>,
    /// For a dense layer with 16-bit products: the values in paired rows.
    paired: Option<OwnedMatrix>,
}

impl Parameters {
    pub fn new(graph: &Graph, weights: &Weights, settings: CpuSettings) -> Result<Self> {
        let parameters = (graph.parameters(), Arrangement::all(graph, settings)).into_par_iter();
        let imported: Vec<_> = parameters
            .map(|(declared, arrangement)| {
                Ok(Parameter::new(
                    weights.get(declared)?,
                    arrangement,
                    settings,
                ))
            })
            .collect();
        // Collected in two steps, so that the error is always the first parameter's.
        imported.into_iter().collect::<Result<_>>().map(Self)
    }

    /// The bytes of each parameter's master copy, and of all the products' copies together.
    pub fn bytes(graph: &Graph, settings: CpuSettings) -> (Vec<usize>, usize) {
        let bytes = |layout: Layout| layout.words() * size_of::<f32>();
        let arrangements = Arrangement::all(graph, settings);
        let copies = arrangements.iter().flat_map(|each| each.copies()).flatten();
        (
            arrangements
                .iter()
                .map(|each| bytes(each.layout()))
                .collect(),
            copies.map(bytes).sum(),
        )
    }

    /// A matrix for each parameter, from tensors with the parameters' names and shapes.
    pub fn import(&self, graph: &Graph, tensors: &Weights) -> Result<Vec<OwnedMatrix>> {
        (graph.parameters().par_iter().zip(&self.0))
            .map(|(declared, parameter)| Ok(parameter.arrangement.import(tensors.get(declared)?)))
            .collect()
    }

    /// A matrix for each parameter, such as its values, in PyTorch's layout.
    pub fn export<'a>(
        &self,
        graph: &Graph,
        matrix: impl Fn(ParameterId) -> Matrix<'a> + Sync,
    ) -> Weights {
        let tensors = (graph.parameters().par_iter().enumerate())
            .map(|(id, declared)| {
                let (shape, data) = (
                    declared.shape.clone(),
                    self.0[id].arrangement.export(matrix(id)),
                );
                (declared.name.clone(), Tensor { shape, data })
            })
            .collect();
        Weights { tensors }
    }

    pub fn values(&self, id: ParameterId) -> Matrix<'_> {
        self.0[id].values.view()
    }

    /// What a dense layer's input is multiplied by.
    pub fn forward(&self, id: ParameterId) -> Matrix<'_> {
        let transposed = self.0[id].transposed.as_ref();
        transposed.expect("the layer is dense").view()
    }

    /// What the gradient of a dense layer's output is multiplied by.
    pub fn backward(&self, id: ParameterId) -> Matrix<'_> {
        let parameter = &self.0[id];
        let copy = parameter.paired.as_ref().or(parameter.points.as_ref());
        copy.unwrap_or(&parameter.values).view()
    }

    /// The format in which to load what a dense layer's weights multiply.
    pub fn operands(&self, id: ParameterId) -> Format {
        self.forward(id).format().operands()
    }

    /// Zeros in the shape of each parameter.
    pub fn zeros(&self) -> Vec<OwnedMatrix> {
        let layouts = self.0.iter().map(|each| each.arrangement.layout());
        layouts.map(OwnedMatrix::zeros).collect()
    }
}

impl Parameter {
    fn new(data: &[f32], arrangement: Arrangement, settings: CpuSettings) -> Self {
        let [points, transposed, paired] = arrangement
            .copies()
            .map(|copy| copy.map(OwnedMatrix::zeros));
        let values = arrangement.import(data);
        let mut parameter = Self {
            values,
            arrangement,
            points,
            transposed,
            paired,
        };
        parameter.repack(settings.isa);
        parameter
    }

    /// Brings the products' copies up to date with the values.
    pub fn repack(&mut self, isa: Isa) {
        self.arrangement.clear_padding(self.values.view_mut());
        if let Some((points, block)) = self.points.as_mut().zip(self.arrangement.winograd) {
            let (taps, points) = (self.values.view(), points.view_mut());
            let strips = points.layout().strips / block.points();
            for strip in 0..strips {
                block.spread_taps(
                    isa,
                    taps.share(strip, strips),
                    points.across_shares(strip, block.points()),
                );
            }
        }
        let (values, rows) = (
            self.points.as_ref().unwrap_or(&self.values),
            self.arrangement.layout().rows,
        );
        if let Some(transposed) = &mut self.transposed {
            // Long runs of rows, so that reading across the values' strips still streams.
            let strips = strips_per_piece(transposed.view().layout()).max(8);
            fill_in_pieces(transposed, strips, |first, target| {
                let end = rows.min((first + strips) * STRIP);
                transpose(isa, values.view().rows(first * STRIP..end), target);
            });
        }
        if let Some(paired) = &mut self.paired {
            fill_in_pieces(
                paired,
                strips_per_piece(values.view().layout()),
                |first, target| {
                    pair_rows(
                        isa,
                        values.view().strips(first..first + target.layout().strips),
                        target,
                    );
                },
            );
        }
    }
}

/// Whole panels of a product.
pub fn strips_per_piece(layout: Layout) -> usize {
    PIECE_WORDS
        .div_ceil(layout.rows * STRIP)
        .next_multiple_of(3)
}

/// `fill` is given each piece with the number of its first strip.
fn fill_in_pieces(matrix: &mut OwnedMatrix, strips: usize, fill: impl Fn(usize, MatrixMut) + Sync) {
    let pieces: Vec<_> = matrix.split_mut(strips).collect();
    (pieces.into_par_iter().enumerate()).for_each(|(index, (words, layout))| {
        fill(index * strips, MatrixMut::exclusive(words, layout))
    });
}
