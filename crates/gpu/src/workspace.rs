//! The buffers that one plan needs, for up to so many views, and the programs that use them.

use std::collections::hash_map::{Entry, HashMap};

use lithoscope_network::graph::Shape;
use lithoscope_network::plan::{Affine, Lifetime, Mode, Part, Plan, SlotId, Work};
use lithoscope_network::{Precision, Result};

use crate::device::{Buffer, Gpu, Program, QUAD_BYTES};
use crate::kernels::norms::{ROWS, SCALE, SHIFT};
use crate::kernels::quads;
use crate::kernels::update::Method;
use crate::parameters::Layout;

/// The pass that a program runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Phase {
    Forward,
    Backward,
    BackwardAndUpdate(Method),
}

/// A buffer that is made when a launch first asks for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Sums,
    GradientSums,
    Winners,
    /// The stem's input, or a supplied value before its chain.
    Input,
}

pub struct Workspace {
    /// By phase and number of views. They come first, to be dropped before their buffers.
    pub programs: HashMap<(Phase, usize), Program>,
    pub plan: Plan,
    pub capacity: usize,
    pub precision: Precision,
    pub values: Vec<Option<Buffer>>,
    pub gradients: Vec<Option<Buffer>>,
    pub views: Buffer,
    pub constants: Buffer,
    pub masks: Buffer,
    /// For each slot, where its constants or its mask start, in quads.
    pub starts: Vec<usize>,
    others: HashMap<(SlotId, Use), Buffer>,
}

impl Workspace {
    pub fn new(
        gpu: &Gpu,
        plan: Plan,
        view: Shape,
        capacity: usize,
        precision: Precision,
    ) -> Result<Self> {
        // The stem's own constants come first.
        let (mut constants, mut masks) = (2, 0);
        let mut starts = Vec::new();
        for (slot, stage) in plan.slots.iter().zip(&plan.stages) {
            let (end, rows) = match stage.work {
                Work::Mask { .. } => (&mut masks, capacity),
                _ => (&mut constants, ROWS * usize::from(slot.affine.is_some())),
            };
            starts.push(*end);
            *end += rows * quads(slot.shape.channels);
        }
        let [values, gradients] =
            share_out(gpu, &plan, |slot| capacity * bytes(&plan, slot, precision))?;
        Ok(Self {
            programs: HashMap::new(),
            views: gpu.reserve(capacity * view.elements() * usize::from(plan.reads_views()))?,
            constants: gpu.reserve(constants * QUAD_BYTES)?,
            masks: gpu.reserve(masks * QUAD_BYTES)?,
            others: HashMap::new(),
            plan,
            capacity,
            precision,
            values,
            gradients,
            starts,
        })
    }

    pub fn other(&mut self, gpu: &Gpu, key: (SlotId, Use), bytes: usize) -> Result<Buffer> {
        Ok(match self.others.entry(key) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(gpu.reserve(bytes)?).clone(),
        })
    }

    /// Where the host writes a supplied value, in f32.
    pub fn supplied(&mut self, gpu: &Gpu, id: SlotId) -> Result<Buffer> {
        self.other(
            gpu,
            (id, Use::Input),
            self.capacity * bytes(&self.plan, id, Precision::F32),
        )
    }

    /// `small` is the start of the first bank. A training's norms need none of it.
    pub fn write_constants(&self, gpu: &Gpu, layout: &Layout, small: &[f32]) {
        let mut constants = vec![0.0; self.constants.bytes / size_of::<f32>()];
        for (id, slot) in self.plan.slots.iter().enumerate() {
            if let Work::Stem(normalization, ..) = self.plan.stages[id].work {
                for colour in 0..3 {
                    let deviation = normalization.deviation[colour];
                    constants[colour] = 1.0 / (255.0 * deviation);
                    constants[4 + colour] = -normalization.mean[colour] / deviation;
                }
            }
            let is_fixed =
                |it: &Affine| self.plan.mode == Mode::Frozen || matches!(it, Affine::Constant(_));
            let Some(affine) = slot.affine.filter(is_fixed) else {
                continue;
            };
            let [scale, shift] =
                [SCALE, SHIFT].map(|row| 4 * (self.starts[id] + row * quads(slot.shape.channels)));
            for channel in 0..slot.shape.channels {
                [constants[scale + channel], constants[shift + channel]] =
                    affine.constants(|parameter| small[4 * layout.start(parameter) + channel]);
            }
        }
        gpu.write(&self.constants, &constants);
    }

    /// For a seed per view.
    pub fn write_masks(&self, gpu: &Gpu, seeds: &[u64]) {
        let mut masks = vec![0.0; self.masks.bytes / size_of::<f32>()];
        for (id, stage) in self.plan.stages.iter().enumerate() {
            if let Work::Mask { .. } = stage.work {
                let rows = masks[4 * self.starts[id]..]
                    .chunks_mut(4 * quads(self.plan.slots[id].shape.channels));
                for (row, &seed) in rows.zip(seeds) {
                    row.iter_mut()
                        .zip(stage.mask(seed))
                        .for_each(|(place, factor)| *place = factor);
                }
            }
        }
        gpu.write(&self.masks, &masks);
    }
}

pub fn is_half(plan: &Plan, slot: SlotId, precision: Precision) -> bool {
    precision == Precision::Auto && !plan.slots[slot].is_exact()
}

/// Of one view.
pub fn bytes(plan: &Plan, slot: SlotId, precision: Precision) -> usize {
    let shape = plan.slots[slot].shape;
    (shape.pixels() * quads(shape.channels) * QUAD_BYTES)
        >> usize::from(is_half(plan, slot, precision))
}

/// Each slot's value and gradient. Images whose lifetimes do not overlap share a buffer; vectors
/// are small, and a squeeze's is read late, so each has its own.
fn share_out(
    gpu: &Gpu,
    plan: &Plan,
    bytes: impl Fn(SlotId) -> usize,
) -> Result<[Vec<Option<Buffer>>; 2]> {
    let mut wanted = Vec::new();
    for (slot, lifetimes) in plan.lifetimes().into_iter().enumerate() {
        for (kind, part) in [Part::Value, Part::Gradient].into_iter().enumerate() {
            let always = Lifetime {
                first: 0,
                last: usize::MAX,
            };
            let is_image = plan.slots[slot].shape.pixels() > 1;
            wanted.extend(
                lifetimes[part as usize].map(|it| (slot, kind, if is_image { it } else { always })),
            );
        }
    }
    wanted.sort_by_key(|&(slot, ..)| std::cmp::Reverse(bytes(slot)));
    let mut buffers: Vec<(Buffer, Vec<Lifetime>)> = Vec::new();
    let mut parts = [(); 2].map(|()| vec![None; plan.slots.len()]);
    for (slot, kind, lifetime) in wanted {
        let free = buffers
            .iter()
            .rposition(|(_, uses)| !uses.iter().any(|it| it.overlaps(lifetime)));
        if free.is_none() {
            buffers.push((gpu.reserve(bytes(slot))?, Vec::new()));
        }
        let at = free.unwrap_or(buffers.len() - 1);
        buffers[at].1.push(lifetime);
        parts[kind][slot] = Some(buffers[at].0.clone());
    }
    Ok(parts)
}
