//! Every failure as UHP's error envelope. Causes go to the log, and the client gets their id.

use std::fmt::Debug;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use specloom_generated::support::http::{Rejection, RejectionKind};

use crate::auth::AuthError;
use crate::engine::{EngineError, Missing};
use crate::store::StoreError;
use crate::uhp::{ApiError, ErrorCode};

/// The code of a task that failed in a way that leaves open whether it was accepted.
const FILES: &str = "specloom_files_unavailable";
const OUTCOME_UNKNOWN: &str = "specloom_outcome_unknown";
const INTERNAL: &str = "specloom_internal_error";
const STORAGE: &str = "specloom_storage_unavailable";

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        // The `openai` client repeats a POST after 408, 409 and 5xx, at once and with no
        // idempotency key. A conflict wants its cause dealt with first.
        let repeat = self.is_retryable()
            && status != StatusCode::CONFLICT
            && ![OUTCOME_UNKNOWN, INTERNAL].contains(&self.error.code.as_str());
        let of_storage = (self.error.code == STORAGE).then(|| StorageFailure(self.clone()));
        let mut response =
            (status, of_storage.map(Extension), Json(self.into_envelope())).into_response();
        let headers = response.headers_mut();
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        match repeat {
            true => headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
            false => headers.insert("x-should-retry", HeaderValue::from_static("false")),
        };
        response
    }
}

/// Marks the reply to a failure of storage.
#[derive(Clone)]
struct StorageFailure(ApiError);

/// Has `routes` report a failure of storage with `code`, their chapter's own for it (Errors §1).
pub(crate) fn storage_fails_as(code: ErrorCode, routes: Router) -> Router {
    routes.layer(axum::middleware::map_response(move |mut response: Response| async move {
        let Some(StorageFailure(mut failure)) = response.extensions_mut().remove() else {
            return response;
        };
        failure.error.code = code.as_str().into();
        failure.into_response()
    }))
}

impl From<AuthError> for ApiError {
    fn from(error: AuthError) -> Self {
        let code = match error {
            AuthError::Missing => ErrorCode::MissingCredential,
            AuthError::Invalid => ErrorCode::InvalidCredential,
        };
        Self::new(code, error.to_string())
    }
}

impl From<Rejection> for ApiError {
    fn from(rejection: Rejection) -> Self {
        match rejection.kind {
            RejectionKind::TooLarge { limit } => too_large(limit),
            RejectionKind::NotFound => no_route(),
            RejectionKind::MethodNotAllowed => wrong_method(),
            _ => {
                let error = Self::new(ErrorCode::InvalidInput, rejection.to_string());
                rejection.field.into_iter().fold(error, Self::with_param)
            }
        }
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        EngineError::from(error).into()
    }
}

/// How a [`Hook`](crate::engine::Hook) refuses a task in UHP's own terms.
impl From<ApiError> for EngineError {
    fn from(error: ApiError) -> Self {
        Self::Refused(Box::new(error))
    }
}

impl From<EngineError> for ApiError {
    fn from(error: EngineError) -> Self {
        use ErrorCode as Code;
        match error {
            EngineError::NotFound(Missing::Task) => {
                Self::new(Code::ResponseNotFound, "No such response.")
            }
            EngineError::NotFound(Missing::Session) => {
                Self::new(Code::SessionNotFound, "No such session.")
            }
            EngineError::NotFound(Missing::Harness) => {
                Self::new(Code::HarnessNotFound, "No such harness.")
            }
            EngineError::NotFound(Missing::File) => Self::new(Code::FileNotFound, "No such file."),
            EngineError::SessionExpired => {
                Self::new(Code::SessionExpired, "The session is past its retention.")
            }
            EngineError::SessionBusy => {
                Self::new(Code::SessionBusy, "A task is running in this session.")
            }
            EngineError::HarnessMismatch => {
                Self::new(Code::HarnessMismatch, "The session belongs to another harness.")
                    .with_param("metadata.harness_id")
            }
            EngineError::IdempotencyMismatch => Self::new(
                Code::IdempotencyKeyReused,
                "This idempotency key was sent with a different request.",
            ),
            EngineError::BranchUnavailable => Self::new(
                Code::BranchUnavailable,
                "That response is still running, or its files were not saved.",
            )
            .with_param("previous_response_id"),
            EngineError::InputNotPending => {
                Self::new(Code::InputNotPending, "That question is not waiting for an answer.")
            }
            EngineError::InputExpired => {
                Self::new(Code::InputRequestExpired, "That question has expired.")
            }
            EngineError::InputInvalid => Self::new(
                Code::InputResponseInvalid,
                "The answer is not one of the question's options.",
            ),
            EngineError::ResumeNotPending => Self::new(
                Code::ResumeNotPending,
                "Only a session's last turn can be resumed, and only if it was interrupted.",
            ),
            EngineError::TooManyTasks { limit } => Self::new(
                Code::RateLimited,
                format!("You have reached the limit of {limit} unfinished tasks."),
            )
            .with_detail("max_tasks", limit),
            EngineError::FileTooLarge { limit } => too_large(limit),
            EngineError::Invalid { field, message } => {
                Self::new(Code::InvalidInput, message).with_param(field)
            }
            EngineError::Refused(refusal) => {
                refusal.downcast::<Self>().map_or_else(|other| internal(&other), |ours| *ours)
            }
            EngineError::Draining => {
                Self::new(Code::HarnessUnavailable, "The server is shutting down.")
            }
            EngineError::BlobsAway(cause) => logged(
                Self::vendor(503, FILES, "The server cannot use its files just now."),
                &cause,
            ),
            EngineError::Unavailable(cause) => {
                logged(storage("The server cannot use its storage just now."), &cause)
            }
        }
    }
}

pub(super) fn storage(message: &str) -> ApiError {
    ApiError::vendor(503, STORAGE, message)
}

/// Marks a failure after which the task may be running, so that a blind repeat could run it twice.
pub(super) fn unsafe_to_repeat(mut error: ApiError) -> ApiError {
    if error.error.code == STORAGE {
        error.error.code = OUTCOME_UNKNOWN.into();
        error
            .error
            .message
            .push_str(" The task may still run; an Idempotency-Key makes repeats safe.");
    }
    error
}

pub(crate) fn too_large(limit: u64) -> ApiError {
    ApiError::new(
        ErrorCode::FileTooLarge,
        format!("This is larger than the limit of {limit} bytes."),
    )
    .with_detail("max_bytes", limit)
}

pub(super) fn no_route() -> ApiError {
    ApiError::vendor(404, "specloom_route_not_found", "No such route.")
}

pub(super) fn wrong_method() -> ApiError {
    ApiError::vendor(405, "specloom_method_not_allowed", "This route does not take that method.")
}

/// The reply to a failure that is the server's own fault. `cause` goes to the log alone.
pub fn internal(cause: &dyn Debug) -> ApiError {
    logged(ApiError::vendor(500, INTERNAL, "The server failed."), cause)
}

fn logged(error: ApiError, cause: &dyn Debug) -> ApiError {
    let id = uuid::Uuid::new_v4().simple().to_string();
    tracing::error!(correlation_id = id, ?cause, "a request failed");
    error.with_detail("correlation_id", id)
}
