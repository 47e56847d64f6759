//! Running tasks and reading them back.

use futures_util::future::join_all;
use serde_json::json;
use specloom_tests::harness::{ECHO, Method, TestServer};

use super::{after, column, doer, finished, hanging, keyed, path, session, text};

#[tokio::test]
async fn task_is_read_back_as_it_was_answered() {
    let server = TestServer::start(ECHO).await;
    let response = server.alice().run(json!({"input": "hi", "metadata": {"ticket": 7}})).await;
    assert_eq!((text(&response), &response["status"]), ("ok".into(), &json!("completed")));
    assert_eq!(response["metadata"]["ticket"], 7);
    assert_eq!(response["metadata"]["harness_id"], "chrn_echo");
    assert_eq!(server.alice().get(&path(&response)).await.ok(), response);
}

#[tokio::test]
async fn fields_with_no_effect_are_named() {
    let server = TestServer::start(ECHO).await;
    let input = json!([{"type": "acme.item"}, {"role": "user", "content": "hi"}]);
    let request = json!({
        "input": input, "tools": [{}], "include": ["x"], "temperature": 1, "max_output_tokens": 5,
        "metadata": {"session_id": "mine"},
    });
    let response = server.alice().run(request).await;
    let named =
        ["input[0]", "tools", "include", "temperature", "metadata.session_id", "max_output_tokens"];
    assert_eq!(response["metadata"]["ignored_fields"], json!(named));
    assert_ne!(response["metadata"]["session_id"], "mine");
    let plain = server.alice().run(json!({"input": "hi", "tools": null})).await;
    assert_eq!(plain["metadata"].get("ignored_fields"), None);
}

#[tokio::test]
async fn unknown_model_is_replaced_and_reported() {
    let server = TestServer::start(ECHO).await;
    let response = server.alice().run(json!({"input": "hi", "model": "other"})).await;
    assert_eq!(response["model"], "scripted");
    assert_eq!(response["metadata"]["requested_model"], "other");
    assert_eq!(response["metadata"]["model_fallback"], true);
}

#[tokio::test]
async fn instructions_and_long_prompts_reach_the_driver() {
    let server = doer("").await;
    let long = "é".repeat(200_000);
    let input = json!([
        {"role": "developer", "content": "two"},
        {"role": "user", "content": format!("instructions\nsay {long}")},
    ]);
    let response = server.alice().run(json!({"input": input, "instructions": "one"})).await;
    assert!(text(&response).starts_with("one\n\ntwo") && text(&response).ends_with(&long));
}

#[tokio::test]
async fn cancel_keeps_the_text_and_the_session() {
    let server = doer("").await;
    let alice = server.alice();
    let running = hanging(&alice).await;
    // As the `openai` client sends it: marked as JSON, with no body.
    let cancel = || alice.request(Method::POST, &format!("{}/cancel", path(&running)));
    alice.send(cancel().header("content-type", "application/json")).await.ok();
    let cancelled = finished(&alice, &running).await;
    assert_eq!((text(&cancelled), &cancelled["status"]), ("partial".into(), &json!("cancelled")));
    assert_eq!(cancelled["error"], json!(null));
    assert_eq!(alice.send(cancel()).await.ok(), cancelled);
    assert_eq!(text(&alice.run(after(&running, "say more")).await), "more");
}

#[tokio::test]
async fn spent_budget_is_incomplete() {
    let server = doer("").await;
    let alice = server.alice();
    let late = alice.run(json!({"input": "say partial\nhang", "timeout_seconds": 1})).await;
    assert_eq!(
        (&late["status"], &late["incomplete_details"]["reason"]),
        (&json!("incomplete"), &json!("timeout"))
    );
    assert_eq!((text(&late), &late["error"]), ("partial".into(), &json!(null)));

    let long = alice.run(json!({"input": "call a {}\ncall b {}\nsay done", "max_step": 1})).await;
    assert_eq!(long["incomplete_details"]["reason"], "max_steps");
    assert_eq!(column(&long["output"], "type"), json!(["function_call", "function_call_output"]));
}

#[tokio::test]
async fn unstored_task_is_answered_and_then_gone() {
    let server = TestServer::start(ECHO).await;
    let response = server.alice().run(json!({"input": "hi", "store": false})).await;
    assert_eq!((text(&response), &response["store"]), ("ok".into(), &json!(false)));
    server.alice().get(&path(&response)).await.refused(404, "response_not_found");
}

#[tokio::test]
async fn deleting_a_response_does_not_stop_its_task() {
    let server = doer("").await;
    let alice = server.alice();
    let running = hanging(&alice).await;
    assert_eq!(alice.delete(&path(&running)).await.ok()["deleted"], true);
    alice.get(&path(&running)).await.refused(404, "response_not_found");
    assert_eq!(alice.get(&session(&running)).await.ok()["status"], "in_progress");
}

#[tokio::test]
async fn racing_repeats_run_once() {
    let server = TestServer::start(&format!("{ECHO}delay_ms = 50")).await;
    let (alice, body) = (server.alice(), json!({"input": "hi"}));
    let replies = join_all((0..16).map(|_| keyed(&alice, "key", &body))).await;
    assert_eq!(replies[0].json["status"], "completed");
    assert!(replies.iter().all(|reply| reply.json == replies[0].json));
    assert_eq!(alice.get("/v1/sessions").await.ok()["sessions"].as_array().unwrap().len(), 1);
    assert_ne!(keyed(&server.bob(), "key", &body).await.ok()["id"], replies[0].json["id"]);
}

#[tokio::test]
async fn key_names_the_work_and_not_its_delivery() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    let first = keyed(&alice, "key", &json!({"input": "hi", "instructions": "x"})).await.ok();
    let streamed =
        keyed(&alice, "key", &json!({"stream": true, "instructions": "x", "input": "hi"})).await;
    assert_eq!(streamed.events().last().unwrap()["response"], first);
    keyed(&alice, "key", &json!({"input": "other"})).await.refused(409, "idempotency_key_reused");
}

#[tokio::test]
async fn input_items_are_listed_without_file_data() {
    let server = doer("").await;
    let alice = server.alice();
    let file = json!({"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain;base64,aGk="});
    let input = json!([{"role": "system", "content": "a"}, {"role": "user", "content": [file]}]);
    let items = format!("{}/input_items", path(&alice.run(json!({"input": input})).await));

    let first = alice.get(&format!("{items}?limit=1")).await.ok();
    assert_eq!(
        (column(&first["data"], "role"), &first["has_more"]),
        (json!(["system"]), &json!(true))
    );
    let rest =
        alice.get(&format!("{items}?after={}", first["last_id"].as_str().unwrap())).await.ok();
    assert_eq!(rest["data"][0]["content"], json!([{"type": "input_file", "filename": "a.txt"}]));
    assert_eq!(rest["has_more"], false);
    let backwards = alice.get(&format!("{items}?order=desc")).await.ok();
    assert_eq!(column(&backwards["data"], "role"), json!(["user", "system"]));
}

#[tokio::test]
async fn metadata_that_only_a_chapter_writes_is_named_as_ignored() {
    let server = TestServer::start(ECHO).await;
    for key in ["environment_version", "memory_primed"] {
        let response = server.alice().run(json!({"input": "hi", "metadata": {key: 1}})).await;
        let metadata = &response["metadata"];
        assert_eq!(metadata["ignored_fields"], json!([format!("metadata.{key}")]));
        assert_eq!(metadata.get(key), None);
    }
}
