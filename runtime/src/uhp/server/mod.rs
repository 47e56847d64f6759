//! UHP over an [`Engine`]. It only translates: what must be atomic or durable is the engine's.
//!
//! [`Uhp`] builds the router. Optional parts of the protocol join it as a [`Chapter`].

mod archive;
mod ask;
mod discovery;
mod error;
mod files;
mod framer;
mod gate;
mod harnesses;
pub mod ids;
mod input;
mod output;
mod request;
mod response;
mod sessions;
mod sharing;
mod stream;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use specloom_generated::uhp::{Discovery, server};

pub use error::internal;
pub use files::download;
pub use gate::Gate;
pub use harnesses::Described;
pub(super) use {
    error::{storage_fails_as, too_large},
    harnesses::OWN_MODEL,
    request::{depth, idempotency, shallow},
};

use crate::auth::Tokens;
use crate::engine::{Engine, Harness};

/// The key, in a task's `meta`, of the object that its response shows as `metadata`.
pub const METADATA: &str = "metadata";

/// An optional part of the protocol. One that acts on tasks also adds a
/// [`Hook`](crate::engine::Hook) to the engine.
pub trait Chapter: Send + Sync + 'static {
    /// Its routes, behind `gate`.
    fn routes(self: Arc<Self>, gate: Gate) -> Router;

    /// Sets the capabilities that it brings. The conformance class follows from them.
    fn announce(&self, discovery: &mut Discovery);

    /// Adds what it knows of a harness.
    fn describe(&self, _harness: &Harness, _described: &mut Described) {}
}

/// A UHP server in the making.
pub struct Uhp {
    engine: Engine,
    tokens: Tokens,
    body_limit: u64,
    keep_alive: Duration,
    chapters: Vec<Arc<dyn Chapter>>,
}

impl Uhp {
    /// The largest JSON request, in bytes, unless [`body_limit`](Self::body_limit) sets another.
    pub const BODY_LIMIT: u64 = 32 << 20;
    /// How long a stream stays silent, unless [`keep_alive`](Self::keep_alive) says otherwise.
    pub const KEEP_ALIVE: Duration = Duration::from_secs(15);

    /// Serves `engine` to the holders of `tokens`: the extended class, with input requests,
    /// resuming, branching and sharing. Make one for an engine, before it runs a task.
    pub fn new(engine: Engine, tokens: Tokens) -> Self {
        engine.add_hook(Arc::new(ask::OfferAskUser));
        engine.add_hook(Arc::new(request::NameIgnoredBudget));
        Self {
            chapters: vec![Arc::new(sharing::Sharing::new(engine.clone()))],
            engine,
            tokens,
            body_limit: Self::BODY_LIMIT,
            keep_alive: Self::KEEP_ALIVE,
        }
    }

    /// Adds a chapter.
    #[must_use]
    pub fn with(mut self, chapter: impl Chapter) -> Self {
        self.chapters.push(Arc::new(chapter));
        self
    }

    /// Sets the largest JSON request. Uploads have the engine's limit.
    #[must_use]
    pub fn body_limit(mut self, bytes: u64) -> Self {
        self.body_limit = bytes;
        self
    }

    /// Sets how long a stream stays silent before it carries a comment.
    #[must_use]
    pub fn keep_alive(mut self, interval: Duration) -> Self {
        self.keep_alive = interval;
        self
    }

    /// The routes, all under `/v1`. Serve them as they are, or `nest` them in an application;
    /// any other path gets UHP's error envelope.
    pub fn router(self) -> Router {
        let gate = Gate::new(self.tokens, self.body_limit, self.engine.limits().upload_bytes);
        let face = Arc::new(Face {
            discovery: discovery::document(&self.chapters),
            engine: self.engine,
            keep_alive: self.keep_alive,
            chapters: self.chapters.clone(),
        });
        let core = server::discovery_routes(face.clone(), gate.clone())
            .merge(server::harnesses_routes(face.clone(), gate.clone()))
            .merge(server::tasks_routes(face.clone(), gate.clone()))
            .merge(server::sessions_routes(face.clone(), gate.clone()))
            .merge(server::files_routes(face, gate.clone()))
            .into_router();
        let chapters = self.chapters.into_iter().map(|chapter| chapter.routes(gate.clone()));
        gate::enclose(chapters.fold(core, Router::merge))
    }
}

/// What the operations of the extended class share.
struct Face {
    engine: Engine,
    discovery: Discovery,
    keep_alive: Duration,
    chapters: Vec<Arc<dyn Chapter>>,
}
