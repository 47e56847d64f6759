//! Status, the list and events.

use jiff::Timestamp;
use serde_json::{Value, json};
use specloom_tests::harness::Method;
use specloom_tests::synapse::Service;

use super::{each, mode, once, script, story, submit};

fn time(text: &Value) -> Timestamp {
    let text = text.as_str().unwrap();
    assert!(text.ends_with('Z'), "{text}");
    text.parse().unwrap()
}

#[tokio::test]
async fn status_reports_progress_message_and_eta() {
    let service = Service::start().await;
    let alice = service.alice();
    let steps =
        json!([{"sleep": 20}, {"progress": [25, "a quarter"]}, "wait", {"eta": [50, 600]}, "wait"]);
    let path = submit(&alice, script(steps, mode("polling"))).await;

    let task = once(&alice, &path, "progress", 25).await;
    assert_eq!([&task["status"], &task["message"]], ["running", "a quarter"]);
    assert!(time(&task["created_at"]) < time(&task["updated_at"]));
    assert!(time(&task["created_at"]) < time(&task["eta"]));

    service.proceed();
    let task = once(&alice, &path, "progress", 50).await;
    let left = time(&task["eta"]).duration_since(time(&task["created_at"]));
    assert!((600..720).contains(&left.as_secs()), "{task}");

    service.proceed();
    let task = once(&alice, &path, "status", "completed").await;
    assert_eq!((&task["progress"], task.get("eta")), (&json!(100), None));
}

#[tokio::test]
async fn unchanged_task_is_304() {
    let service = Service::start().await;
    let alice = service.alice();
    let steps = json!([{"progress": [1, ""]}, "wait", {"progress": [2, ""]}, "wait"]);
    let path = submit(&alice, script(steps, mode("polling"))).await;
    let ask = async |known: &str| {
        let request = alice.request(Method::GET, &path).header("if-none-match", known);
        alice.send(request).await
    };
    let task = once(&alice, &path, "progress", 1).await;
    let etag = task["etag"].as_str().unwrap();
    for known in [etag, &format!("\"other\", W/{etag}"), "*"] {
        let reply = ask(known).await;
        assert_eq!((reply.status, reply.bytes.len()), (304, 0));
        assert_eq!(reply.headers["etag"], etag);
    }
    // This report is too soon for an event, and changes the tag all the same.
    service.proceed();
    once(&alice, &path, "progress", 2).await;
    let changed = ask(etag).await;
    assert_eq!(changed.status, 200);
    assert_eq!(changed.headers["etag"], changed.json["task"]["etag"].as_str().unwrap());
}

#[tokio::test]
async fn list_pages_and_filters() {
    let service = Service::start().await;
    let alice = service.alice();
    for input in 0..5 {
        submit(&alice, json!({"type": "echo", "input": input, "transport": mode("sync")})).await;
    }
    submit(&alice, script(json!([{"fail": "no"}]), mode("sync"))).await;
    for (query, results, numbers, has_more) in [
        ("", json!([null, 4, 3, 2, 1, 0]), [6, 20, 0], false),
        ("limit=2&offset=1", json!([4, 3]), [6, 2, 1], true),
        ("status=completed&limit=2&offset=3", json!([1, 0]), [5, 2, 3], false),
        ("status=failed", json!([null]), [1, 20, 0], false),
        ("status=running", json!([]), [0, 20, 0], false),
        ("offset=9", json!([]), [6, 20, 9], false),
    ] {
        let page = alice.get(&format!("/v1/tasks?{query}")).await.ok();
        assert_eq!(each(&page["tasks"], "result"), results, "{query}");
        assert_eq!([&page["total"], &page["limit"], &page["offset"]], numbers, "{query}");
        assert_eq!([&page["success"], &page["has_more"]], [true, has_more], "{query}");
    }
}

#[tokio::test]
async fn events_tell_the_story_of_a_task() {
    let service = Service::start().await;
    let alice = service.alice();
    let running = json!(["status_update", {"status": "running"}]);
    let steps = json!([{"progress": [10, "warm"]}, {"text": "no event"}, {"log": "hello"}]);
    let path = submit(&alice, script(steps, mode("sync"))).await;
    let expected = [
        running.clone(),
        json!(["progress", {"progress": 10, "message": "warm"}]),
        json!(["log", {"text": "hello"}]),
        json!(["status_update", {"status": "completed"}]),
        json!(["complete", {"result": "done"}]),
    ];
    assert_eq!(story(&alice, &path).await, expected);

    let path = submit(&alice, script(json!([{"fail": "no luck"}]), mode("sync"))).await;
    let error = json!({"code": 500, "message": "no luck"});
    let failed = json!(["status_update", {"status": "failed", "reason": "no luck"}]);
    assert_eq!(story(&alice, &path).await, [running, failed, json!(["error", error])]);
    assert_eq!(alice.get(&path).await.ok()["task"]["error"], error);
}

#[tokio::test]
async fn progress_events_obey_the_preferences() {
    let service = Service::start().await;
    let alice = service.alice();
    let steps = json!([{"progress": [1, ""]}, {"progress": [2, ""]}, {"sleep": 1100}, {"progress": [3, ""]}]);
    let check = async |key: &str, value: Value, expected: &[i64]| {
        let transport = json!({"preferred": "sync", key: value});
        let story = story(&alice, &submit(&alice, script(steps.clone(), transport)).await).await;
        let told: Vec<_> = story.iter().filter_map(|it| it[1]["progress"].as_i64()).collect();
        assert_eq!(told, expected, "{key}");
    };
    tokio::join!(
        check("progress_interval", json!(1), &[1, 3]),
        check("progress_interval", json!(0), &[1]),
        check("progress_updates", json!(false), &[]),
    );
}

#[tokio::test]
async fn cursor_resumes_after_catching_up() {
    let service = Service::start().await;
    let alice = service.alice();
    let steps = json!([{"progress": [1, ""]}, "wait", {"log": "later"}]);
    let path = submit(&alice, script(steps, mode("polling"))).await;
    let after = async |since: &Value| {
        let query = format!("{path}/events?since={}", since.as_str().unwrap());
        let page = alice.get(&query).await.ok();
        assert_eq!((&page["since"], &page["has_more"]), (since, &json!(false)));
        page
    };
    once(&alice, &path, "progress", 1).await;
    let first = after(&json!("")).await;
    assert_eq!(each(&first["events"], "type"), json!(["status_update", "progress"]));
    time(&first["events"][0]["timestamp"]);
    let idle = after(&first["next_cursor"]).await;
    assert_eq!(idle["events"], json!([]));

    service.proceed();
    once(&alice, &path, "status", "completed").await;
    let rest = after(&idle["next_cursor"]).await;
    assert_eq!(each(&rest["events"], "type"), json!(["log", "status_update", "complete"]));
    let last = after(&rest["events"][1]["id"]).await;
    assert_eq!(each(&last["events"], "type"), json!(["complete"]));
    assert_eq!(after(&rest["next_cursor"]).await["events"], json!([]));
}

#[tokio::test]
async fn long_log_comes_in_pages() {
    let service = Service::start().await;
    let alice = service.alice();
    let lines: Vec<_> = (0..20_000).map(|line| json!({"log": line.to_string()})).collect();
    let path = submit(&alice, script(json!(lines), mode("sync"))).await;
    let (mut since, mut read, mut pages) = (String::new(), Vec::new(), 0);
    loop {
        let page = alice.get(&format!("{path}/events?since={since}")).await.ok();
        let events = page["events"].as_array().unwrap().iter();
        let logs = events.filter(|event| event["type"] == "log");
        read.extend(logs.map(|event| json!({"log": event["data"]["text"]})));
        (since, pages) = (page["next_cursor"].as_str().unwrap().into(), pages + 1);
        if page["has_more"] == false {
            break;
        }
    }
    assert!(pages > 1 && read == lines, "{pages} pages, {} lines", read.len());
}
