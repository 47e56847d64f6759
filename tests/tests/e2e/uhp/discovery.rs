//! Discovery, versions, tokens, and the lists of harnesses and models.

use serde_json::json;
use specloom_runtime::uhp::VERSIONS;
use specloom_tests::harness::{Caller, ECHO, Method, TestServer};

use super::column;

#[tokio::test]
async fn every_published_version_is_served() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    assert_eq!(server.anonymous().get("/v1/uhp").await.ok()["versions"], json!(VERSIONS));
    for path in ["/v1/uhp", "/v1/harnesses/chrn_none", "/v1/nothing"] {
        assert_eq!(alice.get(path).await.headers["uhp-version"], VERSIONS[0]);
        let asking =
            |version| alice.send(alice.request(Method::GET, path).header("uhp-version", version));
        for version in VERSIONS {
            assert_eq!(asking(version).await.headers["uhp-version"], version);
        }
        let refusal = asking("1999-01-01").await;
        assert_eq!(
            refusal.refused(400, "unsupported_protocol_version")["detail"]["supported"],
            json!(VERSIONS)
        );
    }
}

#[tokio::test]
async fn wrong_token_is_refused_and_not_repeated() {
    let server = TestServer::start(ECHO).await;
    let reply = Caller::new(server.url(), Some("guessed")).get("/v1/harnesses").await;
    assert_eq!(reply.refused(401, "invalid_credential")["type"], "authentication_error");
    assert_eq!(reply.headers["www-authenticate"], "Bearer");
    assert!(!reply.text().contains("guessed"));
}

#[tokio::test]
async fn configured_harnesses_are_seen_by_every_principal() {
    let server = TestServer::start(&format!(
        "{ECHO}name = 'Echo'\nmax_step = 3\nsystem_prompt = 'Be brief.'"
    ))
    .await;
    for caller in [server.alice(), server.bob()] {
        let harness = caller.get("/v1/harnesses/chrn_echo").await.ok();
        assert_eq!(caller.get("/v1/harnesses").await.ok()["harnesses"], json!([harness]));
        let shown = ["name", "base", "maxStep", "systemPrompt"].map(|key| &harness[key]);
        assert_eq!(json!(shown), json!(["Echo", "scripted", 3, "Be brief."]));
    }
    server.alice().get("/v1/harnesses/echo").await.refused(404, "harness_not_found");
}

#[tokio::test]
async fn models_and_bases_come_from_the_drivers() {
    let server = TestServer::start(ECHO).await;
    let alice = server.alice();
    let catalogue = alice.get("/v1/models").await.ok();
    assert_eq!(column(&catalogue["data"], "id"), json!(["scripted"]));
    assert_eq!(catalogue["backends"]["scripted"]["models"], catalogue["data"]);
    assert_eq!(alice.get("/v1/harnesses/chrn_echo/models").await.ok()["models"], catalogue["data"]);
    let bases = alice.get("/v1/bases").await.ok();
    assert_eq!(column(&bases["bases"], "id"), json!(["scripted"]));
    assert_eq!(bases["bases"][0]["takesInputRequests"], false);
}
