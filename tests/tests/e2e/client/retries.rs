//! Versions, and which requests are sent again.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use specloom_generated::uhp::operations::CreateResponseParams;
use specloom_runtime::uhp::ErrorCode;
use specloom_runtime::uhp::client::{Api, Client, ClientError};

use super::script::{Reply, Script, response};
use super::task;

fn harnesses() -> Reply {
    Reply::json(json!({"harnesses": []}))
}

fn done() -> Reply {
    Reply::json(response("completed", "ok"))
}

fn bad_gateway() -> Reply {
    Reply::raw(502, "content-type: text/html", "<h1>Bad Gateway</h1>")
}

fn speaks_only(versions: &[&str]) -> Reply {
    Reply::refusal(400, "unsupported_protocol_version", 0, json!({"supported": versions}))
}

#[tokio::test]
async fn client_negotiates_the_version() {
    let refusal = speaks_only(&["2026-08-11", "2026-09-12", "2031-01-01"]);
    let script = Script::serve(json!({}), [refusal, done(), harnesses()]).await;
    let client = script.client().with_retries(0);
    client.run(task("hi")).await.unwrap();
    client.clone().call(Api::list_harnesses).await.unwrap();
    assert_eq!(script.header("uhp-version"), ["2026-10-19", "2026-09-12", "2026-09-12"]);
    assert_eq!(script.header("authorization"), ["Bearer secret"; 3]);
    assert!(!format!("{client:?}").contains("secret"));
}

#[tokio::test]
async fn negotiation_ends_when_no_version_is_shared() {
    for replies in [vec![speaks_only(&["2031-01-01"])], vec![speaks_only(&["2026-10-19"]); 2]] {
        let script = Script::serve(json!({}), replies.clone()).await;
        let error = script.client().call(Api::list_harnesses).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::UnsupportedProtocolVersion));
        assert_eq!(script.requests().len(), replies.len());
    }
}

#[tokio::test]
async fn read_is_repeated_up_to_the_limit() {
    let script = Script::serve(json!({}), [Reply::cut(), bad_gateway(), harnesses()]).await;
    script.client().call(Api::list_harnesses).await.unwrap();

    let script = Script::serve(json!({}), vec![bad_gateway(); 4]).await;
    let error = script.client().call(Api::list_harnesses).await.unwrap_err();
    assert!(matches!(error, ClientError::Unexpected { status: Some(502), .. }), "{error:?}");
    assert_eq!(script.requests().len(), 3);
}

#[tokio::test]
async fn task_is_repeated_under_one_key_where_keys_are_honoured() {
    let script = Script::serve(json!({"idempotency": true}), [Reply::cut(), done(), done()]).await;
    script.client().run(task("hi")).await.unwrap();
    script.client().run(task("hi")).await.unwrap();
    let keys = script.header("idempotency-key");
    assert!(!keys[0].is_empty() && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[tokio::test]
async fn callers_own_key_is_kept() {
    let script = Script::serve(json!({"idempotency": true}), [bad_gateway(), done()]).await;
    let params = CreateResponseParams::default().with_idempotency_key("mine");
    script.client().call(|api| api.create_response(&params, &task("hi"))).await.unwrap();
    assert_eq!(script.header("idempotency-key"), ["mine"; 2]);
}

#[tokio::test]
async fn write_that_may_have_happened_is_not_repeated() {
    let script = Script::serve(json!({"harness_idempotency": true}), []).await;
    let client = script.client();
    let errors = [
        client.run(task("hi")).await.unwrap_err(),
        client.stream(task("hi")).await.unwrap_err(),
        client.call(|api| api.delete_session("s")).await.unwrap_err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, ClientError::Lost(_))), "{errors:?}");
    assert_eq!(script.requests().len(), 3);
}

#[tokio::test]
async fn rate_limit_is_waited_out_for_any_request() {
    let script =
        Script::serve(json!({}), [Reply::refusal(429, "rate_limited", 1, Value::Null), done()])
            .await;
    let start = Instant::now();
    script.client().run(task("hi")).await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn refusal_that_waiting_will_not_soon_mend_is_returned() {
    for (status, code, wait) in [
        (409, "session_busy", 0),
        (429, "quota_exhausted", 0),
        (429, "rate_limited", 3600),
        (404, "acme_gone", 0),
    ] {
        let script = Script::serve(
            json!({"idempotency": true}),
            [Reply::refusal(status, code, wait, Value::Null), done()],
        )
        .await;
        let Err(ClientError::Refused { error, retry_after }) =
            script.client().run(task("hi")).await
        else {
            panic!("{code} was not returned");
        };
        assert_eq!((error.status, error.error.code.as_str()), (status, code));
        assert_eq!(retry_after, Some(Duration::from_secs(wait.into())));
    }
}

#[tokio::test]
async fn later_refusal_does_not_hide_that_a_task_may_run() {
    let limited = Reply::refusal(429, "rate_limited", 3600, Value::Null);
    let script = Script::serve(json!({"idempotency": true}), [Reply::cut(), limited]).await;
    assert!(matches!(script.client().run(task("hi")).await, Err(ClientError::Lost(_))));
}

#[tokio::test]
async fn bad_address_is_told_from_an_absent_server() {
    for url in ["localhost:8080", "no url", "ftp://127.0.0.1"] {
        assert!(matches!(Client::new(url, ""), Err(ClientError::Invalid(_))), "{url}");
    }
    // Bound, so that it stays ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let client = Client::new(&format!("http://{}", socket.local_addr().unwrap()), "").unwrap();
    assert!(matches!(
        client.with_retries(1).run(task("hi")).await,
        Err(ClientError::Unreachable(_))
    ));
}

#[tokio::test]
async fn environment_path_keeps_its_slashes() {
    let script = Script::serve(json!({}), [Reply::raw(200, "content-type: text/plain", "")]).await;
    script.client().call(|api| api.get_environment_file("henv_1", "a b/c?.txt")).await.unwrap();
    assert_eq!(script.requests(), ["GET /v1/environments/henv_1/files/a%20b/c%3F.txt"]);
}

#[tokio::test]
async fn record_file_has_any_media_type() {
    let script = Script::serve(json!({}), [Reply::raw(200, "content-type: image/png", "x")]).await;
    let file = script.client().call(|api| api.get_memory_record_file("m", "r", 0)).await.unwrap();
    assert_eq!(file.content_type(), Some("image/png"));
    assert!(script.header("accept")[0].starts_with("*/*"));
}
