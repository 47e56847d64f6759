//! The configuration file. Its doc comments are the source of the reference page.

mod callbacks;
mod check;
mod environments;
mod limits;
mod load;
mod reference;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use specloom_drivers::sandbox::{Sandbox, SandboxConfig};
use specloom_runtime::engine::Options;
use specloom_runtime::uhp::manage::Management;
use specloom_runtime::uhp::server::Uhp;
use url::Url;

pub use crate::harnesses::Kind;
pub use callbacks::Callbacks;
pub use environments::Environments;
pub(crate) use environments::Sandboxed;
pub use limits::Limits;
pub use load::ConfigError;
pub use reference::{reference, schema};

/// The configuration of specloom-server, a TOML file. Relative paths start at the file's folder,
/// and `~` is the user's home.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The address to listen on. Port 0 picks a free one. Beyond loopback it needs `[tls]` or
    /// `behind_tls_proxy`.
    #[serde(default = "default_listen")]
    pub listen: SocketAddr,
    /// Says that a proxy in front of this server ends TLS, which allows plain HTTP beyond loopback.
    #[serde(default)]
    pub behind_tls_proxy: bool,
    /// The folder for the SQLite database, stored files and workspaces.
    #[serde(default = "default_data_dir")]
    pub data_dir: PathBuf,
    /// A `postgres://` URL, in place of SQLite.
    pub database_url: Option<String>,
    /// Where files are stored: `s3://bucket/prefix` or `file:///path`. By default a folder in
    /// `data_dir`.
    pub blob_url: Option<String>,
    /// How long running turns may go on after SIGTERM before they end as interrupted.
    #[serde(default = "default_drain_seconds")]
    pub drain_seconds: u32,
    /// How long an event stream stays silent before it carries a comment.
    #[serde(default = "default_keep_alive_seconds")]
    pub keep_alive_seconds: NonZeroU32,
    /// Deletes sessions that have been idle for this long. By default nothing is deleted.
    pub retention_days: Option<NonZeroU32>,
    /// How long a harness that was deleted through the API, and its sessions, can be restored.
    #[serde(default = "default_restore_days")]
    pub restore_days: NonZeroU32,
    /// Serves HTTPS. A reload reads both files again.
    pub tls: Option<Tls>,
    /// The bearer tokens; at least one. A reload adds and revokes them.
    #[serde(default)]
    #[schemars(!default)]
    pub tokens: Vec<Token>,
    /// Lists of members by name, to which [memories](memories.md#access) can be granted as
    /// `group:NAME`. A reload changes them.
    #[serde(default)]
    #[schemars(!default)]
    pub groups: BTreeMap<String, Vec<String>>,
    /// What the server refuses, and how long it waits.
    #[serde(default)]
    #[schemars(!default)]
    pub limits: Limits,
    /// How callbacks are sent, for Synapse's tasks and UHP's responses.
    #[serde(default)]
    #[schemars(!default)]
    pub callbacks: Callbacks,
    /// What agents may reach from their sandbox.
    #[serde(default)]
    #[schemars(!default)]
    pub sandbox: SandboxConfig,
    /// Where builds get packages, and the limits of environments.
    #[serde(default)]
    #[schemars(!default)]
    pub environments: Environments,
    /// The agents on offer. The first is the default. A reload adds, changes and removes them.
    #[serde(default)]
    #[schemars(!default)]
    pub harnesses: Vec<Harness>,
    #[serde(skip)]
    file: Option<PathBuf>,
    /// The keys that only a restart applies, as they were written.
    #[serde(skip)]
    pub(crate) fixed: toml::Table,
}

impl Config {
    pub(crate) fn of_engine(&self) -> Options {
        Options {
            database_url: self.database_url.clone(),
            blob_url: self.blob_url.clone(),
            limits: self.limits.of_engine(),
            retention: self.retention_days.map(days),
            ..Options::new(&self.data_dir)
        }
    }

    /// The sandbox, with the server's own files out of its sight.
    pub(crate) fn open_sandbox(&self) -> std::io::Result<Sandbox> {
        let key = self.tls.as_ref().map(|tls| tls.key.clone());
        let blobs = self.blob_url.as_ref().and_then(|it| Url::parse(it).ok()?.to_file_path().ok());
        let tokens = self.tokens.iter().map(|entry| entry.token_file.clone());
        let hidden = [Some(self.data_dir.clone()), self.file.clone(), key, blobs];
        Sandbox::new(&self.sandbox, hidden.into_iter().chain(tokens).flatten().collect())
    }

    pub(crate) fn token_pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.tokens.iter();
        pairs.filter_map(|entry| Some((entry.principal.as_str(), entry.token.as_deref()?)))
    }
}

/// A certificate and its key.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// A PEM file with the certificate chain, leaf first.
    pub certificate: PathBuf,
    /// A PEM file with the private key.
    pub key: PathBuf,
}

/// A bearer token and whose it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    /// The owner of whatever is made with this token. Tokens may share a principal.
    pub principal: String,
    /// The token itself. Give this, `token_env` or `token_file`.
    pub token: Option<String>,
    /// The environment variable that holds the token.
    pub token_env: Option<String>,
    /// The file that holds the token. A reload reads it again.
    pub token_file: Option<PathBuf>,
}

/// An agent, configured.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    /// Letters, digits, `-` and `_`. On the wire the id is `chrn_` and this.
    pub id: String,
    /// A label for people; by default the id.
    pub name: Option<String>,
    /// Standing instructions for every task.
    pub system_prompt: Option<String>,
    /// The default budget of tool-call rounds for a task.
    pub max_step: Option<NonZeroU32>,
    /// The default time budget for a task.
    pub timeout_seconds: Option<NonZeroU32>,
    /// What runs the tasks.
    #[schemars(flatten)]
    pub kind: Kind,
}

impl Harness {
    /// The keys of every kind. Any other key belongs to the kind's own table.
    const COMMON_KEYS: &[&str] = &["id", "name", "system_prompt", "max_step", "timeout_seconds"];
}

fn default_listen() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 8080).into()
}

fn default_data_dir() -> PathBuf {
    "data".into()
}

fn default_drain_seconds() -> u32 {
    25
}

fn default_restore_days() -> NonZeroU32 {
    limits::whole_seconds(Management::RESTORE_WINDOW / 86_400)
}

fn default_keep_alive_seconds() -> NonZeroU32 {
    limits::whole_seconds(Uhp::KEEP_ALIVE)
}

pub(crate) fn days(count: NonZeroU32) -> Duration {
    seconds(count) * 86_400
}

pub(crate) fn seconds(count: NonZeroU32) -> Duration {
    Duration::from_secs(count.get().into())
}
