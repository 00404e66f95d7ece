//! Between a parameter's layout in PyTorch and its layout for the kernels.

use std::array;

use lithoscope_kernels::{Block, Format, Layout, Matrix, MatrixMut, OwnedMatrix, STRIP};

use super::{CpuSettings, stages::winograd_block};
use crate::{
    Graph,
    graph::{Operation, Window},
};

/// Where a matrix's entries lie in PyTorch's layout: `row · row_step + offsets[channel]`.
pub struct Arrangement {
    is_dense: bool,
    pub winograd: Option<Block>,
    /// The format of the products' copies, unless it is f32.
    pairs: Option<Format>,
    rows: usize,
    row_step: usize,
    /// `None` for the padding of a strip that is not the last.
    offsets: Vec<Option<usize>>,
}

impl Arrangement {
    pub fn all(graph: &Graph, settings: CpuSettings) -> Vec<Self> {
        let shapes = graph.parameters().iter().map(|each| &each.shape);
        let mut all: Vec<_> = shapes.map(|shape| Self::per_channel(shape[0], 1)).collect();
        for node in graph.nodes() {
            if let Operation::Tokens {
                class_token,
                positions,
            } = node.operation
            {
                all[class_token] = Self::per_token(1, node.shape.channels);
                all[positions] = Self::per_token(node.shape.pixels(), node.shape.channels);
            }
            if let Operation::Convolution {
                window,
                depthwise,
                weight,
                ..
            } = node.operation
            {
                let (input, outputs) = (&graph.nodes()[node.inputs[0]], node.shape.channels);
                let inputs = input.shape.channels;
                all[weight] = match input.operation {
                    _ if depthwise => Self::per_channel(outputs, window.taps()),
                    Operation::Normalize(_) => Self {
                        pairs: pairs([inputs * window.taps(), outputs], settings),
                        ..Self::dense([outputs, inputs, window.taps()], inputs)
                    },
                    _ => Self {
                        winograd: winograd_block(window, node.shape, settings),
                        pairs: match window {
                            // It is cheap, and no mean over pixels evens out its rounding.
                            _ if input.shape.pixels() == 1 => None,
                            Window::POINT => pairs([inputs, outputs], settings),
                            _ => settings.pairs().filter(|&it| it == Format::Bf16Pairs),
                        },
                        ..Self::dense([outputs, inputs, window.taps()], STRIP)
                    },
                };
            }
        }
        all
    }

    /// A row per tap. A vector has one.
    fn per_channel(channels: usize, taps: usize) -> Self {
        let offsets = (0..channels).map(|channel| Some(channel * taps)).collect();
        Self {
            is_dense: false,
            winograd: None,
            pairs: None,
            rows: taps,
            row_step: 1,
            offsets,
        }
    }

    fn per_token(tokens: usize, channels: usize) -> Self {
        Self {
            rows: tokens,
            row_step: channels,
            ..Self::per_channel(channels, 1)
        }
    }

    /// A row per output. Its channels run over groups of inputs, then the taps, then the group.
    fn dense([outputs, inputs, taps]: [usize; 3], group: usize) -> Self {
        let offset = |channel: usize| {
            let input = channel / (group * taps) * group + channel % group;
            (input < inputs).then_some(input * taps + channel / group % taps)
        };
        let mut offsets: Vec<_> = (0..inputs.next_multiple_of(group) * taps)
            .map(offset)
            .collect();
        while offsets.pop_if(|last| last.is_none()).is_some() {}
        Self {
            is_dense: true,
            winograd: None,
            pairs: None,
            rows: outputs,
            row_step: inputs * taps,
            offsets,
        }
    }

    pub fn layout(&self) -> Layout {
        Layout::new(Format::F32, self.rows, self.offsets.len())
    }

    /// The points, the transposed copy and the paired one, where they are needed.
    pub fn copies(&self) -> [Option<Layout>; 3] {
        let format = self.pairs.unwrap_or(Format::F32);
        let channels = match self.winograd {
            Some(block) => self.layout().strips / 9 * block.points() * STRIP,
            None => self.offsets.len(),
        };
        [
            (self.winograd).map(|_| Layout::new(Format::F32, self.rows, channels)),
            (self.is_dense).then(|| Layout::new(format, channels, self.rows)),
            (self.pairs).map(|format| Layout::new(format, self.rows, channels)),
        ]
    }

    pub fn import(&self, data: &[f32]) -> OwnedMatrix {
        let mut values = OwnedMatrix::zeros(self.layout());
        let matrix = values.view_mut();
        for (strip, offsets) in self.offsets.chunks(STRIP).enumerate() {
            for row in 0..self.rows {
                let data = &data[row * self.row_step..];
                let entry = |lane: usize| Some(data[(*offsets.get(lane)?)?]);
                matrix.set(
                    strip,
                    row,
                    array::from_fn(|lane| entry(lane).unwrap_or(0.0)),
                );
            }
        }
        values
    }

    pub fn export(&self, matrix: Matrix) -> Vec<f32> {
        let mut data = vec![0.0; self.rows * self.offsets.iter().flatten().count()];
        for (strip, offsets) in self.offsets.chunks(STRIP).enumerate() {
            for row in 0..self.rows {
                for (offset, value) in offsets.iter().zip(matrix.get(strip, row)) {
                    if let Some(offset) = offset {
                        data[row * self.row_step + offset] = value;
                    }
                }
            }
        }
        data
    }

    /// Products may run over the padding, so whatever an optimiser put there must go.
    pub fn clear_padding(&self, matrix: MatrixMut) {
        for (strip, offsets) in self.offsets.chunks(STRIP).enumerate() {
            let first = offsets.iter().flatten().count();
            if first < STRIP {
                for row in 0..self.rows {
                    let mut values = matrix.get(strip, row);
                    values[first..].fill(0.0);
                    matrix.set(strip, row, values);
                }
            }
        }
    }
}

/// For a layer with so many inputs and outputs. Rounding a narrow one to fixed pairs does not repay.
fn pairs(sides: [usize; 2], settings: CpuSettings) -> Option<Format> {
    let is_wide = sides.iter().all(|&side| side > STRIP);
    (settings.pairs()).filter(|&pairs| pairs != Format::FixedPairs || is_wide)
}
