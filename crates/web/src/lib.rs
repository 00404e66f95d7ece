//! The jobs, from a browser: a page, and the JSON API under it.
//!
//! It serves the current folder, and every path in a request or an answer is relative to that.

mod assets;
mod folder;
mod guard;
mod identify;
mod models;
mod refusal;
mod review;
mod runs;
mod training;
mod workers;

use std::io;
use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post, put};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use lithoscope_jobs::{Device, Precision};

use folder::Folder;
use guard::Guard;
use models::Models;
use training::Trainer;
use workers::Workers;

/// Room for the answers of 20,000 photos in 30 classes.
const LARGEST_JSON: usize = 32 << 20;

#[derive(Debug, Clone)]
pub struct ServeSettings {
    /// For requests that name none. It may lie outside the served folder.
    pub model: Option<PathBuf>,
    /// An address or a name of this machine.
    pub host: String,
    /// 0 takes any free one.
    pub port: u16,
    pub threads: Option<NonZeroUsize>,
    pub precision: Precision,
    pub device: Device,
}

/// Bound to its address, and not yet answering.
pub struct Server {
    listener: TcpListener,
    workbench: Arc<Workbench>,
}

struct Workbench {
    folder: Folder,
    guard: Guard,
    models: Models,
    workers: Workers,
    trainer: Trainer,
    /// Held while a table of corrections is read and written again.
    correcting: Mutex<()>,
}

type Shared = axum::extract::State<Arc<Workbench>>;

impl Server {
    pub fn bind(settings: &ServeSettings) -> io::Result<Self> {
        let ServeSettings { host, port, .. } = settings;
        let models = Models::new(settings).map_err(io::Error::other)?;
        let listener = TcpListener::bind((host.as_str(), *port)).map_err(|cause| {
            let advice = "choose another with --port or --host";
            io::Error::other(format!(
                "cannot listen at {host}:{port} ({cause}); {advice}"
            ))
        })?;
        let workbench = Workbench {
            folder: Folder::current()?,
            guard: Guard::new(host, listener.local_addr()?)?,
            models,
            workers: Workers::new(settings.threads)?,
            trainer: Trainer::new(settings),
            correcting: Mutex::default(),
        };
        Ok(Self {
            listener,
            workbench: Arc::new(workbench),
        })
    }

    /// With the token, if one is needed.
    pub fn url(&self) -> String {
        self.workbench.guard.url()
    }

    /// Returns only if it fails.
    pub fn run(self) -> io::Result<()> {
        let guard = middleware::from_fn_with_state(self.workbench.clone(), guard::check);
        let routes = Router::new()
            .route("/api/model", get(identify::model))
            .route("/api/predict", post(identify::predict))
            .route("/api/explain", post(identify::explain))
            .route("/api/specimens", post(identify::specimens))
            .route("/api/table", post(identify::table))
            .route("/api/photo", get(folder::photo))
            .route("/api/folders", get(folder::list))
            .route("/api/audit", post(training::audit))
            .route(
                "/api/training",
                get(training::status)
                    .post(training::start)
                    .delete(training::cancel),
            )
            .route("/api/runs", get(runs::list))
            .route("/api/report", get(runs::report))
            .route("/api/review", get(review::queue))
            .route("/api/corrections", put(review::decide))
            .fallback(get(assets::serve))
            .layer(DefaultBodyLimit::max(LARGEST_JSON))
            .layer(guard)
            .with_state(self.workbench);
        self.listener.set_nonblocking(true)?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            axum::serve(
                listener.tap_io(|stream| _ = stream.set_nodelay(true)),
                routes,
            )
            .await
        })
    }
}

/// No value here is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
