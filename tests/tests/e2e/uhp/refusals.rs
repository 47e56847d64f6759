//! Bad requests and stated limits: each gets an envelope that names the field or the limit.

use serde_json::{Value, json};
use specloom_runtime::store::sql;
use specloom_tests::harness::{ECHO, Method, TestServer};

use super::{doer, hanging, text};

#[tokio::test]
async fn bad_task_names_its_field() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    let earlier = &alice.run(json!({"input": "hi"})).await["id"];
    let answer = json!({"type": "input_response", "input_request_id": "inreq_1", "answer": "a"});
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    for (request, param) in [
        (json!({}), "input"),
        (json!({"input": 7}), "input"),
        (json!({"input": ""}), "input"),
        (json!({"input": [{"role": "user", "content": 7}]}), "input[0].content"),
        (json!({"input": [{"role": "tool", "content": "a"}]}), "input[0].role"),
        (json!({"input": [{"type": "input_text"}]}), "input[0].text"),
        (json!({"input": [{"type": "input_file", "file_data": "%"}]}), "input[0].file_data"),
        (json!({"input": "a", "stream": "yes"}), "stream"),
        (json!({"input": "a", "branch": 1}), "branch"),
        (json!({"input": "a", "branch": true}), "branch"),
        (json!({"input": "a", "max_step": 0}), "max_step"),
        (json!({"input": "a", "timeout_seconds": -1}), "timeout_seconds"),
        (json!({"input": "a", "metadata": {"harness_id": 7}}), "metadata.harness_id"),
        (json!({"input": "a", "metadata": {"deep": deep}}), "metadata"),
        (json!({"input": "a", "metadata": {"wide": "x".repeat(70_000)}}), "metadata"),
        (json!({"input": [answer]}), "input"),
        (json!({"input": [answer, answer], "previous_response_id": earlier}), "input[1]"),
        (json!({"input": [answer], "previous_response_id": earlier, "branch": true}), "branch"),
        (json!({"input": [{"type": "resume"}]}), "input"),
        (
            json!({"input": [{"type": "resume"}, {"content": "a"}], "previous_response_id": earlier}),
            "input[0]",
        ),
    ] {
        let reply = alice.post("/v1/responses", request.clone()).await;
        assert_eq!(reply.refused(400, "invalid_input")["param"], param, "{request}");
    }
}

#[tokio::test]
async fn odd_text_is_refused_or_kept_and_breaks_no_listing() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    let post = |body: Vec<u8>| {
        alice.send(
            alice
                .request(Method::POST, "/v1/responses")
                .header("content-type", "application/json")
                .body(body),
        )
    };
    let deep = format!(r#"{{"input": "a", "x": {}"#, "[".repeat(100_000));
    for body in [
        &b""[..],
        b"{",
        b"[]",
        br#"{"input": "\ud800"}"#,
        b"{\"input\": \"\xff\"}",
        deep.as_bytes(),
    ] {
        post(body.into()).await.refused(400, "invalid_input");
    }
    post(br#"{"input": "a\u0000'; --", "timeout_seconds": 9223372036854775807}"#.into()).await.ok();
    assert_eq!(alice.get("/v1/sessions").await.ok()["sessions"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn unknown_names_are_refused_not_passed_over() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    for (request, code, param) in [
        (
            json!({"input": "a", "metadata": {"harness_id": "chrn_x"}}),
            "harness_not_found",
            "metadata.harness_id",
        ),
        (
            json!({"input": "a", "previous_response_id": "resp_x"}),
            "response_not_found",
            "previous_response_id",
        ),
    ] {
        assert_eq!(alice.post("/v1/responses", request).await.refused(404, code)["param"], param);
    }
    alice.get("/v1/nothing").await.refused(404, "specloom_route_not_found");
    alice.put("/v1/responses", Value::Null).await.refused(405, "specloom_method_not_allowed");
    for (query, param) in [("limit=0", "limit"), ("limit=x", "limit"), ("cursor=x", "cursor")] {
        assert_eq!(
            alice.get(&format!("/v1/sessions?{query}")).await.refused(400, "invalid_input")["param"],
            param
        );
    }
}

#[tokio::test]
async fn sizes_past_their_limit_are_refused() {
    let server = doer("[limits]\nbody_bytes = 1000\nupload_bytes = 100").await;
    let alice = server.alice();
    let body = alice.post("/v1/responses", json!({"input": "x".repeat(1000)})).await;
    assert_eq!(body.refused(413, "file_too_large")["detail"]["max_bytes"], 1000);
    alice.upload("a", [0; 100]).await.ok();
    assert_eq!(
        alice.upload("a", [0; 101]).await.refused(413, "file_too_large")["detail"]["max_bytes"],
        100
    );
}

#[tokio::test]
async fn too_many_tasks_are_refused_for_that_principal_alone() {
    let server = doer("[limits]\ntasks_per_principal = 1").await;
    hanging(&server.alice()).await;
    let refusal = server.alice().post("/v1/responses", json!({"input": "hi"})).await;
    assert_eq!(refusal.refused(429, "rate_limited")["detail"]["max_tasks"], 1);
    assert_eq!(refusal.headers["retry-after"], "1");
    server.bob().run(json!({"input": "hi"})).await;
}

#[tokio::test]
async fn drivers_panic_fails_only_its_task() {
    let server = doer("").await;
    let failed = server.alice().run(json!({"input": "say partial\npanic"})).await;
    assert_eq!(
        (text(&failed), &failed["error"]["detail"]["reason"]),
        ("partial".into(), &json!("crashed"))
    );
    assert_eq!(text(&server.alice().run(super::after(&failed, "say ok")).await), "ok");
}

#[tokio::test]
async fn failure_of_storage_has_the_code_of_its_chapter() {
    let server = TestServer::start(ECHO).await;
    for (table, route, code) in [
        ("environments", "/v1/environments", "environment_unavailable"),
        ("memory_grants", "/v1/memories", "memory_unavailable"),
        ("harnesses", "/v1/harnesses", "specloom_storage_unavailable"),
    ] {
        let hide = sql(format!("ALTER TABLE {table} RENAME TO hidden_{table}"));
        server.engine().store().execute(hide).await.unwrap();
        let reply = server.alice().get(route).await;
        assert_eq!(reply.headers["retry-after"], "1");
        assert!(reply.refused(503, code)["detail"]["correlation_id"].is_string());
    }
}
