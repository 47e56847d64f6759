//! The client commands of `specloom-server`. tests/clients has what needs a terminal.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use specloom_tests::harness::{ECHO, Signal, TestServer, agent, eventually, server_command};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::client::script::{Reply, Script, events, response};

const COUNT: &str = "Count slowly from 1 to 9000";

/// Someone at a shell, in a folder of their own.
struct User {
    url: String,
    home: TempDir,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl User {
    fn of(url: &str) -> Self {
        Self {
            url: url.into(),
            home: TempDir::new().unwrap(),
        }
    }

    async fn with_agent() -> (TestServer, Self) {
        let server = TestServer::spawn(&format!("{}{ECHO}", agent())).await;
        let user = Self::of(server.url());
        (server, user)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = server_command();
        command
            .args(args)
            .current_dir(&self.home)
            .env_remove("CLICOLOR_FORCE");
        command
            .env("UHP_BASE_URL", &self.url)
            .env("UHP_API_KEY", "token-of-alice");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    async fn pipe(&self, input: &str, args: &[&str]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .await
            .unwrap();
        ended(child).await
    }

    async fn run(&self, args: &[&str]) -> Ran {
        self.pipe("", args).await
    }

    /// Presses Ctrl-C once the command has printed something.
    async fn interrupt(&self, args: &[&str]) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_u8().await.unwrap();
        let pid = rustix::process::Pid::from_raw(child.id().unwrap().cast_signed()).unwrap();
        rustix::process::kill_process(pid, Signal::INT).unwrap();
        ended(child).await
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.home.path().join(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        std::fs::write(self.home.path().join(path), text).unwrap();
    }
}

async fn ended(child: Child) -> Ran {
    let output = child.wait_with_output().await.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran {
        code: output.status.code().unwrap(),
        out,
        err,
    }
}

impl Ran {
    /// Checks the exit code, and that standard error holds `remark`.
    #[track_caller]
    fn exits(self, code: i32, remark: &str) -> Self {
        assert!(self.code == code && self.err.contains(remark), "{self:#?}");
        self
    }

    #[track_caller]
    fn ok(self) -> String {
        self.exits(0, "").out
    }

    #[track_caller]
    fn values(self) -> Vec<Value> {
        self.ok()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn task(&self) -> &str {
        self.err
            .split_whitespace()
            .rfind(|word| word.starts_with("resp_"))
            .unwrap()
    }
}

#[tokio::test]
async fn harnesses_are_listed_and_chosen_by_id_or_name() {
    let (_server, user) = User::with_agent().await;
    let table = user.run(&["harnesses"]).await.ok();
    assert_eq!(
        table.lines().map(|row| &row[..12]).collect::<Vec<_>>(),
        ["ID          ", "chrn_agent  ", "chrn_echo   "]
    );
    assert_eq!(
        user.run(&["harnesses", "--json"]).await.values()[1]["id"],
        "chrn_echo"
    );
    for name in ["echo", "chrn_echo"] {
        assert_eq!(
            user.run(&["run", "--harness", name, "Hi"]).await.ok(),
            "ok\n"
        );
    }
    user.run(&["run", "--harness", "ecko", "Hi"])
        .await
        .exits(2, "no harness is called ecko");
}

#[tokio::test]
async fn reply_goes_to_stdout_and_the_rest_to_stderr() {
    let (_server, user) = User::with_agent().await;
    let prompt = "Think: a plan. Create a.txt containing one. Reply with exactly: all done";
    let ran = user.pipe(prompt, &["run"]).await;
    assert_eq!(ran.out, "all done\n");
    let remarks =
        "a plan\n> write {\"path\":\"a.txt\",\"content\":\"one\"}\n< Wrote a.txt.\nfile: a.txt\n";
    assert_eq!(ran.err, format!("{remarks}{} completed\n", ran.task()));

    let again = user.run(&["follow", ran.task()]).await;
    assert_eq!(
        (again.code, &again.out, &again.err),
        (0, &ran.out, &ran.err)
    );
    let events = user.run(&["follow", "--json", ran.task()]).await.values();
    assert_eq!(events.last().unwrap()["type"], "response.completed");
    assert_eq!(events.last().unwrap()["sequence_number"], events.len() - 1);
}

#[tokio::test]
async fn session_is_continued_by_either_id_and_branched() {
    let (_server, user) = User::with_agent().await;
    let first = user.run(&["run", "Remember the word fig"]).await;
    let session = user.run(&["sessions", "--json"]).await.values()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    for id in [first.task(), &session] {
        assert_eq!(
            user.run(&["continue", id, "Which word did I ask you to remember"])
                .await
                .ok(),
            "fig\n"
        );
    }
    user.run(&["continue", "--branch", first.task(), "Reply ok."])
        .await
        .ok();
    assert_eq!(user.run(&["sessions"]).await.ok().lines().count(), 3);
    assert_eq!(
        user.run(&["sessions", "--limit", "1", "--json"])
            .await
            .values()
            .len(),
        1
    );
    user.run(&["resume", first.task()])
        .await
        .exits(1, "resume_not_pending");
}

#[tokio::test]
async fn question_is_answered_by_argument_or_standard_input() {
    let (_server, user) = User::with_agent().await;
    let prompt = r#"Call the tool ask_user exactly once, with kind "choice", prompt "Which?" and "red" or "blue".
        When the answer arrives, reply with the single word GOT followed by it."#;
    let asked = user
        .run(&["run", prompt])
        .await
        .exits(3, "specloom-server answer resp_");
    assert!(asked.out.contains("Which?"));
    user.run(&["answer", asked.task(), "green"])
        .await
        .exits(1, "input_response_invalid");
    user.run(&["answer", asked.task()])
        .await
        .exits(2, "no answer");
    let answered = user
        .pipe("blue\r\n", &["answer", asked.task()])
        .await
        .exits(0, "completed");
    assert!(
        answered.out.starts_with("GOT") && answered.out.contains("blue"),
        "{answered:?}"
    );
    user.run(&["answer", answered.task(), "red"])
        .await
        .exits(1, "did not end on a question");
}

#[tokio::test]
async fn ctrl_c_cancels_a_run_and_only_leaves_a_follow() {
    let (server, user) = User::with_agent().await;
    let status = async |id: &str| {
        server
            .alice()
            .get(&format!("/v1/responses/{id}"))
            .await
            .ok()["status"]
            .take()
    };
    let ran = user
        .interrupt(&["run", COUNT])
        .await
        .exits(130, "was cancelled");
    assert_eq!(status(ran.task()).await, "cancelled");

    let detached = user.run(&["run", "--detach", COUNT]).await.ok();
    let id = detached.trim_end();
    user.interrupt(&["follow", id]).await.exits(130, "");
    assert_eq!(status(id).await, "in_progress");
    assert_eq!(user.run(&["cancel", id]).await.ok(), "cancelled\n");
}

#[tokio::test]
async fn exit_code_says_what_went_wrong() {
    let (_server, user) = User::with_agent().await;
    user.run(&["run", "Misbehave: crash"])
        .await
        .exits(1, "failed");
    user.run(&["run", "--timeout", "1", COUNT])
        .await
        .exits(4, "timeout");
    user.run(&["run", " "])
        .await
        .exits(2, "the prompt is empty");
    user.run(&["run", "--file", "missing.txt", "Hi"])
        .await
        .exits(2, "missing.txt");
    user.run(&["run", "--file", ".", "Hi"])
        .await
        .exits(2, "not a file");
    user.run(&["follow", "resp_none"])
        .await
        .exits(1, "response_not_found");
    user.run(&["harnesses", "--token", "wrong"])
        .await
        .exits(1, "invalid_credential");
    user.run(&["harnesses", "--url", "nonsense"])
        .await
        .exits(2, "base URL");

    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let absent = User::of(&format!("http://{}", socket.local_addr().unwrap()));
    absent
        .run(&["harnesses"])
        .await
        .exits(5, "no UHP server answers");
}

#[tokio::test]
async fn local_token_goes_to_no_other_server_unasked() {
    let (server, user) = User::with_agent().await;
    std::fs::create_dir(user.home.path().join("data")).unwrap();
    user.write("data/token", "\u{feff}token-of-alice\r\n");
    ended(
        user.command(&["harnesses"])
            .env_remove("UHP_API_KEY")
            .spawn()
            .unwrap(),
    )
    .await
    .exits(2, "no token");
    let url = format!("{}/v1/", server.url());
    user.run(&[
        "harnesses",
        "--url",
        &url,
        "--token",
        "wrong",
        "--token-file",
        "data/token",
    ])
    .await
    .ok();
}

#[tokio::test]
async fn files_go_in_and_come_out() {
    let (_server, user) = User::with_agent().await;
    user.write("é 1.txt", "plum");
    user.write("2.txt", "fig");
    let read = user
        .run(&[
            "run",
            "-f",
            "é 1.txt",
            "-f",
            "2.txt",
            "Reply with the attached file",
        ])
        .await;
    assert_eq!(read.ok(), "plumfig\n");

    let made = user
        .run(&[
            "run",
            "Run: mkdir d; printf one >a.txt; printf two >d/b.txt",
        ])
        .await;
    assert_eq!(
        user.run(&["download", made.task()]).await.ok(),
        "artifacts/a.txt\nartifacts/d/b.txt\n"
    );
    assert_eq!(user.read("artifacts/d/b.txt"), "two");
    user.write("artifacts/a.txt", "mine");
    user.run(&["download", made.task()])
        .await
        .exits(1, "--force");
    assert_eq!(user.read("artifacts/a.txt"), "mine");
    let saved = user
        .run(&["download", made.task(), "a.txt", "--force", "--json"])
        .await
        .values();
    assert_eq!(
        (saved.len(), user.read(saved[0]["path"].as_str().unwrap())),
        (1, "one".into())
    );
    user.run(&["download", made.task(), "c.txt"])
        .await
        .exits(1, "no file c.txt");
}

#[tokio::test]
async fn download_stays_in_its_folder_and_leaves_nothing_half_done() {
    let outside = TempDir::new().unwrap();
    let absolute = outside.path().join("a").display().to_string();
    for (name, length) in [("../a", 1), (&absolute, 1), ("link/a", 1), ("cut", 9)] {
        let listing = json!({"files": [{"id": "f", "container_id": "c", "filename": name}]});
        let replies = [
            Reply::json(listing),
            Reply::raw(200, &format!("content-length: {length}"), "x"),
        ];
        let user = User::of(&Script::serve(json!({}), replies).await.url);
        let out = user.home.path().join("artifacts");
        std::fs::create_dir(&out).unwrap();
        std::os::unix::fs::symlink(&outside, out.join("link")).unwrap();
        user.run(&["download", "session"])
            .await
            .exits(1, "cannot save");
        let count = |folder: &Path| folder.read_dir().unwrap().count();
        assert_eq!(
            [count(outside.path()), count(user.home.path()), count(&out)],
            [0, 1, 1],
            "{name}"
        );
    }
}

#[tokio::test]
async fn server_cannot_send_escape_sequences() {
    let bad = "\x1b]0;x\x07\u{9b}2J\x7f";
    let mut last = response("failed", bad);
    last["error"] = json!({"type": "harness_error", "code": bad, "message": bad});
    last["output"].as_array_mut().unwrap().extend([
        json!({"type": "reasoning", "summary": [{"text": bad}]}),
        json!({"type": "function_call", "name": bad, "arguments": bad}),
    ]);
    let stream = Reply::events(&[
        events()[0].clone(),
        json!({"type": "error", "sequence_number": 1, "code": "c", "message": bad}),
        json!({"type": "response.failed", "sequence_number": 2, "response": last}),
    ]);
    let harnesses = Reply::json(json!({"harnesses": [{"id": bad, "name": bad, "base": bad}]}));
    let replies = [
        stream.clone(),
        stream,
        harnesses,
        Reply::refusal(400, bad, 0, Value::Null),
    ];
    let user = User::of(&Script::serve(json!({}), replies).await.url);
    for args in [
        &["run", "Hi"][..],
        &["run", "Hi", "--json"],
        &["harnesses"],
        &["sessions"],
    ] {
        let Ran { out, err, .. } = user.run(args).await;
        let all = format!("{out}{err}");
        assert!(
            all.contains("]0;x") && all.chars().all(|c| c == '\n' || !c.is_control()),
            "{all:?}"
        );
        if args.contains(&"--json") {
            let warning: Value = serde_json::from_str(out.lines().nth(1).unwrap()).unwrap();
            assert_eq!(warning["message"], bad);
        }
    }
}

#[tokio::test]
async fn text_is_shown_once_when_the_stream_loses_some() {
    let replies = [
        Reply::events(&events()[..3]),
        Reply::json(response("completed", "ab")),
    ];
    let user = User::of(&Script::serve(json!({}), replies).await.url);
    assert_eq!(user.run(&["run", "Hi"]).await.ok(), "ab\n");
    user.run(&["continue", "resp_1", "--branch", "Hi"])
        .await
        .exits(1, "cannot branch");
}

#[tokio::test]
async fn interrupted_task_is_resumed() {
    let mut server = TestServer::spawn(&agent()).await;
    let mut user = User::of(server.url());
    let id = user
        .run(&["run", "--detach", COUNT])
        .await
        .ok()
        .trim_end()
        .to_owned();
    let has_output = async || {
        server
            .alice()
            .get(&format!("/v1/responses/{id}"))
            .await
            .ok()["output"]
            .get(0)
            .map(drop)
    };
    eventually(has_output).await;
    server.restart().await;
    user.url = server.url().into();
    user.run(&["follow", &id])
        .await
        .exits(1, &format!("specloom-server resume {id}"));
    let resumed = user
        .interrupt(&["resume", &id, "Go on"])
        .await
        .exits(130, "was cancelled");
    let input = server
        .alice()
        .get(&format!("/v1/responses/{}/input_items", resumed.task()))
        .await
        .ok();
    assert_eq!(
        (&input["data"][0]["type"], &input["data"][0]["note"]),
        (&json!("resume"), &json!("Go on"))
    );
}

#[tokio::test]
async fn commands_in_the_manual_work() {
    let (_server, user) = User::with_agent().await;
    let wrapper = format!(
        "specloom_server() {{ {:?} server \"$@\"; }}",
        specloom_tests::harness::program()
    );
    let blocks = include_str!("../../../docs/terminal.md")
        .split("```")
        .filter_map(|it| it.strip_prefix("sh\n"));
    let script = blocks
        .collect::<String>()
        .replace("specloom-server", "specloom_server");
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &format!("{wrapper}\n{script}")])
        .current_dir(&user.home);
    shell
        .env("UHP_BASE_URL", &user.url)
        .env("UHP_API_KEY", "token-of-alice");
    let shell = shell
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(
        ended(shell).await.ok().contains("--harness"),
        "completions lack the client commands"
    );
    assert_eq!(user.read("artifacts/hello.txt"), "Hello");
}
