use serde_json::{Value, json};
use specloom_runtime::net::AddressRules;
use specloom_runtime::store::sql;
use specloom_runtime::uhp::manage::Management;
use specloom_tests::harness::eventually;
use specloom_tests::project::{path_of, skill};

use super::{Fixture, task};

fn session_of(response: &Value) -> String {
    format!("/v1/sessions/{}", response["metadata"]["session_id"].as_str().unwrap())
}

#[tokio::test]
async fn retired_harness_comes_back_with_its_sessions() {
    let it = Fixture::start("restore_days = 2").await;
    let (harness, path) = it.harness(json!({"skills": [skill("own")]})).await;
    let (response, _) = it.turn(task(&harness)).await;
    let session = it.alice.get(&session_of(&response)).await.ok();

    let deleted = it.alice.delete(&path).await.ok();
    let window =
        deleted["restorableUntil"].as_i64().unwrap() - response["created_at"].as_i64().unwrap();
    assert_eq!((&deleted["sessions"], window / 3600), (&json!("retired"), 48));
    it.alice.get(&path).await.refused(404, "harness_not_found");
    it.alice.delete(&path).await.refused(404, "harness_not_found");
    it.alice.post("/v1/responses", task(&harness)).await.refused(404, "harness_not_found");
    it.alice.get(&session_of(&response)).await.refused(404, "session_not_found");
    it.alice.get(&path_of("responses", &response)).await.refused(404, "response_not_found");

    for _ in 0..2 {
        assert_eq!(it.alice.post_empty(&format!("{path}/restore")).await.ok(), harness);
    }
    assert_eq!(it.alice.get(&session_of(&response)).await.ok(), session);
    assert_eq!(it.alice.get(&path_of("responses", &response)).await.ok(), response);
    let (_, context) =
        it.turn(json!({"input": "on", "previous_response_id": response["id"]})).await;
    assert_eq!((context.turn, context.skills.len()), (2, 1));
}

#[tokio::test]
async fn retiring_cancels_a_running_task() {
    let it = Fixture::start("").await;
    let (harness, path) = it.harness(json!({})).await;
    let running = it
        .alice
        .run(
            json!({"input": "wait", "background": true, "metadata": {"harness_id": harness["id"]}}),
        )
        .await;
    it.alice.delete(&path).await.ok();
    it.alice.post_empty(&format!("{path}/restore")).await.ok();
    let status = async || it.alice.get(&path_of("responses", &running)).await.ok()["status"].take();
    eventually(async || (status().await == "cancelled").then_some(())).await;
}

#[tokio::test]
async fn harness_is_erased_once_its_window_has_closed() {
    let it = Fixture::start("").await;
    let (engine, mut paths) = (it.server.engine(), Vec::new());
    for name in ["expired", "restorable"] {
        let (harness, path) = it.harness(json!({"name": name, "skills": [skill(name)]})).await;
        it.turn(task(&harness)).await;
        it.alice.delete(&path).await.ok();
        paths.push(format!("{path}/restore"));
    }
    engine
        .store()
        .execute(sql("UPDATE harnesses SET restorable_until = 1 WHERE settings LIKE '%expired%'"))
        .await
        .unwrap();
    it.alice.post_empty(&paths[0]).await.refused(404, "harness_not_found");

    // Each start sweeps.
    Management::new(engine.clone(), AddressRules::default(), Management::RESTORE_WINDOW);
    for table in ["harnesses", "harness_bundles", "sessions", "tasks"] {
        let rows = async || {
            engine.store().all(sql(format!("SELECT count(*) FROM {table}"))).await.unwrap()[0]
                .get::<i64>(0)
                .unwrap()
        };
        eventually(async || (rows().await == 1).then_some(())).await;
    }
    it.alice.post_empty(&paths[1]).await.ok();
}
