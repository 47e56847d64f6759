//! Chunks, live and recorded.

use serde_json::{Value, json};
use specloom_tests::harness::Method;
use specloom_tests::synapse::Service;

use super::{SUBMIT, each, mode, once, script, streamed, submit};

/// Of `abc`, and of nothing.
const ABC: &str = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const EMPTY: &str = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

/// Runs `steps` as a sync stream, and gives each event's `event`, `id` and `data`.
async fn frames(service: &Service, steps: Value) -> Value {
    let reply = service.alice().post(SUBMIT, streamed(script(steps, mode("sync")))).await;
    assert_eq!(reply.headers["content-type"], "text/event-stream");
    let text = reply.text();
    assert!(text.ends_with("\n\n") && !text.contains('\r'));
    let frame = |frame: &str| {
        let fields = frame.lines().filter_map(|line| line.split_once(':'));
        Value::from_iter(fields.map(|(name, value)| match name {
            "data" => (name, serde_json::from_str(value).unwrap()),
            _ => (name, json!(value.trim())),
        }))
    };
    text.split_terminator("\n\n").map(frame).collect()
}

#[tokio::test]
async fn sync_stream_frames_every_chunk_type() {
    let service = Service::start().await;
    let steps = json!([{"text": "é\n"}, {"binary": [0, 255]}, {"audio": [1]}, {"video": [2]}]);
    let frames = frames(&service, steps).await;
    let names = ["chunk", "chunk", "chunk", "chunk", "chunk", "complete"];
    assert_eq!(each(&frames, "event"), json!(names));
    assert_eq!(each(&frames, "id"), json!(["1", "2", "3", "4", "5", null]));
    let data = each(&frames, "data");
    assert_eq!(each(&data, "sequence"), json!([1, 2, 3, 4, 5, null]));
    assert_eq!(
        each(&data, "chunk_type"),
        json!(["text", "binary", "audio", "video", "text", null])
    );
    assert_eq!(each(&data, "data"), json!(["é\n", "AP8=", "AQ==", "Ag==", "", null]));
    assert_eq!(each(&data, "final"), json!([false, false, false, false, true, null]));
    let checksum = "sha256:1d792efaf8650cc54e4e05a75a0e4ca547815fc820fb6d6a534259f477400dc6";
    let complete = json!({"task_id": data[0]["task_id"], "total_chunks": 5, "full_content_checksum": checksum, "result": "done"});
    assert_eq!(data[5], complete);
}

#[tokio::test]
async fn empty_stream_is_one_final_chunk() {
    let data = each(&frames(&Service::start().await, json!([])).await, "data");
    assert_eq!(each(&data, "final"), json!([true, null]));
    assert_eq!((&data[0]["data"], &data[1]["total_chunks"]), (&json!(""), &json!(1)));
    assert_eq!(data[1]["full_content_checksum"], EMPTY);
}

#[tokio::test]
async fn failed_stream_ends_in_an_error_event() {
    let frames = frames(&Service::start().await, json!([{"text": "a"}, {"fail": "no"}])).await;
    assert_eq!(each(&frames, "event"), json!(["chunk", "error"]));
    assert_eq!(frames[1]["data"], json!({"code": 500, "message": "no"}));
}

#[tokio::test]
async fn chunks_are_recorded_without_streaming() {
    let service = Service::start().await;
    let alice = service.alice();
    let steps = json!([{"text": "a"}, {"progress": [1, ""]}, "wait", {"binary": b"bc"}]);
    let path = submit(&alice, script(steps, mode("polling"))).await;
    let after = async |since: u64| alice.get(&format!("{path}/chunks?since={since}")).await.ok();

    once(&alice, &path, "progress", 1).await;
    let early = after(0).await;
    assert_eq!(each(&early["chunks"], "data"), json!(["a"]));
    assert_eq!((&early["has_more"], early.get("complete")), (&json!(false), None));

    service.proceed();
    once(&alice, &path, "status", "completed").await;
    for (since, sequences) in
        [(0, json!([1, 2, 3])), (1, json!([2, 3])), (2, json!([3])), (9, json!([]))]
    {
        let page = after(since).await;
        assert_eq!(each(&page["chunks"], "sequence"), sequences);
        assert_eq!(page["complete"]["full_content_checksum"], ABC);
    }
}

#[tokio::test]
async fn dropped_stream_can_be_fetched_to_its_end() {
    let service = Service::start().await;
    let alice = service.alice();
    let body = streamed(script(json!([{"text": "a"}, "wait", {"text": "bc"}]), mode("sync")));
    let mut reply = alice.request(Method::POST, SUBMIT).json(&body).send().await.unwrap();
    let path = format!("/v1/tasks/{}", reply.headers()["location"].to_str().unwrap());
    assert!(reply.chunk().await.unwrap().is_some());
    drop(reply);

    service.proceed();
    once(&alice, &path, "status", "completed").await;
    let rest = alice.get(&format!("{path}/chunks?since=1")).await.ok();
    assert_eq!(each(&rest["chunks"], "data"), json!(["bc", ""]));
    assert_eq!(rest["complete"]["full_content_checksum"], ABC);
}
