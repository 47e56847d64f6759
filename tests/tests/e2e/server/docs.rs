//! The manual says what the server does.

use std::path::{Path, PathBuf};

use serde_json::json;
use specloom_server::config::{self, Config};
use specloom_tests::harness::{Caller, ECHO, TestServer};

#[expect(dead_code, reason = "its `main` listens on a fixed port")]
#[path = "../../../../runtime/examples/own_driver.rs"]
mod own_driver;

const PAGES: [&str; 4] = ["docs/server.md", "docs/uhp.md", "docs/operations.md", "docs/cluster.md"];

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(file(name)).unwrap()
}

fn blocks(language: &str) -> Vec<String> {
    let text = PAGES.map(read).concat();
    let blocks = text.split("```").filter_map(|block| block.strip_prefix(&format!("{language}\n")));
    let blocks: Vec<_> = blocks.map(String::from).collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn config_reference_and_schema_are_current() {
    let schema = format!("{:#}\n", config::schema());
    // Each file starts with a header.
    let current = read("docs/configuration.md").ends_with(&config::reference())
        && read("docs/config.schema.json").ends_with(&schema[1..]);
    assert!(current, "run `cargo xtask regen --config-docs`");
}

#[test]
fn configs_in_the_manual_load_and_fit_the_schema() {
    let schema = jsonschema::validator_for(&config::schema()).unwrap();
    let fits = |text: &str| schema.is_valid(&toml::from_str(text).unwrap());
    for block in blocks("toml") {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &block).unwrap();
        Config::load(file.path()).unwrap();
        assert!(fits(&block) && !fits(&format!("{block}misspelt = 1")), "{block}");
    }
}

#[tokio::test]
async fn requests_in_the_manual_succeed() {
    let server = TestServer::start(ECHO).await;
    let (alice, mut last) = (server.alice(), json!(null));
    for block in blocks("http") {
        let block = block.replace("{response}", last["id"].as_str().unwrap_or_default());
        let block =
            block.replace("{session}", last["metadata"]["session_id"].as_str().unwrap_or_default());
        let (head, body) = block.split_once("\n\n").unwrap_or((&block, ""));
        let mut lines = head.lines();
        let (method, path) = lines.next().unwrap().split_once(' ').unwrap();
        let mut request =
            alice.request(method.parse().unwrap(), path).header("content-type", "application/json");
        for (name, value) in lines.map(|line| line.split_once(": ").unwrap()) {
            request = request.header(name, value);
        }
        let reply = alice.send(request.body(body.to_owned())).await.ok();
        if reply["object"] == "response" {
            last = reply;
        }
    }
}

#[tokio::test]
async fn library_example_serves_its_driver_under_a_prefix() {
    assert!(read("runtime/examples/own_driver.rs").ends_with(&blocks("rust")[0]));
    let folder = tempfile::TempDir::new().unwrap();
    let app = own_driver::app(folder.path(), "secret").await.unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let caller =
        Caller::new(&format!("http://{}/agent", listener.local_addr().unwrap()), Some("secret"));
    tokio::spawn(axum::serve(listener, app).into_future());
    let response = caller.run(json!({"input": "hi"})).await;
    assert_eq!(crate::uhp::text(&response), "HI");
    assert_eq!(caller.get(&crate::uhp::path(&response)).await.ok(), response);
    // It claims none of the chapters that it was not given.
    let discovery = caller.get("/v1/uhp").await.ok();
    assert_eq!(
        (&discovery["conformance_class"], &discovery["capabilities"]["memories"]),
        (&json!("extended"), &json!(false))
    );
}
