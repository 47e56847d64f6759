//! Starting a new session from an earlier turn.

use serde_json::{Value, json};

use super::{after, column, doer, hanging, session, text};

fn branch(from: &Value, input: &str) -> Value {
    json!({"previous_response_id": from["id"], "input": input, "branch": true})
}

#[tokio::test]
async fn branch_has_the_files_of_its_turn_and_outlives_its_source() {
    let server = doer("").await;
    let alice = server.alice();
    let first = alice.run(json!({"input": "write a.txt one"})).await;
    let second = alice.run(after(&first, "write a.txt two\nwrite b.txt two")).await;
    let turns = format!("{}/turns", session(&first));
    let before = alice.get(&turns).await.ok();

    let branched = alice.run(branch(&first, "read a.txt\nread b.txt\nwrite a.txt three")).await;
    assert_eq!(text(&branched), "one(none)");
    assert_eq!(branched["metadata"]["branched_from"], first["id"]);
    let origin = json!({"response_id": first["id"], "session_id": first["metadata"]["session_id"], "turn": 1});
    assert_eq!(alice.get(&session(&branched)).await.ok()["branched_from"], origin);
    assert_eq!(alice.get(&turns).await.ok(), before);
    assert_eq!(text(&alice.run(after(&second, "read a.txt")).await), "two");

    alice.delete(&session(&first)).await.ok();
    let next = alice.run(after(&branched, "read a.txt")).await;
    assert_eq!((text(&next).as_str(), next["metadata"].get("branched_from")), ("three", None));
    let turns = &alice.get(&format!("{}/turns", session(&branched))).await.ok()["turns"];
    assert_eq!(column(turns, "imported"), json!([true, false, false]));
    let copied = alice.get(&super::path(&turns[0])).await.ok();
    let url = copied["output"][0]["content"][0]["annotations"][0]["download_url"].as_str().unwrap();
    assert_eq!(alice.get(url).await.text(), "one");
    alice.post("/v1/responses", branch(&turns[0], "hi")).await.refused(409, "branch_unavailable");
}

#[tokio::test]
async fn running_turn_is_no_branch_point() {
    let server = doer("").await;
    let alice = server.alice();
    let running = hanging(&alice).await;
    alice.post("/v1/responses", branch(&running, "hi")).await.refused(409, "branch_unavailable");
    assert_eq!(alice.get("/v1/sessions").await.ok()["sessions"].as_array().unwrap().len(), 1);
}
