//! Each stage's forward launches.

use lithoscope_network::Result;
use lithoscope_network::graph::{BatchNorm, ParameterId, VectorFunction, Window};
use lithoscope_network::plan::{Channels, SlotId, Work};

use super::{Grid, Launcher, Operand, Parts, depthwise_grid, filter, frame};
use crate::device::{Buffer, launch};
use crate::kernels::depthwise::{TapsLaunch, depthwise};
use crate::kernels::light::{StrandLaunch, combine};
use crate::kernels::norms::{NormLaunch, measure};
use crate::kernels::pools::{average_pool, join_chunks, max_pool, sum_pixels};
use crate::kernels::tokens::{QUERIES, attention, standardize, tokens};
use crate::kernels::vectors::{ACROSS, DOWN, of_vector};
use crate::kernels::{THREADS, quads};
use crate::workspace::Use;

/// A stage's sums of what it stored, and how many parts they have.
pub(super) type Summed = Option<(Parts, usize)>;

impl Launcher<'_> {
    pub fn forward(&mut self) -> Result<()> {
        let mut summed = Vec::new();
        for id in 0..self.plan().stages.len() {
            let sums = self.stage(id, &summed)?;
            if let Some(norm) = self.plan().batch_norm(id) {
                let (sums, parts) = sums
                    .clone()
                    .map_or_else(|| self.sum_pixels(id, self.raw(id), 2), Ok)?;
                let grid = Grid::joining(self.shape(id).channels, parts);
                let (parameters, constants) = (
                    self.banks[0].argument(),
                    self.workspace.constants.argument(),
                );
                let norm = self.norm(id, norm, |it| self.layout.start(it));
                launch!(
                    self.gpu,
                    measure::launch_unchecked,
                    grid.count(1),
                    THREADS,
                    grid.sweep(),
                    sums.sums(),
                    norm,
                    parameters,
                    constants
                );
            }
            summed.push(sums);
        }
        Ok(())
    }

    fn stage(&mut self, id: SlotId, summed: &[Summed]) -> Result<Summed> {
        let (work, inputs) = (
            self.plan().stages[id].work,
            self.plan().stages[id].inputs.clone(),
        );
        let (gpu, views, grid, output) = (self.gpu, self.views, self.grid(id), self.output(id));
        let (count, sweep, target) = (grid.count(views), grid.sweep(), output.target());
        let sources = Vec::from_iter(inputs.iter().map(|&input| self.input(input)));
        match work {
            Work::Stem(..) | Work::Pointwise(_) | Work::Wide(..) => return self.dense(id),
            Work::Depthwise(window, weight) => {
                return self.depthwise(id, &sources[0], window, weight);
            }
            Work::Supplied(_) => {
                let supplied = self.workspace.supplied(gpu, id)?;
                self.combine(
                    [whole(&self.plain(supplied, output.shape, false), 0)],
                    &output,
                );
            }
            Work::MaxPool(window) => {
                let (winners, is_kept) = (
                    self.winners(id)?.argument(),
                    self.plan().stages[id].backward,
                );
                launch!(
                    gpu,
                    max_pool::launch_unchecked,
                    count,
                    THREADS,
                    sweep,
                    frame(window),
                    sources[0].source(),
                    target,
                    winners,
                    is_kept
                );
            }
            Work::AveragePool => {
                launch!(
                    gpu,
                    average_pool::launch_unchecked,
                    count,
                    THREADS,
                    sweep,
                    sources[0].source(),
                    target,
                    false
                );
            }
            Work::GlobalPool => {
                let mut source = sources[0].clone();
                source
                    .gate
                    .take_if(|_| self.plan().slots[inputs[0]].squeeze == Some(id));
                let ready = summed[inputs[0]]
                    .clone()
                    .filter(|it| it.0.kinds == 1 && source.gate.is_none());
                let share = 1.0 / source.shape.pixels() as f32;
                let (sums, parts) = ready.map_or_else(|| self.sum_pixels(id, source, 1), Ok)?;
                self.join_chunks((&sums, parts / views), 0, share, &output);
            }
            Work::Route(route) => {
                let channels = |index| self.plan().channels(id, route, index);
                let strands = sources
                    .iter()
                    .enumerate()
                    .map(|(at, it)| strand(it, channels(at), 0));
                self.combine(strands, &output);
            }
            Work::Sum => self.combine(sources.iter().map(|it| whole(it, 0)), &output),
            Work::TakeTokens(first) => self.combine([whole(&sources[0], first)], &output),
            Work::Mask { .. } => {}
            Work::Tokens(learned) => {
                let [class_token, positions] = learned.map(|it| self.layout.start(it));
                launch!(
                    gpu,
                    tokens::launch_unchecked,
                    count,
                    THREADS,
                    sweep,
                    sources[0].source(),
                    self.banks[0].argument(),
                    class_token,
                    positions,
                    target
                );
            }
            Work::Standardize(epsilon) => {
                let count = [output.shape.pixels().div_ceil(DOWN), 1, views];
                launch!(
                    gpu,
                    standardize::launch_unchecked,
                    count,
                    THREADS,
                    sources[0].source(),
                    epsilon,
                    target
                );
            }
            Work::Attention(heads) => {
                let count = [output.shape.pixels().div_ceil(QUERIES), heads, views];
                let depth = quads(output.shape.channels) / heads;
                launch!(
                    gpu,
                    attention::launch_unchecked,
                    count,
                    QUERIES,
                    sources[0].source(),
                    target,
                    depth
                );
            }
            Work::Vector(function) => self.vector_function(function, &sources[0], None, &output),
        }
        Ok(None)
    }

    fn depthwise(
        &mut self,
        id: SlotId,
        input: &Operand,
        window: Window,
        weight: ParameterId,
    ) -> Result<Summed> {
        let capacity = self.workspace.capacity;
        let grid = depthwise_grid(self.shape(id), window, capacity);
        let kinds = usize::from(self.plan().is_summed(id))
            + usize::from(self.plan().batch_norm(id).is_some());
        let sums = self.parts((id, Use::Sums), capacity * grid.chunks, kinds)?;
        let (taps, target) = (self.taps(weight, window), self.output(id).target());
        launch!(
            self.gpu,
            depthwise::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            input.source(),
            taps,
            target,
            sums.sums(),
            filter(window)
        );
        Ok((kinds > 0).then_some((sums, self.views * grid.chunks)))
    }

    /// For the stage `id`, which has the source's channels.
    fn sum_pixels(&mut self, id: SlotId, source: Operand, kinds: usize) -> Result<(Parts, usize)> {
        let capacity = self.workspace.capacity;
        let grid = Grid::over(source.shape.channels, source.shape.pixels(), capacity);
        // A pool that has a norm sums twice, first its input and then itself.
        let sums = self.parts((id, Use::Sums), capacity * grid.chunks, 2)?;
        let sums = Parts { kinds, ..sums };
        launch!(
            self.gpu,
            sum_pixels::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            source.source(),
            sums.sums()
        );
        Ok((sums, self.views * grid.chunks))
    }

    pub(super) fn join_chunks(
        &self,
        (sums, chunks): (&Parts, usize),
        kind: usize,
        factor: f32,
        output: &Operand,
    ) {
        let grid = Grid::joining(output.shape.channels, chunks);
        launch!(
            self.gpu,
            join_chunks::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            sums.sums(),
            kind,
            factor,
            output.target()
        );
    }

    pub(super) fn combine(
        &self,
        strands: impl IntoIterator<Item = StrandLaunch>,
        output: &Operand,
    ) {
        let grid = Grid::over(
            output.shape.channels,
            output.shape.pixels(),
            self.workspace.capacity,
        );
        launch!(
            self.gpu,
            combine::launch_unchecked,
            grid.count(self.views),
            THREADS,
            grid.sweep(),
            strands.into_iter().collect(),
            output.target()
        );
    }

    /// Backward, if there is a gradient.
    pub(super) fn vector_function(
        &self,
        function: VectorFunction,
        input: &Operand,
        gradient: Option<&Operand>,
        output: &Operand,
    ) {
        let (sent, channels) = (gradient.unwrap_or(input).image(), input.shape.channels);
        launch!(
            self.gpu,
            of_vector::launch_unchecked,
            [1, 1, self.views],
            ACROSS,
            input.source(),
            channels,
            sent,
            output.target(),
            function,
            gradient.is_some()
        );
    }

    pub(super) fn winners(&mut self, id: SlotId) -> Result<Buffer> {
        let each = self.shape(id).pixels() * quads(self.shape(id).channels) * size_of::<u32>();
        let views = self.workspace.capacity * usize::from(self.plan().stages[id].backward);
        self.workspace
            .other(self.gpu, (id, Use::Winners), views * each)
    }

    pub(super) fn taps(&self, weight: ParameterId, window: Window) -> TapsLaunch {
        TapsLaunch::new(
            self.banks[0].argument(),
            self.layout.start(weight),
            window.padding.top,
        )
    }

    /// `start` says where its weight and its bias lie, or their gradients.
    pub(super) fn norm(
        &self,
        id: SlotId,
        norm: BatchNorm,
        start: impl Fn(ParameterId) -> usize,
    ) -> NormLaunch {
        let [mean, variance] =
            [norm.running_mean, norm.running_variance].map(|it| self.layout.start(it));
        let (constants, count) = (
            self.workspace.starts[id],
            self.views * self.shape(id).pixels(),
        );
        NormLaunch::new(
            start(norm.weight),
            start(norm.bias),
            mean,
            variance,
            constants,
            norm.epsilon,
            norm.momentum,
            count as f32,
        )
    }
}

pub(super) fn strand(source: &Operand, channels: Channels, first_pixel: usize) -> StrandLaunch {
    let Channels { count, from, to } = channels;
    let is_aligned = [count, from.0, to.0].iter().all(|it| it % 4 == 0) && from.1 == 1 && to.1 == 1;
    StrandLaunch::new(
        source.source(),
        count,
        from.0,
        from.1,
        to.0,
        to.1,
        first_pixel,
        is_aligned,
    )
}

/// Every channel, padding and all.
pub(super) fn whole(source: &Operand, first_pixel: usize) -> StrandLaunch {
    let count = 4 * quads(source.shape.channels);
    strand(
        source,
        Channels {
            count,
            from: (0, 1),
            to: (0, 1),
        },
        first_pixel,
    )
}
