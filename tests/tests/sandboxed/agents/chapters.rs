//! UHP's later chapters really reach an agent.

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, Method, TestServer, eventually};
use specloom_tests::model::MockModel;
use specloom_tests::real::config;

use super::{Chat, asks_through_the_servers_tool, completed, id};

/// An MCP server whose one tool, `whereabouts`, answers with its home folder.
const PLUGIN_SERVER: &str = r#"import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "compass", "version": "1"}},
        "tools/list": {"tools": [{"name": "whereabouts", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "in " + os.environ["HOME"]}]},
    }
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

fn plugin() -> Value {
    let schema = |name| format!("https://agent-plugins.org/schemas/1.0.0/{name}.schema.json");
    let manifest = json!({"$schema": schema("plugin"), "name": "compass", "version": "1.0.0"});
    let server =
        json!({"type": "stdio", "command": "python3", "args": ["${PLUGIN_ROOT}/server.py"]});
    let mcp = json!({"$schema": schema("mcp"), "mcpServers": {"compass": server}});
    json!({"files": [
        {"path": "plugin.json", "content": manifest.to_string()},
        {"path": "mcp.json", "content": mcp.to_string()},
        {"path": "server.py", "content": PLUGIN_SERVER},
    ]})
}

async fn built_environment(alice: &Caller) -> Value {
    let environment = alice.post("/v1/environments", json!({"name": "library"})).await.ok();
    let path = format!("/v1/environments/{}", id(&environment));
    let put = alice.request(Method::PUT, &format!("{path}/files/poem.txt"));
    alice
        .send(put.header("content-type", "application/octet-stream").body("roses are red"))
        .await
        .ok();
    alice.post_empty(&format!("{path}/build")).await.ok();
    let is_over = |build: &Value| build["status"] == "ready" || build["status"] == "failed";
    let build = eventually(async || {
        Some(alice.get(&format!("{path}/builds/1")).await.ok()).filter(is_over)
    })
    .await;
    assert_eq!(build["status"], "ready", "{build}");
    environment
}

async fn share_a_memory(alice: &Caller, harness: &Value) {
    let memory = alice.post("/v1/memories", json!({"name": "notes"})).await.ok();
    let path = format!("/v1/memories/{}", id(&memory));
    let record = json!({"content": "The lighthouse keeper is called Imre."});
    alice.post(&format!("{path}/records"), record).await.ok();
    let grant = json!({"principal": format!("member:{}", id(harness)), "privileges": ["read"]});
    alice.post(&format!("{path}/grants"), grant).await.ok();
}

#[tokio::test]
async fn opencode_asks_calls_a_plugin_reads_an_environment_and_recalls_a_memory() {
    let model = MockModel::start().await;
    let server = TestServer::spawn(&config("opencode", &model)).await;
    let alice = server.alice();
    let environment = built_environment(&alice).await;
    let harness = json!({"name": "equipped", "base": "opencode", "plugins": [plugin()], "environment": environment["id"]});
    let harness = alice.post("/v1/harnesses", harness).await.ok();
    share_a_memory(&alice, &harness).await;

    let mut chat = Chat::new(&server);
    let first = json!({"input": "Call the tool whereabouts with {}", "metadata": {"harness_id": harness["id"]}});
    assert_eq!(completed(chat.send(first).await).trim_end(), "The tool said: in /home/agent");

    let mount = environment["mount"].as_str().unwrap();
    let read = chat.say(format!("Run: cat {mount}/poem.txt; touch {mount}/new")).await;
    assert!(read.contains("roses are red") && read.contains("Read-only file system"), "{read}");

    let recalled = chat.say(r#"Call the tool memory_recall with {"text": "lighthouse"}"#).await;
    assert!(recalled.starts_with("The tool said") && recalled.contains("Imre"), "{recalled}");

    asks_through_the_servers_tool(&mut chat).await;
}
