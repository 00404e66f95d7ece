//! The models that are open.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use axum::http::StatusCode;
use lithoscope_jobs::{Classifier, Device, Precision, model_file};

use crate::refusal::{Refusal, Result};
use crate::{ServeSettings, Workbench, lock};

/// One to identify with, and one to review with.
const MOST_OPEN: usize = 2;

pub struct Models {
    /// From the command line.
    pub given: Option<PathBuf>,
    precision: Precision,
    device: Device,
    /// The last used comes last.
    open: Mutex<Vec<(Version, Arc<Classifier>)>>,
    /// Many first requests at once open a model once.
    opening: tokio::sync::Mutex<()>,
}

/// A run that is trained again is another model.
#[derive(PartialEq)]
struct Version(PathBuf, Option<SystemTime>);

impl Version {
    fn of(path: &Path) -> Self {
        let modified = model_file(path).metadata().and_then(|file| file.modified());
        Self(path.to_owned(), modified.ok())
    }
}

impl Models {
    pub fn new(settings: &ServeSettings) -> lithoscope_jobs::Result<Self> {
        let open = |path: &PathBuf| {
            let version = Version::of(path);
            Classifier::open(path, settings.precision, settings.device)
                .map(|model| (version, Arc::new(model)))
        };
        let given = settings.model.as_ref().map(open).transpose()?;
        Ok(Self {
            given: settings.model.clone(),
            precision: settings.precision,
            device: settings.device,
            open: Mutex::new(Vec::from_iter(given)),
            opening: tokio::sync::Mutex::default(),
        })
    }

    fn recall(&self, version: &Version) -> Option<Arc<Classifier>> {
        let mut open = lock(&self.open);
        let index = open.iter().position(|(known, _)| known == version)?;
        open[index..].rotate_left(1);
        Some(open.last()?.1.clone())
    }
}

impl Workbench {
    /// The one that a request names, or else the one that the server was given.
    pub(crate) async fn model(self: &Arc<Self>, named: Option<PathBuf>) -> Result<Arc<Classifier>> {
        let models = &self.models;
        let Some(path) = named.or_else(|| models.given.clone()) else {
            let message =
                "no model is chosen; add ?model=RUN, or start with `lithoscope serve RUN`";
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
        };
        if Some(&path) != models.given.as_ref() {
            self.folder.check(&path)?;
            // A run is small, and any other folder is refused as it is opened.
            if model_file(&path).exists() {
                self.folder.check_all(&path)?;
            }
        }
        let version = Version::of(&path);
        if let Some(model) = models.recall(&version) {
            return Ok(model);
        }
        let _turn = models.opening.lock().await;
        if let Some(model) = models.recall(&version) {
            return Ok(model);
        }
        let (precision, device) = (models.precision, models.device);
        let open = move || Ok(Arc::new(Classifier::open(&path, precision, device)?));
        let model = self.workers.quick.run(open).await?;
        let mut open = lock(&models.open);
        if open.len() == MOST_OPEN {
            open.remove(0);
        }
        open.push((version, model.clone()));
        Ok(model)
    }
}
