//! What a job or an agent in the sandbox can see, change and reach.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use specloom_drivers::sandbox::{Job, Mount, Sandbox};
use specloom_runtime::driver::{Context, McpServer, McpTransport, Skill};
use specloom_tests::model::{KEY, MockModel};
use specloom_tests::stage::{
    LINGER, Shout, Stage, appears, completed, lingerer_ends, sandbox, stand_in,
};
use tempfile::TempDir;

fn shell(line: &str) -> Job {
    Job::new(["sh", "-c", line])
}

async fn log_of(sandbox: &Sandbox, job: Job) -> String {
    sandbox.run(job).await.unwrap().log
}

fn mount(source: &Path, target: &str, writable: bool) -> Mount {
    Mount { source: source.into(), target: target.into(), writable }
}

fn folder_with(name: &str, text: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    folder
}

fn session(keys: &str) -> Stage {
    Stage::new(&stand_in(keys, sandbox(&[], &[])))
}

/// A web server on loopback that answers `hello`.
async fn greeter() -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, Router::new().fallback(async || "hello")).into_future());
    address
}

#[tokio::test]
async fn a_job_reports_its_code_and_both_of_its_outputs() {
    let finished = sandbox(&[], &[]).run(shell("echo out; echo err >&2; exit 4")).await.unwrap();
    assert_eq!((finished.success, finished.code, &*finished.log), (false, Some(4), "out\nerr\n"));
}

#[tokio::test]
async fn only_its_own_folders_are_writable() {
    let (fixed, open) = (folder_with("a", ""), folder_with("a", ""));
    let line =
        "for it in / /usr /etc /fixed /open /tmp ~; do touch $it/new 2>/dev/null && echo $it; done";
    let job = shell(line).mount(mount(fixed.path(), "/fixed", false)).mount(mount(
        open.path(),
        "/open",
        true,
    ));
    assert_eq!(log_of(&sandbox(&[], &[]), job).await, "/open\n/tmp\n/home/agent\n");
    assert!(open.path().join("new").exists());
}

#[tokio::test]
async fn a_job_has_no_capability_with_which_to_change_its_mounts() {
    let log = log_of(&sandbox(&[], &[]), shell("grep -E '^Cap(Eff|Bnd)' /proc/self/status")).await;
    assert_eq!(log, "CapEff:\t0000000000000000\nCapBnd:\t0000000000000000\n");
}

#[tokio::test]
async fn the_servers_files_are_hidden_even_in_a_folder_that_is_shown() {
    let (shown, elsewhere) = (folder_with("public", "public"), folder_with("a", "elsewhere"));
    let (config, data) = (shown.path().join("config"), shown.path().join("data"));
    std::fs::create_dir(&data).unwrap();
    for file in [&config, &data.join("db")] {
        std::fs::write(file, "secret").unwrap();
    }
    let line = format!("cat public config data/db {:?}/a 2>/dev/null", elsewhere.path());
    let job = shell(&line).show(shown.path()).cwd(shown.path());
    assert_eq!(log_of(&sandbox(&[], &[&config, &data]), job).await, "public");
}

#[tokio::test]
async fn the_hosts_loopback_is_out_of_reach_unless_allowed() {
    let (allowed, other) = (greeter().await, greeter().await);
    let sandbox = sandbox(&[allowed.to_string()], &[]);
    for how in ["", "--noproxy ''", "--noproxy '' --proxytunnel"] {
        let fetch = |address| shell(&format!("curl -sf {how} http://{address}/ || printf refused"));
        assert_eq!(log_of(&sandbox, fetch(allowed)).await, "hello", "{how}");
        assert_eq!(log_of(&sandbox, fetch(other)).await, "refused", "{how}");
    }
}

#[tokio::test]
async fn dropping_a_job_ends_all_that_it_started() {
    let (work, sandbox) = (TempDir::new().unwrap(), sandbox(&[], &[]));
    let job = shell(LINGER).mount(mount(work.path(), "/work", true)).cwd("/work");
    let started = work.path().join("started");
    tokio::select! {
        finished = sandbox.run(job) => panic!("{finished:?}"),
        () = appears(&started) => {}
    }
    lingerer_ends(work.path()).await;
}

#[tokio::test]
async fn an_agent_sees_its_own_session_and_no_other() {
    let mut one = session("");
    let mut other = Stage::new(&one.driver);
    one.say("Run: touch mine ~/mine /tmp/mine").await;
    assert!(one.work.join("mine").exists());
    let line = format!("Run: ls mine ~/mine /tmp/mine {:?} 2>/dev/null; pwd", one.work);
    assert_eq!(other.say(&line).await, "/workspace\n");
}

#[tokio::test]
async fn inside_the_sandbox_permission_is_granted() {
    assert_eq!(session("").say("Ask permission to use hammer").await, "Answered as allow_once");
}

#[tokio::test]
async fn the_model_and_the_servers_tools_answer_inside() {
    let model = MockModel::start().await;
    let mut session = session(&model.harness_keys());
    assert_eq!(session.say("Ask the model: Reply pong.").await, "pong");
    assert!(!session.say("Run: env").await.contains(KEY));
    let turn = session
        .turn_with("Call the tool shout with the text hi", |it| it.tools.push(Arc::new(Shout)));
    assert_eq!(completed(turn.await), "HI");
}

#[tokio::test]
async fn mounts_skills_and_variables_arrive_and_stay_read_only() {
    let (tools, skill) = (folder_with("a", "mounted "), folder_with("SKILL.md", "skilled "));
    let equip = |it: &mut Context| {
        it.mounts.push(mount(tools.path(), "/tools", false));
        it.path.push("/tools".into());
        it.env.insert("WORD".into(), "set".into());
        let (name, description) = ("juggle".into(), "When bored".into());
        it.skills.push(Skill { name, description, folder: skill.path().into() });
    };
    let mut session = session("");
    let line = "Run: touch /tools/b 2>/dev/null || cat /tools/a /opt/skills/1/SKILL.md; echo $WORD ${PATH%%:*}";
    assert_eq!(completed(session.turn_with(line, equip).await), "mounted skilled set /tools\n");
    let told = completed(session.turn_with("Repeat your instructions", equip).await);
    assert!(told.contains("juggle (/opt/skills/1/SKILL.md): When bored"), "{told}");
    assert_eq!(session.say("Run: test -e /tools || echo gone $WORD").await, "gone\n");
}

#[tokio::test]
async fn a_command_that_serves_mcp_runs_inside() {
    let script = r#"while read -r _; do
        echo "{\"id\":1,\"result\":{\"tools\":[{\"name\":\"where\"}],\"content\":[{\"text\":\"$PWD $HOME $WORD\"}]}}"
    done"#;
    let transport = McpTransport::Stdio {
        command: "sh".into(),
        args: vec!["-c".into(), script.into()],
        env: BTreeMap::from([("WORD".into(), "set".into())]),
        cwd: Some("/usr".into()),
    };
    let server = McpServer { name: "plugin".into(), transport };
    let turn = session("")
        .turn_with("Call the tool where with {}", |it| it.mcp_servers.push(server))
        .await;
    assert_eq!(completed(turn), "/usr /home/agent set");
}
