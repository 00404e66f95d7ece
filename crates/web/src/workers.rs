//! Where requests are computed, and how many may wait.
//!
//! Requests, the bytes of their bodies and the work in hand each have a bound, so overload is
//! refused and never queued in memory.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use rayon::ThreadPool;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

use crate::refusal::{Refusal, Result};

pub const LARGEST_UPLOAD: usize = 100_000_000;
const MOST_REQUESTS: usize = 128;
/// Of all the bodies that wait or are worked on.
const MOST_BYTES: usize = 400_000_000;
/// For the next piece of a body.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Workers {
    requests: Semaphore,
    bytes: Arc<Semaphore>,
    /// For work of moments, and for work of minutes, which must not stand in its way.
    pub quick: Lane,
    pub slow: Lane,
}

pub struct Lane {
    pool: ThreadPool,
    turns: Arc<Semaphore>,
}

impl Workers {
    pub fn new(threads: Option<NonZeroUsize>) -> io::Result<Self> {
        Ok(Self {
            requests: Semaphore::new(MOST_REQUESTS),
            bytes: Arc::new(Semaphore::new(MOST_BYTES)),
            quick: Lane::new(threads)?,
            slow: Lane::new(threads)?,
        })
    }

    /// Passes a request on with its whole body, if there is room for both.
    pub async fn admit(&self, request: Request, next: Next) -> Response {
        let (parts, mut body) = request.into_parts();
        let admitted = async {
            let place = self.requests.try_acquire().map_err(|_| Refusal::busy())?;
            Ok::<_, Refusal>((place, self.read(&mut body).await?))
        };
        match admitted.await {
            Ok((_place, (bytes, _room))) => {
                next.run(Request::from_parts(parts, bytes.into())).await
            }
            Err(refusal) => {
                // A client that is still sending would see a broken connection, and no answer.
                if !parts.headers.contains_key(header::EXPECT) {
                    _ = timeout(PATIENCE, discard(body)).await;
                }
                refusal.into_response()
            }
        }
    }

    async fn read(&self, body: &mut Body) -> Result<(Vec<u8>, Vec<OwnedSemaphorePermit>)> {
        let (mut bytes, mut room) = (Vec::new(), Vec::new());
        let mut reserved = 0;
        let mut reserve = |total: u64| {
            if total > LARGEST_UPLOAD as u64 {
                let megabytes = LARGEST_UPLOAD / 1_000_000;
                let message = format!("an upload may be at most {megabytes} MB; shrink the photo");
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            if total > reserved {
                // In steps, or a body of many tiny pieces would need as many permits.
                let more = (total - reserved).max(1 << 16);
                let permit = self.bytes.clone().try_acquire_many_owned(more as u32);
                room.push(permit.map_err(|_| Refusal::busy())?);
                reserved += more;
            }
            Ok(())
        };
        reserve(body.size_hint().lower())?;
        bytes.reserve_exact(body.size_hint().lower() as usize);
        let broken = || Refusal::new(StatusCode::REQUEST_TIMEOUT, "the upload broke off");
        while let Some(frame) = timeout(PATIENCE, body.frame())
            .await
            .map_err(|_| broken())?
        {
            let piece = frame.map_err(|_| broken())?.into_data().unwrap_or_default();
            reserve((bytes.len() + piece.len()) as u64)?;
            bytes.extend_from_slice(&piece);
        }
        Ok((bytes, room))
    }
}

async fn discard(mut body: Body) {
    while let Ok(Some(Ok(_))) = timeout(Duration::from_millis(500), body.frame()).await {}
}

impl Lane {
    fn new(threads: Option<NonZeroUsize>) -> io::Result<Self> {
        let pool = lithoscope_jobs::pool(threads).map_err(io::Error::other)?;
        Ok(Self {
            // One more than its threads, so that none waits between two requests.
            turns: Arc::new(Semaphore::new(pool.current_num_threads() + 1)),
            pool,
        })
    }

    /// In the order of asking. Work whose client has gone by its turn is never begun.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self
            .turns
            .clone()
            .acquire_owned()
            .await
            .map_err(Refusal::fault)?;
        let (sender, receiver) = oneshot::channel();
        self.pool.spawn_fifo(move || {
            _ = catch_unwind(AssertUnwindSafe(|| sender.send(work())));
            drop(turn);
        });
        let failed = |_| Refusal::fault("the work failed; the workbench's terminal says where");
        receiver.await.map_err(failed)?
    }
}
