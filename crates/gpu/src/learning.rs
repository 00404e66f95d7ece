//! Where the parameters' gradients lie, in parts, and how the optimiser is told to join them.

use std::collections::HashMap;

use lithoscope_network::Result;
use lithoscope_network::graph::ParameterId;
use lithoscope_network::plan::{Affine, Work};

use crate::device::{Buffer, Gpu, QUAD_BYTES};
use crate::kernels::THREADS;
use crate::launches::{depthwise_grid, weight_parts};
use crate::parameters::{BANK_QUADS, Layout, Piece};
use crate::workspace::Workspace;

pub struct Learning {
    pub ledgers: Vec<Ledger>,
    /// For each piece of each parameter, its ledger and where it starts there.
    places: HashMap<(ParameterId, usize), (usize, usize)>,
    /// The numbers of one step.
    pub settings: Buffer,
}

/// The gradients of some of one bank's parameters.
pub struct Ledger {
    pub bank: usize,
    pub gradients: Buffer,
    entries: Vec<Entry>,
    /// By the number of views: the update's jobs, and how many they are.
    jobs: HashMap<usize, (Buffer, usize)>,
}

struct Entry {
    piece: Piece,
    start: usize,
    parts: usize,
    /// Whether there are that many for each view.
    is_by_view: bool,
}

impl Learning {
    pub fn new(gpu: &Gpu, layout: &Layout, workspace: &Workspace) -> Result<Self> {
        let Workspace { plan, capacity, .. } = workspace;
        // Norms and biases come first, so that one ledger holds them all.
        let mut learned = Vec::new();
        for slot in &plan.slots {
            match slot.affine {
                Some(Affine::Bias(bias)) => learned.push((bias, 0, 1, false)),
                Some(Affine::Norm(it)) => {
                    learned.extend([it.weight, it.bias].map(|id| (id, 0, 1, false)))
                }
                _ => {}
            }
        }
        for (id, stage) in plan.stages.iter().enumerate() {
            let rows = capacity * plan.slots[id].shape.pixels();
            match (stage.work, stage.work.weight()) {
                (Work::Depthwise(window, weight), _) => {
                    let grid = depthwise_grid(plan.slots[stage.inputs[0]].shape, window, *capacity);
                    learned.push((weight, 0, grid.chunks, true));
                }
                (_, Some(weight)) => {
                    let pieces = layout.pieces(weight).iter().enumerate();
                    learned
                        .extend(pieces.map(|(at, it)| (weight, at, weight_parts(it, rows), false)));
                }
                _ => {}
            }
        }

        let (mut drafts, mut places): (Vec<(usize, usize, Vec<Entry>)>, _) =
            (Vec::new(), HashMap::new());
        for (id, index, parts, is_by_view) in learned {
            let piece = layout.pieces(id)[index].clone();
            let size = piece.size * parts * if is_by_view { *capacity } else { 1 };
            let roomy = drafts
                .iter()
                .position(|it| it.0 == piece.bank && it.1 + size <= BANK_QUADS);
            drafts.extend(roomy.is_none().then_some((piece.bank, 0, Vec::new())));
            let at = roomy.unwrap_or(drafts.len() - 1);
            let start = drafts[at].1;
            places.insert((id, index), (at, start));
            drafts[at].1 += size;
            drafts[at].2.push(Entry {
                piece,
                start,
                parts,
                is_by_view,
            });
        }
        let ledger = |(bank, quads, entries)| {
            Ok(Ledger {
                bank,
                gradients: gpu.reserve(QUAD_BYTES * quads)?,
                entries,
                jobs: HashMap::new(),
            })
        };
        Ok(Self {
            ledgers: drafts.into_iter().map(ledger).collect::<Result<_>>()?,
            places,
            settings: gpu.reserve(2 * QUAD_BYTES)?,
        })
    }

    pub fn place(&self, id: ParameterId, piece: usize) -> (&Buffer, usize) {
        let (ledger, start) = self.places[&(id, piece)];
        (&self.ledgers[ledger].gradients, start)
    }
}

impl Ledger {
    /// A workgroup's threads go across quads where the parts are few, and across parts where many.
    pub fn jobs(&mut self, gpu: &Gpu, views: usize) -> Result<(Buffer, usize)> {
        if let Some(known) = self.jobs.get(&views) {
            return Ok(known.clone());
        }
        let mut jobs = Vec::new();
        for Entry {
            piece,
            start,
            parts,
            is_by_view,
        } in &self.entries
        {
            let parts = parts * if *is_by_view { views } else { 1 };
            let lanes = THREADS / parts.div_ceil(4).next_power_of_two().min(32);
            for first in (0..piece.size).step_by(lanes) {
                let job: [usize; crate::kernels::update::JOB] = [
                    piece.start + first,
                    lanes.min(piece.size - first),
                    start + first,
                    piece.size,
                    parts,
                ];
                jobs.push(job.map(|number| number as u32));
            }
        }
        let known = (gpu.upload(jobs.as_flattened())?, jobs.len());
        Ok(self.jobs.entry(views).or_insert(known).clone())
    }
}
