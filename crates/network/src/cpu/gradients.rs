//! One shard's share of a parameter's gradient.

use std::ops::Range;

use lithoscope_kernels::{Layout, Matrix, MatrixMut, OwnedMatrix, add_transposed_product};

use super::{
    arena::Scratch,
    factors::{as_factor, write_factor},
    parameters::Parameters,
    shard::Worker,
};
use crate::{
    graph::ParameterId,
    plan::{Mode, Plan, Work},
};

pub enum Share {
    Sum(OwnedMatrix),
    /// For a layer with one pixel a view, the two sides of each product are far smaller than their
    /// result. They are multiplied only when the weights move, a piece at a time.
    Factors(Vec<[OwnedMatrix; 2]>),
}

/// A tile of a dense layer's output gradient, ready to be multiplied by the layer's inputs.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    weight: ParameterId,
    gradient: Matrix<'a>,
}

impl Share {
    /// An empty share of each parameter.
    pub fn all(plan: &Plan, parameters: &Parameters) -> Vec<Self> {
        let factored = factored(plan);
        let share = |id| match factored.contains(&id) {
            true => Self::Factors(Vec::new()),
            false => Self::Sum(OwnedMatrix::zeros(parameters.values(id).layout())),
        };
        (0..parameters.0.len()).map(share).collect()
    }

    pub fn sum_mut(&mut self) -> MatrixMut<'_> {
        match self {
            Self::Sum(sum) => sum.view_mut(),
            Self::Factors(_) => unreachable!("only dense layers have factors"),
        }
    }
}

/// The weights whose gradients are kept as factors.
pub fn factored(plan: &Plan) -> Vec<ParameterId> {
    (plan.stages.iter().zip(&plan.slots))
        .filter(|(stage, slot)| {
            slot.shape.pixels() == 1 && !matches!(stage.work, Work::Depthwise(..))
        })
        .filter_map(|(stage, _)| stage.work.weight())
        .collect()
}

impl<'a> Worker<'a> {
    /// `None` unless training.
    pub fn lesson(
        &mut self,
        weight: ParameterId,
        gradient: Matrix<'a>,
        scratch: &mut Scratch<'a>,
    ) -> Option<Lesson<'a>> {
        if self.shared.plan.mode != Mode::Training {
            return None;
        }
        let (isa, format) = (
            self.shared.settings.isa,
            self.shared.parameters.forward(weight).format(),
        );
        let layout = Layout {
            format,
            ..gradient.layout()
        };
        let Share::Factors(factors) = &mut self.gradients[weight] else {
            let gradient = as_factor(isa, gradient, format, scratch);
            return Some(Lesson { weight, gradient });
        };
        let strips = self.shared.parameters.values(weight).layout().strips;
        let mut sides = [layout, Layout { strips, ..layout }].map(OwnedMatrix::zeros);
        write_factor(isa, gradient, sides[0].view_mut());
        factors.push(sides);
        Some(Lesson { weight, gradient })
    }

    /// Adds to the gradient of some strips of the weights, given what they multiplied.
    pub fn learn(
        &mut self,
        lesson: Lesson<'a>,
        values: Matrix<'a>,
        strips: Range<usize>,
        mut scratch: Scratch<'a>,
    ) {
        let isa = self.shared.settings.isa;
        match &mut self.gradients[lesson.weight] {
            Share::Sum(sum) => {
                let right = as_factor(isa, values, lesson.gradient.format(), &mut scratch);
                add_transposed_product(isa, lesson.gradient, right, sum.view_mut().strips(strips));
            }
            Share::Factors(factors) => {
                let [_, right] = factors.last_mut().expect("the lesson added them");
                write_factor(isa, values, right.view_mut().strips(strips));
            }
        }
    }
}
