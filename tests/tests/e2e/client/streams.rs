//! Streams from servers and networks that misbehave.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use specloom_runtime::uhp::client::{ClientError, TaskStream};

use super::script::{Reply, Script, events, response};
use super::task;

async fn all(stream: Result<TaskStream, ClientError>) -> Vec<Value> {
    let events = stream.unwrap().map_ok(|event| serde_json::to_value(event).unwrap());
    events.try_collect().await.unwrap()
}

fn numbers(events: &[Value]) -> Vec<u64> {
    events.iter().map(|event| event["sequence_number"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn client_resumes_a_dropped_stream() {
    let events = events();
    // More drops than retries, with progress between them. The third server replays everything.
    let parts = [&events[..2], &events[2..3], &events[..4], &events[4..]];
    let script = Script::serve(json!({}), parts.map(Reply::events)).await;
    assert_eq!(numbers(&all(script.client().stream(task("hi")).await).await), [0, 1, 2, 3, 4]);
    assert_eq!(script.requests()[1], "GET /v1/responses/resp_1?stream=true&starting_after=1");
    assert_eq!(script.header("last-event-id"), ["", "1", "2", "3"]);
}

#[tokio::test]
async fn gap_half_event_and_silence_each_reopen_the_stream() {
    let events = events();
    let half = format!("data: {}\n\ndata: {{\"type\":\"resp", events[0]);
    for broken in [
        Reply::events(&[events[0].clone(), events[2].clone()]),
        Reply::raw(200, "content-type: text/event-stream", &half),
        Reply::events(&events[..1]).then_silence(),
    ] {
        let script = Script::serve(json!({}), [broken, Reply::events(&events[1..])]).await;
        let client = script.client().with_silence_limit(Duration::from_secs(3));
        assert_eq!(numbers(&all(client.stream(task("hi")).await).await), [0, 1, 2, 3, 4]);
    }
}

#[tokio::test]
async fn stream_lost_before_its_first_event_is_found_by_its_key() {
    let script =
        Script::serve(json!({"idempotency": true}), [Reply::events(&[]), Reply::events(&events())])
            .await;
    assert_eq!(all(script.client().stream(task("hi")).await).await.len(), 5);
    let keys = script.header("idempotency-key");
    assert_eq!(keys[0], keys[1]);
}

#[tokio::test]
async fn server_that_cannot_replay_is_polled_to_the_end() {
    let stored = [response("running", "a"), response("cancelled", "ab")].map(Reply::json);
    let replies = [[Reply::events(&events()[..3])].as_slice(), &stored, &stored[1..]].concat();
    let script = Script::serve(json!({}), replies).await;
    let seen = all(script.client().stream(task("hi")).await).await;
    assert_eq!(numbers(&seen), [0, 1, 2, 3]);
    assert_eq!(
        (&seen[3]["type"], &seen[3]["response"]["status"]),
        (&json!("response.failed"), &json!("cancelled"))
    );

    let seen = all(script.client().follow("resp_1").await).await;
    assert_eq!((numbers(&seen), &seen[0]["type"]), (vec![0, 1], &json!("response.created")));
}

#[tokio::test]
async fn stream_that_never_advances_ends_with_an_error() {
    let script = Script::serve(json!({}), vec![Reply::events(&events()[..1]); 5]).await;
    let seen: Vec<_> = script.client().stream(task("hi")).await.unwrap().collect().await;
    assert!(matches!(seen[..], [Ok(_), Err(ClientError::Lost(_))]), "{seen:?}");
    assert_eq!(script.requests().len(), 3);
}

#[tokio::test]
async fn malformed_event_is_reported_and_not_retried() {
    let bad = json!({"type": "response.output_text.delta", "sequence_number": 1});
    let script = Script::serve(json!({}), [Reply::events(&[events()[0].clone(), bad])]).await;
    let error = script.client().stream(task("hi")).await.unwrap().finish().await.unwrap_err();
    assert!(error.to_string().contains("delta"), "{error}");
    assert_eq!(script.requests().len(), 1);
}
