//! The Memories chapter, through its routes and through an agent's tools.

mod access;
mod agents;
mod graph;
mod manual;
mod recall;
mod records;
mod timelines;
mod tree;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, ECHO, Reply, TestServer};

/// A memory as one caller uses it.
#[derive(Clone)]
struct Memory {
    caller: Caller,
    id: String,
}

/// A server, and a memory of Alice's on it.
async fn start() -> (TestServer, Memory) {
    let server = TestServer::start(ECHO).await;
    let memory = Memory::create(server.alice(), json!({"name": "Company"})).await;
    (server, memory)
}

impl Memory {
    async fn create(caller: Caller, body: Value) -> Self {
        let id = id(&caller.post("/v1/memories", body).await.ok());
        Self { caller, id }
    }

    async fn child(&self, name: &str) -> Self {
        Self::create(self.caller.clone(), json!({"name": name, "parent_id": self.id})).await
    }

    async fn restricted_child(&self, name: &str) -> Self {
        Self::create(
            self.caller.clone(),
            json!({"name": name, "parent_id": self.id, "restricted": true}),
        )
        .await
    }

    fn by(&self, caller: Caller) -> Self {
        Self { caller, id: self.id.clone() }
    }

    fn path(&self, rest: &str) -> String {
        format!("/v1/memories/{}{rest}", self.id)
    }

    async fn get(&self, rest: &str) -> Reply {
        self.caller.get(&self.path(rest)).await
    }

    async fn post(&self, rest: &str, body: Value) -> Reply {
        self.caller.post(&self.path(rest), body).await
    }

    async fn put(&self, rest: &str, body: Value) -> Reply {
        self.caller.put(&self.path(rest), body).await
    }

    async fn delete(&self, rest: &str) -> Reply {
        self.caller.delete(&self.path(rest)).await
    }

    /// Grants a member privileges, and gives the grant's id.
    async fn grant(&self, member: &str, privileges: &[&str]) -> String {
        id(&self
            .post(
                "/grants",
                json!({"principal": format!("member:{member}"), "privileges": privileges}),
            )
            .await
            .ok())
    }

    /// Remembers a record, and gives its id.
    async fn add(&self, record: Value) -> String {
        id(&self.post("/records", record).await.ok())
    }

    async fn say(&self, title: &str) -> String {
        self.add(json!({"title": title})).await
    }

    async fn link(&self, title: &str, rel: &str, target: &str) -> String {
        self.add(json!({"title": title, "references": [{"rel": rel, "record_id": target}]})).await
    }

    async fn read(&self, record: &str) -> Value {
        self.get(&format!("/records/{record}")).await.ok()
    }

    async fn revise(&self, record: &str, body: Value) -> Reply {
        self.caller.patch(&self.path(&format!("/records/{record}")), body).await
    }

    async fn recall(&self, request: Value) -> Value {
        self.post("/recall", request).await.ok()
    }

    /// The titles of a recall's results.
    async fn find(&self, request: Value) -> Vec<String> {
        each(&self.recall(request).await["results"], "/record/title")
    }
}

fn id(object: &Value) -> String {
    object["id"].as_str().unwrap().into()
}

/// The text at `pointer` in each item of a list.
fn each(list: &Value, pointer: &str) -> Vec<String> {
    let text =
        |item: &Value| item.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    list.as_array().unwrap().iter().map(text).collect()
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

const NOTHING: [&str; 0] = [];
