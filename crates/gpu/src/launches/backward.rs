//! Each stage's backward launches, and the optimiser's.

use lithoscope_network::Result;
use lithoscope_network::graph::{BatchNorm, ParameterId, Window};
use lithoscope_network::plan::{Affine, Channels, SlotId, Work};

use super::forward::{strand, whole};
use super::{Grid, Launcher, Operand, Parts, depthwise_grid, filter, frame};
use crate::device::{Buffer, launch};
use crate::kernels::depthwise::depthwise_backward;
use crate::kernels::norms::{
    GATED_KINDS, OF_GATE, PLAIN_KINDS, SqueezeLaunch, settle, sum_gradient, unchain,
};
use crate::kernels::pools::{average_pool, max_pool_backward};
use crate::kernels::update::{Method, update};
use crate::kernels::{THREADS, quads};
use crate::workspace::Use;

/// How far the pass has come with each slot.
struct Visits {
    is_reached: Vec<bool>,
    sums: Vec<Option<Parts>>,
}

impl Launcher<'_> {
    /// From the gradients that the host has written for the plan's seeds.
    pub fn backward(&mut self) -> Result<()> {
        let count = self.plan().slots.len();
        let mut visits = Visits {
            is_reached: vec![false; count],
            sums: vec![None; count],
        };
        (self.plan().seeds.iter()).for_each(|&(seed, _)| visits.is_reached[seed] = true);
        for id in (0..count).rev() {
            // A gate's gradient comes from the slot that it gates, whichever of the two is later.
            for gated in 0..count {
                let gate = self.plan().slots[gated]
                    .gate
                    .filter(|&it| self.plan().slots[it].tracked);
                if let Some(gate) =
                    gate.filter(|&it| id == it.max(gated) && visits.is_reached[gated])
                {
                    let sums = self.sum_gradient(gated, &mut visits)?;
                    let target = self.receiver(gate, &mut visits);
                    self.join_chunks((&sums, self.grid(gated).chunks), OF_GATE, 1.0, &target);
                }
            }
            if visits.is_reached[id] {
                self.unchain(id, &mut visits)?;
                if self.plan().stages[id].backward {
                    self.send(id, &mut visits)?;
                }
            } else if self.plan().gradients.contains(&id) {
                self.combine([], &self.gradient(id));
            }
        }
        Ok(())
    }

    /// `moments` has a buffer for each bank, for each moment.
    pub fn update(&mut self, method: Method, moments: &[Vec<Buffer>]) -> Result<()> {
        let learning = self.learning.as_mut().expect("the plan is a training's");
        for ledger in &mut learning.ledgers {
            let (jobs, count) = ledger.jobs(self.gpu, self.views)?;
            let [first, second] = [0, 1].map(|at| {
                moments
                    .get(at)
                    .map_or(self.nothing, |it| &it[ledger.bank])
                    .argument()
            });
            let [jobs, settings, gradients, weights] = [
                &jobs,
                &learning.settings,
                &ledger.gradients,
                &self.banks[ledger.bank],
            ]
            .map(Buffer::argument);
            launch!(
                self.gpu,
                update::launch_unchecked,
                [count, 1, 1],
                THREADS,
                jobs,
                settings,
                gradients,
                weights,
                first,
                second,
                method
            );
        }
        Ok(())
    }

    /// A slot's gradient, for one more reader to send to.
    fn receiver(&self, id: SlotId, visits: &mut Visits) -> Operand {
        Operand {
            accumulates: std::mem::replace(&mut visits.is_reached[id], true),
            ..self.gradient(id)
        }
    }

    fn sum_gradient(&mut self, id: SlotId, visits: &mut Visits) -> Result<Parts> {
        if let Some(sums) = &visits.sums[id] {
            return Ok(sums.clone());
        }
        let (slot, grid) = (&self.plan().slots[id], self.grid(id));
        let is_gated = slot.gate.is_some_and(|it| self.plan().slots[it].tracked);
        let kinds = if is_gated { GATED_KINDS } else { PLAIN_KINDS };
        let sums = self.parts(
            (id, Use::GradientSums),
            self.workspace.capacity * grid.chunks,
            kinds,
        )?;
        let (slot, is_normed) = (
            self.chained(id).source(),
            self.plan().batch_norm(id).is_some(),
        );
        launch!(
            self.gpu,
            sum_gradient::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            slot,
            self.gradient(id).image(),
            sums.sums(),
            is_normed
        );
        Ok(visits.sums[id].insert(sums).clone())
    }

    /// Takes the gradient back through the slot's chain, and learns its norm or bias on the way.
    fn unchain(&mut self, id: SlotId, visits: &mut Visits) -> Result<()> {
        let (grid, slot, is_normed) = (
            self.grid(id),
            self.input(id),
            self.plan().batch_norm(id).is_some(),
        );
        let pool = self.plan().slots[id]
            .squeeze
            .filter(|&it| visits.is_reached[it]);
        let squeeze = |this: &Self| {
            let gradient = this.gate(pool.map(|it| (this.gradient(it).buffer, 0)));
            SqueezeLaunch::new(gradient, 1.0 / slot.shape.pixels() as f32)
        };
        let learned = match self.plan().slots[id]
            .affine
            .filter(|_| self.learning.is_some())
        {
            Some(Affine::Norm(norm)) => Some(norm),
            // Of a bias's norm, only the bias is read.
            Some(Affine::Bias(bias)) => Some(BatchNorm {
                weight: bias,
                bias,
                running_mean: bias,
                running_variance: bias,
                epsilon: 0.0,
                momentum: 0.0,
            }),
            _ => None,
        };
        if let Some(norm) = learned {
            let sums = self.sum_gradient(id, visits)?.sums();
            let joining = Grid::joining(slot.shape.channels, self.views * grid.chunks);
            let (gradients, constants) = (
                self.learned(norm.bias, 0).buffer.argument(),
                self.workspace.constants.argument(),
            );
            let (gate, norm) = (
                self.gate(slot.gate.clone()),
                self.norm(id, norm, |it| self.learned(it, 0).start),
            );
            launch!(
                self.gpu,
                settle::launch_unchecked,
                joining.count(1),
                THREADS,
                joining.sweep(),
                sums,
                grid.chunks,
                gate,
                squeeze(self),
                norm,
                gradients,
                constants,
                is_normed
            );
        }
        if slot.links.scales || slot.links.activation.is_some() || slot.gate.is_some() {
            launch!(
                self.gpu,
                unchain::launch_unchecked,
                grid.count(self.views),
                THREADS,
                grid.sweep(),
                slot.source(),
                squeeze(self),
                self.gradient(id).image(),
                is_normed
            );
        }
        Ok(())
    }

    /// Sends a stage's inputs their gradients, and learns its weights.
    fn send(&mut self, id: SlotId, visits: &mut Visits) -> Result<()> {
        let (work, inputs) = (
            self.plan().stages[id].work,
            self.plan().stages[id].inputs.clone(),
        );
        if self.learning.is_some()
            && matches!(work, Work::Stem(..) | Work::Pointwise(_) | Work::Wide(..))
        {
            self.dense_to_weights(id)?;
        }
        for (index, input) in inputs.into_iter().enumerate() {
            // A squeeze's gradient joins its input's as that is unchained.
            if !self.plan().slots[input].tracked || self.plan().slots[input].squeeze == Some(id) {
                continue;
            }
            let (sent, receiver, grid) = (
                self.gradient(id),
                self.receiver(input, visits),
                self.grid(input),
            );
            let (count, sweep) = (grid.count(self.views), grid.sweep());
            match work {
                Work::Pointwise(_) | Work::Wide(..) => self.dense_to_input(id, receiver)?,
                Work::Depthwise(window, weight) => {
                    self.depthwise_backward([input, id], &receiver, window, weight)
                }
                Work::MaxPool(window) => {
                    let winners = self.winners(id)?.argument();
                    launch!(
                        self.gpu,
                        max_pool_backward::launch_unchecked,
                        count,
                        THREADS,
                        sweep,
                        frame(window),
                        sent.image(),
                        winners,
                        receiver.target()
                    );
                }
                Work::AveragePool | Work::GlobalPool => {
                    launch!(
                        self.gpu,
                        average_pool::launch_unchecked,
                        count,
                        THREADS,
                        sweep,
                        sent.source(),
                        receiver.target(),
                        true
                    );
                }
                Work::Route(route) => {
                    let Channels { count, from, to } = self.plan().channels(id, route, index);
                    self.combine(
                        [strand(
                            &sent,
                            Channels {
                                count,
                                from: to,
                                to: from,
                            },
                            0,
                        )],
                        &receiver,
                    );
                }
                Work::Sum => self.combine([whole(&sent, 0)], &receiver),
                Work::Vector(function) => {
                    self.vector_function(function, &self.input(input), Some(&sent), &receiver)
                }
                _ => unreachable!("no plan sends a gradient through it"),
            }
        }
        Ok(())
    }

    fn depthwise_backward(
        &self,
        [input, id]: [SlotId; 2],
        receiver: &Operand,
        window: Window,
        weight: ParameterId,
    ) {
        let grid = depthwise_grid(self.shape(input), window, self.workspace.capacity);
        let learned = Parts {
            kinds: window.taps() * usize::from(self.learning.is_some()),
            quads: quads(receiver.shape.channels),
            ..self.learned(weight, 0)
        };
        let (source, sent) = (self.input(input).source(), self.gradient(id).image());
        launch!(
            self.gpu,
            depthwise_backward::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            source,
            self.taps(weight, window),
            sent,
            receiver.target(),
            learned.sums(),
            filter(window)
        );
    }

    /// Where the gradient of a piece of a parameter goes; nowhere, unless the plan is a training's.
    pub(super) fn learned(&self, id: ParameterId, piece: usize) -> Parts {
        let (buffer, start) =
            (self.learning.as_ref()).map_or((self.nothing, 0), |it| it.place(id, piece));
        Parts {
            buffer: buffer.clone(),
            start,
            quads: self.layout.pieces(id)[piece].columns.len(),
            kinds: 1,
        }
    }
}
