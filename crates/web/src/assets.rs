//! The page's files, which lie inside the program.

use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;

use crate::refusal::{Refusal, Result};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: [(&str, &str); 13] = files![
    "index.html", "icon.svg", "style.css", "main.js", "api.js", "dom.js", "models.js",
    "identify.js", "viewer.js", "train.js", "progress.js", "runs.js", "review.js"
];

pub async fn serve(uri: Uri) -> Result<impl IntoResponse> {
    let name = match uri.path().trim_start_matches('/') {
        "" => "index.html",
        name => name,
    };
    let mut files = FILES
        .into_iter()
        .chain([("zoom.js", lithoscope_jobs::ZOOM_SCRIPT)]);
    let found = files.find(|(known, _)| *known == name);
    let missing = || Refusal::new(StatusCode::NOT_FOUND, "there is no such page");
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], found.ok_or_else(missing)?.1))
}
