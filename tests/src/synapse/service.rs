//! A Synapse server whose task types are functions that do what they are told.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use specloom_runtime::auth::Tokens;
use specloom_runtime::driver::ChunkKind;
use specloom_runtime::engine::{Engine, Options};
use specloom_runtime::net::AddressRules;
use specloom_runtime::synapse::client::Client;
use specloom_runtime::synapse::server::{CallbackOptions, FunctionError, Reporter, Synapse};
use tempfile::TempDir;
use tokio::sync::Semaphore;

use super::{Served, client};
use crate::harness::{Caller, DATABASE_VARIABLE, PATIENCE, fresh_database};

/// Serves `echo` (returns its input), `script` (takes [`Step`]s) and `bytes` (streams that many).
pub struct Service {
    served: Served,
    gate: Arc<Semaphore>,
    _folder: TempDir,
}

/// One thing that a `script` task does. After the last it returns `"done"`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Reports a percentage and a message.
    Progress(u8, String),
    /// Reports a percentage and the seconds left.
    Eta(u8, u64),
    /// Logs a line.
    Log(String),
    /// Streams text.
    Text(String),
    /// Streams bytes.
    Binary(Vec<u8>),
    /// Streams sound.
    Audio(Vec<u8>),
    /// Streams video.
    Video(Vec<u8>),
    /// Sleeps for this many milliseconds.
    Sleep(u64),
    /// Waits for [`Service::proceed`].
    Wait,
    /// Fails with this message.
    Fail(String),
    /// Panics.
    Panic,
}

impl Service {
    /// Starts a server that may call loopback, and retries quickly and often.
    pub async fn start() -> Self {
        Self::with(|_, _| {}).await
    }

    /// As [`Service::start`], with changed options.
    pub async fn with(change: impl FnOnce(&mut Options, &mut CallbackOptions)) -> Self {
        let folder = TempDir::new().unwrap();
        let (mut options, mut callbacks) = defaults(folder.path());
        if let Ok(server) = std::env::var(DATABASE_VARIABLE) {
            options.database_url = Some(fresh_database(&server).await);
        }
        change(&mut options, &mut callbacks);
        let engine = Engine::open(options).await.unwrap();
        let tokens = Tokens::new([("alice", "token-of-alice"), ("bob", "token-of-bob")]);
        let gate = Arc::new(Semaphore::new(0));
        let shared = gate.clone();
        let synapse = Synapse::new(engine.clone(), tokens, callbacks)
            .with_body_limit(1 << 20)
            .with_function("echo", async |input: Value, _| Ok(input))
            .with_function("script", move |steps, task| script(steps, task, shared.clone()))
            .with_function("bytes", bytes);
        engine.start();
        Self { served: Served::start(|_| synapse.router()).await, gate, _folder: folder }
    }

    /// The base URL.
    pub fn url(&self) -> &str {
        self.served.url()
    }

    /// The first principal.
    pub fn alice(&self) -> Caller {
        Caller::new(self.url(), Some("token-of-alice"))
    }

    /// The second principal.
    pub fn bob(&self) -> Caller {
        Caller::new(self.url(), Some("token-of-bob"))
    }

    /// The first principal's client.
    pub fn client(&self) -> Client {
        client(self.url()).with_timeout(PATIENCE)
    }

    /// Lets one task pass a [`Step::Wait`].
    pub fn proceed(&self) {
        self.gate.add_permits(1);
    }
}

fn defaults(folder: &Path) -> (Options, CallbackOptions) {
    let callbacks = CallbackOptions {
        allow: AddressRules::new(["127.0.0.1".parse().unwrap()]),
        retries: vec![Duration::from_millis(20); 3000],
        timeout: PATIENCE * 2,
        ..CallbackOptions::default()
    };
    (Options::new(folder), callbacks)
}

async fn script(
    steps: Vec<Step>,
    task: Reporter,
    gate: Arc<Semaphore>,
) -> Result<Value, FunctionError> {
    for step in steps {
        match step {
            Step::Progress(percent, message) => task.progress(percent, message).await,
            Step::Eta(percent, seconds) => {
                let left = Duration::from_secs(seconds);
                task.progress_with_eta(percent, "", left).await;
            }
            Step::Log(text) => task.log(text).await,
            Step::Text(text) => task.text(text).await,
            Step::Binary(data) => task.chunk(ChunkKind::Binary, data).await,
            Step::Audio(data) => task.chunk(ChunkKind::Audio, data).await,
            Step::Video(data) => task.chunk(ChunkKind::Video, data).await,
            Step::Sleep(millis) => tokio::time::sleep(Duration::from_millis(millis)).await,
            Step::Wait => gate.acquire().await?.forget(),
            Step::Fail(message) => return Err(message.into()),
            Step::Panic => panic!("the script says so"),
        }
    }
    Ok(json!("done"))
}

async fn bytes(total: usize, task: Reporter) -> Result<usize, FunctionError> {
    const PIECE: usize = 256 << 10;
    let pattern: Bytes = (0..PIECE).map(|at| (at % 251) as u8).collect();
    for start in (0..total).step_by(PIECE) {
        let piece = pattern.slice(..PIECE.min(total - start));
        task.chunk(ChunkKind::Binary, piece).await;
    }
    Ok(total)
}
