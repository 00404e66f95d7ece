//! From a plan's stages to launches of kernels.

mod backward;
mod dense;
mod forward;
mod grid;

use lithoscope_network::Result;
use lithoscope_network::graph::{Shape, Window};
use lithoscope_network::plan::{Affine, Mode, Plan, SlotId};

use crate::device::{Buffer, Gpu, QUAD_BYTES};
use crate::kernels::access::{
    FrameLaunch, GateLaunch, ImageLaunch, SourceLaunch, StorageLaunch, TargetLaunch,
};
use crate::kernels::chain::{ChainLaunch, Links};
use crate::kernels::depthwise::Filter;
use crate::kernels::norms::SHIFT;
use crate::kernels::quads;
use crate::kernels::sweep::SumsLaunch;
use crate::learning::Learning;
use crate::parameters::Layout;
use crate::workspace::{Use, Workspace, is_half};
pub use dense::weight_parts;
use grid::Grid;
pub use grid::depthwise_grid;

/// One pass over some views.
pub struct Launcher<'a> {
    pub gpu: &'a Gpu,
    pub layout: &'a Layout,
    pub banks: &'a [Buffer],
    /// Stands in for a buffer that a kernel is compiled not to touch.
    pub nothing: &'a Buffer,
    pub workspace: &'a mut Workspace,
    pub learning: Option<&'a mut Learning>,
    pub view: Shape,
    pub views: usize,
}

/// An image with what is applied as it is read or written. A kernel's arguments are made from it.
#[derive(Clone)]
struct Operand {
    buffer: Buffer,
    shape: Shape,
    is_half: bool,
    constants: Buffer,
    /// Where the scale and the shift start.
    affine: [usize; 2],
    links: Links,
    /// With where its factors start.
    gate: Option<(Buffer, usize)>,
    accumulates: bool,
}

/// Sums in parts, of so many kinds.
#[derive(Clone)]
struct Parts {
    buffer: Buffer,
    start: usize,
    quads: usize,
    kinds: usize,
}

impl Launcher<'_> {
    fn plan(&self) -> &Plan {
        &self.workspace.plan
    }

    fn shape(&self, id: SlotId) -> Shape {
        self.plan().slots[id].shape
    }

    fn grid(&self, id: SlotId) -> Grid {
        Grid::over(
            self.shape(id).channels,
            self.shape(id).pixels(),
            self.workspace.capacity,
        )
    }

    fn plain(&self, buffer: Buffer, shape: Shape, is_half: bool) -> Operand {
        Operand {
            buffer,
            shape,
            is_half,
            constants: self.nothing.clone(),
            affine: [0; 2],
            links: Links::default(),
            gate: None,
            accumulates: false,
        }
    }

    fn part(&self, id: SlotId, buffers: &[Option<Buffer>]) -> Operand {
        let buffer = buffers[id].as_ref().unwrap_or(self.nothing).clone();
        self.plain(
            buffer,
            self.shape(id),
            is_half(self.plan(), id, self.workspace.precision),
        )
    }

    /// What a slot stores.
    fn raw(&self, id: SlotId) -> Operand {
        self.part(id, &self.workspace.values)
    }

    fn gradient(&self, id: SlotId) -> Operand {
        self.part(id, &self.workspace.gradients)
    }

    /// With its norm or bias and its activation.
    fn chained(&self, id: SlotId) -> Operand {
        let (slot, start) = (&self.plan().slots[id], self.workspace.starts[id]);
        let (constants, shift) = match slot.affine {
            Some(Affine::Bias(bias)) if self.plan().mode == Mode::Training => {
                (&self.banks[0], self.layout.start(bias))
            }
            Some(_) => (
                &self.workspace.constants,
                start + SHIFT * quads(slot.shape.channels),
            ),
            None => (self.nothing, 0),
        };
        Operand {
            constants: constants.clone(),
            affine: [start, shift],
            links: Links {
                scales: slot.affine.is_some_and(|it| !matches!(it, Affine::Bias(_))),
                shifts: slot.affine.is_some(),
                activation: slot.activation,
            },
            ..self.raw(id)
        }
    }

    /// A slot as its stage writes it.
    fn output(&self, id: SlotId) -> Operand {
        if self.plan().is_eager(id) {
            self.chained(id)
        } else {
            self.raw(id)
        }
    }

    /// A slot as stages read it.
    fn input(&self, id: SlotId) -> Operand {
        let factors = |gate: SlotId| match self.plan().stages[gate].work {
            lithoscope_network::plan::Work::Mask { .. } => {
                (self.workspace.masks.clone(), self.workspace.starts[gate])
            }
            _ => (self.raw(gate).buffer, 0),
        };
        Operand {
            gate: self.plan().slots[id].gate.map(factors),
            ..if self.plan().is_eager(id) {
                self.raw(id)
            } else {
                self.chained(id)
            }
        }
    }

    /// Room for `count` parts of each kind of a slot's sums.
    fn parts(&mut self, key: (SlotId, Use), count: usize, kinds: usize) -> Result<Parts> {
        let quads = quads(self.shape(key.0).channels);
        let buffer = match kinds {
            0 => self.nothing.clone(),
            _ => self
                .workspace
                .other(self.gpu, key, count * kinds * quads * QUAD_BYTES)?,
        };
        Ok(Parts {
            buffer,
            start: 0,
            quads,
            kinds,
        })
    }

    fn gate(&self, factors: Option<(Buffer, usize)>) -> GateLaunch {
        gate(factors.as_ref(), self.nothing)
    }
}

impl Operand {
    fn storage(&self) -> StorageLaunch {
        StorageLaunch::new(self.buffer.argument(), self.is_half)
    }

    fn image(&self) -> ImageLaunch {
        ImageLaunch::new(
            self.storage(),
            self.shape.height,
            self.shape.width,
            quads(self.shape.channels),
        )
    }

    fn chain(&self) -> ChainLaunch {
        ChainLaunch::new(
            self.constants.argument(),
            self.affine[0],
            self.affine[1],
            self.links,
        )
    }

    fn source(&self) -> SourceLaunch {
        SourceLaunch::new(
            self.image(),
            self.chain(),
            gate(self.gate.as_ref(), &self.constants),
        )
    }

    fn target(&self) -> TargetLaunch {
        TargetLaunch::new(self.image(), self.chain(), self.accumulates.into())
    }
}

impl Parts {
    fn sums(&self) -> SumsLaunch {
        SumsLaunch::new(self.buffer.argument(), self.start, self.quads, self.kinds)
    }
}

fn gate(factors: Option<&(Buffer, usize)>, untouched: &Buffer) -> GateLaunch {
    match factors {
        Some((buffer, start)) => GateLaunch::new(buffer.argument(), *start, true),
        None => GateLaunch::new(untouched.argument(), 0, false),
    }
}

fn frame(window: Window) -> FrameLaunch {
    FrameLaunch::new(
        window.size,
        window.stride,
        window.padding.top,
        window.padding.left,
    )
}

fn filter(window: Window) -> Filter {
    Filter {
        size: window.size,
        stride: window.stride,
        left: window.padding.left,
    }
}
