//! The served folder, outside which nothing is read.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use lithoscope_jobs::{Source, model_file, thumbnail};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::Shared;
use crate::refusal::{Refusal, Result};

pub struct Folder {
    /// With no link in it.
    root: PathBuf,
}

impl Folder {
    pub fn current() -> io::Result<Self> {
        Ok(Self {
            root: fs::canonicalize(".")?,
        })
    }

    /// Refuses a path that leads outside, by its name or through a link.
    pub fn check(&self, path: &Path) -> Result<()> {
        let outside = || {
            Refusal::forbidden(format!(
                "{} is outside the folder that the workbench was started in",
                path.display()
            ))
        };
        let below = path.strip_prefix(&self.root).unwrap_or(path);
        if !(below.components()).all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(outside());
        }
        // Up to the first name that exists, so that nothing is learned of what lies outside.
        let real = |path: &Path| self.root.join(path).canonicalize().ok();
        match below.ancestors().find_map(real) {
            Some(real) if !real.starts_with(&self.root) => Err(outside()),
            _ if !path.exists() => {
                let message = format!("{} does not exist", path.display());
                Err(Refusal::new(StatusCode::NOT_FOUND, message))
            }
            _ => Ok(()),
        }
    }

    /// Also all that lies below it, since jobs follow links.
    pub fn check_all(&self, path: &Path) -> Result<()> {
        self.check(path)?;
        let entries = WalkDir::new(path).follow_links(true).into_iter().flatten();
        let mut links = entries.filter(|entry| entry.path_is_symlink());
        links.try_for_each(|link| self.check(link.path()))
    }

    pub fn check_source(&self, source: &Source) -> Result<()> {
        let table = source.collection.labels.as_ref().map(|table| {
            let text = table.to_string_lossy();
            let sheet = text.rsplit_once('#').filter(|_| !table.exists());
            PathBuf::from(sheet.map_or(&*text, |(file, _)| file))
        });
        (source.photos.iter().chain(&table)).try_for_each(|path| self.check_all(path))
    }
}

#[derive(Deserialize)]
pub struct Place {
    path: Option<PathBuf>,
    side: Option<u32>,
}

#[derive(Serialize)]
pub struct Listing {
    /// Of the served folder.
    name: String,
    folders: Vec<String>,
}

pub async fn list(State(workbench): Shared, Query(place): Query<Place>) -> Result<Json<Listing>> {
    let (folder, path) = (&workbench.folder, place.path.unwrap_or_else(|| ".".into()));
    folder.check(&path)?;
    let unreadable = |cause| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause);
    let offered = |entry: fs::DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().into_string().ok()?);
        let is_plain = path.is_dir() && !name.starts_with('.') && !model_file(&path).exists();
        (is_plain && folder.check(&path).is_ok()).then_some(name)
    };
    let entries = fs::read_dir(path).map_err(unreadable)?.flatten();
    let mut folders = Vec::from_iter(entries.filter_map(offered));
    folders.sort_by_key(|name| name.to_lowercase());
    let name = folder
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    Ok(Json(Listing { name, folders }))
}

/// Never the file itself, which may be no photo.
pub async fn photo(
    State(workbench): Shared,
    Query(place): Query<Place>,
) -> Result<impl IntoResponse> {
    let (path, side) = (place.path.unwrap_or_default(), place.side.unwrap_or(320));
    workbench.folder.check(&path)?;
    let draw = move || Ok(thumbnail(&path, side.clamp(32, 2048))?);
    let headers = [
        (header::CONTENT_TYPE, "image/jpeg"),
        (header::CACHE_CONTROL, "private, max-age=60"),
    ];
    Ok((headers, workbench.workers.quick.run(draw).await?))
}
