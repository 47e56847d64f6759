//! Continuing, listing, sharing and deleting sessions.

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, ECHO, Method, TestServer};

use super::{after, column, doer, finished, hanging, path, session, text};

#[tokio::test]
async fn continuation_keeps_its_harness_files_and_conversation() {
    let server = doer(ECHO).await;
    let alice = server.alice();
    let first =
        alice.run(json!({"input": "write a.txt A", "metadata": {"harness_id": "chrn_doer"}})).await;
    let second = alice.run(after(&first, "read a.txt\nhistory")).await;
    assert_eq!(text(&second), r#"A[{"user":"write a.txt A","assistant":""}]"#);
    assert_eq!(
        (session(&second), &second["previous_response_id"]),
        (session(&first), &first["id"])
    );

    let mut elsewhere = after(&second, "hi");
    elsewhere["metadata"] = json!({"harness_id": "chrn_echo"});
    alice.post("/v1/responses", elsewhere).await.refused(409, "harness_mismatch");
    let turns = alice.get(&format!("{}/turns", session(&first))).await.ok();
    assert_eq!(column(&turns["turns"], "id"), json!([first["id"], second["id"]]));
    assert_eq!(turns["turns"][0]["files"][0]["filename"], "a.txt");
}

#[tokio::test]
async fn busy_session_refuses_and_warns_off_blind_retries() {
    let server = doer("").await;
    let alice = server.alice();
    let running = hanging(&alice).await;
    let refusal = alice.post("/v1/responses", after(&running, "hi")).await;
    refusal.refused(409, "session_busy");
    assert_eq!(refusal.headers["x-should-retry"], "false");
    alice.post_empty(&format!("{}/cancel", session(&running))).await.ok();
    assert_eq!(finished(&alice, &running).await["status"], "cancelled");
}

#[tokio::test]
async fn earlier_messages_become_imported_turns() {
    let server = doer("").await;
    let alice = server.alice();
    let input = json!([
        {"role": "user", "content": "Q"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
        {"role": "user", "content": "history"},
    ]);
    let response = alice.run(json!({"input": input})).await;
    assert_eq!(text(&response), r#"[{"user":"Q","assistant":"A"}]"#);
    let turns = &alice.get(&format!("{}/turns", session(&response))).await.ok()["turns"];
    assert_eq!(
        (column(turns, "user"), column(turns, "imported")),
        (json!(["Q", "history"]), json!([true, false]))
    );
    assert_eq!(text(&alice.get(&path(&turns[0])).await.ok()), "A");
}

#[tokio::test]
async fn sessions_are_paged_newest_first() {
    let server = doer(ECHO).await;
    let alice = server.alice();
    for title in ["1", "2", "3", "4"] {
        alice.run(json!({"input": title})).await;
    }
    let first = alice.get("/v1/sessions?limit=2&cursor=").await.ok();
    assert_eq!(column(&first["sessions"], "title"), json!(["4", "3"]));
    let cursor = first["next_cursor"].as_str().unwrap();
    let last = alice.get(&format!("/v1/sessions?limit=2&cursor={cursor}")).await.ok();
    assert_eq!(
        (column(&last["sessions"], "title"), &last["next_cursor"]),
        (json!(["2", "1"]), &Value::Null)
    );
    assert_eq!(alice.get("/v1/sessions?harness=chrn_doer").await.ok()["sessions"], json!([]));
}

#[tokio::test]
async fn deleting_a_session_stops_it_and_hides_all_of_it() {
    let server = doer("").await;
    let alice = server.alice();
    for route in ["sessions", "traces"] {
        let running = hanging(&alice).await;
        let link = alice.post_empty(&format!("{}/share", session(&running))).await.ok();
        alice.delete(&session(&running).replace("sessions", route)).await.ok();
        alice.get(&session(&running)).await.refused(404, "session_not_found");
        alice.get(&path(&running)).await.refused(404, "response_not_found");
        server
            .anonymous()
            .get(link["url"].as_str().unwrap())
            .await
            .refused(404, "session_not_found");
    }
    assert_eq!(alice.get("/v1/sessions").await.ok()["sessions"], json!([]));
}

#[tokio::test]
async fn share_link_reads_until_it_is_revoked() {
    let server = TestServer::start(ECHO).await;
    let (alice, anyone) = (server.alice(), server.anonymous());
    let share = format!("{}/share", session(&alice.run(json!({"input": "hi"})).await));
    alice.get(&share).await.refused(404, "session_not_found");
    let link = alice.post_empty(&share).await.ok();
    assert_eq!(alice.post_empty(&share).await.ok(), link);
    assert_eq!(alice.get(&share).await.ok(), link);

    let url = link["url"].as_str().unwrap();
    assert_eq!(anyone.get(url).await.ok()["turns"][0]["assistant"], "ok");
    for method in [Method::POST, Method::PUT, Method::DELETE] {
        assert_eq!(anyone.send(anyone.request(method, url)).await.status, 405);
    }
    Caller::new(server.url(), link["id"].as_str())
        .get("/v1/sessions")
        .await
        .refused(401, "invalid_credential");

    assert_eq!(alice.delete(&share).await.ok()["enabled"], false);
    let again = alice.post_empty(&share).await.ok();
    assert_eq!(anyone.get(url).await.status, 404);
    alice.post(&share, json!({"enabled": false})).await.ok();
    assert_eq!(anyone.get(again["url"].as_str().unwrap()).await.status, 404);
}
