//! The queues of labels to look at, and the decisions on them.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::{Query, State};
use lithoscope_jobs::{Doubt, Queue, Review, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::refusal::Result;
use crate::{Shared, Workbench, lock};

#[derive(Deserialize)]
pub struct Wanted {
    run: PathBuf,
    queue: Queue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    run: PathBuf,
    file: PathBuf,
    label: Option<String>,
}

impl Workbench {
    /// A run's photos, once they are known to lie inside the served folder.
    pub(crate) fn source_of(&self, run: &Path) -> Result<Source> {
        self.folder.check_all(run)?;
        let source = Source::open(run)?;
        self.folder.check_source(&source)?;
        Ok(source)
    }
}

pub async fn queue(
    State(workbench): Shared,
    Query(wanted): Query<Wanted>,
) -> Result<Json<Vec<Doubt>>> {
    let (model, shared) = (
        workbench.model(Some(wanted.run.clone())).await?,
        workbench.clone(),
    );
    let list = move || {
        let review = Review::new(&wanted.run, shared.source_of(&wanted.run)?);
        let mut doubts = review.queue(wanted.queue, &model)?;
        doubts.retain(|doubt| shared.folder.check(doubt.file.as_ref()).is_ok());
        Ok(Json(doubts))
    };
    workbench.workers.slow.run(list).await
}

pub async fn decide(
    State(workbench): Shared,
    Json(decision): Json<Decision>,
) -> Result<Json<Value>> {
    let shared = workbench.clone();
    let save = move || {
        let Decision { run, file, label } = decision;
        shared.folder.check(&file)?;
        let review = Review::new(&run, shared.source_of(&run)?);
        let _turn = lock(&shared.correcting);
        let table = review.decide(&file, label.as_deref())?;
        Ok(Json(json!({ "table": table.to_string_lossy() })))
    };
    workbench.workers.quick.run(save).await
}
