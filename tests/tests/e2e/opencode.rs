//! An `opencode` harness with no opencode behind it. `cargo xtask agents` runs the real one.

use serde_json::json;
use specloom_tests::harness::TestServer;

#[tokio::test]
async fn it_serves_only_its_principals_and_says_when_opencode_is_down() {
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let config = format!(
        "[[harnesses]]\nid = 'oc'\nkind = 'opencode'\nbase_url = 'http://{}'\nprincipals = ['alice']",
        down.local_addr().unwrap()
    );
    let server = TestServer::start(&config).await;
    let task = json!({"input": "hello", "metadata": {"harness_id": "chrn_oc"}});

    let bob = server.bob();
    assert_eq!(bob.get("/v1/harnesses").await.ok()["harnesses"], json!([]));
    bob.post("/v1/responses", task.clone()).await.refused(404, "harness_not_found");

    let error = &server.alice().run(task).await["error"];
    assert_eq!(error["code"], "harness_unavailable");
    assert_eq!(error["message"], "The opencode server cannot be reached.");
}
