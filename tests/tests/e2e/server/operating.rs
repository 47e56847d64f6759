//! Health, metrics, logs and draining.

use serde_json::json;
use specloom_tests::harness::{Caller, ECHO, Signal, TestServer, eventually};

use super::{slow, under_way};
use crate::uhp::{session, text};

#[tokio::test]
async fn health_needs_no_token_and_metrics_do() {
    let server = TestServer::start(ECHO).await;
    assert_eq!(server.anonymous().get("/health").await.ok(), json!({"status": "ok"}));
    server.anonymous().get("/metrics").await.refused(401, "missing_credential");
    server.alice().run(json!({"input": "hi"})).await;
    let metrics = server.alice().get("/metrics").await.text();
    let series =
        r#"specloom_http_request_seconds_count{method="POST",route="/v1/responses",status="200"}"#;
    assert!(metrics.contains(series), "{metrics}");
}

#[tokio::test]
async fn log_survives_a_kill_and_holds_no_token_prompt_or_share_link() {
    let mut server = TestServer::spawn(ECHO).await;
    let alice = server.alice();
    let response = alice.run(json!({"input": "a private prompt"})).await;
    let link = alice.post_empty(&format!("{}/share", session(&response))).await.ok();
    server.anonymous().get(link["url"].as_str().unwrap()).await.ok();
    Caller::new(server.url(), Some("token-of-nobody")).get("/v1/bases").await;
    server.kill().await;

    let log = server.log();
    assert!(log.contains("/v1/bases"), "{log}");
    for private in ["token-of", "a private prompt", link["id"].as_str().unwrap()] {
        assert!(!log.contains(private), "{private} is in:\n{log}");
    }
}

#[tokio::test]
async fn sigterm_lets_running_turns_finish() {
    let mut server = TestServer::spawn(&slow(50)).await;
    let (_, events) = under_way(&server.alice()).await;
    server.signal(Signal::TERM);
    assert_eq!(text(&events.rest().await.pop().unwrap()["response"]), "tick".repeat(50));
    assert!(server.exited().await.success());
}

#[tokio::test]
async fn drain_refuses_new_tasks_and_ends_at_a_second_signal() {
    let mut server = TestServer::spawn(&format!("drain_seconds = 900\n{}", slow(100_000))).await;
    let alice = server.alice();
    let _running = under_way(&alice).await;
    server.signal(Signal::TERM);
    eventually(async || (alice.get("/health").await.status == 503).then_some(())).await;
    alice.post("/v1/responses", json!({"input": "hi"})).await.refused(503, "harness_unavailable");
    server.signal(Signal::TERM);
    assert!(server.exited().await.success());
}

#[tokio::test]
async fn drain_cuts_long_turns() {
    let mut server = TestServer::spawn(&format!("drain_seconds = 0\n{}", slow(100_000))).await;
    let (_, events) = under_way(&server.alice()).await;
    server.signal(Signal::TERM);
    let cut = events.rest().await.pop().unwrap()["response"].take();
    assert_eq!(cut["error"]["detail"]["reason"], "interrupted");
    assert!(server.exited().await.success());
}
