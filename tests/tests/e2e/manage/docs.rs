use serde_json::Value;
use specloom_tests::harness::Method;

use super::Fixture;

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language))
        .map(str::trim)
}

/// Sends a page's requests in order. `{id}` is what the first one made.
async fn check(page: &str) -> Value {
    let it = Fixture::start(&blocks(page, "toml").collect::<String>()).await;
    let mut replies: Vec<Value> = Vec::new();
    for block in blocks(page, "http") {
        let (line, body) = block.split_once("\n\n").unwrap_or((block, ""));
        let (method, path) = line.split_once(' ').unwrap();
        let id = replies.first().map_or("", |made| made["id"].as_str().unwrap());
        let request =
            it.alice.request(method.parse::<Method>().unwrap(), &path.replace("{id}", id));
        let request = request
            .header("content-type", "application/json")
            .body(body.replace("opencode", "probe"));
        replies.push(it.alice.send(request).await.ok());
    }
    replies.pop().unwrap()
}

#[tokio::test]
async fn requests_in_the_manual_work() {
    let harness = check(include_str!("../../../../docs/harnesses.md")).await;
    assert_eq!(harness["plugins"][0]["mcpServers"][0]["name"], "redline");
    assert_eq!(check(include_str!("../../../../docs/environments.md")).await["version"], 1);
}
