//! The face's error replies.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::auth::AuthError;
use crate::engine::{EngineError, Missing};
use crate::store::StoreError;
use crate::synapse::wire::{SynapseError, TaskStatusResponse};

/// A request that is refused. The code is the HTTP status, or 4003 or 4004 with status 400.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(super) struct Refusal(SynapseError);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(SynapseError::new(status.as_u16().into(), message))
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<SynapseError> for Refusal {
    fn from(error: SynapseError) -> Self {
        Self(error)
    }
}

impl From<AuthError> for Refusal {
    fn from(error: AuthError) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, error.to_string())
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        EngineError::from(error).into()
    }
}

impl From<EngineError> for Refusal {
    fn from(error: EngineError) -> Self {
        let (status, message) = match error {
            EngineError::NotFound(Missing::Harness) => {
                (StatusCode::NOT_FOUND, "`type` names no harness and no function.".into())
            }
            EngineError::NotFound(_) => (StatusCode::NOT_FOUND, "`id` names no task.".into()),
            EngineError::IdempotencyMismatch => (
                StatusCode::CONFLICT,
                "`Idempotency-Key` was already used with another body.".into(),
            ),
            EngineError::TooManyTasks { limit } => (
                StatusCode::TOO_MANY_REQUESTS,
                format!("A principal may have {limit} unfinished tasks at most."),
            ),
            EngineError::Draining => {
                (StatusCode::SERVICE_UNAVAILABLE, "This server is shutting down.".into())
            }
            EngineError::Unavailable(cause) | EngineError::BlobsAway(cause) => {
                tracing::error!(%cause, "the store failed a Synapse request");
                (StatusCode::SERVICE_UNAVAILABLE, "Storage is unavailable.".into())
            }
            EngineError::Refused(cause) => match cause.downcast() {
                Ok(ours) => return *ours,
                Err(other) => (StatusCode::BAD_REQUEST, other.to_string()),
            },
            other => (StatusCode::BAD_REQUEST, other.to_string()),
        };
        Self::new(status, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = u16::try_from(self.0.code).ok();
        let status = status.and_then(|code| StatusCode::from_u16(code).ok());
        let status = status.unwrap_or(StatusCode::BAD_REQUEST);
        let body = TaskStatusResponse::new(false).with_error(self.0);
        let mut response = (status, Json(body)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
        response
    }
}
