//! One block of memory per shard, and where each of a plan's buffers lies in it.

use std::{cell::Cell, cmp::Reverse};

use lithoscope_kernels::{Deposit, Format, Layout, MatrixMut};
use memmap2::MmapMut;

use super::{CpuSettings, stages};
use crate::{
    Error, Result,
    plan::{Lifetime, Part, Plan, SlotId},
};

const HUGE_PAGE: usize = 2 << 20;

/// Pages that the system supplies when they are first touched.
#[derive(Default)]
pub struct Arena(Option<MmapMut>);

/// A plan's buffers for so many views. Scratch space comes first.
pub struct Placement {
    pub views: usize,
    pub words: usize,
    scratch_words: usize,
    buffers: Vec<[Option<Buffer>; Part::ALL.len()]>,
}

#[derive(Clone, Copy)]
struct Buffer {
    offset: usize,
    layout: Layout,
}

/// Hands out scratch matrices. A copy hands out the same memory again, which suits a loop's body.
#[derive(Clone, Copy)]
pub struct Scratch<'a>(&'a [Cell<f32>]);

impl Arena {
    pub fn reserve(&mut self, words: usize) -> Result<()> {
        let bytes = (words * size_of::<f32>()).next_multiple_of(HUGE_PAGE);
        if self.0.as_ref().is_none_or(|pages| pages.len() < bytes) {
            self.0 = None;
            let megabytes = bytes >> 20;
            let pages = MmapMut::map_anon(bytes).map_err(|_| Error::OutOfMemory { megabytes })?;
            // Only a hint: without huge pages, strips far apart miss the TLB more often.
            #[cfg(target_os = "linux")]
            let _ = pages.advise(memmap2::Advice::HugePage);
            self.0 = Some(pages);
        }
        Ok(())
    }

    pub fn cells(&mut self) -> &[Cell<f32>] {
        let pages = self.0.as_deref_mut().expect("the arena was reserved");
        Cell::from_mut(bytemuck::cast_slice_mut(pages)).as_slice_of_cells()
    }
}

impl Placement {
    /// Puts the largest buffers first, each at the lowest offset that is free for its lifetime.
    pub fn new(plan: &Plan, settings: CpuSettings, views: usize) -> Self {
        let mut waiting = Vec::new();
        for (slot, lifetimes) in plan.lifetimes().into_iter().enumerate() {
            for (part, lifetime) in Part::ALL.into_iter().zip(lifetimes) {
                let layout = layout(plan, (slot, part), settings, views);
                waiting.extend(lifetime.map(|lifetime| (slot, part, layout, lifetime)));
            }
        }
        waiting.sort_by_key(|(_, _, layout, _)| Reverse(layout.words()));

        let scratch_words = stages::scratch_words(plan, settings, views);
        let mut buffers = vec![[None; Part::ALL.len()]; plan.slots.len()];
        let mut placed: Vec<(usize, usize, Lifetime)> = Vec::new();
        for (slot, part, layout, lifetime) in waiting {
            let (mut offset, words) = (scratch_words, layout.words());
            for &(start, end, _) in placed.iter().filter(|other| other.2.overlaps(lifetime)) {
                if offset + words <= start {
                    break;
                }
                offset = offset.max(end);
            }
            let position = placed.partition_point(|other| other.0 < offset);
            placed.insert(position, (offset, offset + words, lifetime));
            buffers[slot][part as usize] = Some(Buffer { offset, layout });
        }
        let ends = placed.iter().map(|&(_, end, _)| end);
        Self {
            views,
            words: ends.max().unwrap_or(scratch_words),
            scratch_words,
            buffers,
        }
    }

    /// A buffer, and its rows per view.
    pub fn find<'a>(
        &self,
        cells: &'a [Cell<f32>],
        slot: SlotId,
        part: Part,
    ) -> (MatrixMut<'a>, usize) {
        let buffer = self.buffers[slot][part as usize].expect("the plan has this buffer");
        let matrix = MatrixMut::new(&cells[buffer.offset..], buffer.layout);
        (matrix, buffer.layout.rows / self.views)
    }

    pub fn scratch<'a>(&self, cells: &'a [Cell<f32>]) -> Scratch<'a> {
        Scratch(&cells[..self.scratch_words])
    }
}

fn layout(plan: &Plan, (id, part): (SlotId, Part), settings: CpuSettings, views: usize) -> Layout {
    let slot = &plan.slots[id];
    let pixels = slot.shape.pixels();
    let is_exact = slot.is_exact();
    let (format, rows) = match part {
        Part::Value | Part::Gradient if is_exact => (Format::F32, pixels),
        Part::Value | Part::Gradient => (settings.storage(), pixels),
        // A norm needs the sum of squares too, and a pool does not.
        Part::Sums if plan.batch_norm(id).is_some() => (Format::F32, 2),
        Part::GradientSums if slot.gate.is_some() => (Format::F32, Deposit::GATED_SUMS),
        Part::GradientSums => (Format::F32, Deposit::SUMS),
        Part::Sums | Part::Squeezed => (Format::F32, 1),
    };
    Layout::new(format, views * rows, slot.shape.channels)
}

impl<'a> Scratch<'a> {
    pub fn take(&mut self, format: Format, rows: usize, strips: usize) -> MatrixMut<'a> {
        let layout = Layout {
            format,
            rows,
            strips,
        };
        let (taken, rest) = self.0.split_at(layout.words());
        self.0 = rest;
        MatrixMut::new(taken, layout)
    }
}
