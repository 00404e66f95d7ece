//! The one training that may be under way. It belongs to the server, so it outlives any page.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use lithoscope_jobs::{
    self as jobs, AuditResult, AuditSettings, CollectionSettings, Device, Epoch, Event, Observer,
    Overrides, Precision, Source, TrainSettings, model_file, with_threads,
};
use serde::{Deserialize, Serialize};

use crate::refusal::{Refusal, Result};
use crate::{ServeSettings, Shared, Workbench, lock};

const RUNS: &str = "runs";
/// A recipe's file could name weights outside the served folder.
const RECIPES: [&str; 4] = ["default", "thorough", "fine-tune", "demo"];
const MOST_NOTES: usize = 200;

pub struct Trainer {
    threads: Option<NonZeroUsize>,
    precision: Precision,
    device: Device,
    latest: Mutex<Option<Status>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    photos: Option<PathBuf>,
    /// A run whose photos and labels to take, in place of `photos`.
    like: Option<PathBuf>,
    #[serde(default)]
    collection: CollectionSettings,
    recipe: Option<String>,
    epochs: Option<usize>,
}

#[derive(Clone, Default, Serialize)]
pub struct Status {
    run: PathBuf,
    state: Phase,
    stage: &'static str,
    done: usize,
    total: usize,
    /// In this stage.
    seconds_left: Option<f64>,
    epochs: Vec<Epoch>,
    of_epochs: usize,
    notes: Vec<String>,
    error: Option<String>,
    /// When the stage was first heard of, and how much was done by then.
    #[serde(skip)]
    start: Option<(Instant, usize)>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    #[default]
    Running,
    Cancelling,
    Cancelled,
    Failed,
    Done,
}

impl Trainer {
    pub fn new(settings: &ServeSettings) -> Self {
        Self {
            threads: settings.threads,
            precision: settings.precision,
            device: settings.device,
            latest: Mutex::default(),
        }
    }

    fn train(&self, settings: &TrainSettings) {
        let hear = |event: Event| {
            let mut latest = lock(&self.latest);
            (latest.as_mut()).map_or(ControlFlow::Break(()), |status| status.hear(event))
        };
        let train = || with_threads(self.threads, || jobs::train(settings, Observer(&hear)))?;
        let (state, error) = match catch_unwind(AssertUnwindSafe(train)) {
            Ok(Ok(_)) => (Phase::Done, None),
            Ok(Err(jobs::Error::Cancelled)) => (Phase::Cancelled, None),
            Ok(Err(error)) => (Phase::Failed, Some(error.to_string())),
            Err(_) => (Phase::Failed, Some("the terminal says where".to_owned())),
        };
        if let Some(status) = &mut *lock(&self.latest) {
            (status.state, status.error, status.seconds_left) = (state, error, None);
        }
    }
}

impl Status {
    fn hear(&mut self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Progress { stage, done, total } => {
                if (self.stage, self.total) != (stage.title(), total) {
                    (self.stage, self.total, self.start) = (stage.title(), total, None);
                }
                let (start, before) = *self.start.get_or_insert((Instant::now(), done));
                let left = || total.saturating_sub(done) as f64 / (done - before) as f64;
                self.seconds_left = (done > before).then(|| left() * start.elapsed().as_secs_f64());
                self.done = done;
            }
            Event::Epoch { epoch, of } => {
                self.epochs.push(epoch.clone());
                self.of_epochs = of;
            }
            Event::Note(text) | Event::Warning(text) if self.notes.len() < MOST_NOTES => {
                self.notes.push(text.to_owned());
            }
            _ => {}
        }
        match self.state {
            Phase::Running => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    }
}

impl Workbench {
    fn source_for(&self, order: &Order) -> Result<Source> {
        if let Some(run) = &order.like {
            return self.source_of(run);
        }
        let unnamed = || Refusal::new(StatusCode::BAD_REQUEST, "give `photos`, a folder");
        let source = Source {
            photos: vec![order.photos.clone().ok_or_else(unnamed)?],
            collection: order.collection.clone(),
        };
        self.folder.check_source(&source)?;
        Ok(source)
    }

    /// The first numbered name with no model. A cancelled training there is continued.
    fn new_run(&self, photos: &[PathBuf]) -> Result<PathBuf> {
        let name = photos.first().and_then(|folder| folder.file_name());
        let name = name.map_or("run".into(), |name| name.to_string_lossy());
        let mut names = (1..).map(|number| Path::new(RUNS).join(format!("{name}-{number}")));
        let is_free = |run: &PathBuf| !run.exists() || !model_file(run).exists();
        let run = names.find(is_free).unwrap_or_default();
        match self.folder.check_all(&run) {
            Err(refusal) if refusal.0 != StatusCode::NOT_FOUND => Err(refusal),
            _ => Ok(run),
        }
    }
}

pub async fn audit(
    State(workbench): Shared,
    Json(order): Json<Order>,
) -> Result<Json<AuditResult>> {
    let shared = workbench.clone();
    let audit = move || {
        let Source { photos, collection } = shared.source_for(&order)?;
        let settings = AuditSettings {
            photos,
            output: None,
            collection,
        };
        Ok(Json(jobs::audit(&settings, Observer::SILENT)?))
    };
    workbench.workers.slow.run(audit).await
}

pub async fn start(State(workbench): Shared, Json(order): Json<Order>) -> Result<Json<Status>> {
    if order
        .recipe
        .as_deref()
        .is_some_and(|name| !RECIPES.contains(&name))
    {
        let message = format!("the workbench's recipes are {}", RECIPES.join(", "));
        return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
    }
    let shared = workbench.clone();
    let start = move || {
        let Source { photos, collection } = shared.source_for(&order)?;
        let mut latest = lock(&shared.trainer.latest);
        if (latest.as_ref())
            .is_some_and(|it| matches!(it.state, Phase::Running | Phase::Cancelling))
        {
            let message = "a training is under way; wait for it, or cancel it";
            return Err(Refusal::new(StatusCode::CONFLICT, message));
        }
        let settings = TrainSettings {
            output: shared.new_run(&photos)?,
            photos,
            collection,
            recipe: order.recipe.map(PathBuf::from),
            overrides: Overrides {
                epochs: order.epochs,
                ..Overrides::default()
            },
            precision: shared.trainer.precision,
            device: shared.trainer.device,
            ..TrainSettings::default()
        };
        settings.recipe()?;
        let status = latest.insert(Status {
            run: settings.output.clone(),
            ..Status::default()
        });
        let workbench = shared.clone();
        thread::spawn(move || workbench.trainer.train(&settings));
        Ok(Json(status.clone()))
    };
    workbench.workers.quick.run(start).await
}

pub async fn status(State(workbench): Shared) -> Json<Option<Status>> {
    Json(lock(&workbench.trainer.latest).clone())
}

pub async fn cancel(State(workbench): Shared) -> Json<Option<Status>> {
    let mut latest = lock(&workbench.trainer.latest);
    if let Some(status) = latest.as_mut().filter(|it| it.state == Phase::Running) {
        status.state = Phase::Cancelling;
    }
    Json(latest.clone())
}
