//! Any node answers any request.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::node::{Node, scripted};
use super::services::{Services, Store};
use crate::harness::{Caller, ECHO, Method, Signal, agent, eventually, on};

pub(super) fn with(mut body: Value, key: &str, value: impl Into<Value>) -> Value {
    body[key] = value.into();
    body
}

pub(super) fn after(previous: &Value, input: impl Into<Value>) -> Value {
    json!({"input": input.into(), "previous_response_id": previous["id"]})
}

pub(super) fn path(response: &Value) -> String {
    format!("/v1/responses/{}", response["id"].as_str().unwrap())
}

/// The text of a response's messages.
pub(super) fn text(response: &Value) -> String {
    let items = response["output"].as_array().into_iter().flatten();
    items.filter_map(|item| item["content"][0]["text"].as_str()).collect()
}

pub(super) async fn background(caller: &Caller, body: Value) -> Value {
    caller.run(with(body, "background", true)).await
}

pub(super) async fn ended(caller: &Caller, response: &Value) -> Value {
    eventually(async || {
        let now = caller.get(&path(response)).await.json;
        now["status"].as_str().is_some_and(|status| status != "in_progress").then_some(now)
    })
    .await
}

pub(super) fn passed(what: &str) {
    println!("ok: {what}");
}

pub(super) async fn check(services: &Services) -> anyhow::Result<()> {
    let store = services.new_store().await?;
    let tables =
        [ECHO, &scripted("steady", 40, 10), &scripted("slow", 1, 600_000), &agent()].concat();
    let nodes =
        Node::start::<3>(&store, &format!("[limits]\ntasks_per_principal = 4\n{tables}")).await?;
    passed("nodes that start together migrate once");
    let callers = nodes.each_ref().map(Node::caller);
    streams(&callers).await;
    conflicts(&callers).await;
    workspaces(&callers).await;
    drop(nodes);
    queue(&services.new_store().await?, &tables).await?;
    moving(&services.new_store().await?).await
}

async fn streams([a, b, c]: &[Caller; 3]) {
    let mut feed = c.open(c.request(Method::GET, "/v1/harnesses/chrn_steady/events")).await;
    let started = background(a, on("steady", "Go.")).await;
    let url = format!("{}?stream=true", path(&started));
    let mut first = b.open(b.request(Method::GET, &url)).await;
    let seen = first.until("response.output_text.delta").await["sequence_number"].as_u64().unwrap();
    let resumed = c.get(&format!("{url}&starting_after={seen}")).await.events();
    assert_eq!(resumed, first.rest().await);
    assert_eq!(resumed, a.get(&url).await.events()[seen as usize + 1..]);
    assert_eq!(feed.until("response.completed").await["response"]["id"], started["id"]);
    passed("a stream is followed, resumed and fed from other nodes");
}

async fn conflicts(callers @ [a, b, c]: &[Caller; 3]) {
    let repeats = callers.iter().cycle().take(9).map(async |caller| {
        let request = caller.request(Method::POST, "/v1/responses").header("Idempotency-Key", "k");
        caller.send(request.json(&on("echo", "Once."))).await.ok()["id"].clone()
    });
    let ids = join_all(repeats).await;
    assert!(ids.iter().all(|id| *id == ids[0]));

    let first = background(a, on("slow", "Go.")).await;
    b.post("/v1/responses", after(&first, "Too soon.")).await.refused(409, "session_busy");
    c.post_empty(&format!("{}/cancel", path(&first))).await.ok();
    assert_eq!(ended(b, &first).await["status"], "cancelled");

    let accepted = async |body: Value| {
        let body = with(body, "background", true);
        let race =
            callers.iter().cycle().take(9).map(|caller| caller.post("/v1/responses", body.clone()));
        let replies = join_all(race).await.into_iter();
        replies.filter(|reply| reply.status == 200).map(|reply| reply.json).collect::<Vec<_>>()
    };
    let (turns, others) =
        (accepted(after(&first, "Mine.")).await, accepted(on("slow", "Go.")).await);
    assert_eq!((turns.len(), others.len()), (1, 3));
    for response in turns.iter().chain(&others) {
        a.post_empty(&format!("{}/cancel", path(response))).await.ok();
        ended(a, response).await;
    }
    passed("idempotency, busy sessions, cancels and limits hold across nodes");
}

async fn workspaces([a, b, c]: &[Caller; 3]) {
    let first = a.run(on("agent", "Create a file named a.txt containing one")).await;
    let second = b.run(after(&first, "Run: cat a.txt; echo two > a.txt")).await;
    assert!(text(&second).contains("one"), "{second}");
    let third = a.run(after(&second, "Run: cat a.txt")).await;
    assert!(text(&third).contains("two"), "{third}");
    let branch = c.run(with(after(&first, "Run: cat a.txt"), "branch", true)).await;
    assert!(text(&branch).contains("one"), "{branch}");

    let session = format!("/v1/sessions/{}", first["metadata"]["session_id"].as_str().unwrap());
    let file = &c.get(&format!("{session}/files")).await.ok()["files"][1];
    let (container, id) = (file["container_id"].as_str().unwrap(), file["id"].as_str().unwrap());
    let content = format!("/v1/containers/{container}/files/{id}/content");
    assert_eq!(c.get(&content).await.text(), "two\n");

    let asked = b.run(after(&third, "Ask me to choose between red and blue")).await;
    let question = &asked["output"].as_array().unwrap().last().unwrap()["id"];
    let answer = json!([{"type": "input_response", "input_request_id": question, "answer": "red"}]);
    assert_eq!(c.run(after(&asked, answer)).await["status"], "completed");
    b.delete(&session).await.ok();
    assert_eq!(a.get(&content).await.status, 404);
    passed("a session, its files and its question follow requests from node to node");
}

async fn queue(store: &Store, tables: &str) -> anyhow::Result<()> {
    let tables = format!("drain_seconds = 20\n[limits]\nrunning_tasks = 1\n{tables}");
    let [mut full, mut other] = Node::start(store, &tables).await?;
    let a = full.caller();
    let blocker = background(&a, on("slow", "Go.")).await;
    assert_eq!(text(&a.run(on("echo", "Go.")).await), "ok");
    passed("a queued task goes to a node that has room");

    let running = background(&other.caller(), on("steady", "Go.")).await;
    let queued = background(&other.caller(), on("echo", "Go.")).await;
    other.stop(Signal::TERM).await?;
    a.post_empty(&format!("{}/cancel", path(&blocker))).await.ok();
    assert_eq!(text(&ended(&a, &running).await), "ok".repeat(40));
    assert_eq!(text(&ended(&a, &queued).await), "ok");
    full.stop(Signal::TERM).await?;
    assert_eq!(store.number("SELECT count(*) FROM nodes").await?, 0);
    passed("a drained node loses nothing");
    Ok(())
}

async fn moving(store: &Store) -> anyhow::Result<()> {
    let sqlite = Store { config: String::new(), ..store.clone() };
    let [mut node] = Node::start(&sqlite, &agent()).await?;
    let first = node.caller().run(on("agent", "Create a file named a.txt containing one")).await;
    let memory = node.caller().post("/v1/memories", json!({"name": "notes"})).await.ok();
    let memory = format!("/v1/memories/{}", memory["id"].as_str().unwrap());
    node.caller().post(&format!("{memory}/records"), json!({"content": "Herons fish."})).await.ok();
    node.stop(Signal::TERM).await?;
    node.configure(store, &agent())?;
    assert!(node.command("move").status().await?.success());

    let [new] = Node::start(store, &agent()).await?;
    let caller = new.caller();
    assert_eq!(caller.get(&path(&first)).await.ok(), first);
    assert!(text(&caller.run(after(&first, "Run: cat a.txt")).await).contains("one"));
    let recall = caller.post(&format!("{memory}/recall"), json!({"text": "herons"})).await;
    assert!(recall.text().contains("Herons fish."), "{}", recall.text());
    passed("a SQLite store moves to PostgreSQL and S3");
    Ok(())
}
