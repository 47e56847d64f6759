//! Just enough of an MCP client: one request to a server over HTTP or standard input.

use std::process::Stdio;

use anyhow::{Context, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

/// Each tool's server and name. A server that does not answer has no tools.
pub(super) async fn tools(servers: &[Value]) -> Vec<(&Value, String)> {
    let mut tools = Vec::new();
    for server in servers {
        let listed = request(server, "tools/list", json!({})).await.unwrap_or_default();
        tools.extend(list(&listed["tools"]).map(|tool| (server, text(&tool["name"]).to_owned())));
    }
    tools
}

/// The text of a tool's answer, as an error if the tool failed.
pub(super) async fn call(server: &Value, tool: &str, arguments: &Value) -> anyhow::Result<String> {
    let result =
        request(server, "tools/call", json!({"name": tool, "arguments": arguments})).await?;
    let answer: String = list(&result["content"]).map(|part| text(&part["text"])).collect();
    anyhow::ensure!(result["isError"] != true, "{answer}");
    Ok(answer)
}

async fn request(server: &Value, method: &str, params: Value) -> anyhow::Result<Value> {
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "stand-in", "version": "1"},
    });
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params}),
    ];
    let mut response = match server["url"].as_str() {
        Some(url) => over_http(url, &messages).await?,
        None => over_stdio(server, &messages).await?,
    };
    match response.get_mut("result") {
        Some(result) => Ok(result.take()),
        None => bail!("{}", response["error"]),
    }
}

async fn over_http(url: &str, messages: &[Value]) -> anyhow::Result<Value> {
    let client = reqwest::Client::builder().tls_certs_only([]).build()?;
    let (mut session, mut body) = (None, String::new());
    for message in messages {
        let mut request = client.post(url).header("accept", "application/json, text/event-stream");
        if let Some(session) = &session {
            request = request.header("mcp-session-id", session);
        }
        let response = request.json(message).send().await?.error_for_status()?;
        session = session.or_else(|| response.headers().get("mcp-session-id").cloned());
        body = response.text().await?;
    }
    let mut data = body.lines().map(|line| line.strip_prefix("data:").unwrap_or(line));
    data.find_map(response_in).context("no response")
}

async fn over_stdio(server: &Value, messages: &[Value]) -> anyhow::Result<Value> {
    let mut child = Command::new(text(&server["command"]))
        .args(list(&server["args"]).map(text))
        .envs(list(&server["env"]).map(|it| (text(&it["name"]), text(&it["value"]))))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut input = child.stdin.take().context("no pipe")?;
    let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    let mut response = None;
    for message in messages {
        input.write_all(format!("{message}\n").as_bytes()).await?;
        response = None;
        while message.get("id").is_some() && response.is_none() {
            response = response_in(&lines.next_line().await?.context("the server exited")?);
        }
    }
    response.context("no response")
}

fn response_in(line: &str) -> Option<Value> {
    serde_json::from_str(line).ok().filter(|it: &Value| it.get("id").is_some())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
