//! Running untrusted commands under bubblewrap.
//!
//! A job has no network of its own. Its one way out is a Unix socket to the server, which a small
//! bridge inside offers as a loopback port and which the usual proxy variables name.

mod bridge;
mod bubblewrap;
mod job;
mod process;
mod programs;
mod tail;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use schemars::JsonSchema;
use serde::Deserialize;
use specloom_runtime::net::{AddressRules, Allow, GuardedClient};
use tokio::net::UnixListener;
use tokio::process::Command;

pub use specloom_runtime::driver::Mount;

use self::bridge::Plan;
pub use self::bridge::run_bridge_if_asked;
pub use self::job::Job;
use self::process::Process;
pub(crate) use self::process::{Ended, Started, private_folder};
pub use self::programs::find_program;
pub(crate) use self::programs::host_path;
use crate::exit::Exit;

/// A job's home folder, inside the sandbox.
pub const HOME: &str = "/home/agent";
/// Where the server answers, inside the sandbox.
pub(crate) const EXIT: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 31280);
const LOG_KEPT: usize = 1024 * 1024;

/// What sandboxed agents and builds may reach.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// Private addresses that may be reached besides the public ones: networks (`10.0.0.0/8`),
    /// addresses, or addresses with a port. Name the port of one on loopback (`127.0.0.1:9000`),
    /// since programs do not ask a proxy for loopback.
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Allow>,
}

/// Makes a fresh sandbox for each job.
#[derive(Clone, Debug)]
pub struct Sandbox {
    client: GuardedClient,
    mirrors: Arc<[SocketAddr]>,
    hidden: Arc<[PathBuf]>,
    bridge: Option<Arc<Path>>,
}

/// Why a job did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// Bubblewrap is missing, or the system does not let it work. Holds what it said.
    #[error("cannot make a sandbox: {0}")]
    Unavailable(String),
    /// The executable did not act as the bridge.
    #[error("the sandbox's bridge did not start: `main` must call `run_bridge_if_asked` first")]
    NoBridge,
    /// The sandbox was made, but the command could not be run in it.
    #[error("{0}")]
    Command(String),
    /// The host is out of processes, descriptors or space.
    #[error("cannot start a process")]
    Io(#[from] io::Error),
}

/// How a job that [`Sandbox::run`] ran came out.
#[derive(Clone, Debug)]
pub struct Finished {
    /// Whether it exited with code 0.
    pub success: bool,
    /// Its exit code, or 128 plus the number of the signal that ended it.
    pub code: Option<i32>,
    /// The last mebibyte of its standard output and error, interleaved.
    pub log: String,
}

impl Sandbox {
    /// A maker of sandboxes in which `hidden` (the server's config and data) is never visible, even
    /// when it lies in a folder that is.
    ///
    /// The current executable serves as the bridge: see [`run_bridge_if_asked`].
    pub fn new(config: &SandboxConfig, hidden: Vec<PathBuf>) -> io::Result<Self> {
        let is_bridge = bridge::IS_OFFERED.load(Ordering::Relaxed);
        let with_port = (config.allow.iter()).filter_map(|it| it.to_string().parse().ok());
        Ok(Self {
            client: GuardedClient::new(AddressRules::new(config.allow.iter().copied())),
            mirrors: (with_port.filter(|it: &SocketAddr| it.ip().is_loopback())).collect(),
            hidden: hidden.into(),
            bridge: (is_bridge.then(std::env::current_exe).transpose()?).map(Into::into),
        })
    }

    /// Uses `program`, which must call [`run_bridge_if_asked`], in place of the current executable.
    #[must_use]
    pub fn with_bridge(mut self, program: impl Into<PathBuf>) -> Self {
        self.bridge = Some(program.into().into());
        self
    }

    /// Runs `job` to its end, with nothing on its standard input.
    ///
    /// Dropping the future kills the job and all that it started.
    pub async fn run(&self, mut job: Job) -> Result<Finished, SandboxError> {
        let merge_output = ["/bin/sh", "-c", r#"exec "$@" 2>&1 </dev/null"#, "sh"];
        job.command.splice(..0, merge_output.map(String::from));
        let (mut started, socket) = self.start(&job).await?;
        let _serving = self.exit().serve_sandbox(socket);
        let log = tail::tail(started.stdout, LOG_KEPT).await;
        started.process.exited().await;
        let Ended { code, .. } = started.process.end().await;
        let success = code == Some(0);
        Ok(Finished { success, code, log })
    }

    /// A new way out, bound by the address rules.
    pub(crate) fn exit(&self) -> Exit {
        Exit::new(self.client.clone())
    }

    pub(crate) fn rules(&self) -> &AddressRules {
        self.client.rules()
    }

    /// Starts `job` in a sandbox, whose connections to the server arrive at the socket returned.
    pub(crate) async fn start(&self, job: &Job) -> Result<(Started, UnixListener), SandboxError> {
        let bwrap = find_program("bwrap", &host_path())
            .ok_or_else(|| SandboxError::Unavailable("bwrap is not on the PATH".into()))?;
        let bridge = self.bridge.as_deref().ok_or(SandboxError::NoBridge)?;
        let mut plan = plan(job);
        plan.exit = Some(EXIT);
        plan.mirrors = self.mirrors.to_vec();
        let proxy = format!("http://{EXIT}");
        for (name, value) in [
            ("HTTP_PROXY", &*proxy),
            ("HTTPS_PROXY", &proxy),
            ("NO_PROXY", "localhost,127.0.0.1,::1"),
        ] {
            plan.env.insert(name.into(), value.into());
            plan.env.insert(name.to_lowercase(), value.into());
        }
        plan.env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
        Process::start(&plan, |socket| {
            bubblewrap::command(&bwrap, job, &self.hidden, bridge, socket)
        })
        .await
    }

    /// Starts `job` with the server's own files and network. Its mounts are ignored.
    pub(crate) async fn start_unconfined(&self, job: &Job) -> Result<Started, SandboxError> {
        let program = self.bridge.as_deref().ok_or(SandboxError::NoBridge)?;
        Process::start(&plan(job), |socket| {
            let mut command = Command::new(program);
            command.arg(bridge::FLAG).arg(socket);
            command
        })
        .await
        .map(|(started, _)| started)
    }
}

fn plan(job: &Job) -> Plan {
    Plan {
        command: job.command.clone(),
        env: job.env.clone(),
        cwd: job.cwd.clone(),
        exit: None,
        mirrors: Vec::new(),
    }
}
