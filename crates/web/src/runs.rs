//! The runs in the served folder, and their reports.

use std::fs;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{Html, IntoResponse};
use lithoscope_jobs::{REPORT, runs};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Shared;
use crate::refusal::{Refusal, Result};

/// A report is a file that anyone may have written, so it gets no script and no origin.
const INERT: &str = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'";

#[derive(Deserialize)]
pub struct Named {
    run: PathBuf,
}

pub async fn list(State(workbench): Shared) -> Result<Json<Value>> {
    let shared = workbench.clone();
    let list = move || {
        let given = shared
            .models
            .given
            .as_ref()
            .map(|path| path.to_string_lossy());
        let runs = runs(|run| shared.folder.check_all(run).is_ok());
        Ok(Json(json!({ "given": given, "runs": runs })))
    };
    workbench.workers.quick.run(list).await
}

pub async fn report(
    State(workbench): Shared,
    Query(named): Query<Named>,
) -> Result<impl IntoResponse> {
    let file = named.run.join(REPORT);
    workbench.folder.check(&file)?;
    let read = move || fs::read(file).map_err(Refusal::fault);
    let page = workbench.workers.quick.run(read).await?;
    Ok(([(header::CONTENT_SECURITY_POLICY, INERT)], Html(page)))
}
