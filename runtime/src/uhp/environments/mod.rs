//! Environments: projects that are built once and mounted read-only (the Environments chapter).
//!
//! The source and each finished version are in the store, so any node serves any of them. Whatever
//! a caller's files or words make run goes through a [`Runner`].

mod archive;
mod blobs;
mod build;
mod git;
mod index;
mod install;
mod layer;
mod packages;
mod routes;
mod runner;
mod settings;
mod source;
mod sweep;
mod table;
mod turn;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use specloom_generated::uhp::{Discovery, EnvironmentRuntimes, server};
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio_util::task::TaskTracker;
use url::Url;

pub use self::runner::{Command, Finished, Runner};
pub(super) use self::table::check_owner;
use super::folders::Cache;
use super::server::{Chapter, Gate, storage_fails_as};
use super::{ApiError, ErrorCode};
use crate::engine::Engine;
use crate::net::AddressRules;
use crate::store::Store;

/// Where builds get packages, and their limits.
#[derive(Clone, Debug)]
pub struct Options {
    /// The Python index that builds and the package check use. Without it builds use pip's own.
    pub pip_index: Option<Url>,
    /// The same for npm.
    pub npm_registry: Option<Url>,
    /// The lines of a `sources.list`. Without any, apt packages are refused.
    pub apt_sources: Vec<String>,
    /// Further variables for the commands of a build. A project's own code can read them.
    pub env: BTreeMap<String, String>,
    /// The addresses that the runner lets commands reach, for refusing a git URL early.
    pub rules: AddressRules,
    /// The most bytes in one environment's source.
    pub source_bytes: u64,
    /// The most files and folders in one environment's source.
    pub source_entries: u64,
    /// The most bytes in one built version.
    pub version_bytes: u64,
    /// The longest that a build, or fetching a repository, may take.
    pub build_timeout: Duration,
    /// Builds running at once on this node. Further ones wait.
    pub parallel_builds: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pip_index: None,
            npm_registry: None,
            apt_sources: Vec::new(),
            env: BTreeMap::new(),
            rules: AddressRules::default(),
            source_bytes: 2 << 30,
            source_entries: 100_000,
            version_bytes: 16 << 30,
            build_timeout: Duration::from_mins(30),
            parallel_builds: 2,
        }
    }
}

/// Environments, as a [`Chapter`].
#[derive(Clone)]
pub struct Environments(Arc<Shared>);

struct Shared {
    engine: Engine,
    options: Options,
    runner: Box<dyn Runner>,
    cache: Cache,
    builds: Semaphore,
    /// The builds that this node is claiming or running.
    builders: TaskTracker,
    runtimes: OnceCell<EnvironmentRuntimes>,
    index_client: OnceLock<reqwest::Result<reqwest::Client>>,
    /// Says that some blob may have lost its last use.
    litter: Notify,
}

impl Environments {
    /// Lets the tasks of `engine` mount environments. Call it inside a runtime, before the engine
    /// starts.
    pub fn new(engine: Engine, runner: impl Runner, options: Options) -> Self {
        let shared = Arc::new(Shared {
            cache: Cache::open(&engine, "environments"),
            builds: Semaphore::new(options.parallel_builds),
            builders: TaskTracker::new(),
            engine: engine.clone(),
            options,
            runner: Box::new(runner),
            runtimes: OnceCell::new(),
            index_client: OnceLock::new(),
            litter: Notify::new(),
        });
        engine.add_hook(Arc::new(Arc::downgrade(&shared)));
        // This also keeps the hook alive for as long as a turn can need it.
        tokio::spawn(engine.stopped().run_until_cancelled_owned(shared.clone().sweep()));
        Self(shared)
    }
}

impl Chapter for Environments {
    fn routes(self: Arc<Self>, gate: Gate) -> Router {
        let routes = server::environments_routes(self, gate).into_router();
        storage_fails_as(ErrorCode::EnvironmentUnavailable, routes)
    }

    fn announce(&self, discovery: &mut Discovery) {
        discovery.capabilities.environments = true;
    }
}

impl Shared {
    fn store(&self) -> &Store {
        self.engine.store()
    }
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::EnvironmentInvalid, message)
}

fn not_found() -> ApiError {
    ApiError::new(ErrorCode::EnvironmentNotFound, "No such environment.")
}
