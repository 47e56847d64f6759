//! Driving an agent with as little as will do, as the baseline for what the server adds.

use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::{OpencodeServe, PASSWORD, bare_command, preset};
use crate::model::MockModel;

/// A session of an agent, with no sandbox, no proxy and no store.
pub(super) struct Direct {
    way: Way,
    session: Value,
    folder: TempDir,
}

enum Way {
    Acp { process: Box<Child>, lines: Box<Lines<BufReader<ChildStdout>>> },
    Http { client: reqwest::Client, url: String },
}

impl Direct {
    /// Starts the preset `name`, and opens a session on the model that the preset names.
    pub(super) async fn acp(name: &str, model: &MockModel) -> Self {
        let folder = TempDir::new().unwrap();
        let work = folder.path().join("work");
        std::fs::create_dir(&work).unwrap();
        let mut command = bare_command(name, model, folder.path());
        let mut process =
            Box::new(command.current_dir(&work).stdin(Stdio::piped()).spawn().unwrap());
        let lines = Box::new(BufReader::new(process.stdout.take().unwrap()).lines());
        let mut this = Self { way: Way::Acp { process, lines }, session: Value::Null, folder };
        this.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}})).await;
        let mut opened = this.call("session/new", json!({"cwd": work, "mcpServers": []})).await;
        this.session = opened["sessionId"].take();
        if let Some(models) = preset(name, model).get("models") {
            let choice =
                json!({"sessionId": this.session, "configId": "model", "value": models[0]});
            this.call("session/set_config_option", choice).await;
        }
        this
    }

    /// Opens a session on `backend`.
    pub(super) async fn http(backend: &OpencodeServe) -> Self {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let way = Way::Http { client, url: backend.url.clone() };
        let mut this = Self { way, session: Value::Null, folder: TempDir::new().unwrap() };
        this.session = this.call("session", json!({"title": "direct"})).await["id"].take();
        this
    }

    pub(super) async fn turn(&mut self, prompt: &str) {
        let (parts, id) = (json!([{"type": "text", "text": prompt}]), self.session.clone());
        if let Way::Acp { .. } = self.way {
            let ended =
                self.call("session/prompt", json!({"sessionId": id, "prompt": parts})).await;
            assert_eq!(ended["stopReason"], "end_turn");
        } else {
            let model = json!({"providerID": "anthropic", "modelID": "claude-sonnet-4-6"});
            let path = format!("session/{}/message", id.as_str().unwrap());
            let reply = self.call(&path, json!({"parts": parts, "model": model})).await;
            assert_eq!(reply["info"]["finish"], "stop");
        }
    }

    /// Lets the agent exit in order.
    pub(super) async fn close(self) {
        if let Way::Acp { mut process, .. } = self.way {
            process.wait().await.unwrap();
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        let (process, lines) = match &mut self.way {
            Way::Acp { process, lines } => (process, lines),
            Way::Http { client, url } => {
                let url = format!("{url}/{method}?directory={}", self.folder.path().display());
                let request = client.post(url).basic_auth("opencode", Some(PASSWORD)).json(&params);
                return request.send().await.unwrap().json().await.unwrap();
            }
        };
        let mut message =
            json!({"jsonrpc": "2.0", "id": "ours", "method": method, "params": params});
        loop {
            let input = process.stdin.as_mut().unwrap();
            input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
            let mut heard = Value::Null;
            while heard.get("id").is_none() {
                let line = lines.next_line().await.unwrap().expect("the agent exited");
                heard = serde_json::from_str(&line).unwrap_or_default();
            }
            if heard["id"] == "ours" {
                assert!(heard.get("error").is_none(), "{heard}");
                return heard["result"].take();
            }
            let options = heard["params"]["options"].as_array().into_iter().flatten();
            let grant = options.clone().find(|it| it["kind"] == "allow_once");
            let outcome = grant
                .map(|it| json!({"outcome": {"outcome": "selected", "optionId": it["optionId"]}}));
            message = json!({"jsonrpc": "2.0", "id": heard["id"], "result": outcome});
        }
    }
}
