//! The config of an `acp` harness.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{ConfigError, default_stall_seconds};
use crate::{Permissions, ProviderConfig};

/// An agent that the server starts, and speaks to in the Agent Client Protocol.
///
/// In `command`, `env` and `files`, `${HOME}` stands for the agent's home folder, and
/// `${MODEL_URL}` and `${MODEL_TOKEN}` for the `provider`'s base URL and key.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcpConfig {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// What clients see as the harness's base. By default, the program's name.
    pub base: Option<String>,
    /// The agent's variables. Of the server's own it gets only `PATH`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files to write in the agent's home before it starts: a relative path, and the text.
    #[serde(default)]
    pub files: BTreeMap<PathBuf, String>,
    /// Where the agent's model calls are forwarded, with a key that the agent never sees.
    pub provider: Option<ProviderConfig>,
    /// Files or folders in the server user's home, such as `.codex/auth.json`, that appear in the
    /// agent's home too. Anyone who can run a task can then read and change them.
    #[serde(default)]
    pub login: Vec<PathBuf>,
    /// The models that a task may name, the default first. If empty, any that the agent knows.
    #[serde(default)]
    pub models: Vec<String>,
    /// Whether the agent runs in a sandbox. Without one it has the server's files and network.
    #[serde(default = "yes")]
    pub sandbox: bool,
    /// Programs on the `PATH` whose installations the sandbox shows besides the agent's own.
    #[serde(default = "interpreters")]
    pub programs: Vec<String>,
    /// More of the host's files and folders that the sandbox shows, read-only.
    #[serde(default)]
    pub read_only: Vec<PathBuf>,
    /// The answer to the agent's permission requests: `allow` in a sandbox and `deny` outside one,
    /// unless set.
    pub permissions: Option<Permissions>,
    /// How sessions map to processes.
    #[serde(default)]
    #[schemars(extend("default" = "session"))]
    pub process: ProcessMode,
    /// The most processes at once. At the limit the longest idle is closed, or else the task waits.
    #[serde(default = "default_max_processes")]
    pub max_processes: NonZeroU16,
    /// How long the agent may be silent in a turn before it is stopped.
    #[serde(default = "default_stall_seconds")]
    pub stall_seconds: NonZeroU32,
}

/// How sessions map to processes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProcessMode {
    /// Each session has its own.
    #[default]
    Session,
    /// All sessions share one, and take turns. Needs `sandbox = false`.
    Shared,
    /// All sessions share one, and their turns overlap. Needs `sandbox = false`.
    Parallel,
}

fn yes() -> bool {
    true
}

fn interpreters() -> Vec<String> {
    vec!["node".into(), "python3".into()]
}

fn default_max_processes() -> NonZeroU16 {
    const { NonZeroU16::new(8).unwrap() }
}

impl std::fmt::Debug for AcpConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Variables and files can hold keys.
        let program = self.command.first();
        f.debug_struct("AcpConfig").field("program", &program).finish_non_exhaustive()
    }
}

impl AcpConfig {
    /// Replaces each path of the host with what `resolve` makes of it. A bare program name is still
    /// looked up in the `PATH`.
    pub fn resolve(&mut self, resolve: impl Fn(&Path) -> PathBuf) {
        if let Some(program) = self.command.first_mut().filter(|it| it.contains('/')) {
            *program = resolve(program.as_ref()).to_string_lossy().into_owned();
        }
        self.read_only.iter_mut().for_each(|it| *it = resolve(it));
    }

    pub(super) fn permissions(&self) -> Permissions {
        self.permissions.unwrap_or(match self.sandbox {
            true => Permissions::Allow,
            false => Permissions::Deny,
        })
    }

    /// Checks all that does not depend on the host.
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        let refuse = |key, message: &str| Err(ConfigError::new(key, message));
        if self.sandbox && self.process != ProcessMode::Session {
            let message = "a shared process sees the files of every session, so no sandbox can \
                           keep them apart: remove `process`, or set `sandbox = false`";
            return refuse("process", message);
        }
        if !self.sandbox && !self.login.is_empty() {
            return refuse("login", "without a sandbox, set `HOME` in `env` instead of `login`");
        }
        if let Some(path) = self.files.keys().find(|it| !is_below(it)) {
            return refuse("files", &format!("{} is not relative to the home", path.display()));
        }
        if let Some(path) = self.login.iter().find(|it| !is_below(it)) {
            return refuse("login", &format!("{} is not relative to the home", path.display()));
        }
        let mut texts = (self.command.iter()).chain(self.env.values()).chain(self.files.values());
        let wants_provider =
            texts.any(|it| it.contains("${MODEL_URL}") || it.contains("${MODEL_TOKEN}"));
        if wants_provider && self.provider.is_none() {
            return refuse("command", "`${MODEL_URL}` and `${MODEL_TOKEN}` need a `provider`");
        }
        Ok(())
    }
}

fn is_below(path: &Path) -> bool {
    let plain = |part| matches!(part, Component::Normal(_));
    path.components().next().is_some() && path.components().all(plain)
}
