//! The outlines of a class map's regions.

use super::{ClassMap, Ground};

/// Right, down, left and up: each is a right turn from the last.
const DIRECTIONS: [[i64; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
/// Where a cell's edge ends, for each direction in which the cell lies on the right.
const ENDS: [[i64; 2]; 4] = [[1, 0], [1, 1], [0, 1], [0, 0]];

/// Cells of one kind that share sides.
#[derive(Debug, PartialEq)]
pub struct Outline {
    pub ground: Ground,
    /// The outer ring and then any holes, in the image's pixels. Each ends where it starts, and
    /// none touches itself.
    pub rings: Vec<Vec<[u32; 2]>>,
    pub cells: Vec<usize>,
}

impl ClassMap {
    pub fn outlines(&self) -> Vec<Outline> {
        let mut owners = vec![usize::MAX; self.cells.len()];
        let mut is_walked = vec![[false; 4]; self.cells.len()];
        let mut outlines = Vec::new();
        for first in 0..self.cells.len() {
            if owners[first] != usize::MAX {
                continue;
            }
            let cells = self.flood(first, &mut owners);
            let inside = |cell: Option<usize>| cell.filter(|&cell| owners[cell] == first);
            let mut rings = Vec::new();
            // The first cell's top edge comes first, and lies on the outer ring.
            for (cell, direction) in cells.iter().flat_map(|&it| (0..4).map(move |to| (it, to))) {
                let is_edge = inside(self.beside(cell, &[direction + 3])).is_none();
                if is_edge && !is_walked[cell][direction] {
                    rings.push(self.ring((cell, direction), inside, &mut is_walked));
                }
            }
            outlines.push(Outline {
                ground: self.cells[first].ground,
                rings,
                cells,
            });
        }
        outlines
    }

    fn flood(&self, first: usize, owners: &mut [usize]) -> Vec<usize> {
        let (mut cells, mut visited) = (vec![first], 0);
        owners[first] = first;
        while let Some(&cell) = cells.get(visited) {
            for next in (0..4).filter_map(|direction| self.beside(cell, &[direction])) {
                if owners[next] == usize::MAX && self.cells[next].ground == self.cells[first].ground
                {
                    owners[next] = first;
                    cells.push(next);
                }
            }
            visited += 1;
        }
        cells
    }

    /// Walks with the region on the right. Turning left first keeps a hole apart from the outside
    /// where the two meet at a corner.
    fn ring(
        &self,
        (mut cell, mut direction): (usize, usize),
        inside: impl Fn(Option<usize>) -> Option<usize>,
        is_walked: &mut [[bool; 4]],
    ) -> Vec<[u32; 2]> {
        let (across, down) = (self.windows.across, self.windows.down);
        let mut corners = Vec::new();
        while !std::mem::replace(&mut is_walked[cell][direction], true) {
            let (left, right) = ((direction + 3) % 4, (direction + 1) % 4);
            let next = match [&[direction, left][..], &[direction]]
                .map(|it| inside(self.beside(cell, it)))
            {
                [Some(diagonal), _] => (diagonal, left),
                [None, Some(ahead)] => (ahead, direction),
                [None, None] => (cell, right),
            };
            if next.1 != direction {
                let [x, y] = ENDS[direction].map(|step| step as usize);
                corners.push([
                    across.edge(cell % across.cells + x),
                    down.edge(cell / across.cells + y),
                ]);
            }
            (cell, direction) = next;
        }
        corners.push(corners[0]);
        corners
    }

    /// The cell after a step in each of these directions.
    fn beside(&self, cell: usize, directions: &[usize]) -> Option<usize> {
        let (columns, rows) = (
            self.windows.across.cells as i64,
            self.windows.down.cells as i64,
        );
        let moved = |axis: usize| {
            directions
                .iter()
                .map(|it| DIRECTIONS[it % 4][axis])
                .sum::<i64>()
        };
        let (x, y) = (
            cell as i64 % columns + moved(0),
            cell as i64 / columns + moved(1),
        );
        ((0..columns).contains(&x) && (0..rows).contains(&y)).then_some((y * columns + x) as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use lithoscope_photos::{PhotoSize, Windows};
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::super::Cell;
    use super::*;

    #[test]
    fn rings_enclose_just_their_cells_and_never_touch_themselves() {
        let mut random = Pcg64::seed_from_u64(0);
        let cell = |_| Cell {
            ground: Ground::Rock(usize::from(random.random_bool(0.3))),
            probabilities: Vec::new(),
        };
        let map = ClassMap {
            windows: Windows::new((300, 400), PhotoSize(10, 20), 1),
            cells: (0..600).map(cell).collect(),
            views: 0,
        };
        let outlines = map.outlines();
        assert!(outlines.iter().any(|outline| outline.rings.len() > 5));
        assert_eq!(outlines.iter().map(|it| it.cells.len()).sum::<usize>(), 600);
        for Outline { rings, cells, .. } in outlines {
            let area = |ring: &Vec<[u32; 2]>| {
                let cross = |it: &[[u32; 2]]| {
                    i64::from(it[0][0] * it[1][1]) - i64::from(it[1][0] * it[0][1])
                };
                ring.windows(2).map(cross).sum::<i64>() / 2
            };
            assert_eq!(
                rings.iter().map(area).sum::<i64>(),
                200 * cells.len() as i64
            );
            assert!(area(&rings[0]) > 0 && rings[1..].iter().all(|hole| area(hole) < 0));
            assert!(
                rings
                    .iter()
                    .all(|it| HashSet::<_>::from_iter(it).len() == it.len() - 1)
            );
        }
    }
}
