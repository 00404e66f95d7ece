//! Refusing a training that would run out of memory, before it starts.

use lithoscope_network::{CpuSettings, Graph, Precision};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Recipe, Result};

const GIGABYTE: f64 = 1e9;
/// For views, validation and the rest of the program.
const MARGIN: usize = 250 << 20;

/// What this process could still take, within any container's limit; `None` if that is unknown.
pub(super) fn available() -> Option<usize> {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(memory).ok()?;
    // A container's own count of free memory takes cached files for used.
    let container = system.cgroup_limits();
    let container = container.map_or(u64::MAX, |limits| {
        limits.total_memory.saturating_sub(limits.rss)
    });
    // macOS counts compressed memory as taken, although it gives way.
    let machine = if cfg!(target_os = "macos") {
        system.total_memory()
    } else {
        system.available_memory()
    };
    usize::try_from(machine.min(container))
        .ok()
        .filter(|&bytes| bytes > 0)
}

/// Fails, naming the largest batch that fits, if steps of `batch` views need over `available`.
pub(super) fn check(
    graph: &Graph,
    recipe: &Recipe,
    precision: Precision,
    batch: usize,
    available: usize,
) -> Result<()> {
    let settings = CpuSettings::best(precision)?;
    let values = graph
        .parameters()
        .iter()
        .map(|parameter| parameter.elements());
    // Besides the executor's: the kept epoch, and while a checkpoint is written, the optimiser's
    // moments and the bytes of one of them.
    let copies = (2 + recipe.optimizer.moments()) * size_of::<f32>() * values.sum::<usize>();
    let needs = |views| {
        settings
            .training_bytes(graph, recipe.optimizer, views)
            .map(|bytes| bytes + copies + MARGIN)
    };
    let needed = needs(batch)?;
    if needed <= available {
        return Ok(());
    }
    let smaller: Vec<usize> = (1..batch).collect();
    let advice = match smaller
        .partition_point(|&views| needs(views).is_ok_and(|bytes| bytes <= available))
    {
        0 => "choose a smaller --arch or --size".to_owned(),
        largest => format!("use --batch {largest} or less"),
    };
    Err(Error::Memory(format!(
        "training {} on {batch} views at a time needs {:.1} GB of memory, and {:.1} GB is free; \
         close other programs, or {advice}",
        recipe.arch.title(),
        needed as f64 / GIGABYTE,
        available as f64 / GIGABYTE,
    )))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn check_on_a_laptop(recipe: &Recipe, batch: usize, available: usize) -> Result<()> {
        let graph = recipe.arch.graph(&recipe.arch.settings(8)).unwrap();
        let cores = rayon::ThreadPoolBuilder::new()
            .num_threads(8)
            .build()
            .unwrap();
        cores.install(|| check(&graph, recipe, Precision::Auto, batch, available))
    }

    #[test]
    fn both_papers_recipes_fit_in_the_free_part_of_eight_gigabytes() {
        for name in ["efficientnet-tiles", "vgg16-rmsprop"] {
            let recipe = Recipe::load(Path::new(name)).unwrap();
            check_on_a_laptop(&recipe, recipe.batch, 13 << 29).unwrap();
        }
    }

    #[test]
    fn a_refusal_names_the_largest_batch_that_fits() {
        let check = |batch| check_on_a_laptop(&Recipe::default(), batch, 2 << 30);
        let message = check(1000).unwrap_err().to_string();
        let largest = message
            .split("--batch ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        let largest: usize = largest.parse().unwrap();
        assert!(
            check(largest).is_ok() && check(largest + 1).is_err(),
            "{message}"
        );
    }
}
