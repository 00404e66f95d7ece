//! Why a request was not answered, as a status and a sentence.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use lithoscope_jobs::Error;
use serde_json::json;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn busy() -> Self {
        let message = "the workbench is busy; try again in a moment";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn fault(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Usage(_) => Self::new(StatusCode::BAD_REQUEST, error),
            _ => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry =
            (self.0 == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "1")]);
        (self.0, retry, Json(json!({ "error": self.1 }))).into_response()
    }
}
