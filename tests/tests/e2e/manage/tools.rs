use std::fs;

use serde_json::json;
use specloom_runtime::driver::McpTransport;
use specloom_tests::project::skill;

use super::{Fixture, task};

#[tokio::test]
async fn whole_skill_folder_reaches_the_agent() {
    let it = Fixture::start("").await;
    let windows = "\u{feff}---\r\nname: saved\r\ndescription: Use: on Windows.\r\n---\r\n";
    let skills = json!([skill("own"), {"name": "saved", "content": windows}, {"name": "off", "enabled": false, "content": "x"}, {"name": "inherited", "enabled": false}]);
    let (harness, path) = it.harness(json!({"skills": skills})).await;
    let (_, context) = it.turn(task(&harness)).await;
    let listed: Vec<_> =
        context.skills.iter().map(|skill| (&*skill.name, &*skill.description)).collect();
    assert_eq!(listed, [("own", "About own."), ("saved", "Use: on Windows.")]);
    assert_eq!(fs::read(context.skills[0].folder.join("assets/bytes.bin")).unwrap(), [0, 1, 2]);
    assert_eq!(
        it.alice.get(&format!("{path}/skills/saved/files")).await.ok()["files"][0]["content"],
        windows
    );
    it.alice.get(&format!("{path}/skills/none/files")).await.refused(404, "file_not_found");

    // An entry that only flips the switch keeps its files.
    it.alice.put(&path, json!({"skills": [{"name": "off", "enabled": true}]})).await.ok();
    let (_, context) = it.turn(task(&harness)).await;
    assert_eq!(fs::read(context.skills[0].folder.join("SKILL.md")).unwrap(), b"x");
}

#[tokio::test]
async fn skill_that_cannot_be_kept_is_refused() {
    let it = Fixture::start("").await;
    let main = json!({"path": "SKILL.md", "content": "x"});
    for files in [
        json!([]),
        json!([{"path": "notes.md", "content": "x"}]),
        json!([main, {"path": "../out", "content": "x"}]),
        json!([main, {"path": "/out", "content": "x"}]),
        json!([main, {"path": "./SKILL.md", "content": "y"}]),
        json!([main, {"path": "SKILL.md/inner", "content": "x"}]),
        json!([main, {"path": "a", "content_b64": "!"}]),
        json!([main, {"path": "a"}]),
    ] {
        it.create(json!({"skills": [{"name": "a", "files": files}]}))
            .await
            .refused(422, "invalid_input");
    }
    for skills in [
        json!([{"name": "..", "content": "x"}]),
        json!([{"name": "a/b", "content": "x"}]),
        json!([skill("a"), skill("a")]),
    ] {
        it.create(json!({"skills": skills})).await.refused(422, "invalid_input");
    }
    let many: Vec<_> = (0..257).map(|n| skill(&format!("s{n}"))).collect();
    assert_eq!(
        it.create(json!({"skills": many})).await.refused(422, "invalid_input")["detail"]["max_items"],
        256
    );
    it.create(json!({"system_prompt": "x".repeat(1 << 20)})).await.refused(413, "file_too_large");
    it.create(json!({"base": "scripted", "skills": [skill("a")]}))
        .await
        .refused(422, "invalid_input");
}

#[tokio::test]
async fn credentials_are_kept_and_never_read_back() {
    let it = Fixture::start("").await;
    let server = json!({"name": "my vault", "url": it.allowed, "auth": "secret-token", "headers": {"X-Key": "secret-key"}});
    let off = json!({"name": "off", "url": it.allowed, "enabled": false});
    let (mut harness, path) = it.harness(json!({"mcp_servers": [server, off]})).await;
    let saved = it.alice.put(&path, harness.clone()).await;
    for reply in [
        saved,
        it.alice.get(&path).await,
        it.alice.get("/v1/harnesses").await,
        it.alice.get(&format!("{path}/plugin")).await,
    ] {
        assert!(!reply.ok().to_string().contains("secret-"));
    }

    let (_, context) = it.turn(task(&harness)).await;
    let headers = [("Authorization", "Bearer secret-token"), ("X-Key", "secret-key")]
        .map(|(name, value)| (name.into(), value.into()));
    let [only] = &*context.mcp_servers else { panic!("the disabled server was offered") };
    assert!(
        only.name == "my_vault"
            && only.transport
                == McpTransport::Http { url: it.allowed.clone(), headers: headers.into() }
    );

    harness["mcpServers"][0]["url"] = format!("{}/elsewhere", it.allowed).into();
    assert_eq!(
        it.alice.put(&path, harness).await.refused(422, "invalid_input")["param"],
        "mcp_servers.0.auth"
    );
}

#[tokio::test]
async fn mcp_server_obeys_the_address_rules_and_the_base() {
    let it = Fixture::start("").await;
    for server in [
        json!({"name": "a", "url": it.forbidden}),
        json!({"name": "a", "url": it.forbidden.replace("127.0.0.1", "localhost")}),
        json!({"name": "a", "url": it.allowed.replace("http", "ftp")}),
        json!({"name": "a", "url": it.allowed.replace("//", "//user:word@")}),
        json!({"name": "a", "url": it.allowed, "transport": "stdio"}),
        json!({"name": "a", "url": it.allowed, "headers": {"X": "a\r\nY: b"}}),
        json!({"name": "specloom", "url": it.allowed}),
    ] {
        it.create(json!({"mcp_servers": [server]})).await.refused(422, "invalid_input");
    }
    let refusal = it
        .create(json!({"base": "scripted", "mcp_servers": [{"name": "a", "url": it.allowed}]}))
        .await;
    assert_eq!(
        refusal.refused(422, "unsupported_transport")["detail"],
        json!({"transport": "http", "base": "scripted"})
    );
}
