//! What a client has been told survives `kill -9` and a full disk.

use std::time::Duration;

use rustix::process::{Resource, getrlimit, prlimit};
use serde_json::{Value, json};
use specloom_tests::harness::{Caller, ECHO, Method, TestServer, agent, eventually};
use tokio::sync::mpsc;

use super::{slow, under_way};
use crate::uhp::{after, finished, keyed, path, session, text};

/// What one request was told before the server died.
enum Told {
    Response(Value),
    Events(Vec<Value>),
}

/// Sends blocking, background or streamed tasks until the server is gone.
async fn load(caller: Caller, mode: usize, told: mpsc::UnboundedSender<Told>) -> Option<()> {
    let harness = if mode == 0 { "chrn_echo" } else { "chrn_slow" };
    let body = json!({"input": "hi", "background": mode == 1, "stream": mode > 1, "metadata": {"harness_id": harness}});
    loop {
        let reply = caller.request(Method::POST, "/v1/responses").json(&body).send().await.ok()?;
        assert_eq!(reply.status(), 200);
        let news = match mode {
            0 | 1 => Told::Response(reply.json().await.ok()?),
            _ => Told::Events(specloom_tests::harness::EventReader::new(reply).rest().await),
        };
        told.send(news).ok()?;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn repeated_kills_under_load_lose_nothing_that_a_client_saw() {
    let mut server = TestServer::spawn(&format!("{ECHO}{}", slow(8))).await;
    let (mut all, mut interrupted) = (Vec::new(), 0);
    for round in 0..6 {
        let (sender, mut told) = mpsc::unbounded_channel();
        let clients: Vec<_> =
            (0..8).map(|mode| tokio::spawn(load(server.alice(), mode, sender.clone()))).collect();
        all.push(told.recv().await.unwrap());
        tokio::time::sleep(Duration::from_millis(5 + 37 * round)).await;
        server.restart().await;
        for client in clients {
            client.await.unwrap();
        }
        all.extend(std::iter::from_fn(|| told.try_recv().ok()));
    }

    let alice = server.alice();
    for told in all {
        let now = match &told {
            Told::Response(response) => finished(&alice, response).await,
            Told::Events(seen) if seen.is_empty() => continue,
            Told::Events(seen) => {
                let mut events = alice
                    .get(&format!("{}?stream=true", path(&seen[0]["response"])))
                    .await
                    .events();
                assert_eq!(events[..seen.len()], seen[..]);
                let last = events.pop().unwrap()["response"].take();
                assert_eq!(
                    events.iter().filter_map(|event| event["delta"].as_str()).collect::<String>(),
                    text(&last)
                );
                last
            }
        };
        if let Told::Response(response) = &told {
            assert!(
                response["status"] == "in_progress" || *response == now,
                "{response}\nbecame {now}"
            );
        }
        if now["status"] != "completed" {
            assert_eq!(
                (&now["status"], &now["error"]["detail"]["reason"]),
                (&json!("failed"), &json!("interrupted"))
            );
            interrupted += 1;
        }
    }
    assert!(interrupted > 0, "no kill met a running turn");
}

#[tokio::test]
async fn idempotency_key_holds_across_a_restart() {
    let mut server = TestServer::spawn(&slow(10_000)).await;
    let first =
        keyed(&server.alice(), "key", &json!({"input": "hi", "background": true})).await.ok();
    eventually(async || {
        (!text(&server.alice().get(&path(&first)).await.ok()).is_empty()).then_some(())
    })
    .await;
    server.restart().await;
    let repeat = keyed(&server.alice(), "key", &json!({"input": "hi"})).await.ok();
    assert_eq!(
        (&repeat["id"], &repeat["error"]["detail"]["reason"]),
        (&first["id"], &json!("interrupted"))
    );
}

#[tokio::test]
async fn cut_turn_resumes_once_with_its_workspace() {
    let mut server = TestServer::spawn(&agent()).await;
    let alice = server.alice();
    let prompt =
        "Run: test -e a.txt && mv a.txt b.txt || echo kept > a.txt\nRun: test -e b.txt || sleep 30";
    let started = alice.run(json!({"input": prompt, "background": true})).await;
    eventually(async || alice.get(&path(&started)).await.text().contains("sleep 30").then_some(()))
        .await;
    server.restart().await;

    let alice = server.alice();
    let cut = finished(&alice, &started).await;
    assert_eq!(
        cut["error"]["detail"],
        json!({"reason": "interrupted", "workspace": "kept", "effects_may_repeat": true})
    );
    let resume = after(&cut, json!([{"type": "resume", "note": "Go on.\nRun: cat b.txt"}]));
    let resumed = keyed(&alice, "key", &resume).await.ok();
    assert!(text(&resumed).contains("kept"), "{resumed}");
    assert_eq!(session(&resumed), session(&cut));
    assert_eq!(keyed(&alice, "key", &resume).await.ok(), resumed);
    alice.post("/v1/responses", resume).await.refused(409, "resume_not_pending");
    let finished = after(&resumed, json!([{"type": "resume"}]));
    alice.post("/v1/responses", finished).await.refused(409, "resume_not_pending");
}

#[tokio::test]
async fn full_disk_gives_an_envelope_and_the_server_carries_on() {
    let mut server = TestServer::spawn(&format!("{}{ECHO}", slow(25))).await;
    let (alice, quick) =
        (server.alice(), json!({"input": "hi", "metadata": {"harness_id": "chrn_echo"}}));
    let before = alice.run(quick.clone()).await;
    let (running, _events) = under_way(&alice).await;

    // No file of the server's can take another byte.
    let usual = getrlimit(Resource::Fsize);
    prlimit(
        Some(server.pid()),
        Resource::Fsize,
        rustix::process::Rlimit { current: Some(0), ..usual },
    )
    .unwrap();
    let refusal = keyed(&alice, "key", &quick).await;
    assert!(
        refusal.refused(503, "specloom_storage_unavailable")["detail"]["correlation_id"]
            .is_string()
    );
    let unkeyed = alice.post("/v1/responses", quick.clone()).await;
    assert_eq!(
        (unkeyed.status, &unkeyed.headers["x-should-retry"]),
        (503, &"false".try_into().unwrap())
    );
    alice.upload("a.txt", "a").await.refused(503, "specloom_storage_unavailable");
    assert_eq!(alice.get(&path(&before)).await.ok(), before);

    prlimit(Some(server.pid()), Resource::Fsize, usual).unwrap();
    eventually(async || {
        (keyed(&alice, "key", &quick).await.json["status"] == "completed").then_some(())
    })
    .await;
    assert!(text(&finished(&alice, &running).await).starts_with("tick"));
}
