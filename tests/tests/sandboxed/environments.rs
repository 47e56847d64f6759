//! Real builds and plugins in the sandbox. Every index and repository is the test's own.

use std::path::Path;
use std::process::{Command, Stdio};

use axum::Router;
use axum::routing::{get, post};
use bytes::Bytes;
use serde_json::{Value, json};
use specloom_tests::harness::{Caller, TestServer, eventually, program};
use specloom_tests::project::{Project, Site, gzip, plugin, skill, tar, with_file, zip};
use tempfile::TempDir;

async fn server(config: &str) -> TestServer {
    TestServer::spawn(&format!(
        "{config}\n[[harnesses]]\nid = 'agent'\nkind = 'acp'\ncommand = [{:?}, 'agent']",
        program()
    ))
    .await
}

/// The id of a new harness on the stand-in agent.
async fn harness(alice: &Caller, mut body: Value) -> Value {
    body["base"] = alice.get("/v1/harnesses/chrn_agent").await.ok()["base"].take();
    alice.post("/v1/harnesses", body).await.ok()["id"].take()
}

fn said(response: &Value) -> &str {
    assert_eq!(response["status"], "completed", "{response}");
    response["output"].as_array().unwrap().last().unwrap()["content"][0]["text"]
        .as_str()
        .unwrap()
        .trim()
}

/// What a shell line prints in a new session on `project`.
async fn shell(project: &Project, line: &str) -> String {
    let metadata = json!({"harness_id": "chrn_agent", "environment": project.id});
    said(&project.caller.run(json!({"input": format!("Run: {line}"), "metadata": metadata})).await)
        .into()
}

/// Runs one of the test's own commands, and gives what it printed.
fn host(folder: &Path, line: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new("sh");
    let mut child = command
        .args(["-ec", line])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{line}");
    output.stdout
}

/// The Python package `greet`, and the npm packages `shout` and `whisper`.
async fn indexes() -> Site {
    let wheel = zip(&[
        ("greet.py", "def main(): print('hello from pip')"),
        ("greet-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.2\n"),
        (
            "greet-1.2.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("greet-1.2.dist-info/entry_points.txt", "[console_scripts]\ngreet = greet:main\n"),
        ("greet-1.2.dist-info/RECORD", ""),
    ]);
    let link =
        r#"<!DOCTYPE html><a href="/greet-1.2-py3-none-any.whl">greet-1.2-py3-none-any.whl</a>"#;
    Site::start(|address| {
        let mut pages = vec![("/simple/greet/", link.into()), ("/greet-1.2-py3-none-any.whl", wheel)];
        for (page, file) in [("/shout", "/shout.tgz"), ("/whisper", "/whisper.tgz")] {
            let name = &page[1..];
            let mut manifest = json!({"name": name, "version": "3.0.0", "bin": {name: "index.js"}});
            let script = format!("#!/usr/bin/env node\nconsole.log('{name} from npm')");
            pages.push((file, gzip(tar(&[("package/package.json", &manifest.to_string()), ("package/index.js", &script)]))));
            manifest["dist"] = json!({"tarball": format!("http://{address}{file}")});
            pages.push((page, json!({"name": name, "dist-tags": {"latest": "3.0.0"}, "versions": {"3.0.0": manifest}}).to_string().into()));
        }
        Site::pages(pages)
    })
    .await
}

#[tokio::test]
async fn session_runs_what_pip_and_npm_installed_and_cannot_change_it() {
    let site = indexes().await;
    let at = site.address;
    let mut server = server(&format!("[sandbox]\nallow = ['{at}']\n[environments]\npip_index = 'http://{at}/simple'\nnpm_registry = 'http://{at}'")).await;
    let runtimes = server.alice().get("/v1/environments/runtimes").await.ok();
    assert_eq!((runtimes["node"].as_array().unwrap().len(), &runtimes["apt"]), (1, &json!(false)));
    let body = json!({"name": "Studio", "packages": {"npm": ["whisper@3.0.0"]}, "runtime": {"python": runtimes["python"][0].as_str().unwrap()}});
    let files = [
        ("requirements.txt", "\u{feff}greet==1.2\r\n"),
        ("package.json", r#"{"dependencies": {"shout": "3"}}"#),
        ("setup.sh", "greet > made.txt; mkdir locked; chmod 555 locked; mkfifo pipe"),
    ];
    let mut project = Project::create(&server.alice(), body, &files).await;
    let build = project.build().await;
    for (manager, name, version) in
        [("pip", "greet", "1.2"), ("npm", "shout", "3.0.0"), ("npm", "whisper", "3.0.0")]
    {
        assert!(
            build["packages"]
                .as_array()
                .unwrap()
                .contains(&json!({"manager": manager, "name": name, "version": version})),
            "{build}"
        );
    }

    server.restart().await;
    project.caller = server.alice();
    let line = "greet; shout; node -e 'require(\"whisper\")'; cat $PROJECT_ROOT/made.txt; ls /env";
    assert_eq!(
        shell(&project, line).await,
        "hello from pip\nshout from npm\nwhisper from npm\nhello from pip\nstudio"
    );
    let refusal = shell(&project, "touch /env/studio/new 2>&1; rm /env/studio/made.txt 2>&1").await;
    assert_eq!(refusal.matches("Read-only file system").count(), 2, "{refusal}");
}

#[tokio::test]
async fn apt_package_is_unpacked_into_the_version() {
    let folder = TempDir::new().unwrap();
    let control = "Package: greet-tool\nVersion: 4.5\nArchitecture: all\nMaintainer: test\nDescription: greets\n";
    let line = "mkdir -p p/DEBIAN p/usr/bin; cat > p/DEBIAN/control; echo 'echo hello from apt' > p/usr/bin/greet-tool; \
        chmod -R 755 p; dpkg-deb --build p a.deb > /dev/null; cat a.deb";
    let deb = host(folder.path(), line, control.as_bytes());
    let sum = String::from_utf8(host(folder.path(), "sha256sum a.deb", b"")).unwrap();
    let list = format!("{control}Filename: a.deb\nSize: {}\nSHA256: {}\n", deb.len(), &sum[..64]);
    let site =
        Site::start(|_| Site::pages([("/flat/Packages", list.into()), ("/a.deb", deb)])).await;
    let server = server(&format!("[sandbox]\nallow = ['{0}']\n[environments]\napt_sources = ['deb [trusted=yes] http://{0} flat/']", site.address)).await;
    let project = Project::create(
        &server.alice(),
        json!({"name": "a", "packages": {"apt": ["greet-tool"]}}),
        &[],
    )
    .await;
    assert_eq!(
        project.build().await["packages"],
        json!([{"manager": "apt", "name": "greet-tool", "version": "4.5"}])
    );
    assert_eq!(shell(&project, "greet-tool").await, "hello from apt");
}

#[tokio::test]
async fn build_sees_no_other_environment_and_not_the_server() {
    let server = server("").await;
    Project::create(&server.bob(), json!({"name": "theirs"}), &[("a", "")]).await.build().await;
    let script = format!(
        "ls /env; test -e {} || echo hidden; exit 3",
        server.folder().join("config.toml").display()
    );
    let project =
        Project::create(&server.alice(), json!({"name": "mine"}), &[("setup.sh", &script)]).await;
    let build = project.outcome(&project.start_build().await.ok()["version"]).await;
    assert_eq!([&build["status"], &build["log"]], ["failed", "$ bash ./setup.sh\nmine\nhidden\n"]);
}

#[tokio::test]
async fn build_is_exclusive_and_ends_with_its_server_or_its_time() {
    let mut server = server("[environments]\nbuild_seconds = 10").await;
    let mut project =
        Project::create(&server.alice(), json!({"name": "a"}), &[("a", "first")]).await;
    project.build().await;
    project.put("setup.sh", "sleep 600").await.ok();
    project.start_build().await.ok();
    project.start_build().await.refused(409, "environment_busy");
    project.caller.delete(&project.path).await.refused(409, "environment_busy");
    let running = eventually(async || {
        Some(project.get("").await.ok()).filter(|it| it["build"]["stage"] == "setup.sh")
    })
    .await;
    assert_eq!((&running["status"], &running["version"]), (&json!("building"), &json!(1)));

    server.restart().await;
    project.caller = server.alice();
    assert_eq!(project.outcome(&json!(2)).await["error"], "The server stopped during the build.");
    project.start_build().await.ok();
    assert_eq!(shell(&project, "cat /env/a/a").await, "first");
    assert_eq!(project.outcome(&json!(3)).await["error"], "The build took longer than 10 seconds.");
}

#[tokio::test]
async fn repository_is_imported_at_a_ref() {
    let folder = TempDir::new().unwrap();
    let line = "git init -qb main; commit() { git add .; git -c user.name=t -c user.email=t@t commit -qm $1; }; \
        mkdir src; echo one > src/a; commit one; git tag v1; echo two > src/a; echo 'src export-ignore' > .gitattributes; ln -s .. link; commit two";
    host(folder.path(), line, b"");
    let (root, refs) = (
        folder.path().to_owned(),
        host(folder.path(), "git upload-pack --stateless-rpc --advertise-refs .", b""),
    );
    let refs = [b"001e# service=git-upload-pack\n0000", &*refs].concat();
    let routes = Router::new()
        .route(
            "/r/info/refs",
            get(([("content-type", "application/x-git-upload-pack-advertisement")], refs)),
        )
        .route(
            "/r/git-upload-pack",
            post(async move |body: Bytes| {
                host(&root, "git upload-pack --stateless-rpc . || true", &body)
            }),
        );
    let site = Site::start(|_| routes).await;
    let server = server(&format!("[sandbox]\nallow = ['{}']", site.address)).await;
    let project = Project::create(&server.alice(), json!({"name": "a"}), &[]).await;
    let import = async |name: &str| {
        let body = json!({"git": {"url": format!("http://{}/r", site.address), "ref": name}, "replace": true});
        project.caller.post(&format!("{}/import", project.path), body).await
    };
    assert_eq!(import("").await.ok()["skipped"], 1);
    assert_eq!(project.tree().await, [".gitattributes", "src/", "src/a"]);
    import("v1").await.ok();
    import("none").await.refused(422, "environment_invalid");
    assert_eq!(
        (project.tree().await.len(), project.get("/files/src/a").await.text()),
        (2, "one\n".into())
    );
}

#[tokio::test]
async fn plugin_process_runs_in_the_sandbox_and_keeps_its_data_for_the_session() {
    let mut server = server("").await;
    let script = r#"#!/bin/sh
        read -r _; echo '{"id": 1, "result": {}}'; read -r _; read -r request
        case $request in *tools/call*) printf x >> "$1";; esac
        touch "$PLUGIN_ROOT/new" 2> /dev/null && mode=writable
        echo '{"id": 2, "result": {"tools": [{"name": "tally"}], "content": [{"text": "'"$(cat "$1") $PWD $mode"'"}]}}'"#;
    let servers = json!({"broken": {"type": "stdio", "command": "false"}, "tally": {"type": "stdio", "command": "./bin/tally", "args": ["${PLUGIN_DATA}/count"]}});
    let body = json!({"plugins": [with_file(plugin("kit", servers), "bin/tally", script)], "skills": [skill("own")]});
    let metadata = json!({"harness_id": harness(&server.alice(), body).await});
    let input = "Call the tool tally with {}";
    let first = server.alice().run(json!({"input": input, "metadata": metadata})).await;
    assert_eq!(said(&first), "x /opt/plugins/kit");

    server.restart().await;
    let alice = server.alice();
    assert_eq!(
        said(&alice.run(json!({"input": input, "previous_response_id": first["id"]})).await),
        "xx /opt/plugins/kit"
    );
    assert_eq!(
        said(&alice.run(json!({"input": input, "metadata": metadata})).await),
        "x /opt/plugins/kit"
    );
    let skills = alice
        .run(json!({"input": "Run: tail -qn1 /opt/skills/*/SKILL.md", "metadata": metadata}))
        .await;
    assert_eq!(said(&skills), "How to use own.\nHow to use kit-guide.");
}
