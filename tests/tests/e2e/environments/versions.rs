use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;
use specloom_runtime::driver::Context;
use specloom_runtime::store::sql;
use specloom_tests::harness::eventually;
use specloom_tests::project::{Project, zip};

use super::project;
use crate::manage::{Fixture, task};

fn read(context: &Context, name: &str) -> String {
    fs::read_to_string(context.mounts[0].source.join(name)).unwrap()
}

#[tokio::test]
async fn agent_gets_the_built_project_and_is_told_of_it() {
    let it = Fixture::start("").await;
    let project = project(&it, &[]).await;
    project
        .import(
            "",
            zip(&[
                ("run.sh", "#!/bin/sh"),
                ("empty", ""),
                ("gone", "x"),
                ("d/b", "2"),
                ("web/node_modules/x", ""),
                (".venv/x", ""),
            ]),
        )
        .await
        .ok();
    it.alice.delete(&format!("{}/files/gone", project.path)).await.ok();
    let build = project.build().await;
    assert_eq!([&build["files"], &build["bytes"]], [3, 10]);
    let (harness, _) = it.harness(json!({"name": "Reader", "environment": project.id})).await;
    assert_eq!(
        project.get("/harnesses").await.ok()["harnesses"],
        json!([{"id": harness["id"], "name": "Reader", "base": "probe"}])
    );

    let (response, context) = it.turn(task(&harness)).await;
    let (mount, metadata) = (&context.mounts[0], &response["metadata"]);
    assert_eq!(
        (&*mount.target, mount.writable, read(&context, "d/b")),
        (Path::new("/env/studio"), false, "2".into())
    );
    assert_eq!(
        ["run.sh", "d/b"].map(|name| mount
            .source
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100),
        [0o100, 0]
    );
    assert_eq!(
        (&*context.env["PROJECT_ROOT"], &*context.path[0]),
        ("/env/studio", Path::new("/env/studio/.venv/bin"))
    );
    assert!(context.instructions.iter().any(|text| {
        ["/env/studio", "read-only", "sh run.sh"].iter().all(|part| text.contains(part))
    }));
    assert_eq!(
        (&metadata["environment"], &metadata["environment_version"]),
        (&project.id, &json!(1))
    );
    let session = format!("/v1/sessions/{}", metadata["session_id"].as_str().unwrap());
    assert_eq!(it.alice.get(&session).await.ok()["environment"], project.id);
    assert_eq!(
        it.alice.get(&format!("{session}/turns")).await.ok()["turns"][0]["environment_version"],
        1
    );

    it.alice.delete(&project.path).await.ok();
    it.alice.post("/v1/responses", task(&harness)).await.refused(404, "environment_not_found");
    eventually(async || (!mount.source.exists()).then_some(())).await;
}

#[tokio::test]
async fn session_keeps_its_version_while_new_ones_follow_the_pointer() {
    let it = Fixture::start("").await;
    let project = project(&it, &[("a", "one")]).await;
    let (harness, _) = it.harness(json!({"environment": project.id})).await;
    let fresh = async || read(&it.turn(task(&harness)).await.1, "a");
    project.build().await;
    project.put("a", "two").await.ok();
    let (first, context) = it.turn(task(&harness)).await;
    assert_eq!(read(&context, "a"), "one");

    let started = project.start_build().await.ok();
    project.put("a", "after the snapshot").await.ok();
    project.outcome(&started["version"]).await;
    assert_eq!(fresh().await, "two");
    let (_, context) = it.turn(json!({"input": "on", "previous_response_id": first["id"], "metadata": {"environment_version": 2}})).await;
    assert_eq!(read(&context, "a"), "one");

    let back = it.alice.post_empty(&format!("{}/versions/1/activate", project.path)).await.ok();
    assert_eq!([&back["version"], &back["latestVersion"]], [1, 2]);
    assert_eq!(fresh().await, "one");

    let other = Project::create(&it.alice, json!({"name": "Other"}), &[("a", "other")]).await;
    other.build().await;
    let (_, context) = it.turn(json!({"input": "go", "metadata": {"harness_id": harness["id"], "environment": other.id}})).await;
    assert_eq!((read(&context, "a"), context.mounts.len()), ("other".into(), 1));
}

#[tokio::test]
async fn failed_build_leaves_the_active_version() {
    let it = Fixture::start("[environments]\nversion_bytes = 100").await;
    let project = project(&it, &[("setup.sh", "true\r\n")]).await;
    let failure = async || {
        project.outcome(&project.start_build().await.ok()["version"]).await["error"].to_string()
    };
    assert!(failure().await.contains("Windows line endings"));
    assert_eq!(project.get("").await.ok()["status"], "failed");
    it.alice.delete(&format!("{}/files/setup.sh", project.path)).await.ok();
    project.build().await;
    project.put("large", [0; 101]).await.ok();
    assert!(failure().await.contains("larger than 100 bytes"));

    let versions = project.get("/versions").await.ok();
    let statuses: Vec<_> =
        versions["versions"].as_array().unwrap().iter().map(|build| &build["status"]).collect();
    assert_eq!(
        json!([versions["active"], statuses, project.get("").await.ok()["status"]]),
        json!([2, ["failed", "ready", "failed"], "ready"])
    );
    for version in [3, 4] {
        it.alice
            .post_empty(&format!("{}/versions/{version}/activate", project.path))
            .await
            .refused(409, "environment_not_ready");
    }
    project.get("/builds/4").await.refused(404, "environment_not_found");
}

#[tokio::test]
async fn task_is_refused_unless_its_environment_can_be_mounted() {
    let it = Fixture::start("").await;
    let project = project(&it, &[]).await;
    let on = async |harness: &str| {
        it.alice.post("/v1/responses", json!({"input": "x", "metadata": {"harness_id": harness, "environment": project.id}})).await
    };
    on("chrn_probe").await.refused(409, "environment_not_ready");
    project.build().await;
    on("chrn_echo").await.refused(400, "environment_unsupported");
    it.create(json!({"environment": "henv_none"})).await.refused(404, "environment_not_found");
    assert_eq!(it.alice.get("/v1/sessions").await.ok()["sessions"], json!([]));
}

#[tokio::test]
async fn claim_that_no_build_runs_under_is_released() {
    let it = Fixture::start("").await;
    let project = project(&it, &[("a", "1")]).await;
    let store = it.server.engine().store();
    store.execute(sql("UPDATE environments SET builder = $1").bind(store.fence())).await.unwrap();
    // Replacing a file wakes the sweep.
    project.put("a", "2").await.ok();
    eventually(async || (project.get("").await.ok()["status"] == "empty").then_some(())).await;
    project.build().await;
}
