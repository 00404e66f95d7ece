//! How many workgroups a sweep gets.

use lithoscope_network::graph::{Shape, Window};

use crate::kernels::sweep::SweepLaunch;
use crate::kernels::{THREADS, quads};

/// Enough workgroups to fill a large device several times over.
const WORKGROUPS: usize = 1024;
const MOST_LANES: usize = 32;

#[derive(Clone, Copy)]
pub struct Grid {
    quads: usize,
    lanes: usize,
    items: usize,
    /// Of one view. It depends on a workspace's capacity, so that its buffers suit any batch.
    pub chunks: usize,
}

impl Grid {
    pub(super) fn over(channels: usize, items: usize, views: usize) -> Self {
        let quads = quads(channels);
        let across = quads.div_ceil(MOST_LANES);
        let lanes = quads.div_ceil(across);
        let most = items.div_ceil(2 * (THREADS / lanes));
        let chunks = WORKGROUPS.div_ceil(views * across).min(most);
        Self {
            quads,
            lanes,
            items,
            chunks,
        }
    }

    /// One chunk, and few lanes, so that most threads go down the parts.
    pub(super) fn joining(channels: usize, parts: usize) -> Self {
        let quads = quads(channels);
        Self {
            quads,
            lanes: (THREADS / parts.next_power_of_two().min(THREADS / 4)).min(quads),
            items: parts,
            chunks: 1,
        }
    }

    pub(super) fn sweep(self) -> SweepLaunch {
        SweepLaunch::new(
            self.lanes,
            self.quads,
            self.items.div_ceil(self.chunks),
            self.items,
        )
    }

    pub(super) fn count(self, views: usize) -> [usize; 3] {
        [self.quads.div_ceil(self.lanes), self.chunks, views]
    }
}

/// Over the runs of a depthwise layer's output, or backward of its input.
pub fn depthwise_grid(image: Shape, window: Window, views: usize) -> Grid {
    let runs = image.width.div_ceil(super::filter(window).run());
    Grid::over(image.channels, image.height * runs, views)
}
