//! Weights in the kernels' layout, and the copies that products read.

use std::array;

use lithoscope_kernels::{Format, Isa, Layout, Matrix, OwnedMatrix, STRIP, pair_rows, transpose};
use rayon::prelude::*;

use super::CpuSettings;
use crate::{
    Graph, Result, Tensor, Weights,
    graph::{Operation, ParameterId},
};

pub struct Parameters(pub Vec<Parameter>);

pub struct Parameter {
    /// The master copy, in f32.
    pub values: OwnedMatrix,
    arrangement: Arrangement,
    /// For a dense layer: a row per input channel.
    transposed: Option<OwnedMatrix>,
    /// For a dense layer with bf16 products: the values in paired rows.
    paired: Option<OwnedMatrix>,
}

/// Where a matrix's entries lie in PyTorch's layout: `row · row_step + offsets[channel]`.
struct Arrangement {
    rows: usize,
    row_step: usize,
    offsets: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// One row.
    Vector,
    /// A row per output channel; its channels run over the taps, then the input channels.
    Dense,
    /// A row per tap.
    Depthwise,
}

impl Parameters {
    pub fn new(graph: &Graph, weights: &Weights, settings: CpuSettings) -> Result<Self> {
        let mut kinds = vec![Kind::Vector; graph.parameters().len()];
        for node in graph.nodes() {
            if let Operation::Convolution {
                weight, depthwise, ..
            } = node.operation
            {
                kinds[weight] = if depthwise {
                    Kind::Depthwise
                } else {
                    Kind::Dense
                };
            }
        }
        let parameters = graph.parameters().par_iter().zip(kinds);
        let import = |(declared, kind): (&crate::graph::Parameter, Kind)| {
            let data = weights.get(declared)?;
            Ok(Parameter::import(data, &declared.shape, kind, settings))
        };
        // Collected in two steps, so that the error is always the first parameter's.
        let imported: Vec<_> = parameters.map(import).collect();
        imported.into_iter().collect::<Result<_>>().map(Self)
    }

    /// A matrix for each parameter, such as its values, in PyTorch's layout.
    pub fn export<'a>(
        &self,
        graph: &Graph,
        matrix: impl Fn(ParameterId) -> Matrix<'a> + Sync,
    ) -> Weights {
        let tensors = (graph.parameters().par_iter().enumerate())
            .map(|(id, declared)| {
                let (shape, data) = (declared.shape.clone(), self.0[id].export(matrix(id)));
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
        parameter
            .paired
            .as_ref()
            .unwrap_or(&parameter.values)
            .view()
    }

    /// Zeros in the shape of each parameter.
    pub fn zeros(&self) -> Vec<OwnedMatrix> {
        let layouts = self.0.iter().map(|each| each.values.view().layout());
        layouts.map(OwnedMatrix::zeros).collect()
    }
}

impl Parameter {
    fn import(data: &[f32], shape: &[usize], kind: Kind, settings: CpuSettings) -> Self {
        let arrangement = Arrangement::new(shape, kind);
        let (rows, channels) = (arrangement.rows, arrangement.offsets.len());
        let zeros =
            |format, rows, channels| OwnedMatrix::zeros(Layout::new(format, rows, channels));
        let mut values = zeros(Format::F32, rows, channels);
        let matrix = values.view_mut();
        for (strip, offsets) in arrangement.offsets.chunks(STRIP).enumerate() {
            for row in 0..rows {
                let data = &data[row * arrangement.row_step..];
                let entry = |lane| offsets.get(lane).map_or(0.0, |&offset| data[offset]);
                matrix.set(strip, row, array::from_fn(entry));
            }
        }
        let is_paired = settings.operands() == Format::Bf16;
        let format = if is_paired {
            Format::Bf16Pairs
        } else {
            Format::F32
        };
        let is_dense = kind == Kind::Dense;
        let mut parameter = Self {
            values,
            arrangement,
            transposed: is_dense.then(|| zeros(format, channels, rows)),
            paired: (is_dense && is_paired).then(|| zeros(format, rows, channels)),
        };
        parameter.repack(settings.isa);
        parameter
    }

    fn export(&self, matrix: Matrix) -> Vec<f32> {
        let Arrangement {
            rows,
            row_step,
            offsets,
        } = &self.arrangement;
        let mut data = vec![0.0; rows * offsets.len()];
        for (strip, offsets) in offsets.chunks(STRIP).enumerate() {
            for row in 0..*rows {
                for (offset, value) in offsets.iter().zip(matrix.get(strip, row)) {
                    data[row * row_step + offset] = value;
                }
            }
        }
        data
    }

    /// Brings the products' copies up to date with the values.
    pub fn repack(&mut self, isa: Isa) {
        if let Some(transposed) = &mut self.transposed {
            transpose(isa, self.values.view(), transposed.view_mut());
        }
        if let Some(paired) = &mut self.paired {
            pair_rows(isa, self.values.view(), paired.view_mut());
        }
    }
}

impl Arrangement {
    fn new(shape: &[usize], kind: Kind) -> Self {
        let outputs = shape[0];
        let inputs = shape.get(1).copied().unwrap_or(1);
        let taps: usize = shape.iter().skip(2).product();
        match kind {
            Kind::Vector | Kind::Depthwise => Self {
                rows: taps,
                row_step: 1,
                offsets: (0..outputs).map(|channel| channel * taps).collect(),
            },
            Kind::Dense => Self {
                rows: outputs,
                row_step: inputs * taps,
                offsets: (0..taps)
                    .flat_map(|tap| (0..inputs).map(move |input| input * taps + tap))
                    .collect(),
            },
        }
    }
}
