use axum::http::StatusCode;
use axum::routing::get;
use serde_json::json;
use specloom_tests::project::{Project, Site};

use crate::manage::Fixture;

const CHECK: &str = "/v1/environments/packages/check";

#[tokio::test]
async fn package_check_asks_the_configured_index() {
    let page = r#"<a href="1">a_b-1.9.tar.gz</a><br><a data-requires-python="&gt;=3" href="2">a_b-1.10-py3-none-any.whl</a>
        <a href="3">a_b-2.0rc1.tar.gz</a> <a href="4" data-yanked="">a_b-1.11.zip</a>"#;
    let package = json!({"dist-tags": {"latest": "2.0.0"}, "versions": {"1.0.0": {}, "2.0.0": {}}});
    let pages =
        Site::pages([("/simple/a-b/", page.into()), ("/@scope%2Fa", package.to_string().into())]);
    let site = Site::start(|_| pages.route("/down", get(StatusCode::BAD_GATEWAY))).await;
    let it = Fixture::start(&format!(
        "[environments]\npip_index = 'http://{0}/simple'\nnpm_registry = 'http://{0}'",
        site.address
    ))
    .await;
    for (query, expected) in [
        ("pip&spec=A.B", json!([true, "1.10", null, false])),
        ("pip&spec=a_b==1.9.0", json!([true, "1.10", "1.9", false])),
        ("pip&spec=a_b==7", json!([true, "1.10", null, true])),
        ("pip&spec=other", json!([false, null, null, true])),
        ("npm&spec=@scope/a@1.0.0", json!([true, "2.0.0", "1.0.0", false])),
        ("npm&spec=other", json!([false, null, null, true])),
        ("npm&spec=down", json!([null, null, null, true])),
    ] {
        let check = it.alice.get(&format!("{CHECK}?manager={query}")).await.ok();
        assert_eq!(
            json!([check["exists"], check["latest"], check["version"], check["error"] != ""]),
            expected,
            "{query}"
        );
    }
}

#[tokio::test]
async fn package_check_refuses_what_is_no_package() {
    let it = Fixture::start("").await;
    for query in ["cargo&spec=a", "pip&spec=../a", "npm&spec="] {
        it.alice.get(&format!("{CHECK}?manager={query}")).await.refused(400, "environment_invalid");
    }
    it.alice
        .get(&format!("{CHECK}?manager=apt&spec=a"))
        .await
        .refused(404, "specloom_no_package_index");
}

#[tokio::test]
async fn declared_packages_are_written_by_either_name() {
    let it = Fixture::start("").await;
    let project = Project::create(
        &it.alice,
        json!({"name": "a", "packages": {"pip": ["a==1"], "npm": ["b"]}}),
        &[],
    )
    .await;
    let declared =
        it.alice.put(&project.path, json!({"name": "kept"})).await.ok()["declared"].take();
    let [a, b] = [("a==1", "a", "1"), ("b", "b", "")]
        .map(|(spec, name, version)| json!({"spec": spec, "name": name, "version": version}));
    assert_eq!(declared, json!({"pip": [a], "npm": [b], "apt": []}));
    for written in [&declared, &json!({"pip": ["a==1"], "npm": ["b"]})] {
        it.alice.put(&project.path, json!({"name": "a", "packages": {}})).await.ok();
        assert_eq!(
            it.alice.put(&project.path, json!({"name": "a", "declared": written})).await.ok()["declared"],
            declared
        );
    }
    for packages in [json!({"pip": ["--no-deps"]}), json!({"cargo": ["a"]}), json!({"apt": ["a"]})]
    {
        it.alice
            .put(&project.path, json!({"name": "a", "packages": packages}))
            .await
            .refused(422, "environment_invalid");
    }
}
