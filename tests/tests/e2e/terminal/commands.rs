//! Each command, against our own server.

use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::json;
use specloom_tests::harness::{TestServer, agent, eventually};
use tokio::process::Command;

use super::{User, ended};

const COUNT: &str = "Count slowly from 1 to 9000";

#[tokio::test]
async fn harnesses_are_listed_and_chosen_by_id_or_name() {
    let (_server, user) = User::with_agent().await;
    let table = user.run(&["harnesses"]).await.ok();
    assert_eq!(
        table.lines().map(|row| &row[..12]).collect::<Vec<_>>(),
        ["ID          ", "chrn_agent  ", "chrn_echo   "]
    );
    assert_eq!(user.run(&["harnesses", "--json"]).await.values()[1]["id"], "chrn_echo");
    for name in ["echo", "chrn_echo"] {
        assert_eq!(user.run(&["run", "--harness", name, "Hi"]).await.ok(), "ok\n");
    }
    user.run(&["run", "--harness", "ecko", "Hi"]).await.exits(2, "no harness is called ecko");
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
    assert_eq!((again.code, &again.out, &again.err), (0, &ran.out, &ran.err));
    let events = user.run(&["follow", "--json", ran.task()]).await.values();
    assert_eq!(events.last().unwrap()["type"], "response.completed");
    assert_eq!(events.last().unwrap()["sequence_number"], events.len() - 1);
}

#[tokio::test]
async fn session_is_continued_by_either_id_and_branched() {
    let (_server, user) = User::with_agent().await;
    let first = user.run(&["run", "Remember the word fig"]).await;
    let session =
        user.run(&["sessions", "--json"]).await.values()[0]["id"].as_str().unwrap().to_owned();
    for id in [first.task(), &session] {
        assert_eq!(
            user.run(&["continue", id, "Which word did I ask you to remember"]).await.ok(),
            "fig\n"
        );
    }
    user.run(&["continue", "--branch", first.task(), "Reply ok."]).await.ok();
    assert_eq!(user.run(&["sessions"]).await.ok().lines().count(), 3);
    assert_eq!(user.run(&["sessions", "--limit", "1", "--json"]).await.values().len(), 1);
    user.run(&["resume", first.task()]).await.exits(1, "resume_not_pending");
}

#[tokio::test]
async fn question_is_answered_by_argument_or_standard_input() {
    let (_server, user) = User::with_agent().await;
    let prompt = r#"Call the tool ask_user exactly once, with kind "choice", prompt "Which?" and "red" or "blue".
        When the answer arrives, reply with the single word GOT followed by it."#;
    let asked = user.run(&["run", prompt]).await.exits(3, "specloom-server answer resp_");
    assert!(asked.out.contains("Which?"));
    user.run(&["answer", asked.task(), "green"]).await.exits(1, "input_response_invalid");
    user.run(&["answer", asked.task()]).await.exits(2, "no answer");
    let answered =
        user.pipe("\u{feff}blue\r\n", &["answer", asked.task()]).await.exits(0, "completed");
    assert!(answered.out.starts_with("GOT") && answered.out.contains("blue"), "{answered:?}");
    user.run(&["answer", answered.task(), "red"]).await.exits(1, "did not end on a question");
}

#[tokio::test]
async fn ctrl_c_cancels_a_run_and_only_leaves_a_follow() {
    let (server, user) = User::with_agent().await;
    let status = async |id: &str| {
        server.alice().get(&format!("/v1/responses/{id}")).await.ok()["status"].take()
    };
    let ran = user.interrupt(&["run", COUNT]).await.exits(130, "was cancelled");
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
    user.run(&["run", "Misbehave: crash"]).await.exits(1, "failed");
    user.run(&["run", "--timeout", "1", COUNT]).await.exits(4, "timeout");
    user.run(&["run", " "]).await.exits(2, "the prompt is empty");
    user.run(&["run", "--file", "missing.txt", "Hi"]).await.exits(2, "missing.txt");
    user.run(&["run", "--file", ".", "Hi"]).await.exits(2, "not a file");
    user.run(&["follow", "resp_none"]).await.exits(1, "response_not_found");
    user.run(&["harnesses", "--token", "wrong"]).await.exits(1, "invalid_credential");
    user.run(&["harnesses", "--url", "nonsense"]).await.exits(2, "base URL");

    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let absent = User::of(&format!("http://{}", socket.local_addr().unwrap()));
    absent.run(&["harnesses"]).await.exits(5, "no UHP server answers");
}

#[tokio::test]
async fn closed_pipe_ends_a_command_quietly_unless_its_task_runs_on() {
    let (_server, user) = User::with_agent().await;
    let unread = async |args: &[&str]| {
        // Shut down and not just closed: another test's child may hold a copy for a moment.
        let (_, writer) = UnixStream::pair().unwrap();
        writer.shutdown(Shutdown::Write).unwrap();
        ended(user.command(args).stdout(OwnedFd::from(writer)).spawn().unwrap()).await
    };
    for args in [&["harnesses"][..], &["reference"], &["completions", "bash"]] {
        assert_eq!(unread(args).await.exits(141, "").err, "");
    }
    unread(&["run", COUNT]).await.exits(1, "may still be running");
}

#[tokio::test]
async fn files_go_in_and_come_out() {
    let (_server, user) = User::with_agent().await;
    user.write("é 1.txt", "plum");
    user.write("2.txt", "fig");
    let read =
        user.run(&["run", "-f", "é 1.txt", "-f", "2.txt", "Reply with the attached file"]).await;
    assert_eq!(read.ok(), "plumfig\n");
    let unmeasured = ["run", "-f", "/proc/version", "Reply with the attached file"];
    assert_eq!(user.run(&unmeasured).await.ok(), user.read("/proc/version"));

    let made = user.run(&["run", "Run: mkdir d; printf one >a.txt; printf two >d/b.txt"]).await;
    assert_eq!(
        user.run(&["download", made.task()]).await.ok(),
        "artifacts/a.txt\nartifacts/d/b.txt\n"
    );
    assert_eq!(user.read("artifacts/d/b.txt"), "two");
    user.write("artifacts/a.txt", "mine");
    user.run(&["download", made.task()]).await.exits(1, "--force");
    assert_eq!(user.read("artifacts/a.txt"), "mine");
    let saved = user.run(&["download", made.task(), "a.txt", "--force", "--json"]).await.values();
    assert_eq!((saved.len(), user.read(saved[0]["path"].as_str().unwrap())), (1, "one".into()));
    user.run(&["download", made.task(), "c.txt"]).await.exits(1, "no file c.txt");
}

#[tokio::test]
async fn interrupted_task_is_resumed() {
    let mut server = TestServer::spawn(&agent()).await;
    let mut user = User::of(server.url());
    let id = user.run(&["run", "--detach", COUNT]).await.ok().trim_end().to_owned();
    let has_output = async || {
        server.alice().get(&format!("/v1/responses/{id}")).await.ok()["output"].get(0).map(drop)
    };
    eventually(has_output).await;
    server.restart().await;
    user.url = server.url().into();
    user.run(&["follow", &id]).await.exits(1, &format!("specloom-server resume {id}"));
    let resumed = user.interrupt(&["resume", &id, "Go on"]).await.exits(130, "was cancelled");
    let input =
        server.alice().get(&format!("/v1/responses/{}/input_items", resumed.task())).await.ok();
    assert_eq!(
        (&input["data"][0]["type"], &input["data"][0]["note"]),
        (&json!("resume"), &json!("Go on"))
    );
}

#[tokio::test]
async fn commands_in_the_manual_work() {
    let (_server, user) = User::with_agent().await;
    let wrapper =
        format!("specloom_server() {{ {:?} server \"$@\"; }}", specloom_tests::harness::program());
    let blocks = include_str!("../../../../docs/terminal.md")
        .split("```")
        .filter_map(|it| it.strip_prefix("sh\n"));
    let script = blocks.collect::<String>().replace("specloom-server", "specloom_server");
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{wrapper}\n{script}")]).current_dir(&user.home);
    shell.env("UHP_BASE_URL", &user.url).env("UHP_API_KEY", "token-of-alice");
    let shell =
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(ended(shell).await.ok().contains("--harness"), "completions lack the client commands");
    assert_eq!(user.read("artifacts/hello.txt"), "Hello");
}
