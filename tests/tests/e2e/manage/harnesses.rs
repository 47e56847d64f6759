use futures_util::future::join_all;
use serde_json::{Value, json};
use specloom_tests::harness::{Caller, ECHO, Method, Reply, TestServer};
use specloom_tests::project::{path_of, plugin, skill};

use super::{Fixture, task};

async fn put_if(caller: &Caller, path: &str, tags: &str, body: Value) -> Reply {
    caller.send(caller.request(Method::PUT, path).header("if-match", tags).json(&body)).await
}

async fn create_with(caller: &Caller, key: &str, body: Value) -> Reply {
    caller
        .send(
            caller
                .request(Method::POST, "/v1/harnesses")
                .header("idempotency-key", key)
                .json(&body),
        )
        .await
}

fn etag(reply: &Reply) -> String {
    reply.headers["etag"].to_str().unwrap().into()
}

#[tokio::test]
async fn settings_of_a_created_harness_govern_its_tasks() {
    let it = Fixture::start("").await;
    let body = json!({"name": "Mine", "default_model": "large", "system_prompt": "Be brief.", "disabled_tools": ["Bash"], "max_step": 3});
    let (harness, path) = it.harness(body).await;
    assert_eq!((&harness["name"], &harness["maxStep"]), (&json!("Mine"), &json!(3)));
    assert_eq!(it.alice.get(&path).await.ok(), harness);
    assert!(
        it.alice.get("/v1/harnesses").await.ok()["harnesses"]
            .as_array()
            .unwrap()
            .contains(&harness)
    );

    let (_, context) = it.turn(task(&harness)).await;
    assert_eq!(context.model.as_deref(), Some("large"));
    assert_eq!(context.instructions[0], "Be brief.");
    assert_eq!(context.disabled_tools, ["Bash"]);

    let replaced = it.alice.put(&path, json!({"name": "Bare"})).await.ok();
    assert_eq!((&replaced["id"], &replaced["createdAt"]), (&harness["id"], &harness["createdAt"]));
    let (_, context) = it.turn(task(&harness)).await;
    assert_eq!((context.model.as_deref(), context.disabled_tools.len()), (Some("small"), 0));
}

#[tokio::test]
async fn harness_needs_a_supported_base() {
    let it = Fixture::start("").await;
    for body in [json!({}), json!({"base": "other"})] {
        let refusal = it.alice.post("/v1/harnesses", body).await;
        assert_eq!(
            refusal.refused(422, "unsupported_base")["detail"]["supported"],
            json!(["scripted", "probe"])
        );
    }
    it.create(json!({"default_model": "huge"})).await.refused(422, "model_not_available");
    it.create(json!({"max_step": 0})).await.refused(422, "invalid_input");
    let (_, path) = it.harness(json!({})).await;
    it.alice.put(&path, json!({"base": "scripted"})).await.refused(422, "invalid_input");
    it.alice.put(&path, json!({"default_model": "huge"})).await.refused(422, "model_not_available");
}

#[tokio::test]
async fn unknown_harness_field_is_refused_with_a_guess() {
    let it = Fixture::start("").await;
    for (key, guess) in [
        ("system_promt", json!("system_prompt")),
        ("model", json!("default_model")),
        ("command", Value::Null),
    ] {
        let refusal = it.create(json!({key: "x"})).await;
        let error = refusal.refused(422, "invalid_input");
        assert_eq!((&error["param"], &error["detail"]["did_you_mean"]), (&json!(key), &guess));
    }
    let refusal =
        it.create(json!({"mcp_servers": [{"name": "a", "url": it.allowed, "header": {}}]})).await;
    assert_eq!(refusal.refused(422, "invalid_input")["param"], "mcp_servers.0.header");
}

#[tokio::test]
async fn harness_sent_back_as_read_loses_nothing() {
    let it = Fixture::start("").await;
    let (mut harness, path) = it
        .harness(json!({
            "name": "Full", "default_model": "large", "system_prompt": "p", "max_step": 2, "timeout_seconds": 9, "disabled_tools": ["x"],
            "mcp_servers": [{"name": "a", "url": it.allowed, "auth": "s"}], "skills": [skill("own")], "plugins": [plugin("kit", json!({}))],
        }))
        .await;
    harness["name"] = "Renamed".into();
    assert_eq!(it.alice.put(&path, harness.clone()).await.ok(), harness);
    assert_eq!(
        it.alice.get(&format!("{path}/skills/own/files")).await.ok()["files"],
        skill("own")["files"]
    );
    assert_eq!(
        it.alice.get(&format!("{path}/plugins/kit/files")).await.ok(),
        plugin("kit", json!({}))
    );
}

#[tokio::test]
async fn stale_update_is_refused_whatever_its_body() {
    let it = Fixture::start("").await;
    let (_, path) = it.harness(json!({})).await;
    let first = etag(&it.alice.get(&path).await);
    let racers = join_all(
        (0..6).map(|n| put_if(&it.alice, &path, &first, json!({"name": format!("n{n}")}))),
    )
    .await;
    let (won, lost): (Vec<_>, Vec<_>) = racers.iter().partition(|reply| reply.status == 200);
    assert_eq!((won.len(), lost.iter().filter(|reply| reply.status == 412).count()), (1, 5));
    let read = it.alice.get(&path).await;
    assert_eq!((&read.json, etag(&read)), (&won[0].json, etag(won[0])));

    for (tags, body) in [
        (&first, json!({"name": 7})),
        (&first, json!({"typo": 1})),
        (&format!("W/{}", etag(&read)), json!({})),
    ] {
        put_if(&it.alice, &path, tags, body).await.refused(412, "precondition_failed");
    }
    put_if(&it.server.bob(), &path, &first, json!({})).await.refused(404, "harness_not_found");
    put_if(&it.alice, &path, &format!("{first}, {}", etag(&read)), json!({})).await.ok();
    put_if(&it.alice, &path, "*", json!({})).await.ok();
}

#[tokio::test]
async fn idempotency_key_names_one_harness_until_it_is_deleted() {
    let it = Fixture::start("").await;
    let body = || json!({"base": "probe", "skills": [skill("a")]});
    let mut made =
        join_all((0..6).map(async |_| create_with(&it.alice, "k", body()).await.ok())).await;
    made.dedup();
    assert_eq!(made.len(), 1);
    create_with(&it.alice, "k", json!({"base": "probe"}))
        .await
        .refused(409, "idempotency_key_reused");
    assert_ne!(create_with(&it.server.bob(), "k", body()).await.ok()["id"], made[0]["id"]);
    it.alice.delete(&path_of("harnesses", &made[0])).await.ok();
    assert_ne!(create_with(&it.alice, "k", body()).await.ok()["id"], made[0]["id"]);
}

#[tokio::test]
async fn configured_harness_is_not_changed_through_the_api() {
    let it = Fixture::start("").await;
    it.alice.put("/v1/harnesses/chrn_echo", json!({})).await.refused(403, "insufficient_scope");
    it.alice.delete("/v1/harnesses/chrn_echo").await.refused(403, "insufficient_scope");
    assert_eq!(it.alice.get("/v1/harnesses/chrn_echo/plugin").await.ok()["name"], "echo");
}

#[tokio::test]
async fn harness_outlasts_its_base() {
    let it = Fixture::start("").await;
    let (harness, path) = it.harness(json!({})).await;
    let available = async || {
        it.alice.get(&format!("{path}/models")).await.ok()["models"][0]["available"].take()
    };
    assert_eq!(available().await, true);
    it.server.engine().remove_harness("probe");
    assert_eq!(available().await, false);
    assert_eq!(it.alice.get(&path).await.ok()["base"], "probe");
    assert_eq!(it.alice.get("/v1/bases").await.ok()["bases"].as_array().unwrap().len(), 1);
    it.alice.post("/v1/responses", task(&harness)).await.refused(503, "harness_unavailable");
    it.alice.delete(&path).await.ok();
}

#[tokio::test]
async fn second_principal_gets_nothing_of_a_harness() {
    let it = Fixture::start("").await;
    let (harness, path) =
        it.harness(json!({"skills": [skill("own")], "plugins": [plugin("kit", json!({}))]})).await;
    let bob = it.server.bob();
    for rest in ["", "/models", "/plugin", "/skills/own/files", "/plugins/kit/files"] {
        bob.get(&format!("{path}{rest}")).await.refused(404, "harness_not_found");
    }
    bob.put(&path, json!({})).await.refused(404, "harness_not_found");
    bob.delete(&path).await.refused(404, "harness_not_found");
    bob.post("/v1/responses", task(&harness)).await.refused(404, "harness_not_found");
    assert!(!bob.get("/v1/harnesses").await.text().contains(harness["id"].as_str().unwrap()));

    // A `blob` copies files between the harnesses of one principal only.
    bob.post("/v1/harnesses", json!({"base": "probe", "skills": harness["skills"]}))
        .await
        .refused(422, "invalid_input");
    bob.post("/v1/harnesses", json!({"base": "probe", "plugins": harness["plugins"]}))
        .await
        .refused(422, "plugin_invalid");
    assert_eq!(it.create(harness.clone()).await.ok()["plugins"], harness["plugins"]);

    it.alice.delete(&path).await.ok();
    bob.post_empty(&format!("{path}/restore")).await.refused(404, "harness_not_found");
    it.alice.get(&path).await.refused(404, "harness_not_found");
}

#[tokio::test]
async fn harness_survives_a_crash() {
    let mut server = TestServer::spawn(ECHO).await;
    let body = json!({"base": "scripted", "plugins": [{"enabled": false, "files": plugin("kit", json!({}))["files"]}]});
    let harness = create_with(&server.alice(), "k", body.clone()).await.ok();
    server.restart().await;
    let alice = server.alice();
    assert_eq!(create_with(&alice, "k", body).await.ok(), harness);
    assert_eq!(
        alice.get(&format!("{}/plugins/kit/files", path_of("harnesses", &harness))).await.ok(),
        plugin("kit", json!({}))
    );
    assert_eq!(alice.run(task(&harness)).await["status"], "completed");
}
