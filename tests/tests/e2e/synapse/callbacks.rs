//! The outbox.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, eventually};
use specloom_tests::synapse::{Endpoint, Posted, Recovery, Service, each_result_arrives_once};
use standardwebhooks::Webhook;
use tokio::net::TcpSocket;

use super::{once, script, story, streamed, submit};

fn results_only(url: &str) -> Value {
    json!({"callback_endpoint": url, "progress_updates": false})
}

fn kinds(posted: &[Posted]) -> Vec<&str> {
    posted.iter().map(Posted::kind).collect()
}

async fn verifier(caller: &Caller) -> Webhook {
    let reply = caller.get("/v1/callbacks/secret").await.ok();
    Webhook::new(reply["secret"].as_str().unwrap()).unwrap()
}

/// The message of the task's 4001, once it has one.
async fn given_up(caller: &Caller, path: &str) -> String {
    let last = async || story(caller, path).await.pop();
    let event = eventually(async || last().await.filter(|event| event[1]["code"] == 4001)).await;
    assert_eq!(event[0], "error");
    event[1]["message"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn callbacks_arrive_signed_and_in_order() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    let alice = service.alice();
    let steps = json!([{"progress": [5, ""]}, {"text": "not sent"}, "wait", {"log": "l"}]);
    let path = submit(&alice, script(steps, json!({"callback_endpoint": endpoint.url()}))).await;
    eventually(async || (endpoint.posted().len() == 2).then_some(())).await;
    service.proceed();

    let posted = endpoint.results(1).await;
    assert_eq!(kinds(&posted), ["event", "event", "event", "result"]);
    let bodies: Vec<_> = posted.iter().map(Posted::json).collect();
    let events = alice.get(&format!("{path}/events")).await.ok();
    assert_eq!(bodies[..3], events["events"].as_array().unwrap()[..3]);
    assert_eq!(bodies[3], alice.get(&path).await.ok());
    let (hers, his) = (verifier(&alice).await, verifier(&service.bob()).await);
    for post in &posted {
        hers.verify(&post.body, &post.headers).unwrap();
        his.verify(&post.body, &post.headers).unwrap_err();
        assert!(path.ends_with(post.header("synapse-task")));
    }
    let ids: HashSet<_> = posted.iter().map(|it| it.header("webhook-id")).collect();
    assert_eq!(ids.len(), 4);
}

#[tokio::test]
async fn retries_keep_their_webhook_id() {
    let service = Service::start().await;
    let endpoint = Endpoint::answering(|number| Some([500, 404, 204][number % 3])).await;
    let transport = json!({"callback_endpoint": endpoint.url()});
    submit(&service.alice(), script(json!([{"log": "l"}]), transport)).await;
    let posted = endpoint.results(3).await;
    let attempts = posted.chunk_by(|a, b| a.header("webhook-id") == b.header("webhook-id"));
    let attempts: Vec<_> =
        attempts.map(|all| (all[0].kind(), all.len(), all[0].body == all[2].body)).collect();
    assert_eq!(attempts, [("event", 3, true), ("event", 3, true), ("result", 3, true)]);
}

#[tokio::test]
async fn hybrid_streams_chunks_by_callback() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    let mut transport = results_only(endpoint.url());
    transport["fallback"] = "polling".into();
    let steps = json!([{"text": "a"}, "wait", {"audio": [1]}]);
    let path = submit(&service.alice(), streamed(script(steps, transport))).await;
    eventually(async || endpoint.posted().pop()).await;
    service.proceed();

    let posted = endpoint.results(1).await;
    assert_eq!(kinds(&posted), ["chunk", "chunk", "chunk", "complete", "result"]);
    let bodies: Vec<_> = posted.iter().map(Posted::json).collect();
    let record = service.alice().get(&format!("{path}/chunks")).await.ok();
    assert_eq!((json!(bodies[..3]), &bodies[3]), (record["chunks"].clone(), &record["complete"]));
}

#[tokio::test]
async fn failed_and_cancelled_tasks_call_back() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    let alice = service.alice();
    submit(&alice, script(json!([{"fail": "no"}]), results_only(endpoint.url()))).await;
    assert_eq!(endpoint.results(1).await[0].json()["task"]["error"]["message"], "no");
    let path = submit(&alice, script(json!(["wait"]), results_only(endpoint.url()))).await;
    alice.post_empty(&format!("{path}/cancel")).await.ok();
    assert_eq!(endpoint.results(2).await[1].json()["task"]["status"], "cancelled");
}

#[tokio::test]
async fn spent_retries_record_4001_and_leave_the_result() {
    let service = Service::with(|_, callbacks| callbacks.retries.truncate(2)).await;
    let (alice, endpoint) = (service.alice(), Endpoint::answering(|_| Some(500)).await);
    let path = submit(&alice, script(json!([]), results_only(endpoint.url()))).await;
    assert!(given_up(&alice, &path).await.contains("answered 500"));
    assert_eq!(endpoint.posted().len(), 3);
    assert_eq!(once(&alice, &path, "status", "completed").await["result"], "done");

    let page = alice.get(&format!("{path}/events")).await.ok();
    let after = format!("{path}/events?since={}", page["next_cursor"].as_str().unwrap());
    assert_eq!(alice.get(&after).await.ok()["events"], json!([]));
}

#[tokio::test]
async fn result_is_sent_even_if_an_event_was_given_up() {
    let service = Service::with(|_, callbacks| callbacks.retries.clear()).await;
    let endpoint = Endpoint::answering(|number| Some(if number == 0 { 500 } else { 200 })).await;
    let transport = json!({"callback_endpoint": endpoint.url()});
    let path = submit(&service.alice(), script(json!([{"log": "l"}]), transport)).await;
    assert_eq!(kinds(&endpoint.results(1).await), ["event", "result"]);
    given_up(&service.alice(), &path).await;
}

#[tokio::test]
async fn redirect_and_refused_connection_are_failures() {
    let service = Service::with(|_, callbacks| callbacks.retries.clear()).await;
    let (alice, moved) = (service.alice(), Endpoint::answering(|_| Some(307)).await);
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed_url = format!("http://{}", closed.local_addr().unwrap());
    for (url, reason) in [(moved.url(), "answered 307"), (&closed_url, "could not be reached")] {
        let path = submit(&alice, script(json!([]), results_only(url))).await;
        assert!(given_up(&alice, &path).await.contains(reason));
    }
    assert_eq!(moved.posted().len(), 1);
}

#[tokio::test]
async fn silent_endpoint_times_out() {
    let service = Service::with(|_, callbacks| {
        (callbacks.retries, callbacks.timeout) = (Vec::new(), Duration::from_millis(50));
    })
    .await;
    let silent = Endpoint::answering(|_| None).await;
    let path = submit(&service.alice(), script(json!([]), results_only(silent.url()))).await;
    assert!(given_up(&service.alice(), &path).await.contains("in time"));
}

#[tokio::test]
async fn slow_endpoint_delays_no_other() {
    let service = Service::start().await;
    let (silent, quick) = (Endpoint::answering(|_| None).await, Endpoint::start().await);
    let alice = service.alice();
    let stuck = (0..100).map(|_| submit(&alice, script(json!([]), results_only(silent.url()))));
    futures_util::future::join_all(stuck).await;
    silent.results(32).await;
    submit(&alice, script(json!([]), results_only(quick.url()))).await;
    quick.results(1).await;
    assert_eq!(silent.posted().len(), 32);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_of_1000_results_arrives_once_across_faults_and_a_kill() {
    each_result_arrives_once(Recovery::Restart).await;
}
