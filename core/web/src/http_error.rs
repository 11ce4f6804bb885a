//! An error as the answer to a request.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pkg_core::Error;
use serde_json::json;

use crate::error;

pub(crate) struct HttpError(StatusCode, Error);

impl HttpError {
    pub(crate) fn new(status: StatusCode, message: &str, hint: &str) -> Self {
        Self(status, error(message, hint))
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"errors": self.1.reports()}))).into_response()
    }
}
