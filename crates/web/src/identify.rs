//! Answers for uploaded photos.

use std::fs;
use std::path::PathBuf;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use lithoscope_jobs::{
    Answered, Examination, Identification, Method, Question, SpecimenIdentification,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Shared;
use crate::refusal::{Refusal, Result};
use crate::workers::LARGEST_UPLOAD;

#[derive(Deserialize)]
pub struct Subject {
    model: Option<PathBuf>,
    /// What to call the photo in the answer.
    #[serde(default)]
    name: String,
}

#[derive(Deserialize)]
pub struct Answers {
    answers: Vec<Answered>,
    /// Whether they all show one specimen, whatever their names.
    #[serde(default)]
    together: bool,
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Csv,
    Xlsx,
}

pub async fn model(
    State(workbench): Shared,
    Query(subject): Query<Subject>,
) -> Result<Json<Value>> {
    let model = workbench.model(subject.model).await?;
    let card = model.card();
    let method = |method: Method| json!({ "name": method, "title": method.title() });
    Ok(Json(json!({
        "architecture": card.architecture.title(),
        "classes": card.classes,
        "synthetic": card.synthetic,
        "methods": Method::ALL.map(method),
        "largest_upload": LARGEST_UPLOAD,
    })))
}

pub async fn predict(
    State(workbench): Shared,
    Query(subject): Query<Subject>,
    body: Body,
) -> Result<Json<Identification>> {
    let (model, bytes) = (workbench.model(subject.model).await?, whole(body).await?);
    let answer = move || Ok(Json(model.identify(subject.name, &model.decode(&bytes)?)?));
    workbench.workers.quick.run(answer).await
}

pub async fn explain(
    State(workbench): Shared,
    Query(subject): Query<Subject>,
    Query(question): Query<Question>,
    body: Body,
) -> Result<Json<Examination>> {
    let (model, bytes) = (workbench.model(subject.model).await?, whole(body).await?);
    let lane = match question.method {
        Method::ScoreCam => &workbench.workers.slow,
        _ => &workbench.workers.quick,
    };
    let shared = workbench.clone();
    let answer = move || {
        let mut examination = model.examine(subject.name, &model.decode(&bytes)?, &question)?;
        (examination.similar).retain(|photo| shared.folder.check(photo.file.as_ref()).is_ok());
        Ok(Json(examination))
    };
    lane.run(answer).await
}

pub async fn specimens(
    State(workbench): Shared,
    Query(subject): Query<Subject>,
    Json(given): Json<Answers>,
) -> Result<Json<Vec<SpecimenIdentification>>> {
    let model = workbench.model(subject.model).await?;
    let join = move || Ok(Json(model.join(&given.answers, given.together)?));
    workbench.workers.quick.run(join).await
}

pub async fn table(
    State(workbench): Shared,
    Query(subject): Query<Subject>,
    Json(given): Json<Answers>,
) -> Result<impl IntoResponse> {
    let model = workbench.model(subject.model).await?;
    let (name, kind) = match given.format {
        Format::Csv => ("answers.csv", "text/csv; charset=utf-8"),
        Format::Xlsx => (
            "answers.xlsx",
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        ),
    };
    let write = move || {
        let folder = tempfile::tempdir().map_err(Refusal::fault)?;
        model.write_table(&folder.path().join(name), &given.answers, given.together)?;
        fs::read(folder.path().join(name)).map_err(Refusal::fault)
    };
    Ok((
        [(header::CONTENT_TYPE, kind)],
        workbench.workers.quick.run(write).await?,
    ))
}

/// It is in memory already.
async fn whole(body: Body) -> Result<axum::body::Bytes> {
    (axum::body::to_bytes(body, LARGEST_UPLOAD).await).map_err(Refusal::fault)
}
