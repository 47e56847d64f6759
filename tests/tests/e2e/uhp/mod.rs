//! UHP over HTTP. The harness holds every reply to the spec.

mod branches;
mod discovery;
mod files;
mod isolation;
mod questions;
mod refusals;
mod sessions;
mod streams;
mod tasks;

use serde_json::{Value, json};
use specloom_runtime::driver::{Cancel, Context, Failure, Outcome, Sink, ToolCall, ToolResult};
use specloom_tests::harness::{Caller, Method, Reply, TestServer, eventually};

/// A server whose only harness, `chrn_doer`, obeys its prompt a line at a time.
async fn doer(config: &str) -> TestServer {
    let server = TestServer::start(config).await;
    server.add("doer", obey);
    server
}

async fn obey(context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
    let work = &context.workspace.as_ref().unwrap().work;
    for line in context.prompt.lines() {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (first, second) = rest.split_once(' ').unwrap_or((rest, ""));
        match verb {
            "say" => sink.text(rest).await,
            "think" => sink.reasoning(rest).await,
            "notice" => sink.notice(rest).await,
            "hang" => cancel.cancelled().await,
            "panic" => panic!("asked to"),
            "instructions" => sink.text(context.instructions.join("|")).await,
            "history" => sink.text(json!(context.history.load().await?).to_string()).await,
            "read" => {
                let text = std::fs::read_to_string(work.join(first));
                sink.text(text.unwrap_or("(none)".into())).await;
            }
            "write" => {
                std::fs::create_dir_all(work.join(first).parent().unwrap()).unwrap();
                std::fs::write(work.join(first), second).unwrap();
            }
            "link" => std::os::unix::fs::symlink(second, work.join(first)).unwrap(),
            "attached" => {
                for file in &context.files {
                    let text = std::fs::read_to_string(work.join(&file.name)).unwrap();
                    sink.text(format!("{}={text};", file.name)).await;
                }
            }
            "call" => {
                let call = ToolCall {
                    call_id: "call".into(),
                    name: first.into(),
                    arguments: second.into(),
                };
                sink.tool_call(call).await;
                let result = match context.tools.iter().find(|tool| tool.name() == first) {
                    Some(tool) => tool.call(serde_json::from_str(second).unwrap()).await,
                    None => Ok("done".into()),
                };
                let is_error = result.is_err();
                let (Ok(output) | Err(output)) = result;
                sink.tool_result(ToolResult { call_id: "call".into(), output, is_error }).await;
            }
            _ => {}
        }
    }
    if let Some(answer) = &context.answer {
        // A letter at a time, as a model might repeat it.
        for letter in format!("heard {}.", answer.text).chars() {
            sink.text(letter).await;
        }
        let (call_id, output) = ("echo".into(), answer.text.clone());
        sink.tool_result(ToolResult { call_id, output, is_error: false }).await;
    }
    Ok(Outcome::Completed)
}

/// The text of a response's messages.
pub fn text(response: &Value) -> String {
    let items = response["output"].as_array().unwrap().iter();
    items.filter_map(|item| item["content"][0]["text"].as_str()).collect()
}

/// The path at which `response` is read.
pub fn path(response: &Value) -> String {
    format!("/v1/responses/{}", response["id"].as_str().unwrap())
}

/// The path of `response`'s session.
pub fn session(response: &Value) -> String {
    format!("/v1/sessions/{}", response["metadata"]["session_id"].as_str().unwrap())
}

/// A request that follows `previous`.
pub fn after(previous: &Value, input: impl Into<Value>) -> Value {
    json!({"previous_response_id": previous["id"], "input": input.into()})
}

/// The value of `key` in each item of a list.
pub fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// Posts a task with an idempotency key.
pub async fn keyed(caller: &Caller, key: &str, body: &Value) -> Reply {
    let request = caller.request(Method::POST, "/v1/responses");
    caller.send(request.header("idempotency-key", key).json(body)).await
}

/// Waits for a task's final response.
pub async fn finished(caller: &Caller, response: &Value) -> Value {
    eventually(async || {
        let now = caller.get(&path(response)).await.ok();
        (now["status"] != "in_progress").then_some(now)
    })
    .await
}

/// Starts a task of the doer that has said `partial` and runs until it is stopped.
async fn hanging(caller: &Caller) -> Value {
    let started = caller.run(json!({"input": "say partial\nhang", "background": true})).await;
    eventually(async || (text(&caller.get(&path(&started)).await.ok()) == "partial").then_some(()))
        .await;
    started
}
