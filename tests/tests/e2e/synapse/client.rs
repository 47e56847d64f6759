//! The client and its receiver.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use specloom_runtime::synapse::client::{Client, Delivery, Error, Receiver};
use specloom_runtime::synapse::{Callback, StreamError};
use specloom_tests::harness::{Caller, Method, eventually};
use specloom_tests::synapse::{Endpoint, Served, Service, client, request};

use super::{SUBMIT, mode, script, submit, total};

const TICK: Duration = Duration::from_millis(10);

/// A client whose receiver is behind a door.
struct Listening {
    client: Client,
    served: Served,
    /// The requests that the door still refuses.
    refusals: Arc<AtomicUsize>,
    /// The results that the door has let in and the receiver has acknowledged.
    acknowledged: Arc<AtomicUsize>,
    handled: Arc<Mutex<Vec<Delivery>>>,
}

async fn listening(service: &Service) -> Listening {
    let mut client = service.client();
    let secret = client.secret().await.unwrap();
    let (refusals, acknowledged) = <(Arc<AtomicUsize>, Arc<AtomicUsize>)>::default();
    let handled = Arc::<Mutex<Vec<Delivery>>>::default();
    let (left, count, record) = (refusals.clone(), acknowledged.clone(), handled.clone());
    let door = move |request: Request, next: Next| {
        let (left, count) = (left.clone(), count.clone());
        async move {
            if left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
                return StatusCode::BAD_GATEWAY.into_response();
            }
            let is_result = request.headers()["synapse-event"] == "result";
            let reply = next.run(request).await;
            count.fetch_add((is_result && reply.status().is_success()).into(), SeqCst);
            reply
        }
    };
    let served = Served::start(|url| {
        let receiver = Receiver::new(&format!("{url}/hook"), secret).unwrap();
        let receiver = receiver.with_handler(move |delivery| {
            record.lock().unwrap().push(delivery);
            async { Ok(()) }
        });
        client = client.clone().with_receiver(receiver.clone());
        receiver.router().layer(from_fn(door))
    })
    .await;
    Listening { client, served, refusals, acknowledged, handled }
}

#[tokio::test]
async fn one_call_gives_the_result_in_every_mode() {
    let service = Service::start().await;
    let client = &listening(&service).await;
    let check = async |name| {
        let client = &client.client;
        let body = json!({"type": "echo", "input": [name], "transport": mode(name)});
        assert_eq!(client.run(request(body)).await.unwrap().result, json!([name]));
        let failed = client.run(request(script(json!([{"fail": "no"}]), mode(name)))).await;
        assert!(matches!(failed, Err(Error::Failed { error, .. }) if error.message == "no"));
    };
    tokio::join!(check("sync"), check("polling"), check("callback"), check("hybrid"));
    let refused = client.client.run(request(json!({"type": "nothing", "input": 1}))).await;
    assert_eq!(refused.unwrap_err().code(), Some(404));
}

#[tokio::test]
async fn call_with_the_same_key_gets_the_first_result() {
    let service = Service::start().await;
    let listening = listening(&service).await;
    let call = || {
        listening.client.run_once("key", request(script(json!([{"sleep": 50}]), mode("callback"))))
    };
    let (first, second) = tokio::join!(call(), call());
    assert_eq!(first.as_ref().unwrap(), &second.unwrap());
    assert_eq!(first.unwrap(), call().await.unwrap());
    assert_eq!(total(&service.alice()).await, 1);
}

#[tokio::test]
async fn hybrid_takes_the_first_answer_once() {
    let service = Service::start().await;
    let listening = listening(&service).await;
    let never_polls = json!({"preferred": "hybrid", "polling_interval": 86400});
    listening.client.run(request(script(json!([]), never_polls))).await.unwrap();

    listening.refusals.store(usize::MAX, SeqCst);
    let polled = listening.client.run(request(script(json!([]), mode("hybrid")))).await;
    assert_eq!(polled.unwrap().result, "done");
    listening.refusals.store(0, SeqCst);
    eventually(async || (listening.acknowledged.load(SeqCst) == 2).then_some(())).await;
    let handled = listening.handled.lock().unwrap();
    assert_eq!(handled.iter().map(|it| it.callback.kind()).collect::<Vec<_>>(), ["event"; 2]);
}

#[tokio::test]
async fn client_raises_4002_at_its_deadline() {
    let service = Service::start().await;
    let alice = service.alice();
    let hasty = service.client().with_timeout(TICK * 10);
    let sync = hasty.run(request(script(json!([{"sleep": 600_000}]), mode("sync")))).await;
    assert_eq!(sync.unwrap_err().code(), Some(4002));

    let path = submit(&alice, script(json!(["wait"]), mode("polling"))).await;
    let id = path.rsplit('/').next().unwrap();
    let late = hasty.wait(id, TICK).await.unwrap_err();
    assert!(matches!(&late, Error::Timeout { task: Some(task) } if task == id));
    assert_eq!(late.code(), Some(4002));
    assert_eq!(hasty.chunks(id, TICK).next().await.unwrap_err().code(), Some(4002));
    alice.post_empty(&format!("{path}/cancel")).await.ok();
    assert!(matches!(service.client().wait(id, TICK).await, Err(Error::Cancelled { .. })));
}

#[tokio::test]
async fn client_sends_its_etag_and_outlasts_an_outage() {
    let task = |status| {
        let task = json!({"id": "t", "type": "t", "status": status, "progress": 0, "created_at": "", "updated_at": "", "etag": "\"1\"", "result": 7});
        Json(json!({"success": true, "task": task}))
    };
    let seen = Arc::<Mutex<Vec<HeaderMap>>>::default();
    let record = seen.clone();
    let answer = async move |headers: HeaderMap| {
        let mut record = record.lock().unwrap();
        record.push(headers);
        match record.len() {
            1 | 3 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
            2 => {
                let headers = [("location", "t"), ("synapse-transport", "polling")];
                (StatusCode::ACCEPTED, headers, task("running")).into_response()
            }
            4 => StatusCode::NOT_MODIFIED.into_response(),
            _ => task("completed").into_response(),
        }
    };
    let server = Served::start(|_| Router::new().fallback(answer)).await;
    let began = tokio::time::Instant::now();
    let completed = client(server.url()).run(request(script(json!([]), mode("polling")))).await;
    assert_eq!(completed.unwrap().result, 7);
    assert!(began.elapsed() >= Duration::from_secs(3));
    let seen = seen.lock().unwrap();
    assert_eq!(seen[0]["idempotency-key"], seen[1]["idempotency-key"]);
    assert!(seen[2..].iter().all(|headers| headers["if-none-match"] == "\"1\""));
}

#[tokio::test]
async fn stream_is_reassembled_in_every_mode() {
    let service = Service::start().await;
    let (open, shut) = (listening(&service).await, listening(&service).await);
    shut.refusals.store(usize::MAX, SeqCst);
    let check = async |client: &Client, name| {
        let body = json!({"type": "bytes", "input": 1_500_000, "transport": mode(name)});
        let mut bytes = Vec::new();
        let chunks = client.stream(request(body)).await.unwrap();
        assert_eq!(chunks.copy_to(&mut bytes).await.unwrap().result, bytes.len());
        assert_eq!((bytes.len(), bytes[300]), (1_500_000, 49), "{name}");

        let body = script(json!([{"text": "a"}, {"fail": "no"}]), mode(name));
        let mut chunks = client.stream(request(body)).await.unwrap();
        assert_eq!(chunks.next().await.unwrap().unwrap().data, b"a");
        assert!(matches!(chunks.next().await, Err(Error::Failed { .. })), "{name}");
    };
    let modes = ["sync", "polling", "callback", "hybrid"].map(|name| check(&open.client, name));
    tokio::join!(futures_util::future::join_all(modes), check(&shut.client, "hybrid"));
}

/// Reads the stream `abc` from a server that sends and keeps only these of its chunks.
async fn read_faulty(live: &[usize], kept: &[usize], checksum: &str) -> Result<Vec<u8>, Error> {
    let chunk = |&sequence: &usize| {
        let data = &"abc"[sequence - 1..sequence];
        json!({"task_id": "t", "sequence": sequence, "chunk_type": "text", "data": data, "final": sequence == 3, "timestamp": ""})
    };
    let complete = json!({"task_id": "t", "total_chunks": 3, "full_content_checksum": checksum});
    let end = live.contains(&3).then(|| complete.clone());
    let events: String =
        (live.iter().map(chunk).chain(end)).map(|data| format!("data: {data}\n\n")).collect();
    let kept: Value = kept.iter().map(chunk).collect();
    let page =
        Json(json!({"success": true, "chunks": kept, "has_more": false, "complete": complete}));
    let headers =
        [("content-type", "text/event-stream"), ("location", "t"), ("synapse-transport", "sync")];
    let router =
        Router::new().route(SUBMIT, post((headers, events))).route("/v1/tasks/t/chunks", get(page));
    let server = Served::start(|_| router).await;
    let mut bytes = Vec::new();
    let chunks = client(server.url()).stream(request(json!({"type": "t", "input": 1}))).await?;
    chunks.copy_to(&mut bytes).await.map(|_| bytes)
}

const ABC: &str = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

#[tokio::test]
async fn client_refills_gaps_and_drops_repeats() {
    for live in [&[1, 3][..], &[1], &[], &[1, 1, 2, 1, 3]] {
        assert_eq!(read_faulty(live, &[1, 2, 3], ABC).await.unwrap(), b"abc");
    }
}

#[tokio::test]
async fn client_raises_4005_on_a_gap_it_cannot_refill() {
    for (live, kept) in [(&[1, 3][..], &[1, 3][..]), (&[1, 3], &[]), (&[1], &[1, 2])] {
        assert_eq!(read_faulty(live, kept, ABC).await.unwrap_err().code(), Some(4005));
    }
}

#[tokio::test]
async fn client_refuses_a_wrong_checksum() {
    let read = read_faulty(&[1, 2, 3], &[], &ABC.replace("ba", "ab")).await;
    assert!(matches!(read, Err(Error::Stream { cause: StreamError::Checksum { .. }, .. })));
}

#[tokio::test]
async fn receiver_verifies_signatures_and_drops_repeats() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    let listening = listening(&service).await;
    let transport = json!({"callback_endpoint": endpoint.url(), "progress_updates": false});
    let path = submit(&service.alice(), script(json!([]), transport.clone())).await;
    endpoint.results(1).await;
    submit(&service.bob(), script(json!([]), transport)).await;
    let posted = endpoint.results(2).await;

    let sender = Caller::new(listening.served.url(), None);
    let altered = String::from_utf8_lossy(&posted[0].body).replace("done", "dune");
    for (post, body, status) in [
        (&posted[0], altered.into(), 401),
        (&posted[1], posted[1].body.clone(), 401),
        (&posted[0], posted[0].body.clone(), 204),
        (&posted[0], posted[0].body.clone(), 204),
    ] {
        let request = sender.request(Method::POST, "/hook").headers(post.headers.clone());
        assert_eq!(sender.send(request.body(body)).await.status, status);
    }
    let handled = listening.handled.lock().unwrap();
    assert!(
        matches!(&handled[..], [Delivery { task, callback: Callback::Result(_), .. }] if path.ends_with(task))
    );
}

#[tokio::test]
async fn callback_comes_again_if_its_handler_fails() {
    let service = Service::start().await;
    let secret = service.client().secret().await.unwrap();
    let attempts = Arc::new(AtomicUsize::new(0));
    let count = attempts.clone();
    let handler = move |_| {
        let attempt = count.fetch_add(1, SeqCst);
        async move {
            assert!(attempt != 1, "the second attempt panics");
            if attempt == 0 { Err("not yet".into()) } else { Ok(()) }
        }
    };
    let receiver = |url: &str| Receiver::new(url, secret).unwrap().with_handler(handler);
    let served = Served::start(|url| receiver(url).router()).await;
    let transport = json!({"callback_endpoint": served.url(), "progress_updates": false});
    submit(&service.alice(), script(json!([]), transport)).await;
    eventually(async || (attempts.load(SeqCst) == 3).then_some(())).await;
}
