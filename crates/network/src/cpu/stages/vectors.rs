//! Functions of one vector a view. They are too small to want a kernel.

use std::array;

use lithoscope_kernels::{Format, Matrix, STRIP};

use crate::{cpu::shard::Worker, graph::VectorFunction, plan::SlotId};

impl<'a> Worker<'a> {
    pub(super) fn vector_function(&self, [input, id]: [SlotId; 2], function: VectorFunction) {
        let source = self.vectors(input, false);
        let results = Vec::from_iter(source.iter().map(|x| function.forward(x)));
        self.store(id, &self.whole(id), self.matrix(id, &results));
    }

    pub(super) fn vector_function_backward(
        &self,
        [input, id]: [SlotId; 2],
        function: VectorFunction,
    ) {
        let (source, gradients) = (self.vectors(input, false), self.vectors(id, true));
        let pairs = source.iter().zip(&gradients);
        let results = Vec::from_iter(pairs.map(|(x, gradient)| function.backward(x, gradient)));
        self.deposit(input, &self.whole(input), self.matrix(input, &results));
    }

    /// Each view's value of a slot, or its gradient.
    fn vectors(&self, id: SlotId, of_gradient: bool) -> Vec<Vec<f32>> {
        let (whole, mut scratch) = (self.whole(id), self.scratch());
        let matrix = match of_gradient {
            true => self.recall(id, &whole, Format::F32, &mut scratch),
            false => self.load(id, &whole, Format::F32, &mut scratch),
        };
        let vector = |view| {
            let lanes = whole
                .strips
                .clone()
                .flat_map(|strip| matrix.get(strip, view));
            lanes.take(self.slot(id).shape.channels).collect()
        };
        whole.views.clone().map(vector).collect()
    }

    fn matrix(&self, id: SlotId, vectors: &[Vec<f32>]) -> Matrix<'a> {
        self.per_view(id, &mut self.scratch(), |strip, view| {
            array::from_fn(|lane| *vectors[view].get(strip * STRIP + lane).unwrap_or(&0.0))
        })
    }
}

impl VectorFunction {
    fn forward(self, x: &[f32]) -> Vec<f32> {
        match self {
            Self::Exp => x.iter().map(|x| x.exp()).collect(),
            Self::UnitLength => {
                let length = length(x);
                x.iter().map(|x| x / length).collect()
            }
        }
    }

    fn backward(self, x: &[f32], gradient: &[f32]) -> Vec<f32> {
        let y = self.forward(x);
        let pairs = y.iter().zip(gradient);
        match self {
            Self::Exp => pairs.map(|(y, g)| y * g).collect(),
            Self::UnitLength => {
                let (along, length) = (dot(&y, gradient), length(x));
                pairs.map(|(y, g)| (g - along * y) / length).collect()
            }
        }
    }
}

fn length(x: &[f32]) -> f32 {
    dot(x, x).sqrt().max(VectorFunction::LEAST_LENGTH)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
