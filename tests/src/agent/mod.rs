//! A stand-in for a coding agent. It speaks ACP, really does what a prompt in simple English asks,
//! and misbehaves on request.
//!
//! It writes JSON-RPC by hand, so that it shares no mistake with the driver and can break the rules.

mod faults;
mod mcp;
mod peer;
mod turn;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::watch;

use self::peer::Peer;

const MODELS: [&str; 2] = ["small", "large"];

/// How the stand-in agent behaves.
#[derive(Clone, clap::Args)]
pub struct Args {
    /// Milliseconds to think before each turn
    #[arg(long, default_value_t = 0)]
    think_ms: u64,
    /// Do not offer to load earlier sessions
    #[arg(long)]
    forgetful: bool,
}

/// What is kept of a session, in the agent's home.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Session {
    id: String,
    cwd: PathBuf,
    mcp_servers: Vec<Value>,
    model: String,
    /// Every block of every prompt so far.
    heard: Vec<String>,
    on_answer: Option<(String, bool)>,
}

struct Agent {
    args: Args,
    peer: Peer,
    cancels: Mutex<HashMap<String, watch::Sender<bool>>>,
}

/// Serves ACP on standard input and output until the input closes.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let (peer, cancels) = Default::default();
    let agent = Arc::new(Agent { args, peer, cancels });
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let message: Value = serde_json::from_str(&line)?;
        let session = message["params"]["sessionId"].as_str().unwrap_or_default().to_owned();
        match message["method"].as_str() {
            None => agent.peer.answered(message),
            Some("session/cancel") => {
                let cancels = agent.cancels.lock().unwrap();
                cancels.get(&session).map(|it| it.send(true));
            }
            Some(_) if message.get("id").is_some() => {
                let (cancel, cancelled) = watch::channel(false);
                agent.cancels.lock().unwrap().insert(session, cancel);
                tokio::spawn(agent.clone().answer(message, cancelled));
            }
            Some(_) => {}
        }
    }
    // Commands that are still running must not keep the process alive.
    std::process::exit(0)
}

impl Agent {
    async fn answer(self: Arc<Self>, request: Value, cancelled: watch::Receiver<bool>) {
        let (id, params) = (&request["id"], &request["params"]);
        let result = match request["method"].as_str().unwrap_or_default() {
            "session/prompt" => turn::run(&self, id, params, cancelled).await,
            method => self.set_up(method, params),
        };
        self.peer.respond(id, result);
    }

    fn set_up(&self, method: &str, params: &Value) -> anyhow::Result<Value> {
        let mut session = match method {
            "initialize" => {
                let capabilities = json!({
                    "loadSession": !self.args.forgetful,
                    "mcpCapabilities": {"http": true},
                    "promptCapabilities": {"image": true},
                });
                return Ok(json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
            }
            "session/new" => Session {
                id: uuid::Uuid::new_v4().to_string(),
                model: MODELS[0].into(),
                ..Session::default()
            },
            "session/load" | "session/set_config_option" => Session::load(params)?,
            _ => bail!("no method {method}"),
        };
        if let Some(model) = params["value"].as_str() {
            anyhow::ensure!(MODELS.contains(&model), "no model {model}");
            session.model = model.into();
        } else {
            session.cwd = serde_json::from_value(params["cwd"].clone())?;
            session.mcp_servers = serde_json::from_value(params["mcpServers"].clone())?;
            // ACP has a loaded session replayed; a client must not take that for news.
            for text in &session.heard {
                self.peer.chunk(&session.id, "agent_message_chunk", text);
            }
        }
        session.save()?;
        let option = json!({
            "id": "model", "name": "Model", "category": "model", "type": "select",
            "currentValue": session.model,
            "options": MODELS.map(|it| json!({"value": it, "name": it})),
        });
        Ok(json!({"sessionId": session.id, "configOptions": [option]}))
    }
}

impl Session {
    fn load(params: &Value) -> anyhow::Result<Self> {
        let id = params["sessionId"].as_str().context("no session id")?;
        Ok(serde_json::from_slice(&std::fs::read(Self::file(id)?)?)?)
    }

    fn save(&self) -> anyhow::Result<()> {
        Ok(std::fs::write(Self::file(&self.id)?, serde_json::to_vec(self)?)?)
    }

    fn file(id: &str) -> anyhow::Result<PathBuf> {
        Ok(PathBuf::from(std::env::var("HOME")?).join(format!("session-{id}.json")))
    }
}
