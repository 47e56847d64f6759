//! Callbacks through a receiver that refuses, stalls and drops, from a server that is killed.

use std::collections::HashSet;
use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use specloom_runtime::synapse::Callback;
use specloom_runtime::synapse::client::{Delivery, Receiver};
use tokio::task::JoinSet;

use super::{Served, client, request};
use crate::harness::{ECHO, PATIENCE, TestServer, eventually};

const TASKS: usize = 1000;
const SEED: u64 = 6;

/// The number of requests after which the receiver takes and never answers, until the kill.
const BEFORE_THE_KILL: usize = 300;

/// Where the deliveries go on after the kill.
pub enum Recovery<'a> {
    /// The same server starts again.
    Restart,
    /// A second node on the PostgreSQL database at this URL takes over.
    Failover(&'a str),
}

struct Faults {
    random: Mutex<StdRng>,
    requests: AtomicUsize,
    hang_from: AtomicUsize,
    /// Results that the receiver was given, repeats included.
    passed: AtomicUsize,
}

/// Runs 1,000 tasks, half awaited by calls and half by a handler. Panics unless each result
/// reaches the application exactly once.
pub async fn each_result_arrives_once(recovery: Recovery<'_>) {
    let config = config(&recovery);
    let mut server = TestServer::spawn(&config).await;
    let faults = Arc::new(Faults {
        random: StdRng::seed_from_u64(SEED).into(),
        requests: 0.into(),
        hang_from: BEFORE_THE_KILL.into(),
        passed: 0.into(),
    });
    let results = Arc::new(Mutex::new(Vec::new()));
    let record = results.clone();
    let handler = move |delivery: Delivery| {
        let Callback::Result(reply) = delivery.callback else {
            panic!("only results were asked for");
        };
        let result = reply.task.unwrap().result.unwrap();
        record.lock().unwrap().push((delivery.task, result));
        async { Ok(()) }
    };
    let mut client = client(server.url()).with_timeout(PATIENCE * 3);
    let secret = client.secret().await.unwrap();
    let served = Served::start(|url| {
        let receiver = Receiver::new(url, secret).unwrap().with_handler(handler);
        client = client.clone().with_receiver(receiver.clone());
        (receiver.router()).layer(from_fn_with_state(faults.clone(), misbehave))
    })
    .await;

    let transport = json!({"preferred": "callback", "progress_updates": false});
    let mut body = json!({"type": "echo", "input": "go", "transport": transport});
    let mut calls = JoinSet::new();
    for _ in 0..TASKS / 2 {
        let (client, request, results) = (client.clone(), request(body.clone()), results.clone());
        calls.spawn(async move {
            let completed = client.run(request).await.unwrap();
            results.lock().unwrap().push((completed.task, completed.result));
        });
    }
    body["transport"]["callback_endpoint"] = served.url().into();
    let alice = server.alice();
    let submit =
        async |_| assert_eq!(alice.post("/v1/tasks/submit", body.clone()).await.status, 202);
    stream::iter(0..TASKS / 2).for_each_concurrent(16, submit).await;
    eventually(async || {
        let done = alice.get("/v1/tasks?status=completed&limit=1").await.ok();
        (done["total"] == TASKS && faults.requests.load(SeqCst) > BEFORE_THE_KILL).then_some(())
    })
    .await;

    let second = match recovery {
        Recovery::Restart => None,
        Recovery::Failover(_) => Some(TestServer::spawn(&config).await),
    };
    server.kill().await;
    assert!(results.lock().unwrap().len() < TASKS, "killed too late");
    faults.hang_from.store(usize::MAX, SeqCst);
    if second.is_none() {
        server.restart().await;
    }
    calls.join_all().await;
    eventually(async || (results.lock().unwrap().len() >= TASKS).then_some(())).await;
    // Repeats may still be on their way; the outbox is empty once nothing comes for a while.
    eventually(async || {
        let before = faults.requests.load(SeqCst);
        tokio::time::sleep(Duration::from_secs(1)).await;
        (faults.requests.load(SeqCst) == before).then_some(())
    })
    .await;

    let results = results.lock().unwrap();
    let tasks: HashSet<_> = results.iter().map(|(task, _)| task).collect();
    assert_eq!((results.len(), tasks.len()), (TASKS, TASKS));
    assert!(results.iter().all(|(_, result)| result["text"] == "ok"));
    assert!(faults.passed.load(SeqCst) > TASKS, "no repeat was sent");
}

fn config(recovery: &Recovery<'_>) -> String {
    let cluster = match recovery {
        Recovery::Restart => String::new(),
        Recovery::Failover(url) => format!("database_url = '{url}'"),
    };
    let retries = [0.05; 500];
    format!(
        "{cluster}\n[limits]\nlease_seconds = 5\n[callbacks]\nallow = ['127.0.0.1']\n\
         timeout_seconds = 0.5\nretry_seconds = {retries:?}\n{ECHO}"
    )
}

async fn misbehave(State(faults): State<Arc<Faults>>, request: Request, next: Next) -> Response {
    let number = faults.requests.fetch_add(1, SeqCst);
    let roll = faults.random.lock().unwrap().random_range(0..100);
    let hang = number >= faults.hang_from.load(SeqCst);
    let pass = async || {
        faults.passed.fetch_add(1, SeqCst);
        next.run(request).await
    };
    match roll {
        0..2 => pending().await,
        _ if hang || roll < 4 => {
            pass().await;
            pending().await
        }
        4..16 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        16..22 => broken(),
        22..30 => {
            pass().await;
            broken()
        }
        _ => pass().await,
    }
}

/// A reply that drops its connection.
fn broken() -> Response {
    let body = stream::iter([Err::<Vec<u8>, _>(io::Error::other("dropped"))]);
    (StatusCode::BAD_GATEWAY, Body::from_stream(body)).into_response()
}
