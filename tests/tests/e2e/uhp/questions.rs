//! Turns that end on a question, and their answers.

use std::path::Path;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, TestServer, agent};

use super::{after, doer, keyed, path, session, text};

async fn ask(caller: &Caller, question: Value) -> Value {
    caller.run(json!({"input": format!("call ask_user {question}")})).await
}

fn question(asked: &Value) -> &Value {
    asked["output"].as_array().unwrap().last().unwrap()
}

fn answer(asked: &Value, text: &str) -> Value {
    after(
        asked,
        json!([{"type": "input_response", "input_request_id": question(asked)["id"], "answer": text}]),
    )
}

#[tokio::test]
async fn each_kind_of_question_takes_only_a_fitting_answer_once() {
    let server = doer("").await;
    let alice = server.alice();
    let options = json!([{"id": "red", "label": "Red"}]);
    for (kind, options, good, bad) in [
        ("choice", options.clone(), "red", Some("Red")),
        ("confirm", options, "red", Some("yes")),
        ("confirm", Value::Null, "yes", Some("maybe")),
        ("free_text", Value::Null, "anything", None),
    ] {
        let asked =
            ask(&alice, json!({"kind": kind, "prompt": "Which?", "options": options})).await;
        assert_eq!(asked["incomplete_details"]["reason"], "input_required");
        assert_eq!(
            (&question(&asked)["kind"], &question(&asked)["options"]),
            (&json!(kind), &options)
        );
        assert!(text(&asked).starts_with("Which?"));
        if let Some(bad) = bad {
            alice
                .post("/v1/responses", answer(&asked, bad))
                .await
                .refused(422, "input_response_invalid");
        }
        let answered = alice.run(answer(&asked, good)).await;
        assert_eq!(
            (text(&answered), session(&answered)),
            (format!("heard {good}."), session(&asked))
        );
        alice.post("/v1/responses", answer(&asked, good)).await.refused(409, "input_not_pending");
    }
}

#[tokio::test]
async fn malformed_question_goes_back_to_the_agent() {
    let server = doer("").await;
    let response = ask(&server.alice(), json!({"kind": "choice", "prompt": "Which?"})).await;
    assert_eq!(
        (&response["status"], &response["output"][1]["is_error"]),
        (&json!("completed"), &json!(true))
    );
}

#[tokio::test]
async fn other_input_voids_a_question() {
    let server = doer("").await;
    let alice = server.alice();
    let asked = ask(&alice, json!({"kind": "confirm", "prompt": "Sure?"})).await;
    let next = alice.run(after(&asked, "say never mind")).await;
    assert_eq!(next["metadata"]["voided_input_requests"], json!([question(&asked)["id"]]));
    alice.post("/v1/responses", answer(&asked, "yes")).await.refused(409, "input_not_pending");
}

#[tokio::test]
async fn unstored_question_can_be_answered() {
    let server = doer("").await;
    let alice = server.alice();
    let input = r#"call ask_user {"kind": "confirm", "prompt": "Sure?"}"#;
    let asked = alice.run(json!({"input": input, "store": false})).await;
    assert_eq!(text(&alice.run(answer(&asked, "yes")).await), "heard yes.");
}

#[tokio::test]
async fn question_expires() {
    let server = doer("[limits]\nquestion_seconds = 1").await;
    let alice = server.alice();
    let asked = ask(&alice, json!({"kind": "confirm", "prompt": "Sure?"})).await;
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    alice.post("/v1/responses", answer(&asked, "yes")).await.refused(410, "input_request_expired");
}

const SECRET: &str = "hunter2-b7c1e0";

#[tokio::test]
async fn secret_reaches_the_agent_and_nothing_else() {
    let server = doer("").await;
    let alice = server.alice();
    let asked = ask(&alice, json!({"kind": "secret", "prompt": "Password?"})).await;
    let answered = keyed(&alice, "key", &answer(&asked, SECRET)).await.ok();
    // The agent repeated it, a letter to a delta, between these words.
    assert!(text(&answered).starts_with("heard ") && text(&answered).len() > "heard .".len());
    assert!(!answered.to_string().contains(SECRET));

    let events = alice.get(&format!("{}?stream=true", path(&answered))).await.events();
    assert_eq!(
        events.iter().filter_map(|event| event["delta"].as_str()).collect::<String>(),
        text(&answered)
    );
    let link = alice.post_empty(&format!("{}/share", session(&asked))).await.ok();
    let items = format!("{}/input_items", path(&answered));
    for path in [&items, &format!("{}/turns", session(&asked)), link["url"].as_str().unwrap()] {
        assert!(!alice.get(path).await.ok().to_string().contains(SECRET), "{path}");
    }
    check_no_file_holds_the_secret(server.folder());
}

#[tokio::test]
async fn agent_asks_over_mcp_and_its_secret_is_in_no_log_or_file() {
    let server = TestServer::spawn(&agent()).await;
    let alice = server.alice();
    let prompt = "When the answer arrives, reply with the single word got followed by it. \
                  Call the tool ask_user with {\"kind\": \"secret\", \"prompt\": \"Password?\"}";
    let asked = alice.run(json!({"input": prompt})).await;
    assert_eq!(question(&asked)["kind"], "secret", "{asked}");
    let answered = alice.run(answer(&asked, SECRET)).await;
    assert!(text(&answered).starts_with("got"), "{answered}");
    check_no_file_holds_the_secret(server.folder());
}

fn check_no_file_holds_the_secret(path: &Path) {
    if let Ok(entries) = std::fs::read_dir(path) {
        entries.for_each(|entry| check_no_file_holds_the_secret(&entry.unwrap().path()));
    } else if let Ok(bytes) = std::fs::read(path) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{}", path.display());
    }
}
