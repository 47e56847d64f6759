//! The config of an `opencode` harness.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::Permissions;
use crate::config::default_stall_seconds;

/// An `opencode serve` that someone else runs, on this machine.
///
/// It is outside the sandbox, and must be able to read and write the server's `data_dir`.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpencodeConfig {
    /// The URL that `opencode serve` prints.
    #[schemars(with = "String")]
    pub base_url: Url,
    /// Its `OPENCODE_SERVER_PASSWORD`.
    pub password: Option<String>,
    /// The server's environment variable that holds the password, instead of `password`.
    pub password_env: Option<String>,
    /// Who may run tasks; by default, nobody. Each of them can have the agent read and change
    /// whatever opencode can, other principals' sessions included.
    #[serde(default)]
    pub principals: Vec<String>,
    /// The models that a task may name, as `provider/model`, the default first. If empty, any
    /// that opencode knows.
    #[serde(default)]
    pub models: Vec<String>,
    /// The answer to opencode's permission requests: `deny`, unless set.
    pub permissions: Option<Permissions>,
    /// How long opencode may be silent in a turn before the turn is stopped.
    #[serde(default = "default_stall_seconds")]
    pub stall_seconds: NonZeroU32,
}

impl std::fmt::Debug for OpencodeConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpencodeConfig").finish_non_exhaustive()
    }
}
