//! Running the commands of builds and imports, away from the server's own files and network.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use specloom_generated::uhp::{EnvironmentRuntimes, EnvironmentRuntimesOs};
use walkdir::WalkDir;

use super::Shared;
use crate::driver::{Mount, async_trait};
use crate::uhp::folders::{Scratch, blocking};

/// Only the system's programs, which every session sees too.
pub(super) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
pub(super) const NO_SANDBOX: &str =
    "The server cannot make a sandbox; it needs bubblewrap and user namespaces.";

/// Runs commands that a caller chose, with no more than an agent may see and reach.
#[async_trait]
pub trait Runner: Send + Sync + 'static {
    /// Runs `command` to its end. Nothing that it started may outlive it, or the dropped future.
    ///
    /// # Errors
    /// If it could not be confined, and so did not run.
    async fn run(&self, command: Command) -> Result<Finished, Box<dyn Error + Send + Sync>>;
}

/// A command for a [`Runner`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Command {
    /// The program and its arguments. No shell reads them.
    pub words: Vec<String>,
    /// Its variables.
    pub env: BTreeMap<String, String>,
    /// Its working directory, as it sees it.
    pub cwd: PathBuf,
    /// The folders that it sees besides the system's.
    pub mounts: Vec<Mount>,
    /// Further paths of the host that it may read, where they exist.
    pub shown: Vec<PathBuf>,
}

impl Command {
    pub(super) fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self {
            words: words.into_iter().map(|word| word.as_ref().into()).collect(),
            env: [("PATH".into(), SYSTEM_PATH.into())].into(),
            cwd: "/".into(),
            mounts: Vec::new(),
            shown: Vec::new(),
        }
    }
}

/// How a [`Command`] came out.
#[derive(Clone, Debug)]
pub struct Finished {
    /// Whether it exited with code 0.
    pub success: bool,
    /// The end of what it printed.
    pub log: String,
}

/// Why work was cut off.
pub(super) enum Halt {
    TooSlow,
    TooLarge,
}

impl Shared {
    /// Runs `command`, unless there is no sandbox to run it in.
    pub(super) async fn run(&self, command: Command) -> Option<Finished> {
        let finished = self.runner.run(command).await;
        finished
            .inspect_err(|error| tracing::warn!(%error, "cannot run a command for an environment"))
            .ok()
    }

    /// Does `work`, unless its time runs out or `folder` grows past `room` bytes.
    pub(super) async fn bounded<T>(
        &self,
        folder: &Arc<Scratch>,
        room: u64,
        work: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        let overgrown = async {
            loop {
                tokio::time::sleep(Duration::from_secs(5)).await;
                let folder = folder.clone();
                let size = blocking(move || {
                    let entries = WalkDir::new(folder.path()).into_iter().flatten();
                    entries
                        .filter_map(|entry| entry.metadata().ok())
                        .fold(0, |size, file| file.len().saturating_add(size))
                });
                if size.await > room {
                    break;
                }
            }
        };
        let timed = tokio::time::timeout(self.options.build_timeout, work);
        tokio::select! {
            done = timed => done.map_err(|_| Halt::TooSlow),
            () = overgrown => Err(Halt::TooLarge),
        }
    }

    /// What a build finds in the sandbox. With no sandbox, that is nothing.
    pub(super) async fn runtimes(&self) -> EnvironmentRuntimes {
        let found = self.runtimes.get_or_try_init(|| async { self.probe().await.ok_or(()) }).await;
        found.cloned().unwrap_or_else(|()| {
            EnvironmentRuntimes::default()
                .with_python(Vec::new())
                .with_node(Vec::new())
                .with_apt(false)
        })
    }

    async fn probe(&self) -> Option<EnvironmentRuntimes> {
        let programs =
            self.run(Command::new(["ls"].into_iter().chain(SYSTEM_PATH.split(':')))).await?.log;
        let minors: BTreeSet<u8> = programs
            .lines()
            .filter_map(|name| name.strip_prefix("python3.")?.parse().ok())
            .collect();
        let node = self.run(Command::new(["node", "--version"])).await?.log;
        let node = node.strip_prefix('v').and_then(|version| version.split('.').next());
        let release = self.run(Command::new(["cat", "/etc/os-release"])).await?.log;
        let field = |key| {
            release
                .lines()
                .find_map(|line| line.strip_prefix(key))
                .unwrap_or_default()
                .trim_matches('"')
        };
        let runtimes = EnvironmentRuntimes::default()
            .with_python(minors.iter().map(|minor| format!("3.{minor}")).collect())
            .with_node(node.into_iter().map(String::from).collect())
            .with_os(
                EnvironmentRuntimesOs::default()
                    .with_name(field("ID="))
                    .with_version(field("VERSION_ID=")),
            );
        Some(runtimes.with_apt(
            !self.options.apt_sources.is_empty() && programs.lines().any(|name| name == "apt-get"),
        ))
    }
}
