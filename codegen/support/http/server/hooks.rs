//! Where an application has its say before a handler runs.

use std::future::Future;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use http::request::Parts;

use super::super::operation::Operation;
use super::super::rejection::Rejection;

/// Who is calling, how much they may send, and what they are told about a bad request.
pub trait Hooks: Send + Sync + 'static {
    /// What handlers learn about the caller.
    type Caller: Send + 'static;
    /// The application's error reply.
    type Error: IntoResponse;

    /// Runs before anything is parsed, for every operation but those with `security: []`.
    fn identify(
        &self,
        operation: &'static Operation,
        request: &Parts,
    ) -> impl Future<Output = Result<Self::Caller, Self::Error>> + Send;

    /// The reply to a request that does not fit its operation.
    fn reject(&self, operation: &'static Operation, rejection: Rejection) -> Self::Error;

    /// The most bytes that a request's body may have, whether it is buffered or streamed.
    fn body_limit(&self, _operation: &'static Operation) -> u64 {
        16 << 20
    }
}

impl<H: Hooks> Hooks for Arc<H> {
    type Caller = H::Caller;
    type Error = H::Error;

    fn identify(
        &self,
        operation: &'static Operation,
        request: &Parts,
    ) -> impl Future<Output = Result<Self::Caller, Self::Error>> + Send {
        H::identify(self, operation, request)
    }

    fn reject(&self, operation: &'static Operation, rejection: Rejection) -> Self::Error {
        H::reject(self, operation, rejection)
    }

    fn body_limit(&self, operation: &'static Operation) -> u64 {
        H::body_limit(self, operation)
    }
}

/// Hooks that let everyone in, and answer a bad request with `application/problem+json`.
#[derive(Clone, Copy, Debug)]
pub struct Anonymous;

impl Hooks for Anonymous {
    type Caller = ();
    type Error = Rejection;

    async fn identify(&self, _: &'static Operation, _: &Parts) -> Result<(), Rejection> {
        Ok(())
    }

    fn reject(&self, _: &'static Operation, rejection: Rejection) -> Rejection {
        rejection
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let status = self.status();
        let problem = serde_json::json!({
            "title": status.canonical_reason(),
            "status": status.as_u16(),
            "detail": self.message,
        });
        (
            status,
            [(CONTENT_TYPE, "application/problem+json")],
            problem.to_string(),
        )
            .into_response()
    }
}
