//! Joining, interleaving and slicing channels.

use lithoscope_kernels::{Format, Matrix, MatrixMut, STRIP, add_lanes};

use crate::{
    cpu::{
        region::{one, strips},
        shard::Worker,
    },
    graph::Route,
    plan::{Channels, SlotId},
};

/// The lanes that one strip takes from another.
struct Move {
    from: usize,
    to: usize,
    lanes: [Option<u8>; STRIP],
}

impl<'a> Worker<'a> {
    pub(super) fn route(&self, id: SlotId, route: Route, inputs: &[SlotId]) {
        let moves: Vec<_> = (0..inputs.len())
            .map(|index| moves(self.links(id, route, index)))
            .collect();
        for tile in self.tiles(id) {
            let mut scratch = self.scratch();
            let total = scratch.take(Format::F32, tile.rows(), tile.strips.len());
            total.clear();
            for (&input, moves) in inputs.iter().zip(&moves) {
                let region = tile.with_strips(0..strips(self.slot(input).shape));
                self.add_moves(
                    self.load(input, &region, Format::F32, &mut { scratch }),
                    moves,
                    total,
                );
            }
            self.store(id, &tile, *total);
        }
    }

    pub(super) fn route_backward(&self, id: SlotId, route: Route, index: usize) {
        let input = self.shared.plan.stages[id].inputs[index];
        let mut links: Vec<_> = self
            .links(id, route, index)
            .map(|[from, to]| [to, from])
            .collect();
        // Only the strips that hold this input's channels are recalled.
        let used = links[0][0] / STRIP..links[links.len() - 1][0] / STRIP + 1;
        links
            .iter_mut()
            .for_each(|[from, _]| *from -= used.start * STRIP);
        let moves = moves(links);
        for tile in self.tiles(id) {
            let (mut scratch, region) = (
                self.scratch(),
                tile.with_strips(0..strips(self.slot(input).shape)),
            );
            let gradient = self.recall(
                id,
                &tile.with_strips(used.clone()),
                Format::F32,
                &mut scratch,
            );
            let total = scratch.take(Format::F32, region.rows(), region.strips.len());
            total.clear();
            self.add_moves(gradient, &moves, total);
            self.deposit(input, &region, *total);
        }
    }

    /// Each channel that the output takes from one input, and where it puts it, in rising order.
    fn links(
        &self,
        id: SlotId,
        route: Route,
        index: usize,
    ) -> impl Iterator<Item = [usize; 2]> + use<> {
        let Channels { count, from, to } = self.shared.plan.channels(id, route, index);
        (0..count).map(move |channel| [from.0 + from.1 * channel, to.0 + to.1 * channel])
    }

    fn add_moves(&self, source: Matrix, moves: &[Move], target: MatrixMut) {
        for Move { from, to, lanes } in moves {
            let (source, target) = (source.strips(one(*from)), target.strips(one(*to)));
            add_lanes(self.shared.settings.isa, source, lanes, target);
        }
    }
}

fn moves(links: impl IntoIterator<Item = [usize; 2]>) -> Vec<Move> {
    let mut moves: Vec<Move> = Vec::new();
    for [source, target] in links {
        let (from, to) = (source / STRIP, target / STRIP);
        if moves
            .last()
            .is_none_or(|last| (last.from, last.to) != (from, to))
        {
            moves.push(Move {
                from,
                to,
                lanes: [None; STRIP],
            });
        }
        let last = moves.len() - 1;
        moves[last].lanes[target % STRIP] = Some((source % STRIP) as u8);
    }
    moves
}
