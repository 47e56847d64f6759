//! Submitting and cancelling.

use serde_json::{Value, json};
use specloom_runtime::net::AddressRules;
use specloom_tests::harness::{Caller, Method};
use specloom_tests::synapse::{Endpoint, Service};

use super::{SUBMIT, check_refusal, mode, once, script, story, streamed, submit, total};

#[tokio::test]
async fn submit_runs_a_function_on_its_input() {
    let service = Service::start().await;
    for input in [json!({"b": [1, null], "a": "\u{0}灵隙"}), json!(u64::MAX), Value::Null] {
        let body = json!({"type": "echo", "input": input, "transport": mode("sync")});
        let reply = service.alice().post(SUBMIT, body).await.ok();
        let task = &reply["task"];
        assert_eq!(reply["success"], true);
        assert_eq!([&task["type"], &task["status"]], ["echo", "completed"]);
        assert_eq!((task.get("result"), &task["progress"]), (Some(&input), &json!(100)));
    }
}

#[tokio::test]
async fn submit_answers_with_the_mode_in_force() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    let url = endpoint.url();
    for (transport, expected) in [
        (Value::Null, "polling"),
        (json!({"preferred": "polling", "callback_endpoint": "unused"}), "polling"),
        (json!({"preferred": "sync"}), "sync"),
        (json!({"callback_endpoint": url}), "callback"),
        (json!({"callback_endpoint": url, "fallback": "sync"}), "callback"),
        (json!({"callback_endpoint": url, "fallback": "polling"}), "hybrid"),
        (json!({"callback_endpoint": url, "preferred": "hybrid"}), "hybrid"),
        (json!({"preferred": "callback", "fallback": "polling"}), "polling"),
        (json!({"preferred": "hybrid", "fallback": "sync", "callback_endpoint": ""}), "sync"),
    ] {
        let mut body = json!({"type": "echo", "input": 1});
        if !transport.is_null() {
            body["transport"] = transport;
        }
        let reply = service.alice().post(SUBMIT, body.clone()).await;
        assert_eq!(reply.headers["synapse-transport"], expected, "{body}");
        assert_eq!(reply.status, if expected == "sync" { 200 } else { 202 });
        assert_eq!(reply.headers["location"], reply.json["task"]["id"].as_str().unwrap());
    }
    endpoint.results(4).await;
}

#[tokio::test]
async fn repeated_idempotency_key_gives_the_first_task() {
    let service = Service::start().await;
    let (alice, bob) = (service.alice(), service.bob());
    let send = async |caller: &Caller, body: Value| {
        let request = caller.request(Method::POST, SUBMIT).json(&body);
        caller.send(request.header("idempotency-key", "k")).await
    };
    let first = send(&alice, json!({"type": "echo", "input": {"a": 1, "b": 2}})).await;
    let again = send(&alice, json!({"input": {"b": 2, "a": 1}, "type": "echo"})).await;
    assert_eq!((again.status, &again.json["task"]["id"]), (202, &first.json["task"]["id"]));
    let other = json!({"type": "echo", "input": 2});
    check_refusal(&send(&alice, other.clone()).await, 409, 409, "Idempotency-Key");
    assert_eq!(send(&bob, other).await.status, 202);
    assert_eq!(total(&alice).await, 1);
}

#[tokio::test]
async fn bad_input_names_the_field_and_creates_no_task() {
    let service = Service::start().await;
    let alice = service.alice();
    let with = |transport| json!({"type": "echo", "input": 1, "transport": transport});
    let deep = (0..110).fold(json!(1), |inner, _| json!([inner]));
    for (body, code, field) in [
        (json!({"input": 1}), 400, "`type`"),
        (json!({"type": "", "input": 1}), 400, "`type`"),
        (json!({"type": 7, "input": 1}), 400, "`type`"),
        (json!({"type": "echo"}), 400, "`input`"),
        (json!({"type": "echo", "input": deep}), 400, "`input`"),
        (json!({"type": "script", "input": [{"log": 1}]}), 400, "`input[0].log`"),
        (json!({"type": "echo", "input": 1, "stream": "yes"}), 400, "`stream`"),
        (with(json!("sync")), 400, "`transport`"),
        (
            with(json!({"preferred": "sync", "polling_interval": -1})),
            400,
            "transport.polling_interval",
        ),
        (
            with(json!({"preferred": "sync", "progress_interval": -1})),
            400,
            "transport.progress_interval",
        ),
        (with(json!({"polling_interval": "5"})), 400, "transport.polling_interval"),
        (with(json!({"preferred": "pigeon", "fallback": "sync"})), 4004, "transport.preferred"),
        (with(json!({"preferred": "sync", "fallback": "pigeon"})), 4004, "transport.fallback"),
    ] {
        check_refusal(&alice.post(SUBMIT, body).await, 400, code, field);
    }
    for (query, field) in [
        ("?limit=0", "limit"),
        ("?limit=many", "limit"),
        ("?offset=-1", "offset"),
        ("?status=done", "status"),
        ("/x/events?since=yesterday", "since"),
        ("/x/chunks?since=-1", "since"),
    ] {
        check_refusal(&alice.get(&format!("/v1/tasks{query}")).await, 400, 400, field);
    }
    assert_eq!(total(&alice).await, 0);
}

#[tokio::test]
async fn unusable_endpoint_is_4003_and_nothing_runs() {
    let service = Service::with(|_, callbacks| callbacks.allow = AddressRules::default()).await;
    let (alice, endpoint) = (service.alice(), Endpoint::start().await);
    let ours = endpoint.url();
    for url in [
        "",
        "/relative",
        &ours.replace("http", "ftp"),
        ours,
        &ours.replace("127.0.0.1", "localhost"),
        &ours.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
        &format!("{ours}/{}", "long".repeat(1000)),
    ] {
        for preferred in ["callback", "hybrid"] {
            let transport = json!({"preferred": preferred, "callback_endpoint": url});
            let reply = alice.post(SUBMIT, script(json!([]), transport)).await;
            check_refusal(&reply, 400, 4003, "transport.callback_endpoint");
        }
    }
    assert_eq!(total(&alice).await, 0);
    assert!(endpoint.posted().is_empty());
}

#[tokio::test]
async fn streaming_needs_sync_or_hybrid() {
    let (service, endpoint) = (Service::start().await, Endpoint::start().await);
    for preferred in ["callback", "polling"] {
        let transport = json!({"preferred": preferred, "callback_endpoint": endpoint.url()});
        let body = streamed(script(json!([]), transport));
        check_refusal(&service.alice().post(SUBMIT, body).await, 400, 4004, "`stream`");
    }
}

#[tokio::test]
async fn other_errors_use_their_http_status() {
    let service = Service::with(|options, _| options.limits.tasks_per_principal = 1).await;
    let alice = service.alice();
    let stranger = Caller::new(service.url(), Some("wrong")).get("/v1/tasks").await;
    check_refusal(&stranger, 401, 401, "token");
    check_refusal(&alice.get("/v1/tasks/task_0").await, 404, 404, "`id`");
    let unknown = json!({"type": "nothing", "input": 1});
    check_refusal(&alice.post(SUBMIT, unknown).await, 404, 404, "`type`");
    check_refusal(&alice.delete("/v1/tasks").await, 405, 405, "method");
    let text = alice.request(Method::POST, SUBMIT).header("content-type", "text/plain");
    check_refusal(&alice.send(text.body("{}")).await, 415, 415, "application/json");

    let body = script(json!(["wait"]), mode("polling"));
    submit(&alice, body.clone()).await;
    let busy = alice.post(SUBMIT, body).await;
    check_refusal(&busy, 429, 429, "unfinished");
    assert!(busy.headers.contains_key("retry-after"));
}

#[tokio::test]
async fn another_principal_sees_nothing() {
    let service = Service::start().await;
    let (alice, bob) = (service.alice(), service.bob());
    let path = submit(&alice, script(json!(["wait"]), mode("polling"))).await;
    for part in ["", "/events", "/chunks"] {
        check_refusal(&bob.get(&format!("{path}{part}")).await, 404, 404, "`id`");
    }
    check_refusal(&bob.post_empty(&format!("{path}/cancel")).await, 404, 404, "`id`");
    assert_eq!(total(&bob).await, 0);
    service.proceed();
    once(&alice, &path, "status", "completed").await;
}

#[tokio::test]
async fn cancel_ends_a_running_task() {
    let service = Service::start().await;
    let alice = service.alice();
    let path = submit(&alice, script(json!(["wait"]), mode("polling"))).await;
    once(&alice, &path, "status", "running").await;
    alice.post_empty(&format!("{path}/cancel")).await.ok();
    let task = once(&alice, &path, "status", "cancelled").await;
    assert_eq!((task.get("result"), task.get("error")), (None, None));

    let done = submit(&alice, script(json!([]), mode("sync"))).await;
    let late = alice.post_empty(&format!("{done}/cancel")).await.ok();
    assert_eq!(late["task"]["status"], "completed");
}

#[tokio::test]
async fn cancel_ends_a_pending_task() {
    let service = Service::with(|options, _| options.limits.running_tasks = 1).await;
    let alice = service.alice();
    let first = submit(&alice, script(json!(["wait"]), mode("polling"))).await;
    once(&alice, &first, "status", "running").await;
    let path = submit(&alice, script(json!([]), mode("polling"))).await;
    assert_eq!(alice.get(&path).await.ok()["task"]["status"], "pending");
    alice.post_empty(&format!("{path}/cancel")).await.ok();
    once(&alice, &path, "status", "cancelled").await;
    assert_eq!(story(&alice, &path).await, [json!(["status_update", {"status": "cancelled"}])]);
}

#[tokio::test]
async fn panic_fails_the_task_and_nothing_else() {
    let service = Service::start().await;
    let body = script(json!(["panic"]), mode("sync"));
    let task = &service.alice().post(SUBMIT, body).await.ok()["task"];
    assert_eq!((&task["status"], &task["error"]["code"]), (&json!("failed"), &json!(500)));
    submit(&service.alice(), script(json!([]), mode("sync"))).await;
}
