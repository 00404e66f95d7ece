//! `study`: a training for each combination of network, optimiser, schedule and seed, on one split.

mod files;
mod grid;
mod record;
mod runner;

use indexmap::IndexMap;
use lithoscope_core::NetworkSize;
use lithoscope_core::Schedule;
use lithoscope_core::comparison::{Comparison, Difference, Run, Summary};
use lithoscope_core::{Architecture, Optimizer, Recipe};
use lithoscope_photos::{Collection, PhotoCache, audit};
use lithoscope_report::findings;
use lithoscope_report::sheet::Sheet;
use lithoscope_report::study::{Attempt, Study};
use lithoscope_report::verdict::Verdict;
use serde::{Deserialize, Serialize};

use crate::run_folder::REPORT;
use crate::train::Design;
use crate::{Error, Observer, Result, TrainSettings, reading};
use grid::Planned;
pub use grid::{Grid, Preset};
use runner::Runner;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StudySettings {
    /// What all runs share. Its `output` is the study's folder.
    pub training: TrainSettings,
    pub preset: Option<Preset>,
    pub grid: Grid,
}

#[derive(Debug, Clone, Serialize)]
pub struct StudyResult {
    pub report: String,
    pub table: String,
    pub runs: Vec<StudyRun>,
    /// By rank; without a validation part, in the order of the runs.
    pub setups: Vec<StudySetup>,
    /// Each other set-up against the first.
    pub differences: Vec<Difference>,
    /// Each network, optimiser and schedule against the others of its kind.
    pub factors: Vec<Difference>,
    pub networks: Vec<NetworkSize>,
    #[serde(skip)]
    pub verdict: Verdict,
    #[serde(skip)]
    pub standings: Sheet,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Levels {
    pub arch: Architecture,
    pub optimizer: Optimizer,
    pub schedule: Schedule,
}

#[derive(Debug, Clone, Serialize)]
pub struct StudyRun {
    #[serde(flatten)]
    pub levels: Levels,
    pub seed: u32,
    pub run: String,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct StudySetup {
    pub name: String,
    pub rank: Option<usize>,
    #[serde(flatten)]
    pub levels: Levels,
    #[serde(flatten)]
    pub summary: Summary,
}

impl From<&Recipe> for Levels {
    fn from(recipe: &Recipe) -> Self {
        Self {
            arch: recipe.arch,
            optimizer: recipe.optimizer,
            schedule: recipe.schedule,
        }
    }
}

/// The folder of each run, within the study's.
pub fn study_runs(settings: &StudySettings) -> Result<Vec<String>> {
    let plan = grid::plan(settings)?;
    files::check(&settings.training.output)?;
    Ok(plan.into_iter().map(|planned| planned.folder).collect())
}

/// Trains one of the [`study_runs`], so that several machines can share them out. [`study`] then
/// finds them done.
pub fn study_run(settings: &StudySettings, run: &str, observer: Observer) -> Result<()> {
    let mut plan = grid::plan(settings)?;
    plan.retain(|planned| planned.folder == run);
    if plan.is_empty() {
        return Err(Error::Usage(format!("the study has no run {run}")));
    }
    let (_, _, mut attempts) = train(plan, &settings.training, observer)?;
    attempts.remove(0).run.map(drop).map_err(Error::NoRun)
}

/// There is at least one run.
fn train(
    plan: Vec<Planned>,
    shared: &TrainSettings,
    observer: Observer,
) -> Result<(Collection, Design, Vec<Attempt>)> {
    let side = plan[0].recipe.views().photo_side();
    let cache = PhotoCache::new(side, reading::CACHE_BYTES);
    let collection =
        reading::read_collection(&shared.photos, &shared.collection, &cache, observer)?;
    observer.note(&findings::summary(&audit(&collection)));
    let design = Design::new(&plan[0].recipe, &collection)?;
    design
        .describe()
        .iter()
        .for_each(|note| observer.note(note));
    let attempts = Runner::new(&collection, &design, (side, cache)).run(plan, observer)?;
    Ok((collection, design, attempts))
}

/// Trains the runs that the folder does not hold yet. It fails only if no run succeeds.
pub fn study(settings: &StudySettings, observer: Observer) -> Result<StudyResult> {
    let (plan, shared) = (grid::plan(settings)?, &settings.training);
    files::check(&shared.output)?;
    let (collection, design, attempts) = train(plan, shared, observer)?;

    let runs: Vec<&Run> = attempts.iter().flat_map(|each| &each.run).collect();
    if let (true, Err(problem)) = (runs.is_empty(), &attempts[0].run) {
        return Err(Error::NoRun(problem.clone()));
    }
    let comparison = Comparison::new(&collection.classes, &runs);
    let networks = networks(&runs, collection.classes.len())?;
    let written = Study {
        subject: &reading::title(&shared.photos),
        grouped: collection.grouped,
        corrected: collection.corrected,
        classes: &collection.classes,
        families: &collection.families,
        basis: &design.basis(&collection),
        has_folds: !design.folds.is_empty(),
        attempts: &attempts,
        comparison: &comparison,
        networks: &networks,
    }
    .render()?;
    files::save(&shared.output, &written)?;

    let path = |name: &str| shared.output.join(name).display().to_string();
    let run = |attempt: &Attempt| StudyRun {
        levels: (&attempt.recipe).into(),
        seed: attempt.recipe.seed,
        run: path(&attempt.folder),
        error: attempt.run.as_ref().err().cloned(),
    };
    let setups = comparison.ranked().into_iter().map(|setup| StudySetup {
        name: setup.name.clone(),
        rank: setup.rank,
        levels: setup.recipe().into(),
        summary: setup.summary.clone(),
    });
    Ok(StudyResult {
        report: path(REPORT),
        table: path(files::TABLE),
        runs: attempts.iter().map(run).collect(),
        setups: setups.collect(),
        differences: comparison.against_first,
        factors: comparison.by_factor,
        networks,
        verdict: written.verdict,
        standings: written.standings,
    })
}

fn networks(runs: &[&Run], classes: usize) -> Result<Vec<NetworkSize>> {
    let recipes = runs.iter().map(|run| (run.recipe.arch.name(), &run.recipe));
    let recipes: IndexMap<_, _> = recipes.collect();
    let measure = |recipe: &Recipe| {
        let size = recipe.views().size;
        Ok(NetworkSize::new(recipe.arch, classes, Some(size))?)
    };
    recipes.into_values().map(measure).collect()
}
