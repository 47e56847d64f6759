//! What every request passes: its version, its token and the limit on its body.

use std::panic::AssertUnwindSafe;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use specloom_generated::support::http::{Hooks, Operation, Rejection, RejectionKind};
use specloom_generated::uhp::operations as ops;

use super::error;
use crate::auth::{Principal, Tokens};
use crate::uhp::{ApiError, ErrorCode, VERSION_HEADER, VERSIONS};

/// Room for a form's boundaries and small fields, around a file of the largest size.
const FORM_BYTES: u64 = 64 << 10;

/// The [`Hooks`] of every UHP route: they name the caller, and put refusals in the envelope.
#[derive(Clone)]
pub struct Gate {
    tokens: Tokens,
    body_limit: u64,
    upload_limit: u64,
}

impl Gate {
    pub(super) fn new(tokens: Tokens, body_limit: u64, upload_limit: u64) -> Self {
        Self { tokens, body_limit, upload_limit }
    }
}

impl Hooks for Gate {
    type Caller = Principal;
    type Error = ApiError;

    async fn identify(
        &self,
        _: &'static Operation,
        request: &Parts,
    ) -> Result<Principal, ApiError> {
        Ok(self.tokens.authenticate(request)?)
    }

    fn reject(&self, operation: &'static Operation, rejection: Rejection) -> ApiError {
        match rejection.kind {
            RejectionKind::TooLarge { .. } if operation.id == ops::UPLOAD_FILE.id => {
                error::too_large(self.upload_limit)
            }
            _ => rejection.into(),
        }
    }

    fn body_limit(&self, operation: &'static Operation) -> u64 {
        if operation.id == ops::UPLOAD_FILE.id {
            self.upload_limit.saturating_add(FORM_BYTES)
        } else if [ops::PUT_ENVIRONMENT_FILE.id, ops::IMPORT_ENVIRONMENT.id].contains(&operation.id)
        {
            self.upload_limit
        } else {
            self.body_limit
        }
    }
}

/// Gives every reply its version, and every failure the envelope.
pub(super) fn enclose(router: Router) -> Router {
    router
        .fallback(async || error::no_route())
        .method_not_allowed_fallback(async || error::wrong_method())
        .layer(axum::middleware::from_fn(versioned))
}

async fn versioned(request: Request, next: Next) -> Response {
    let version = match request.headers().get(VERSION_HEADER) {
        Some(asked) => VERSIONS.into_iter().find(|version| version == asked),
        None => Some(VERSIONS[0]),
    };
    let mut response = match version {
        Some(_) => {
            let served = AssertUnwindSafe(next.run(request)).catch_unwind().await;
            served.unwrap_or_else(|_| error::internal(&"a handler panicked").into_response())
        }
        None => ApiError::new(
            ErrorCode::UnsupportedProtocolVersion,
            "This server does not speak that version of UHP.",
        )
        .with_detail("supported", VERSIONS.to_vec())
        .into_response(),
    };
    let version = HeaderValue::from_static(version.unwrap_or(VERSIONS[0]));
    response.headers_mut().insert(VERSION_HEADER, version);
    response
}
