//! Starting a job under the bridge, and ending it.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::SandboxError;
use super::bridge::Plan;
use super::tail::tail;

const STDERR_KEPT: usize = 8 * 1024;
/// How long the bridge may take to call in, or to go once it has been let go.
const BRIDGE_WAIT: Duration = Duration::from_secs(30);

/// A running job. Dropping it ends the command and everything that the command started.
pub(crate) struct Process {
    child: Child,
    lifeline: UnixStream,
    stderr: AbortOnDropHandle<String>,
}

/// A job that has just started.
pub(crate) struct Started {
    pub process: Process,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
}

/// How a job ended.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ended {
    /// The exit code, or 128 plus the signal's number.
    pub code: Option<i32>,
    /// The end of its standard error.
    pub stderr: String,
}

impl Process {
    /// Starts the bridge with the command that `launch` makes from a socket's path, and has it
    /// carry out `plan`. The bridge's later connections arrive at the socket returned.
    pub(super) async fn start(
        plan: &Plan,
        launch: impl FnOnce(&Path) -> Command,
    ) -> Result<(Started, UnixListener), SandboxError> {
        // The folder goes when this function returns; the sandbox's mount keeps the socket alive.
        let folder = private_folder()?;
        let path = folder.path().join("exit");
        let socket = UnixListener::bind(&path)?;
        let mut child = (launch(&path).env_clear())
            // A Ctrl-C meant for the server must let it drain, not kill its agents.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three were piped");
        };
        let stderr = AbortOnDropHandle::new(tokio::spawn(tail(stderr, STDERR_KEPT)));

        let lifeline = tokio::select! {
            accepted = timeout(BRIDGE_WAIT, socket.accept()) => match accepted {
                Ok(accepted) => accepted?.0,
                Err(_) => {
                    child.start_kill()?;
                    return Err(SandboxError::NoBridge);
                }
            },
            _ = child.wait() => {
                let said = stderr.await.unwrap_or_default();
                return Err(SandboxError::Unavailable(said.trim().to_owned()));
            }
        };
        let mut process = Self { child, lifeline, stderr };
        let line = serde_json::to_string(plan).map_err(io::Error::from)? + "\n";
        process.lifeline.write_all(line.as_bytes()).await?;
        if process.lifeline.read_u8().await.is_err() {
            let said = process.end().await.stderr;
            return Err(SandboxError::Command(said.trim().to_owned()));
        }
        let started = Started { process, stdin, stdout };
        Ok((started, socket))
    }

    /// Resolves when the command has exited.
    pub(crate) async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Kills the command, if it still runs, and all that it started.
    pub(crate) async fn end(mut self) -> Ended {
        drop(self.lifeline);
        let ended = async {
            Ended {
                code: self.child.wait().await.ok().and_then(|it| it.code()),
                stderr: self.stderr.await.unwrap_or_default(),
            }
        };
        timeout(BRIDGE_WAIT, ended).await.unwrap_or_default()
    }
}

/// A temporary folder that only our user can enter.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new()
        .prefix("specloom-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()
}
