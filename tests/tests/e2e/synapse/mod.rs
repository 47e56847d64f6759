//! Synapse over real HTTP. Every endpoint here is a listener of the test's own on loopback.

mod callbacks;
mod client;
mod polling;
mod server;
mod streams;
mod submit;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, Reply, eventually};

const SUBMIT: &str = "/v1/tasks/submit";

/// The body that runs `steps` over `transport`.
fn script(steps: Value, transport: Value) -> Value {
    json!({"type": "script", "input": steps, "transport": transport})
}

fn streamed(mut body: Value) -> Value {
    body["stream"] = true.into();
    body
}

fn mode(name: &str) -> Value {
    json!({"preferred": name, "polling_interval": 1})
}

/// Submits a task that must be accepted, and gives its path.
async fn submit(caller: &Caller, body: Value) -> String {
    let reply = caller.post(SUBMIT, body).await;
    assert!(matches!(reply.status, 200 | 202), "{}", reply.text());
    format!("/v1/tasks/{}", reply.json["task"]["id"].as_str().unwrap())
}

/// The task at `path`, once its `key` has `value`.
async fn once(caller: &Caller, path: &str, key: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    let task = async || caller.get(path).await.ok()["task"].take();
    eventually(async || Some(task().await).filter(|task| task[key] == value)).await
}

/// The type and data of each event of the task at `path`.
async fn story(caller: &Caller, path: &str) -> Vec<Value> {
    let page = caller.get(&format!("{path}/events")).await.ok();
    let events = page["events"].as_array().unwrap().iter();
    events.map(|it| json!([it["type"], it["data"]])).collect()
}

/// The value of `key` in each item of `list`.
fn each(list: &Value, key: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].clone()).collect()
}

#[track_caller]
fn check_refusal(reply: &Reply, status: u16, code: i64, mentions: &str) {
    let (text, error) = (reply.text(), &reply.json["error"]);
    assert_eq!((reply.status, error["code"].as_i64()), (status, Some(code)), "{text}");
    assert_eq!(reply.json["success"], false);
    assert!(error["message"].as_str().unwrap().contains(mentions), "{text}");
}

async fn total(caller: &Caller) -> Value {
    caller.get("/v1/tasks").await.ok()["total"].take()
}
