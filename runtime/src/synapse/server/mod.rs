//! The Synapse face: HTTP routes over the engine, and the outbox that sends its callbacks.

mod function;
mod hook;
mod outbox;
mod pages;
mod refusal;
mod routes;
mod view;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use function::{FunctionError, Reporter};
pub use outbox::CallbackOptions;

use crate::auth::Tokens;
use crate::engine::Engine;
use outbox::Outbox;
use refusal::Refusal;
use routes::Face;

/// A Synapse server. Every harness of the engine is a task type, and so is each function.
pub struct Synapse(Face);

impl Synapse {
    /// Serves the tasks of `engine`, and sends their callbacks until it drains.
    ///
    /// Call this once per engine, before the engine starts. From then on a UHP response can name a
    /// `callback_endpoint` in its metadata too.
    pub fn new(engine: Engine, tokens: Tokens, callbacks: CallbackOptions) -> Self {
        let (outbox, intake) = Outbox::start(engine.clone(), callbacks);
        engine.add_hook(Arc::new(hook::Transports(intake)));
        Self(Face {
            engine,
            tokens,
            outbox,
            body_limit: 16 << 20,
            keep_alive: Duration::from_secs(15),
        })
    }

    /// Sets the largest request body in bytes, 16 MiB by default.
    #[must_use]
    pub fn with_body_limit(mut self, bytes: u64) -> Self {
        self.0.body_limit = bytes;
        self
    }

    /// Sets how long a stream stays silent before it carries a comment, 15 seconds by default.
    #[must_use]
    pub fn with_keep_alive(mut self, silence: Duration) -> Self {
        self.0.keep_alive = silence;
        self
    }

    /// Runs `function` for each task whose type is `name`.
    ///
    /// A submission whose input is not an `I` is refused. The function's error becomes the task's,
    /// so its message must be fit for the caller. Cancelling the task drops the future.
    #[must_use]
    pub fn with_function<I, O, F, R>(self, name: &str, function: F) -> Self
    where
        F: Fn(I, Reporter) -> R + Send + Sync + 'static,
        R: Future<Output = Result<O, FunctionError>> + Send,
        I: DeserializeOwned + Send + 'static,
        O: Serialize,
    {
        self.0.engine.put_harness(function::harness(name, function));
        self
    }

    /// The routes under `/v1/tasks` and `/v1/callbacks`.
    pub fn router(self) -> Router {
        let face = Arc::new(self.0);
        super::wire::server::tasks_routes(face.clone(), face)
            .into_router()
            .method_not_allowed_fallback(async || {
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "This path has no such method.")
            })
    }
}
