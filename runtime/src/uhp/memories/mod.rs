//! The Memories chapter of UHP, with a built-in provider that keeps records in the server's store.
//!
//! Routes and an agent's tools both act through an `Access`, which checks one member's grants at
//! every step. Section numbers in comments are those of the chapter.

mod access;
mod agent;
mod api;
mod clock;
mod error;
mod member;
mod provider;
mod record;
mod search;
mod tree;

use std::sync::Arc;

use axum::Router;
use specloom_generated::uhp::{Discovery, server};

pub use member::Groups;

use self::access::Access;
use self::agent::Agents;
use self::member::Member;
use super::ErrorCode;
use super::server::{Chapter, Gate, storage_fails_as};
use crate::auth::Principal;
use crate::engine::Engine;

/// Memories as a [`Chapter`] of a UHP server.
pub struct Memories {
    engine: Engine,
    groups: Groups,
    agents: Arc<Agents>,
}

impl Memories {
    /// Keeps memories in the store of `engine`, and gives its agents those that they are granted.
    ///
    /// Make one for an engine, inside a Tokio runtime and before the engine runs a task.
    pub fn new(engine: &Engine, groups: Groups) -> Self {
        let agents = Arc::new(Agents::new(engine.store().clone()));
        engine.add_hook(Arc::new(agent::Sessions::new(engine, groups.clone(), agents.clone())));
        tree::purge_in_background(engine.store().clone(), engine.blobs().clone());
        Self { engine: engine.clone(), groups, agents }
    }

    fn access(&self, caller: &Principal) -> Access {
        self.access_of(Member::person(caller))
    }

    fn access_of(&self, member: Member) -> Access {
        Access::new(self.engine.store().clone(), &self.groups, member)
    }
}

impl Chapter for Memories {
    fn routes(self: Arc<Self>, gate: Gate) -> Router {
        let routes = server::memories_routes(self, gate).into_router();
        storage_fails_as(ErrorCode::MemoryUnavailable, routes)
    }

    fn announce(&self, discovery: &mut Discovery) {
        discovery.capabilities.memories = true;
    }
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::now_v7().simple())
}

/// 32 hexadecimal digits that stand for `value`.
fn digest(value: &impl serde::Serialize) -> String {
    use sha2::Digest as _;
    let json = serde_json::to_vec(value).expect("wire types have a JSON form");
    let hash: [u8; 32] = sha2::Sha256::digest(json).into();
    let (halves, _) = hash.as_chunks();
    format!("{:032x}", u128::from_be_bytes(halves[0]))
}
