use std::path::Path;

use serde_json::{Value, json};
use specloom_runtime::driver::McpTransport;
use specloom_tests::harness::{TestServer, agent};
use specloom_tests::project::{MANIFEST_SCHEMA, plugin, skill, with_file};

use super::{Fixture, task};

fn names(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap().to_owned()).collect()
}

fn with_manifest(mut fields: Value) -> Value {
    for (key, value) in [("$schema", MANIFEST_SCHEMA), ("name", "kit")] {
        fields.as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    json!({"plugins": [{"files": [{"path": "plugin.json", "content": format!("\u{feff}{fields}")}]}]})
}

#[tokio::test]
async fn plugin_brings_its_servers_and_skills_to_each_turn() {
    let it = Fixture::start("").await;
    let process = json!({"type": "stdio", "command": "./bin/tool", "args": ["${PLUGIN_DATA}/a", "${HOME}"], "env": {"A": "${PLUGIN_ROOT}"}, "cwd": "./bin"});
    let package =
        plugin("kit", json!({"far": {"type": "sse", "url": it.allowed}, "near": process}));
    let (mut harness, path) = it.harness(json!({"plugins": [package]})).await;
    let installed = &harness["plugins"][0];
    assert_eq!(installed["mcpServers"][1]["args"], process["args"]);
    assert_eq!(
        installed["skills"],
        json!([{"name": "kit-guide", "description": "About kit-guide."}])
    );
    assert_eq!(
        [&installed["skipped"], &harness["skills"], &harness["mcpServers"]],
        [&json!([]); 3]
    );
    it.alice.get(&format!("{path}/plugins/other/files")).await.refused(404, "plugin_not_found");

    let (_, context) = it.turn(task(&harness)).await;
    let env = [
        ("A", "/opt/plugins/kit"),
        ("PLUGIN_DATA", "/opt/plugin-data/kit"),
        ("PLUGIN_ROOT", "/opt/plugins/kit"),
    ];
    let launch = McpTransport::Stdio {
        command: "/opt/plugins/kit/bin/tool".into(),
        args: vec!["/opt/plugin-data/kit/a".into(), "${HOME}".into()],
        env: env.map(|(name, value)| (name.into(), value.into())).into(),
        cwd: Some("/opt/plugins/kit/bin".into()),
    };
    assert!(
        matches!(context.mcp_servers[0].transport, McpTransport::Sse { .. })
            && context.mcp_servers[1].transport == launch
    );
    let mounts: Vec<_> =
        context.mounts.iter().map(|mount| (&*mount.target, mount.writable)).collect();
    assert_eq!(
        mounts,
        [(Path::new("/opt/plugins/kit"), false), (Path::new("/opt/plugin-data/kit"), true)]
    );
    assert!(context.skills[0].folder.join("assets/bytes.bin").is_file());

    harness["plugins"][0]["enabled"] = false.into();
    assert_eq!(it.alice.put(&path, harness.clone()).await.ok(), harness);
    let (_, context) = it.turn(task(&harness)).await;
    assert_eq!((context.mcp_servers.len(), context.skills.len(), context.mounts.len()), (0, 0, 0));
}

#[tokio::test]
async fn fault_in_the_manifest_refuses_the_write() {
    let it = Fixture::start("").await;
    for (key, value) in [
        ("name", json!("Kit")),
        ("name", json!("a--b")),
        ("name", json!("a.")),
        ("version", json!(1)),
        ("author", json!({"phone": "1"})),
        ("keywords", json!([1])),
        ("extensions", json!({"a": 1})),
        ("extensions", (0..100).fold(json!({}), |inner, _| json!({"a": inner}))),
    ] {
        let refusal = it.create(with_manifest(json!({key: value}))).await;
        assert_eq!(
            refusal.refused(422, "plugin_invalid")["detail"]["path"],
            format!("plugin.json#/{key}")
        );
    }
    let sound = plugin("kit", json!({}));
    for package in [
        json!({}),
        json!({"name": "other", "files": sound["files"]}),
        with_file(sound.clone(), "../out", "x"),
        with_file(json!({"files": []}), "plugin.json", "{}"),
    ] {
        it.create(json!({"plugins": [package]})).await.refused(422, "plugin_invalid");
    }
    let refusal = it
        .create(with_manifest(json!({"$schema": MANIFEST_SCHEMA.replace("1.0.0", "9.0.0")})))
        .await;
    let announced = &it.alice.get("/v1/uhp").await.ok()["plugin_schemas"];
    assert_eq!(
        &refusal.refused(422, "unsupported_plugin_schema")["detail"]["supported"],
        announced
    );

    let (harness, _) = it.harness(with_manifest(json!({"vendor": 1, "extensions": []}))).await;
    assert_eq!(
        names(&harness["plugins"][0]["skipped"], "path"),
        ["plugin.json#/vendor", "plugin.json#/extensions"]
    );
}

#[tokio::test]
async fn broken_component_is_skipped_and_the_rest_loads() {
    let it = Fixture::start("").await;
    let mut servers = json!({
        "kind": {"type": "pigeon"},
        "mixed": {"type": "stdio", "command": "a", "url": it.allowed},
        "shell": {"type": "stdio", "command": "a b"},
        "absolute": {"type": "stdio", "command": "/bin/a"},
        "climbs": {"type": "stdio", "command": "./a/../../b"},
        "bare-cwd": {"type": "stdio", "command": "a", "cwd": "data"},
        "far-cwd": {"type": "stdio", "command": "a", "cwd": "${PLUGIN_DATA}/.."},
        "reserved": {"type": "stdio", "command": "a", "env": {"PLUGIN_ROOT": "x"}},
        "private": {"type": "streamable-http", "url": it.forbidden},
        "twice": {"type": "sse", "url": it.allowed, "headers": {"a": "1", "A": "2"}},
    });
    let mut skipped: Vec<_> = servers
        .as_object()
        .unwrap()
        .keys()
        .map(|name| format!("mcp.json#/mcpServers/{name}"))
        .collect();
    servers["good"] = json!({"type": "stdio", "command": "./a/../b", "cwd": "${PLUGIN_DATA}"});
    let mut package = with_file(plugin("kit", servers), "skills/deep/er/SKILL.md", "not searched");
    for (name, text) in [
        ("bare", "text"),
        ("renamed", "---\nname: other\ndescription: d\n---"),
        ("silent", "---\nname: silent\n---"),
    ] {
        package = with_file(package, &format!("skills/{name}/SKILL.md"), text);
        skipped.push(format!("skills/{name}"));
    }
    let installed = &it.harness(json!({"plugins": [package]})).await.0["plugins"][0];
    assert_eq!(names(&installed["skipped"], "path"), skipped);
    assert_eq!(
        [names(&installed["mcpServers"], "name"), names(&installed["skills"], "name")],
        [["good"], ["kit-guide"]]
    );

    let package = with_file(
        with_manifest(json!({}))["plugins"][0].take(),
        "mcp.json",
        r#"{"mcpServers": {}}"#,
    );
    assert_eq!(
        names(&it.harness(json!({"plugins": [package]})).await.0["plugins"][0]["skipped"], "path"),
        ["mcp.json"]
    );
}

#[tokio::test]
async fn colliding_names_are_refused_until_one_side_is_disabled() {
    let it = Fixture::start("").await;
    let package = plugin("kit", json!({"a b": {"type": "stdio", "command": "a"}}));
    let (harness, path) = it.harness(json!({})).await;
    for (field, mut own, component, name) in [
        ("mcp_servers", json!({"name": "a_b", "url": it.allowed}), "mcp_server", "a b"),
        ("skills", skill("kit-guide"), "skill", "kit-guide"),
    ] {
        let refusal = it.alice.put(&path, json!({field: [own], "plugins": [package]})).await;
        assert_eq!(
            refusal.refused(409, "plugin_conflict")["detail"],
            json!({"component": component, "name": name, "between": ["harness", "kit"]})
        );
        own["enabled"] = false.into();
        it.create(json!({field: [own], "plugins": [package]})).await.ok();
    }
    it.alice
        .put(&path, json!({"plugins": [package, package]}))
        .await
        .refused(409, "plugin_conflict");
    assert_eq!(it.alice.get(&path).await.ok(), harness);
}

#[tokio::test]
async fn process_is_refused_on_a_base_with_no_sandbox() {
    let server = TestServer::start(&agent()).await;
    let base = &server.alice().get("/v1/harnesses/chrn_agent").await.ok()["base"];
    let body = json!({"base": base, "plugins": [plugin("kit", json!({"a": {"type": "stdio", "command": "true"}}))]});
    let refusal = server.alice().post("/v1/harnesses", body).await;
    assert_eq!(
        refusal.refused(422, "unsupported_transport")["detail"],
        json!({"transport": "stdio", "base": base})
    );
}

#[tokio::test]
async fn export_installs_into_another_harness() {
    let it = Fixture::start("").await;
    let servers = json!([{"name": "a", "url": it.allowed, "auth": "t"}, {"name": "off", "url": it.allowed, "enabled": false}]);
    let (_, path) = it.harness(json!({"name": "My Agent", "mcp_servers": servers, "skills": [skill("own")], "plugins": [plugin("kit", json!({}))]})).await;
    let export = it.alice.get(&format!("{path}/plugin")).await.ok();
    assert_eq!(
        names(&export["files"], "path"),
        ["plugin.json", "mcp.json", "skills/own/SKILL.md", "skills/own/assets/bytes.bin"]
    );
    assert_eq!(names(&export["skipped"], "path"), ["mcp.json#/mcpServers/a"]);
    let installed = &it.harness(json!({"plugins": [export]})).await.0["plugins"][0];
    assert_eq!(
        installed["mcpServers"],
        json!([{"name": "a", "transport": "http", "url": it.allowed, "enabled": true}])
    );
    assert_eq!(
        (&installed["name"], &installed["skills"][0]["name"]),
        (&json!("my-agent"), &json!("own"))
    );
}

#[tokio::test]
async fn exported_name_is_always_valid() {
    let it = Fixture::start("").await;
    let (long, cut) = (format!("{} b", "a".repeat(63)), "a".repeat(63));
    for (label, name) in
        [(".NET  -- v1...2!", Some("net-v1.2")), (&long, Some(&cut)), ("研究", None)]
    {
        let (harness, path) = it.harness(json!({"name": label})).await;
        let from_id = harness["id"].as_str().unwrap().replace('_', "-");
        assert_eq!(
            it.alice.get(&format!("{path}/plugin")).await.ok()["name"],
            name.unwrap_or(&from_id)
        );
    }
}
