//! Environments, as far as they need no sandbox. Real builds are in the `sandboxed` tests.

mod files;
mod packages;
mod versions;

use serde_json::{Value, json};
use specloom_tests::harness::{ECHO, Method, TestServer};
use specloom_tests::project::{Project, zip};

use crate::manage::Fixture;

async fn project(it: &Fixture, files: &[(&str, &str)]) -> Project {
    Project::create(&it.alice, json!({"name": "Studio", "entry": "sh run.sh"}), files).await
}

#[tokio::test]
async fn environment_keeps_its_slug_when_renamed() {
    let it = Fixture::start("").await;
    let project =
        Project::create(&it.alice, json!({"name": "Café Studio!", "entry": "make"}), &[]).await;
    let renamed =
        it.alice.put(&project.path, json!({"name": "Other", "description": "d"})).await.ok();
    let fields = ["name", "mount", "entry", "description", "status", "version"]
        .map(|key| renamed[key].clone());
    assert_eq!(json!(fields), json!(["Other", "/env/cafe-studio", "make", "d", "empty", null]));
    assert_eq!(it.alice.get("/v1/environments").await.ok()["environments"], json!([renamed]));
    for body in [
        json!({"name": ""}),
        json!({"name": "../a"}),
        json!({"name": "a", "runtime": {"python": "3; x"}}),
    ] {
        it.alice.post("/v1/environments", body).await.refused(422, "environment_invalid");
    }
    assert_eq!(it.alice.delete(&project.path).await.ok()["deleted"], true);
    project.get("").await.refused(404, "environment_not_found");
}

#[tokio::test]
async fn slug_is_unique_for_its_owner_only() {
    let it = Fixture::start("").await;
    project(&it, &[]).await;
    it.alice
        .post("/v1/environments", json!({"name": "STUDIO "}))
        .await
        .refused(409, "environment_exists");
    it.server.bob().post("/v1/environments", json!({"name": "Studio"})).await.ok();
}

#[tokio::test]
async fn second_principal_gets_nothing_of_an_environment() {
    let it = Fixture::start("").await;
    let project = project(&it, &[("a", "1")]).await;
    project.build().await;
    let before = project.get("").await.ok();
    let (bob, at) = (it.server.bob(), |rest: &str| format!("{}{rest}", project.path));
    let theirs =
        Project { caller: bob.clone(), id: project.id.clone(), path: project.path.clone() };
    let mut replies = vec![
        bob.put(&project.path, json!({"name": "x"})).await,
        bob.delete(&project.path).await,
        bob.delete(&at("/files/a")).await,
        bob.post(&at("/directories"), json!({"path": "d"})).await,
        bob.post("/v1/harnesses", json!({"base": "probe", "environment": project.id})).await,
        bob.post("/v1/responses", json!({"input": "x", "metadata": {"harness_id": "chrn_probe", "environment": project.id}})).await,
        theirs.put("a", "2").await,
        theirs.import("?replace=1", zip(&[])).await,
        theirs.start_build().await,
        theirs.send(Method::POST, "/versions/1/activate", Vec::new()).await,
    ];
    for rest in ["", "/files", "/files/a", "/builds/1", "/versions", "/harnesses"] {
        replies.push(theirs.get(rest).await);
    }
    for reply in replies {
        reply.refused(404, "environment_not_found");
    }
    assert_eq!(bob.get("/v1/environments").await.ok()["environments"], json!([]));
    assert_eq!(project.get("").await.ok(), before);
}

#[tokio::test]
async fn environment_survives_a_crash() {
    let mut server = TestServer::spawn(ECHO).await;
    let mut project = Project::create(&server.alice(), json!({"name": "a"}), &[("a", "1")]).await;
    project.build().await;
    let before: Value = project.get("").await.ok();
    server.restart().await;
    project.caller = server.alice();
    assert_eq!(
        (project.get("").await.ok(), project.get("/files/a").await.text()),
        (before, "1".into())
    );
    assert_eq!(project.build().await["version"], 2);
    assert!(project.caller.get("/v1/environments/runtimes").await.ok()["python"].is_array());
}
