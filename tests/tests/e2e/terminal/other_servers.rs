//! Servers that differ from ours, or mean harm.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Ran, User, ended};
use crate::client::script::{Reply, Script, events, response};

#[tokio::test]
async fn local_token_goes_to_no_other_server_unasked() {
    let (server, user) = User::with_agent().await;
    std::fs::create_dir(user.home.path().join("data")).unwrap();
    user.write("data/token", "\u{feff}token-of-alice\r\n");
    ended(user.command(&["harnesses"]).env_remove("UHP_API_KEY").spawn().unwrap())
        .await
        .exits(2, "no token");
    let url = format!("{}/v1/", server.url());
    user.run(&["harnesses", "--url", &url, "--token", "wrong", "--token-file", "data/token"])
        .await
        .ok();
}

#[tokio::test]
async fn download_stays_in_its_folder_and_leaves_nothing_half_done() {
    let outside = TempDir::new().unwrap();
    let absolute = outside.path().join("a").display().to_string();
    for (name, length, code) in [("../a", 1, 1), (&absolute, 1, 1), ("link/a", 1, 1), ("cut", 9, 5)]
    {
        let listing = json!({"files": [{"id": "f", "container_id": "c", "filename": name}]});
        let mut replies = vec![Reply::json(listing)];
        replies.resize(5, Reply::raw(200, &format!("content-length: {length}"), "x"));
        let user = User::of(&Script::serve(json!({"files_output": true}), replies).await.url);
        let out = user.home.path().join("artifacts");
        std::fs::create_dir(&out).unwrap();
        std::os::unix::fs::symlink(&outside, out.join("link")).unwrap();
        user.run(&["download", "session"]).await.exits(code, "cannot save");
        let count = |folder: &Path| folder.read_dir().unwrap().count();
        assert_eq!(
            [count(outside.path()), count(user.home.path()), count(&out)],
            [0, 1, 1],
            "{name}"
        );
    }
}

#[tokio::test]
async fn cut_download_begins_again_even_if_only_the_listed_size_shows_the_cut() {
    let file = json!({"id": "f", "container_id": "c", "filename": "a", "bytes": 5});
    let replies = [
        Reply::json(json!({"files": [file]})),
        Reply::raw(200, "content-length: 5", "wh"),
        Reply::raw(200, "content-type: text/plain", "who"),
        Reply::raw(200, "content-type: text/plain", "whole"),
    ];
    let user = User::of(&Script::serve(json!({"files_output": true}), replies).await.url);
    assert_eq!(user.run(&["download", "session"]).await.ok(), "artifacts/a\n");
    assert_eq!(user.read("artifacts/a"), "whole");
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
    let replies = [stream.clone(), stream, harnesses, Reply::refusal(400, bad, 0, Value::Null)];
    let user = User::of(&Script::serve(json!({}), replies).await.url);
    for args in [&["run", "Hi"][..], &["run", "Hi", "--json"], &["harnesses"], &["sessions"]] {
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
    let replies = [Reply::events(&events()[..3]), Reply::json(response("completed", "ab"))];
    let user = User::of(&Script::serve(json!({}), replies).await.url);
    assert_eq!(user.run(&["run", "Hi"]).await.ok(), "ab\n");
    user.run(&["continue", "resp_1", "--branch", "Hi"]).await.exits(1, "cannot branch");
    user.run(&["download", "resp_1"]).await.exits(1, "keeps no files");
}
