//! Parallel work whose results are taken one at a time.

use rayon::prelude::*;

/// The result for each item, in order. A group of so many items a thread is worked on as the
/// iterator reaches it, so memory stays bounded, and the caller can report progress or stop.
pub fn in_groups<'a, T: Sync, U: Send>(
    items: &'a [T],
    per_thread: usize,
    work: impl Fn(&'a T) -> U + Sync,
) -> impl Iterator<Item = U> {
    let groups = items.chunks(per_thread * rayon::current_num_threads());
    // One task an item, since photos' costs differ a hundredfold.
    groups.flat_map(move |group| Vec::from_par_iter(group.par_iter().with_max_len(1).map(&work)))
}
