//! Running a job without the GIL, while Python's own thread hears its progress and Ctrl-C.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use lithoscope_jobs::{Event, Observer, Result};
use pyo3::prelude::*;
use rayon::ThreadPool;
use serde_json::json;

use crate::failed;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

pub struct Workers(ThreadPool);

impl Workers {
    pub fn new(threads: Option<NonZeroUsize>) -> PyResult<Self> {
        lithoscope_jobs::pool(threads).map(Self).map_err(failed)
    }

    /// `listener` is called with each event, as JSON. An exception in it cancels the job.
    pub fn watch<T: Send>(
        &self,
        listener: &Bound<PyAny>,
        job: impl FnOnce(Observer) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (py, listener) = (listener.py(), listener.as_unbound());
        let (is_cancelled, mut outcome) = (&AtomicBool::new(false), None);
        let hear = |event: Option<String>| {
            Python::attach(|py| {
                py.check_signals()?;
                event.map_or(Ok(()), |event| listener.call1(py, (event,)).map(drop))
            })
        };
        let (slot, (sender, events)) = (&mut outcome, channel());
        py.detach(move || {
            self.0.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    *slot = Some(job(Observer(&|event| {
                        _ = sender.send(describe(event));
                        match is_cancelled.load(Ordering::Relaxed) {
                            true => ControlFlow::Break(()),
                            false => ControlFlow::Continue(()),
                        }
                    })));
                });
                loop {
                    match events.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
                        Err(RecvTimeoutError::Disconnected) => return PyResult::Ok(()),
                        event => hear(event.ok())
                            .inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?,
                    }
                }
            })
        })?;
        outcome
            .expect("the scope waits for its job")
            .map_err(failed)
    }
}

fn describe(event: Event) -> String {
    match event {
        Event::Progress { stage, done, total } => {
            json!({ "progress": (stage.title(), done, total) })
        }
        other => json!(other),
    }
    .to_string()
}
