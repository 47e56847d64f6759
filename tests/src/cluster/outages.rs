//! Each kind of outage, once, with what clients must see during and after it.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::node::{Node, scripted};
use super::services::{Services, Store};
use super::sharing::{after, background, ended, passed, path, text};
use crate::harness::{ECHO, Method, Reply, Signal, agent, eventually, on};

pub(super) async fn check(services: &Services) -> anyhow::Result<()> {
    let (one, other) = (services.new_store().await?, services.new_store().await?);
    tokio::try_join!(death(&one), freeze(&other, services.folder()))?;
    away(services).await
}

fn assert_interrupted(response: &Value) {
    assert_eq!(response["error"]["detail"]["reason"], "interrupted", "{response}");
}

fn assert_retryable(reply: &Reply) {
    assert_eq!(reply.status, 503, "{}", reply.text());
    assert!(reply.headers.contains_key("retry-after"), "{}", reply.text());
}

async fn death(store: &Store) -> anyhow::Result<()> {
    let [mut dying, other] = Node::start(store, &scripted("long", 10_000, 100)).await?;
    let (started, caller) = (background(&dying.caller(), on("long", "Go.")).await, other.caller());
    let request = caller.request(Method::GET, &format!("{}?stream=true", path(&started)));
    let mut stream = caller.open(request).await;
    stream.until("response.output_text.delta").await;
    dying.stop(Signal::KILL).await?;
    let died = Instant::now();
    let failed = &stream.until("response.failed").await["response"];
    assert_interrupted(failed);
    assert!(text(failed).starts_with("ok") && died.elapsed() < Duration::from_secs(30));
    passed(&format!("by default a dead node's turn ends after {:.0?}", died.elapsed()));
    Ok(())
}

async fn freeze(store: &Store, folder: &Path) -> anyhow::Result<()> {
    let tables = format!("[limits]\nlease_seconds = 3\n{}", agent());
    let [frozen, other] = Node::start(store, &tables).await?;
    let file = folder.join("agent.pid");
    let work = on("agent", format!("Run: echo $$ > {}; exec sleep 600", file.display()));
    let started = background(&frozen.caller(), work).await;
    let pid = eventually(async || std::fs::read_to_string(&file).ok()?.trim().parse().ok()).await;
    let is_alive = |pid: u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        status.is_ok_and(|status| !status.contains("zombie"))
    };
    frozen.signal(Signal::STOP);
    let cut = ended(&other.caller(), &started).await;
    assert_interrupted(&cut);
    assert!(is_alive(pid));

    frozen.signal(Signal::CONT);
    eventually(async || (!is_alive(pid)).then_some(())).await;
    let caller = frozen.caller();
    eventually(async || (caller.get("/health").await.status == 200).then_some(())).await;
    assert_eq!(text(&caller.run(after(&cut, "Reply with exactly: back")).await), "back");
    assert_eq!(caller.get(&path(&started)).await.ok(), cut);
    passed("a frozen node's turn is taken over; it stops its agent, changes nothing and rejoins");
    Ok(())
}

async fn away(services: &Services) -> anyhow::Result<()> {
    let store = services.new_store().await?;
    let nodes =
        Node::start::<2>(&store, &[ECHO, &scripted("long", 2, 1500), &agent()].concat()).await?;
    let [a, b] = nodes.each_ref().map(Node::caller);
    let started = background(&a, on("long", "Go.")).await;
    let mut stream =
        b.open(b.request(Method::GET, &format!("{}?stream=true", path(&started)))).await;
    stream.until("response.output_text.delta").await;

    services.stop_postgres(Signal::QUIT).await?;
    assert_retryable(&a.get(&path(&started)).await);
    assert_retryable(&b.get("/health").await);
    let keyed = b.request(Method::POST, "/v1/responses").header("Idempotency-Key", "k");
    assert_retryable(&b.send(keyed.json(&on("echo", "Go."))).await);
    // With its listener down, the second node misses the hints of the turn's end.
    nodes[1].signal(Signal::STOP);
    services.start_postgres().await?;
    let done = ended(&a, &started).await;
    nodes[1].signal(Signal::CONT);
    assert_eq!(text(&done), "okok", "{done}\n{}", nodes[0].log());
    assert_eq!(stream.until("response.completed").await["response"], done);
    assert_eq!(text(&b.run(on("echo", "Go.")).await), "ok");
    passed("without PostgreSQL requests get 503; turns and streams go on when it returns");

    let first = a.run(on("agent", "Create a file named a.txt containing one")).await;
    services.stop_s3().await?;
    assert_retryable(&b.post("/v1/responses", after(&first, "Run: cat a.txt")).await);
    assert_retryable(&a.upload("a.txt", "one").await);
    assert_eq!(text(&a.run(on("echo", "Go.")).await), "ok");
    services.start_s3().await?;
    eventually(async || (a.upload("a.txt", "one").await.status == 200).then_some(())).await;
    assert!(text(&b.run(after(&first, "Run: cat a.txt")).await).contains("one"));
    passed("without S3 uploads and turns with files get 503, and work again when it returns");
    Ok(())
}
