//! The agent's end of the JSON-RPC connection.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;

use serde_json::{Value, json};
use tokio::sync::oneshot;

#[derive(Default)]
pub(super) struct Peer {
    waiting: Mutex<HashMap<String, oneshot::Sender<Value>>>,
}

impl Peer {
    pub(super) fn write(&self, bytes: &[u8]) {
        let mut out = std::io::stdout().lock();
        if out.write_all(bytes).and_then(|()| out.flush()).is_err() {
            std::process::exit(0);
        }
    }

    pub(super) fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}\n").as_bytes());
    }

    pub(super) fn respond(&self, id: &Value, result: anyhow::Result<Value>) {
        self.send(match result {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) => {
                json!({"id": id, "error": {"code": -32603, "message": error.to_string()}})
            }
        });
    }

    pub(super) fn update(&self, session: &str, update: Value) {
        let params = json!({"sessionId": session, "update": update});
        self.send(json!({"method": "session/update", "params": params}));
    }

    pub(super) fn chunk(&self, session: &str, kind: &str, text: &str) {
        let content = json!({"type": "text", "text": text});
        self.update(session, json!({"sessionUpdate": kind, "content": content}));
    }

    /// Asks the client, and gives its whole response.
    pub(super) async fn request(&self, method: &str, params: Value) -> Value {
        let id = uuid::Uuid::new_v4().to_string();
        let (sender, response) = oneshot::channel();
        self.waiting.lock().unwrap().insert(id.clone(), sender);
        self.send(json!({"id": id, "method": method, "params": params}));
        response.await.unwrap_or_default()
    }

    pub(super) fn answered(&self, response: Value) {
        let id = response["id"].as_str().unwrap_or_default();
        if let Some(sender) = self.waiting.lock().unwrap().remove(id) {
            let _ = sender.send(response);
        }
    }
}
