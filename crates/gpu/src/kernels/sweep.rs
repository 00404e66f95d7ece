//! How most kernels share out their work.
//!
//! A workgroup takes some quads across and a chunk of one view's items down. A thread keeps to one
//! quad, so that its constants and its sums stay in registers.

use cubecl::prelude::*;

use super::{Quad, THREADS, access::zero};

#[derive(CubeType, CubeLaunch)]
pub struct Sweep {
    /// The quads across a workgroup.
    pub lanes: usize,
    pub quads: usize,
    /// In a chunk, and in a view.
    pub share: usize,
    pub items: usize,
}

/// A thread's work: the items from `first` to `end`, `step` apart.
#[derive(CubeType)]
pub struct Place {
    pub view: usize,
    pub quad: usize,
    pub first: usize,
    pub end: usize,
    pub step: usize,
    /// Its chunk's place among those of all the views.
    pub part: usize,
    /// Whether it writes its quad's sums.
    pub leads: bool,
}

/// Sums in parts: `[parts, kinds, quads]`.
#[derive(CubeType, CubeLaunch)]
pub struct Sums {
    pub values: Box<[Quad]>,
    pub start: usize,
    pub quads: usize,
    #[cube(comptime)]
    pub kinds: usize,
}

#[cube]
impl Sweep {
    pub fn place(&self) -> Place {
        let (unit, chunk) = (UNIT_POS as usize, CUBE_POS_Y as usize);
        let (row, step) = (unit / self.lanes, THREADS / self.lanes);
        let quad = CUBE_POS_X as usize * self.lanes + unit % self.lanes;
        let has_work = (row < step) & (quad < self.quads);
        Place {
            view: CUBE_POS_Z as usize,
            quad: min(quad, self.quads - 1),
            first: chunk * self.share + row,
            end: select(has_work, min((chunk + 1) * self.share, self.items), 0usize),
            step,
            part: (CUBE_POS_Z * CUBE_COUNT_Y) as usize + chunk,
            leads: has_work & (row == 0),
        }
    }
}

#[cube]
impl Sums {
    pub fn get(&self, part: usize, kind: usize, quad: usize) -> Quad {
        self.values[self.start + (part * self.kinds + kind) * self.quads + quad]
    }

    pub fn set(&mut self, part: usize, kind: usize, quad: usize, value: Quad) {
        self.values[self.start + (part * self.kinds + kind) * self.quads + quad] = value;
    }

    /// Writes the workgroup's total of what each thread gives. All of them must call it.
    pub fn gather(
        &mut self,
        sweep: &Sweep,
        place: &Place,
        board: &mut Shared<[Quad]>,
        kind: usize,
        value: Quad,
    ) {
        let total = total(board, sweep.lanes, value);
        if place.leads {
            self.set(place.part, kind, place.quad, total);
        }
    }
}

/// Where threads meet to add up.
#[cube]
pub fn board() -> Shared<[Quad]> {
    Shared::<[Quad]>::new_slice(THREADS)
}

/// In the first `lanes` threads, the sum over all the threads of that lane.
#[cube]
pub fn total(board: &mut Shared<[Quad]>, lanes: usize, value: Quad) -> Quad {
    let unit = UNIT_POS as usize;
    sync_cube();
    board[unit] = value;
    sync_cube();
    let mut total = zero();
    if unit < lanes {
        for row in 0..THREADS / lanes {
            total += board[row * lanes + unit];
        }
    }
    total
}
