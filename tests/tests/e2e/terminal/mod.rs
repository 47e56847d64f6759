//! The client commands of `specloom-server`. tests/clients has what needs a terminal.

mod commands;
mod other_servers;

use std::process::Stdio;

use serde_json::Value;
use specloom_tests::harness::{ECHO, Signal, TestServer, agent, server_command};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// Someone at a shell, in a folder of their own.
struct User {
    url: String,
    home: TempDir,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl User {
    fn of(url: &str) -> Self {
        Self { url: url.into(), home: TempDir::new().unwrap() }
    }

    async fn with_agent() -> (TestServer, Self) {
        let server = TestServer::spawn(&format!("{}{ECHO}", agent())).await;
        let user = Self::of(server.url());
        (server, user)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = server_command();
        command.args(args).current_dir(&self.home).env_remove("CLICOLOR_FORCE");
        command.env("UHP_BASE_URL", &self.url).env("UHP_API_KEY", "token-of-alice");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn pipe(&self, input: &str, args: &[&str]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        ended(child).await
    }

    async fn run(&self, args: &[&str]) -> Ran {
        self.pipe("", args).await
    }

    /// Presses Ctrl-C once the command has printed something.
    async fn interrupt(&self, args: &[&str]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_u8().await.unwrap();
        let pid = rustix::process::Pid::from_raw(child.id().unwrap().cast_signed()).unwrap();
        rustix::process::kill_process(pid, Signal::INT).unwrap();
        ended(child).await
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.home.path().join(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        std::fs::write(self.home.path().join(path), text).unwrap();
    }
}

async fn ended(child: Child) -> Ran {
    let output = child.wait_with_output().await.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

impl Ran {
    /// Checks the exit code, and that standard error holds `remark`.
    #[track_caller]
    fn exits(self, code: i32, remark: &str) -> Self {
        assert!(self.code == code && self.err.contains(remark), "{self:#?}");
        self
    }

    #[track_caller]
    fn ok(self) -> String {
        self.exits(0, "").out
    }

    #[track_caller]
    fn values(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn task(&self) -> &str {
        self.err.split_whitespace().rfind(|word| word.starts_with("resp_")).unwrap()
    }
}
