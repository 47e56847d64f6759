//! Each agent that `init` knows, over ACP and in the sandbox.

use serde_json::json;
use specloom_tests::harness::TestServer;
use specloom_tests::model::{KEY, MockModel};
use specloom_tests::real::config;
use specloom_tests::stage::lingerer_ends;

use super::{
    Chat, RECALL, asks_a_question_of_its_own, asks_through_the_servers_tool, check_basics,
};

/// Checks what all of them do, and then `more`.
async fn check(name: &str, more: impl AsyncFnOnce(&mut Chat)) {
    let model = MockModel::start().await;
    let mut server = TestServer::spawn(&config(name, &model)).await;
    let mut chat = check_basics(&server).await;
    more(&mut chat).await;

    let line = format!(
        "Run: env | grep -c {KEY}; test -e {:?} || echo hidden",
        server.folder().join("config.toml")
    );
    let seen = chat.say(line).await.replace("\\n", "\n");
    assert!(seen.contains("0\nhidden"), "{seen}");

    // Nothing outlives `kill -9`, and the agent takes its own session up again, with no notice.
    let work = chat.start_command(&server, "to-kill").await;
    server.restart().await;
    lingerer_ends(&work).await;
    chat.caller = server.alice();
    assert_eq!(chat.finished().await["error"]["detail"]["reason"], json!("interrupted"));
    assert_eq!(chat.say(RECALL).await, "walrus");
}

#[tokio::test]
async fn opencode() {
    check("opencode", async |chat| {
        asks_through_the_servers_tool(chat).await;
        let own_port =
            chat.say("Run: curl -so /dev/null -w %{http_code} 127.0.0.1:4096/session").await;
        assert_eq!(own_port.trim_end(), "The tool said: 401");
    })
    .await;
}

#[tokio::test]
async fn claude() {
    check("claude", async |chat| {
        asks_through_the_servers_tool(chat).await;
        asks_a_question_of_its_own(chat).await;
    })
    .await;
}

#[tokio::test]
async fn codex() {
    check("codex", asks_through_the_servers_tool).await;
}

#[tokio::test]
async fn dsh() {
    check("dsh", asks_through_the_servers_tool).await;
}

/// Its adapter connects to no MCP server.
#[tokio::test]
async fn pi() {
    check("pi", async |_| {}).await;
}
