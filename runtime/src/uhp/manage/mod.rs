//! Harnesses that callers make, with their skills, MCP servers and plugins (Harnesses §4 and §5,
//! and the Plugins chapter).
//!
//! Each borrows the driver of a configured harness of the same base, so a caller chooses what an
//! agent is given and never what the server runs.

mod bundle;
mod export;
mod fields;
mod plugin;
mod retire;
mod routes;
mod servers;
mod settings;
mod skills;
mod table;
mod turn;
mod write;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use specloom_generated::uhp::Discovery;

use self::table::Stored;
use super::folders::Cache;
use super::server::{Chapter, Described, Gate};
use super::{ApiError, ErrorCode};
use crate::engine::{Engine, Harness};
use crate::net::AddressRules;

/// Harness management and plugins, as a [`Chapter`].
pub struct Management(Arc<Harnesses>);

impl Management {
    /// A usual `restore_window`.
    pub const RESTORE_WINDOW: Duration = Duration::from_hours(30 * 24);

    /// Adds the stored harnesses to `engine`. Call it inside a runtime, before the engine starts.
    ///
    /// `rules` are those under which agents reach MCP servers. A deleted harness and its sessions
    /// can be restored for `restore_window`, and are then erased.
    pub fn new(engine: Engine, rules: AddressRules, restore_window: Duration) -> Self {
        let cache = Cache::open(&engine, "bundles");
        let harnesses =
            Arc::new(Harnesses { engine: engine.clone(), rules, restore_window, cache });
        engine.add_harness_source(Arc::new(Arc::downgrade(&harnesses)));
        engine.add_hook(Arc::new(Arc::downgrade(&harnesses)));
        // This also keeps the hook alive for as long as a turn can need it.
        tokio::spawn(engine.stopped().run_until_cancelled_owned(harnesses.clone().sweep()));
        Self(harnesses)
    }
}

impl Chapter for Management {
    fn routes(self: Arc<Self>, gate: Gate) -> Router {
        routes::router(self.0.clone(), gate)
    }

    fn announce(&self, discovery: &mut Discovery) {
        let capabilities = &mut discovery.capabilities;
        capabilities.harness_management = true;
        capabilities.harness_idempotency = true;
        capabilities.harness_retirement = true;
        capabilities.plugins = true;
        discovery.plugin_schemas = Some(vec![plugin::MANIFEST_SCHEMA.into()]);
    }

    fn describe(&self, harness: &Harness, described: &mut Described) {
        describe(harness, described);
    }
}

struct Harnesses {
    engine: Engine,
    rules: AddressRules,
    restore_window: Duration,
    cache: Cache,
}

fn describe(harness: &Harness, described: &mut Described) {
    if let Some(stored) = Stored::of(harness) {
        stored.settings.show(&mut described.wire);
        described.etag = Some(stored.etag());
        described.runs = turn::runnable(stored, harness).is_ok();
    }
}

/// The id of the environment that the tasks of `harness` read unless they name another.
pub(super) fn environment_of(harness: &Harness) -> Option<&str> {
    Stored::of(harness)?.settings.environment.as_deref()
}

/// A request that is well formed, and asks for what cannot be kept.
fn unfit(param: impl Into<String>, message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::InvalidInput, message).with_status(422).with_param(param)
}
