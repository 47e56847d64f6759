//! The `[environments]` table, and the sandbox as builds use it.

use std::collections::BTreeMap;
use std::error::Error;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use specloom_drivers::sandbox::{Job, Sandbox};
use specloom_runtime::driver::async_trait;
use specloom_runtime::net::AddressRules;
use specloom_runtime::uhp::environments::{Command, Finished, Options, Runner};
use url::Url;

use super::limits::{positive, whole_seconds};
use super::seconds;

/// Where builds get packages, and the limits of environments.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Environments {
    /// The simple index that builds and the package check use. Without it, builds use pip's own
    /// default and there is no check. A private one must be in `[sandbox] allow`.
    #[schemars(with = "Option<String>")]
    pub pip_index: Option<Index>,
    /// The same for npm.
    #[schemars(with = "Option<String>")]
    pub npm_registry: Option<Index>,
    /// The lines of a `sources.list` for declared apt packages. Without any, those are refused.
    pub apt_sources: Vec<String>,
    /// Further variables for builds, such as `PIP_CERT`. A project's own code can read them.
    pub env: BTreeMap<String, String>,
    /// The most bytes in an environment's source.
    pub source_bytes: NonZeroU64,
    /// The most files and folders in an environment's source.
    pub source_entries: NonZeroU64,
    /// The most bytes in a built version.
    pub version_bytes: NonZeroU64,
    /// The longest that a build, or fetching a repository, may take.
    pub build_seconds: NonZeroU32,
    /// Builds running at once on this node. Further ones wait their turn.
    pub parallel_builds: NonZeroUsize,
}

impl Default for Environments {
    fn default() -> Self {
        let options = Options::default();
        Self {
            pip_index: None,
            npm_registry: None,
            apt_sources: options.apt_sources,
            env: options.env,
            source_bytes: positive(options.source_bytes),
            source_entries: positive(options.source_entries),
            version_bytes: positive(options.version_bytes),
            build_seconds: whole_seconds(options.build_timeout),
            parallel_builds: positive(options.parallel_builds),
        }
    }
}

impl Environments {
    pub(crate) fn options(&self, rules: AddressRules) -> Options {
        Options {
            pip_index: self.pip_index.clone().map(|index| index.0),
            npm_registry: self.npm_registry.clone().map(|index| index.0),
            apt_sources: self.apt_sources.clone(),
            env: self.env.clone(),
            rules,
            source_bytes: self.source_bytes.get(),
            source_entries: self.source_entries.get(),
            version_bytes: self.version_bytes.get(),
            build_timeout: seconds(self.build_seconds),
            parallel_builds: self.parallel_builds.get(),
        }
    }
}

/// The URL of a package index.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "Url")]
pub struct Index(Url);

impl TryFrom<Url> for Index {
    type Error = &'static str;

    fn try_from(url: Url) -> Result<Self, Self::Error> {
        if !["http", "https"].contains(&url.scheme()) {
            Err("an index's URL begins with https:// or http://")
        } else if !url.username().is_empty() || url.password().is_some() {
            Err("every caller's build could read this credential; put a proxy that adds it in \
                 front of the index")
        } else {
            Ok(Self(url))
        }
    }
}

/// Runs each command of a build in a sandbox of its own.
pub(crate) struct Sandboxed(pub Sandbox);

#[async_trait]
impl Runner for Sandboxed {
    async fn run(&self, command: Command) -> Result<Finished, Box<dyn Error + Send + Sync>> {
        let mut job = Job::new(command.words).cwd(command.cwd);
        job = command.env.into_iter().fold(job, |job, (name, value)| job.env(name, value));
        job = command.shown.into_iter().fold(job, Job::show);
        job = command.mounts.into_iter().fold(job, Job::mount);
        let finished = self.0.run(job).await?;
        Ok(Finished { success: finished.success, log: finished.log })
    }
}
