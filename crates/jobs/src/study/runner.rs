//! Timing and then training the runs of a study, one after another.

use std::collections::HashMap;
use std::ops::ControlFlow;

use lithoscope_core::Recipe;
use lithoscope_core::comparison::{Factor, Outcome, Run};
use lithoscope_core::train::{Pace, Training, digest};
use lithoscope_photos::{Collection, Part, PhotoCache};
use lithoscope_report::study::Attempt;
use lithoscope_report::words::{counted, duration};

use super::grid::Planned;
use crate::train::{Design, Job, Origin};
use crate::{Error, Event, Observer, Result, TrainSettings, reading};

/// A failure that ends one run, or one network's, and leaves the others to go on.
type Fallible<T> = std::result::Result<T, String>;

pub(super) struct Runner<'a> {
    collection: &'a Collection,
    design: &'a Design,
    /// The least side of its photos, and the cache. Runs of one view size share it.
    cache: (u32, PhotoCache),
}

impl<'a> Runner<'a> {
    pub fn new(collection: &'a Collection, design: &'a Design, cache: (u32, PhotoCache)) -> Self {
        Self {
            collection,
            design,
            cache,
        }
    }

    pub fn run(mut self, plan: Vec<Planned>, observer: Observer) -> Result<Vec<Attempt>> {
        let photos = digest(self.collection);
        let recall = |planned: &Planned| planned.recall(&photos);
        let earlier: Vec<_> = plan.iter().map(recall).collect::<Result<_>>()?;
        let pending = plan.iter().zip(&earlier);
        let pending: Vec<_> = (pending.filter(|(_, outcome)| outcome.is_none()))
            .map(|(planned, _)| planned)
            .collect();
        let paces = self.paces(&pending, observer)?;
        let pace_of = |planned: &Planned| paces[planned.recipe.arch.name()].clone();
        let expected =
            |planned: &Planned| Some(planned.seconds(&pace_of(planned).ok()?, self.design));

        let times: Vec<f64> = pending.iter().copied().filter_map(expected).collect();
        let (mut left, count) = (times.iter().sum(), times.len());
        if pending.len() < plan.len() {
            let done = plan.len() - pending.len();
            let all = counted(plan.len(), "run");
            observer.note(&format!("Already done: {done} of {all}."));
        }
        if count > 0 {
            let (runs, time) = (counted(count, "run"), duration(left));
            observer.note(&format!("Expected time: about {time} for {runs}."));
        }

        let mut attempts = Vec::new();
        for (planned, earlier) in plan.iter().zip(earlier) {
            let outcome = match earlier {
                Some(outcome) => Ok(outcome),
                None => match pace_of(planned) {
                    Err(problem) => Err(problem),
                    Ok(pace) => {
                        let name = Factor::describe(&Factor::ALL, &planned.recipe);
                        observer.note(&format!(
                            "Run {} of {}: {name}, seed {} (about {} to go).",
                            attempts.len() + 1,
                            plan.len(),
                            planned.recipe.seed,
                            duration(left),
                        ));
                        left -= planned.seconds(&pace, self.design);
                        let trained = self.train(planned, &pace, &photos, observer);
                        survive(trained, "this run failed", observer)?
                    }
                },
            };
            attempts.push(Attempt {
                folder: planned.folder.clone(),
                recipe: planned.recipe.clone(),
                run: outcome.map(|outcome| Run {
                    recipe: planned.recipe.clone(),
                    outcome,
                }),
            });
        }
        Ok(attempts)
    }

    /// By the name of each architecture.
    fn paces(
        &mut self,
        runs: &[&Planned],
        observer: Observer,
    ) -> Result<HashMap<&'static str, Fallible<Pace>>> {
        let mut paces = HashMap::new();
        for planned in runs {
            let recipe = &planned.recipe;
            if paces.contains_key(recipe.arch.name()) {
                continue;
            }
            if paces.is_empty() {
                observer.note("Timing a few steps of each network.");
            }
            self.open_photos_for(recipe);
            let training = Training {
                recipe,
                collection: self.collection,
                split: self.design.first(),
                cache: &self.cache.1,
                precision: planned.settings.precision,
                device: planned.settings.device,
                synthetic: false,
                checkpoint: None,
                log_test: self.design.folds.is_empty(),
            };
            let pace = training
                .choose_device(self.design.trainings())
                .and_then(|(device, _)| {
                    Training { device, ..training }
                        .pace(&|progress| observer.relay_training(progress, recipe.epochs))
                });
            let consequence = format!("{} cannot be trained", recipe.arch);
            let pace = survive(pace.map_err(Error::from), &consequence, observer)?;
            paces.insert(recipe.arch.name(), pace);
        }
        Ok(paces)
    }

    fn train(
        &mut self,
        planned: &Planned,
        pace: &Pace,
        photos: &str,
        observer: Observer,
    ) -> Result<Outcome> {
        self.open_photos_for(&planned.recipe);
        planned.forget()?;
        let settings = planned.job_settings();
        // Every run would say again how the photos are divided.
        let division = self.design.describe();
        let pass_on = |event: Event| match event {
            Event::Note(sentence) if division.iter().any(|said| said == sentence) => {
                ControlFlow::Continue(())
            }
            event => observer.0(event),
        };
        let job = Job::new(Origin::Camera, &settings, Observer(&pass_on))?;
        let result = job.run(self.collection, &self.cache.1)?;
        let outcome = Outcome {
            history: result.history,
            answers: result.answers,
            views: result.scores.views,
            answering_views_per_second: pace.answering_views_per_second,
        };
        planned.remember(photos, &outcome)?;
        Ok(outcome)
    }

    fn open_photos_for(&mut self, recipe: &Recipe) {
        let side = recipe.views().photo_side();
        if side != self.cache.0 {
            self.cache = (side, PhotoCache::new(side, reading::CACHE_BYTES));
        }
    }
}

impl Planned {
    fn job_settings(&self) -> TrainSettings {
        let settings = self.settings.clone();
        TrainSettings {
            // A training that was fitted to a time goes on only if it is told to.
            resume: settings.resume || settings.time.is_some() && !settings.overwrite,
            // With no record, whatever the folder holds is unfinished or to be replaced.
            overwrite: true,
            ..settings
        }
    }

    fn seconds(&self, pace: &Pace, design: &Design) -> f64 {
        let training = pace.starting_seconds + pace.epoch_seconds * self.recipe.epochs as f64;
        let budget = self.settings.time.map(|time| time.as_secs_f64());
        let splits = design.folds.iter().chain([&design.split]);
        let tested: usize = splits.map(|split| split.indices(Part::Test).len()).sum();
        budget.unwrap_or(training * design.trainings())
            + tested as f64 * pace.views_per_photo / pace.answering_views_per_second
    }
}

/// Only a cancellation ends the study.
fn survive<T>(result: Result<T>, consequence: &str, observer: Observer) -> Result<Fallible<T>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        Err(problem) => {
            observer.warn(format!("{consequence}: {problem}"));
            Ok(Err(problem.to_string()))
        }
    }
}
