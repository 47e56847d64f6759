//! Stored harnesses and environments across nodes. The agent runs in the sandbox.

use serde_json::json;

use super::node::Node;
use super::services::Services;
use super::sharing::{after, passed, text};
use crate::harness::{Signal, agent};
use crate::project::{Project, path_of, skill, zip};

pub(super) async fn check(services: &Services) -> anyhow::Result<()> {
    let tables =
        format!("[limits]\nlease_seconds = 10\n{}", agent().replace("sandbox = false", ""));
    let mut nodes = Node::start::<2>(&services.new_store().await?, &tables).await?;
    let [one, two] = nodes.each_ref().map(Node::caller);

    let mut project = Project::create(&one, json!({"name": "a"}), &[]).await;
    project.import("", zip(&[("a", "first "), ("setup.sh", "echo built > b")])).await.ok();
    project.build().await;
    let base = one.get("/v1/harnesses/chrn_agent").await.ok()["base"].take();
    let body = json!({"base": base, "environment": project.id, "skills": [skill("old")]});
    let mut harness = one.post("/v1/harnesses", body).await.ok();
    let (path, read) = (
        path_of("harnesses", &harness),
        "Run: cat /env/a/a /env/a/b; tail -qn1 /opt/skills/*/SKILL.md",
    );
    let first = two.run(json!({"input": read, "metadata": {"harness_id": harness["id"]}})).await;
    assert_eq!(text(&first).trim(), "first built\nHow to use old.");
    harness["skills"] = json!([skill("new")]);
    one.put(&path, harness).await.ok();
    assert_eq!(text(&two.run(after(&first, read)).await).trim(), "first built\nHow to use new.");
    passed("a harness and an environment made on one node reach an agent on another");

    one.delete(&path).await.ok();
    two.get(&path_of("responses", &first)).await.refused(404, "response_not_found");
    two.post_empty(&format!("{path}/restore")).await.ok();
    one.get(&path_of("responses", &first)).await.ok();
    passed("a harness retired on one node is restored on another");

    project.put("setup.sh", "sleep 600").await.ok();
    project.start_build().await.ok();
    project.caller = two;
    project.start_build().await.refused(409, "environment_busy");
    nodes[0].stop(Signal::KILL).await?;
    assert_eq!(project.outcome(&json!(2)).await["status"], "failed");
    project.put("setup.sh", "true").await.ok();
    assert_eq!(project.build().await["version"], 3);
    passed("a build whose node died ends as failed, and the next one runs");
    Ok(())
}
