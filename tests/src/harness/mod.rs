//! A server on a free loopback port, and callers whose every UHP reply is held to the spec.

mod caller;
mod closure;
mod database;
mod spec;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

pub use caller::{Caller, EventReader, Reply};
pub use closure::Closure;
pub(crate) use database::{DATABASE_VARIABLE, fresh_database};
pub use reqwest::Method;
pub use rustix::process::Signal;
use serde_json::{Value, json};
pub use spec::{Operation, operations};
use specloom_runtime::driver::{Cancel, Context, Failure, Outcome, Sink};
use specloom_runtime::engine::{Engine, Harness};
use specloom_server::Server;
use specloom_server::config::Config;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// A harness, `chrn_echo`, that answers `ok` at once.
pub const ECHO: &str = "[[harnesses]]\nid = 'echo'\nkind = 'scripted'\n";

/// A harness, `chrn_agent`, of the stand-in ACP agent with no sandbox. More keys may follow.
pub fn agent() -> String {
    let program = program();
    format!(
        "[[harnesses]]\nid = 'agent'\nkind = 'acp'\ncommand = [{program:?}, 'agent']\nsandbox = false\n"
    )
}

/// The first principal's token.
pub(crate) const TOKEN: &str = "token-of-alice";

/// A task for the harness `chrn_{harness}`.
pub(crate) fn on(harness: &str, input: impl Into<Value>) -> Value {
    json!({"input": input.into(), "metadata": {"harness_id": format!("chrn_{harness}")}})
}

/// How long a test waits for something that must happen. It is generous for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A running server with a folder of its own. Dropping it stops the one and removes the other.
pub struct TestServer {
    running: Running,
    url: String,
    folder: TempDir,
}

enum Running {
    Here(Box<Server>),
    Process(Child),
}

impl TestServer {
    /// Starts a server in this process. It cannot make a sandbox; a spawned one can.
    ///
    /// `config` is the TOML of a config file. It gets a free port and, unless it has tokens of
    /// its own, `token-of-alice` and `token-of-bob`.
    pub async fn start(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        database::assign(folder.path()).await;
        let file = write_config(folder.path(), config);
        let server = Server::start(Config::load(&file).unwrap()).await.unwrap();
        Self { url: server.url(), running: Running::Here(Box::new(server)), folder }
    }

    /// Starts the server's command line as a process, with `config` as for [`start`](Self::start).
    pub async fn spawn(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        database::assign(folder.path()).await;
        write_config(folder.path(), config);
        let (child, url) = launch(folder.path()).await;
        Self { running: Running::Process(child), url, folder }
    }

    /// The base URL, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The folder that holds `config.toml` and `data`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The engine of a server in this process.
    pub fn engine(&self) -> &Engine {
        match &self.running {
            Running::Here(server) => server.engine(),
            Running::Process(_) => panic!("a spawned server's engine is out of reach"),
        }
    }

    /// Adds the harness `chrn_{id}` to a server in this process. `turn` is its driver, which gets
    /// a workspace and the server's tools.
    pub fn add<T>(
        &self,
        id: &str,
        turn: impl Fn(Context, Sink, Cancel) -> T + Send + Sync + 'static,
    ) where
        T: Future<Output = Result<Outcome, Failure>> + Send + 'static,
    {
        let driver = Closure { base: "closure", models: &[], turn };
        self.engine().put_harness(Harness::new(id, Arc::new(driver)));
    }

    /// The first principal.
    pub fn alice(&self) -> Caller {
        Caller::new(&self.url, Some(TOKEN))
    }

    /// The second principal.
    pub fn bob(&self) -> Caller {
        Caller::new(&self.url, Some("token-of-bob"))
    }

    /// A caller with no token.
    pub fn anonymous(&self) -> Caller {
        Caller::new(&self.url, None)
    }

    /// Everything that a spawned server has logged, over all its restarts.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder().join("log")).unwrap()
    }

    /// The process id of a spawned server.
    pub fn pid(&mut self) -> rustix::process::Pid {
        let id = self.child().id().expect("the server has exited");
        rustix::process::Pid::from_raw(id.cast_signed()).unwrap()
    }

    /// Sends a signal to a spawned server.
    pub fn signal(&mut self, signal: Signal) {
        rustix::process::kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for a spawned server to exit.
    pub async fn exited(&mut self) -> std::process::ExitStatus {
        tokio::time::timeout(PATIENCE, self.child().wait()).await.unwrap().unwrap()
    }

    /// Ends a spawned server as `kill -9` does.
    pub async fn kill(&mut self) {
        self.child().kill().await.unwrap();
    }

    /// Kills a spawned server if it still runs, and starts another on the same data and a new port.
    pub async fn restart(&mut self) {
        self.kill().await;
        let (child, url) = launch(self.folder.path()).await;
        (self.running, self.url) = (Running::Process(child), url);
    }

    /// Rewrites a spawned server's config, sends SIGHUP, and says whether the server took it.
    pub async fn reload(&mut self, config: &str) -> bool {
        write_config(self.folder(), config);
        let seen = self.log().len();
        self.signal(Signal::HUP);
        eventually(async || {
            let news = self.log().split_off(seen);
            let taken = news.contains("configuration reloaded");
            (taken || news.contains("keeping the old configuration")).then_some(taken)
        })
        .await
    }

    fn child(&mut self) -> &mut Child {
        match &mut self.running {
            Running::Process(child) => child,
            Running::Here(_) => panic!("this needs a server from `TestServer::spawn`"),
        }
    }
}

/// Asks `probe` again and again until it has an answer.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = probe().await {
            return answer;
        }
        assert!(tokio::time::Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The path of the `specloom-tests` program, from a test or from the program itself.
pub fn program() -> PathBuf {
    let this = std::env::current_exe().unwrap();
    let folder = this.parent().unwrap();
    let folder = if folder.ends_with("deps") { folder.parent().unwrap() } else { folder };
    folder.join("specloom-tests")
}

/// The command line of `specloom-server`, awaiting its arguments.
pub fn server_command() -> Command {
    // Only benchmarks are built for release, and with the whole workspace. They get the shipped
    // program, whose size counts towards its memory.
    let shipped = !cfg!(debug_assertions);
    let mut command =
        Command::new(if shipped { program().with_file_name("specloom-server") } else { program() });
    command.args((!shipped).then_some("server")).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Runs a `serve` command until it is ready, and gives the URL that it printed.
pub async fn listening(command: &mut Command) -> Option<(Child, String)> {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap()?;
    Some((child, line.strip_prefix("listening on ")?.to_owned()))
}

async fn launch(folder: &Path) -> (Child, String) {
    let path = folder.join("log");
    let log = std::fs::File::options().create(true).append(true).open(&path).unwrap();
    let mut command = server_command();
    command.args(["serve", "--config"]).arg(folder.join("config.toml")).stderr(log);
    // Tests see all that could ever be logged. Benchmarks run as operators do.
    command.env("RUST_LOG", if cfg!(debug_assertions) { "debug" } else { "info" });
    let ready = listening(&mut command).await;
    ready.unwrap_or_else(|| panic!("no server:\n{}", std::fs::read_to_string(path).unwrap()))
}

fn write_config(folder: &Path, config: &str) -> PathBuf {
    let database = database::config_line(folder);
    let mut text = format!("listen = '127.0.0.1:0'\n{database}{config}\n");
    if !config.contains("[[tokens]]") {
        for name in ["alice", "bob"] {
            text += &format!("[[tokens]]\nprincipal = '{name}'\ntoken = 'token-of-{name}'\n");
        }
    }
    let file = folder.join("config.toml");
    std::fs::write(&file, text).unwrap();
    file
}
