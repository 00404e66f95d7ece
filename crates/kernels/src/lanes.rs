//! Moves channels between strips, for splitting, joining and shuffling them.

use fearless_simd::{prelude::*, u8x64};

use crate::{
    Format, Isa, Matrix, MatrixMut, STRIP,
    machine::{Element, F32, Kernel, Machine},
};

/// Adds to each lane of one f32 strip the lane of another that `lanes` names for it, if any.
pub fn add_lanes(isa: Isa, source: Matrix, lanes: &[Option<u8>; STRIP], target: MatrixMut) {
    source.expect(Format::F32, target.layout().rows, 1);
    assert_eq!(source.layout(), target.layout());
    assert!(
        lanes
            .iter()
            .flatten()
            .all(|&lane| usize::from(lane) < STRIP)
    );
    isa.execute(AddLanes(source, lanes, target));
}

struct AddLanes<'a>(Matrix<'a>, &'a [Option<u8>; STRIP], MatrixMut<'a>);

impl Kernel for AddLanes<'_> {
    #[inline(always)]
    fn run<M: Machine>(self, machine: M) {
        let Self(source, lanes, target) = self;
        let in_place = (0..).zip(lanes).all(|(lane, from)| *from == Some(lane));
        // An index past the vector selects zero.
        let byte = |at: usize| lanes[at / 4].map_or(u8::MAX, |lane| 4 * lane + at as u8 % 4);
        let bytes = u8x64::load_array(machine.simd(), std::array::from_fn(byte));
        for row in 0..source.layout().rows {
            // SAFETY: `add_lanes` checked both shapes.
            unsafe {
                let mut term = F32::load(machine, source.strip(0), row);
                if !in_place {
                    term = term.swizzle_dyn_precise(bytes);
                }
                let sum = F32::load(machine, target.strip(0), row) + term;
                F32::store(machine, sum, target.strip_mut(0), row);
            }
        }
    }
}
