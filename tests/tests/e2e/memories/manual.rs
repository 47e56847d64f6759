use serde_json::Value;
use specloom_tests::harness::{ECHO, TestServer};

use super::{each, id};

const PAGE: &str = include_str!("../../../../docs/memories.md");

fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    PAGE.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

#[tokio::test]
async fn examples_in_the_manual_run() {
    let server = TestServer::start(&format!("{}{ECHO}", blocks("toml").collect::<String>())).await;
    let (alice, mut memory, mut recalls) = (server.alice(), String::new(), 0);
    for request in blocks("http").flat_map(|block| block.trim().split("\n\n")) {
        let request = request.replace("MEMORY", &memory);
        let (line, body) = request.split_once('\n').unwrap();
        let (method, path) = line.split_once(' ').unwrap();
        let body: Value = serde_json::from_str(body).unwrap();
        let reply = alice.send(alice.request(method.parse().unwrap(), path).json(&body)).await.ok();
        if reply["object"] == "memory" {
            memory = id(&reply);
        } else if let Some(results) = reply.get("results") {
            assert_eq!(each(results, "/record/title"), ["Acme renews in March"], "{line}");
            recalls += 1;
        }
    }
    assert_eq!(recalls, 3);
}
