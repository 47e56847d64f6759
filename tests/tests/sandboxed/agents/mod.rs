//! Real agents on the mock model, through the server's HTTP API.

mod backend;
mod chapters;
mod presets;

use std::path::PathBuf;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, TestServer, eventually};
use specloom_tests::stage::lingerer_ends;

const RECALL: &str = "Which word did I ask you to remember";

/// One conversation.
struct Chat {
    caller: Caller,
    /// Its latest response, or null.
    last: Value,
}

impl Chat {
    fn new(server: &TestServer) -> Self {
        Self { caller: server.alice(), last: Value::Null }
    }

    /// Runs the next turn, with the fields of `request`.
    async fn send(&mut self, mut request: Value) -> &Value {
        request["previous_response_id"] = self.last["id"].clone();
        self.last = self.caller.run(request).await;
        &self.last
    }

    /// The text of a turn that must complete.
    async fn say(&mut self, input: impl Into<Value>) -> String {
        completed(self.send(json!({"input": input.into()})).await)
    }

    /// The question on which a turn must end.
    async fn asked(&mut self, prompt: &str) -> Value {
        let response = self.send(json!({"input": prompt})).await;
        assert_eq!(response["incomplete_details"]["reason"], "input_required", "{response}");
        items(response, "input_request").remove(0)
    }

    async fn answer(&mut self, question: &Value, answer: &str) -> String {
        self.say(json!([{"type": "input_response", "input_request_id": question["id"], "answer": answer}])).await
    }

    /// Starts a turn on a [`lingering`] prompt. Gives its working directory.
    async fn start_command(&mut self, server: &TestServer, sign: &str) -> PathBuf {
        self.send(json!({"input": lingering(sign), "background": true})).await;
        eventually(async || folder_with(server, sign)).await
    }

    /// Waits for the final form of the latest response.
    async fn finished(&mut self) -> &Value {
        let path = format!("/v1/responses/{}", id(&self.last));
        self.last = eventually(async || {
            Some(self.caller.get(&path).await.ok()).filter(|it| it["status"] != "in_progress")
        })
        .await;
        &self.last
    }
}

/// A prompt whose command makes the file `sign`, and holds a lock until it is killed.
fn lingering(sign: &str) -> String {
    format!("Run: flock held sh -c 'touch {sign}; sleep 600'")
}

/// The working directory that has the file `sign`, if one has it yet.
fn folder_with(server: &TestServer, sign: &str) -> Option<PathBuf> {
    let sessions = server.folder().join("data/workspaces").read_dir().ok()?;
    sessions.flatten().map(|it| it.path().join("work")).find(|it| it.join(sign).exists())
}

fn id(object: &Value) -> &str {
    object["id"].as_str().unwrap()
}

fn items(response: &Value, kind: &str) -> Vec<Value> {
    let output = response["output"].as_array().unwrap().iter();
    output.filter(|it| it["type"] == kind).cloned().collect()
}

#[track_caller]
fn completed(response: &Value) -> String {
    assert_eq!(response["status"], "completed", "{response}");
    assert!(response["metadata"].get("notices").is_none(), "{response}");
    items(response, "message").iter().filter_map(|it| it["content"][0]["text"].as_str()).collect()
}

/// What every agent must do. Gives a conversation that has been told to remember `walrus`.
async fn check_basics(server: &TestServer) -> Chat {
    let mut chat = Chat::new(server);
    streams_a_reply(&mut chat).await;
    writes_a_file_that_is_downloaded(&mut chat).await;
    chat.say("Remember the word walrus").await;
    assert_eq!(chat.say(RECALL).await, "walrus");
    is_cancelled_in_mid_command(&mut chat, server).await;
    runs_two_sessions_at_once(&mut chat, server).await;
    owns_up_to_a_model_error(&mut chat).await;
    chat
}

async fn streams_a_reply(chat: &mut Chat) {
    let body = json!({"input": "Reply with exactly: one two three", "stream": true});
    let mut events = chat.caller.post("/v1/responses", body).await.events();
    let deltas = events.iter().filter(|it| it["type"] == "response.output_text.delta");
    let text: String = deltas.filter_map(|it| it["delta"].as_str()).collect();
    chat.last = events.pop().unwrap()["response"].take();
    assert_eq!([text, completed(&chat.last)], ["one two three"; 2]);
}

async fn writes_a_file_that_is_downloaded(chat: &mut Chat) {
    chat.say("Create a file named note.txt containing hello").await;
    let [call, result] =
        ["function_call", "function_call_output"].map(|it| items(&chat.last, it).remove(0));
    assert_eq!(call["call_id"], result["call_id"]);
    assert!(call["arguments"].as_str().unwrap().contains("note.txt"), "{call}");
    // Two calls of 100 tokens each, and perhaps the agent's request for a title.
    assert!(chat.last["usage"]["input_tokens"].as_u64() >= Some(200), "{}", chat.last);

    let session = chat.last["metadata"]["session_id"].as_str().unwrap();
    let listed = chat.caller.get(&format!("/v1/sessions/{session}/files")).await.ok();
    let [file] = &listed["files"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!(file["filename"], "note.txt");
    let path = format!(
        "/v1/containers/{}/files/{}/content",
        file["container_id"].as_str().unwrap(),
        id(file)
    );
    assert_eq!(chat.caller.get(&path).await.text(), "hello");
}

async fn is_cancelled_in_mid_command(chat: &mut Chat, server: &TestServer) {
    let work = chat.start_command(server, "to-cancel").await;
    cancel(chat).await;
    lingerer_ends(&work).await;
}

async fn cancel(chat: &mut Chat) {
    chat.caller.post_empty(&format!("/v1/responses/{}/cancel", id(&chat.last))).await.ok();
    assert_eq!(chat.finished().await["status"], "cancelled");
}

async fn runs_two_sessions_at_once(one: &mut Chat, server: &TestServer) {
    let mut other = Chat::new(server);
    // One session's whole turn fits inside the other's.
    one.start_command(server, "overlapping").await;
    other.say("Remember the word heron").await;
    cancel(one).await;
    assert_eq!(tokio::join!(one.say(RECALL), other.say(RECALL)), ("walrus".into(), "heron".into()));
    let listing = other.say("Run: echo files: *").await;
    assert!(listing.contains("files: *"), "{listing}");
}

async fn owns_up_to_a_model_error(chat: &mut Chat) {
    let failed = chat.send(json!({"input": "Misbehave: now"})).await;
    assert_eq!(
        (&failed["status"], &failed["error"]["code"]),
        (&json!("failed"), &json!("provider_error")),
        "{failed}"
    );
    assert!(failed["error"]["message"].as_str().unwrap().contains("no credit"), "{failed}");
}

/// The agent can call the server's own tools.
async fn asks_through_the_servers_tool(chat: &mut Chat) {
    let question = chat
        .asked(r#"Call the tool ask_user with {"kind": "free_text", "prompt": "Your name?"}"#)
        .await;
    assert_eq!(question["prompt"], "Your name?");
    assert!(chat.answer(&question, "Reply with the word Ada.").await.contains("Ada"));
}

async fn asks_a_question_of_its_own(chat: &mut Chat) {
    let question = chat.asked("Ask me to choose between tea and coffee").await;
    assert_eq!(question["options"][1]["id"], "coffee");
    let heard = chat.answer(&question, "coffee").await;
    assert!(heard.contains(r#"="coffee""#), "{heard}");
}
