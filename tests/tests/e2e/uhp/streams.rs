//! Event streams.

use serde_json::{Value, json};
use specloom_runtime::uhp::{Fold, StreamEvent};
use specloom_tests::harness::{Caller, EventReader, Method, Reply, TestServer};

use super::{column, doer, finished, hanging, path, text};

const WORK: &str =
    "think hm\nsay a\nsay \"b\"\ncall t {}\ncall t {}\nnotice careful\nwrite f.txt x\nsay c";

/// As the `openai` client asks: it always says that it accepts JSON.
async fn streamed(caller: &Caller, input: &str) -> Reply {
    let request =
        caller.request(Method::POST, "/v1/responses").header("accept", "application/json");
    caller.send(request.json(&json!({"input": input, "stream": true}))).await
}

async fn follow(caller: &Caller, response: &Value) -> EventReader {
    caller.open(caller.request(Method::GET, &format!("{}?stream=true", path(response)))).await
}

#[tokio::test]
async fn items_open_empty_and_build_the_final_output() {
    let server = doer("").await;
    let events = streamed(&server.alice(), WORK).await.events();
    let last = &events.last().unwrap()["response"];
    assert_eq!(events[0]["response"]["output"], json!([]));
    let mut fold = Fold::new();
    for event in &events[..events.len() - 1] {
        fold.push(&serde_json::from_value::<StreamEvent>(event.clone()).unwrap()).unwrap();
        match event["type"].as_str().unwrap() {
            "response.output_item.added" => assert!(event["item"]["content"][0].is_null()),
            "response.content_part.added" => assert_eq!(event["part"]["text"], ""),
            "response.output_text.delta" => {
                let item = &last["output"][event["output_index"].as_u64().unwrap() as usize];
                assert_eq!((&event["item_id"], &event["content_index"]), (&item["id"], &json!(0)));
            }
            _ => {}
        }
    }
    assert_eq!(json!(fold.response().unwrap().output), last["output"]);
    assert_eq!(
        column(&last["output"], "call_id"),
        json!([null, null, "call", "call", "call~2", "call~2", null])
    );
    assert_eq!(text(last), "a\"b\"c");
}

#[tokio::test]
async fn blocking_streamed_and_background_tasks_give_the_same_output() {
    let server = doer("").await;
    let alice = server.alice();
    let started = alice.run(json!({"input": WORK, "background": true})).await;
    assert_eq!(started["status"], "in_progress");
    let responses = [
        alice.run(json!({"input": WORK})).await,
        streamed(&alice, WORK).await.events().pop().unwrap()["response"].take(),
        finished(&alice, &started).await,
    ];
    let ids = regex::Regex::new("[0-9a-f]{32}").unwrap();
    let [blocking, streamed, background] =
        responses.map(|it| ids.replace_all(&it["output"].to_string(), "").into_owned());
    assert_eq!([&streamed, &background], [&blocking; 2]);
}

#[tokio::test]
async fn error_event_is_flat_and_the_task_goes_on() {
    let server = doer("").await;
    let events = streamed(&server.alice(), "notice careful").await.events();
    let error = json!({"type": "error", "sequence_number": 2, "code": "specloom_notice", "message": "careful", "param": null});
    assert_eq!(events[2], error);
    assert_eq!(events[3]["response"]["metadata"]["notices"], json!(["careful"]));
}

#[tokio::test]
async fn stream_has_no_blank_line_but_after_an_event() {
    let server = TestServer::start(
        "keep_alive_seconds = 1\n[[harnesses]]\nid = 'a'\nkind = 'scripted'\ndelay_ms = 2500",
    )
    .await;
    let reply = streamed(&server.alice(), "hi").await;
    assert_eq!(reply.headers["cache-control"], "no-cache");
    let body = reply.text();
    assert!(
        body.contains("\n: keep-alive\n") && !body.contains('\r') && !body.contains("retry:"),
        "{body}"
    );
    for block in body.strip_suffix("\n\n").unwrap().split("\n\n") {
        assert!(block.lines().last().unwrap().starts_with("data: {"), "{block}");
    }
}

#[tokio::test]
async fn replay_starts_after_any_event() {
    let server = doer("").await;
    let alice = server.alice();
    let events = streamed(&alice, WORK).await.events();
    let replay = format!("{}?stream=true", path(&events[0]["response"]));
    assert_eq!(alice.get(&replay).await.events(), events);
    for seen in 0..events.len() {
        let rest = &events[seen + 1..];
        assert_eq!(alice.get(&format!("{replay}&starting_after={seen}")).await.events(), rest);
        let request = alice.request(Method::GET, &replay).header("last-event-id", seen);
        assert_eq!(alice.send(request).await.events(), rest);
    }
}

#[tokio::test]
async fn cancelled_stream_ends_with_response_failed() {
    let server = doer("").await;
    let alice = server.alice();
    let running = hanging(&alice).await;
    let events = follow(&alice, &running).await;
    alice.post_empty(&format!("{}/cancel", path(&running))).await.ok();
    let last = events.rest().await.pop().unwrap();
    assert_eq!(
        (&last["type"], &last["response"]["status"]),
        (&json!("response.failed"), &json!("cancelled"))
    );
}

#[tokio::test]
async fn dropped_or_stalled_reader_does_not_hold_up_the_task() {
    // Far more than the buffers of a socket hold.
    let reply = "x".repeat(4000);
    let server = TestServer::start(&format!(
        "[[harnesses]]\nid = 'a'\nkind = 'scripted'\nreply = '{reply}'\nrepeat = 2000"
    ))
    .await;
    let alice = server.alice();
    for stalled in [true, false] {
        let request = alice
            .request(Method::POST, "/v1/responses")
            .json(&json!({"input": "hi", "stream": true}));
        let mut events = alice.open(request).await;
        let started = events.next().await.unwrap()["response"].take();
        let _reader = stalled.then_some(events);
        let session = super::session(&started);
        specloom_tests::harness::eventually(async || {
            (alice.get(&session).await.ok()["status"] == "completed").then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn harness_feed_shows_only_the_callers_tasks() {
    let server = doer("").await;
    let alice = server.alice();
    let mut feed = alice.open(alice.request(Method::GET, "/v1/harnesses/chrn_doer/events")).await;
    server.bob().run(json!({"input": "say of bob"})).await;
    let response = alice.run(json!({"input": "say of alice"})).await;
    let delta = feed.until("response.output_text.delta").await;
    assert_eq!((&delta["delta"], &delta["response_id"]), (&json!("of alice"), &response["id"]));
    assert_eq!(feed.until("response.completed").await["response"], response);
}
