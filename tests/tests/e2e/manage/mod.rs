//! Harness management and plugins, with a driver that hands each turn's context to the test.

mod docs;
mod harnesses;
mod plugins;
mod retirement;
mod tools;

use std::sync::Arc;

use serde_json::{Value, json};
use specloom_runtime::driver::{Cancel, Context, Outcome, Sink};
use specloom_runtime::engine::Harness;
use specloom_tests::harness::{Caller, Closure, ECHO, Reply, TestServer};
use specloom_tests::project::path_of;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};

/// A server with the bases `scripted` and `probe`, and two ports of the test's own.
pub struct Fixture {
    pub server: TestServer,
    pub alice: Caller,
    /// A URL that agents may reach.
    pub allowed: String,
    /// A URL that they may not.
    pub forbidden: String,
    contexts: Mutex<mpsc::UnboundedReceiver<Context>>,
    _ports: [TcpListener; 2],
}

impl Fixture {
    pub async fn start(config: &str) -> Self {
        let ports = [
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
        ];
        let [allowed, forbidden] = [&ports[0], &ports[1]].map(|port| port.local_addr().unwrap());
        let server =
            TestServer::start(&format!("{config}\n[sandbox]\nallow = ['{allowed}']\n{ECHO}")).await;
        let (seen, contexts) = mpsc::unbounded_channel();
        // The prompt `wait` runs until it is cancelled.
        let turn = move |context: Context, sink: Sink, cancel: Cancel| {
            let seen = seen.clone();
            async move {
                if context.prompt == "wait" {
                    cancel.cancelled().await;
                }
                sink.text("ok").await;
                seen.send(context).ok();
                Ok(Outcome::Completed)
            }
        };
        let probe = Closure { base: "probe", models: &["small", "large"], turn };
        server.engine().put_harness(Harness::new("probe", Arc::new(probe)));
        Self {
            alice: server.alice(),
            server,
            allowed: format!("http://{allowed}/mcp"),
            forbidden: format!("http://{forbidden}/mcp"),
            contexts: Mutex::new(contexts),
            _ports: ports,
        }
    }

    /// Asks for a harness, on the probe unless `body` names a base.
    pub async fn create(&self, mut body: Value) -> Reply {
        body.as_object_mut().unwrap().entry("base").or_insert("probe".into());
        self.alice.post("/v1/harnesses", body).await
    }

    /// Makes a harness, and gives it with its path.
    pub async fn harness(&self, body: Value) -> (Value, String) {
        let harness = self.create(body).await.ok();
        let path = path_of("harnesses", &harness);
        (harness, path)
    }

    /// Runs a task, and gives its response with what the driver was given.
    pub async fn turn(&self, body: Value) -> (Value, Context) {
        let response = self.alice.run(body).await;
        assert_eq!(response["status"], "completed", "{response}");
        (response, self.contexts.lock().await.recv().await.unwrap())
    }
}

/// A task for `harness`.
pub fn task(harness: &Value) -> Value {
    json!({"input": "go", "metadata": {"harness_id": harness["id"]}})
}
