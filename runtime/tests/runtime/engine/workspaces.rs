use std::{os::unix::fs::PermissionsExt, time::Duration};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use specloom_runtime::{
    driver::{FailureKind, SessionId},
    engine::{Attachment, Engine, EngineError, Link, Status},
};

use super::rig::*;

/// Each artifact as `name=content`.
async fn artifacts(engine: &Engine, session: SessionId) -> Vec<String> {
    let mut shown = Vec::new();
    for file in engine.artifacts(&alice(), session).await.unwrap() {
        let opened = engine.open_artifact(&alice(), session, file.id).await;
        let parts: Vec<Bytes> = opened.unwrap().1.try_collect().await.unwrap();
        let content = String::from_utf8(parts.concat()).unwrap();
        shown.push(format!("{}={content}", file.name));
    }
    shown
}

fn inline(name: &str, text: &'static str) -> Attachment {
    Attachment::Inline { name: name.into(), media_type: "text/plain".into(), data: text.into() }
}

#[tokio::test]
async fn a_checkpoint_stores_what_changed_and_restores_on_an_empty_node() {
    let (rig, engine) = started().await;
    let script = "fill big 100000; write d/a 1; write b 2; fill empty 0; link l d/a";
    let first = run(&engine, on_files(script)).await;
    assert_eq!(rig.blob_bytes(), 100_002);
    let second = run(&engine, after(&first, "fill big 100000; write d/a 3; remove b")).await;
    assert_eq!(rig.blob_bytes(), 100_003);
    let made = &second.ending.as_ref().unwrap().artifacts;
    assert!(made.iter().map(|file| &file.name).eq(["d/a"]));

    engine.drain(Duration::ZERO).await;
    std::fs::remove_dir_all(engine.data_dir().join("workspaces")).unwrap();
    let engine = rig.start().await;
    let third = run(&engine, after(&second, "read l; read b; read empty")).await;
    assert_eq!((third.text().as_str(), rig.blob_bytes()), ("3-", 100_003));
}

#[tokio::test]
async fn earlier_versions_of_an_agents_records_are_dropped() {
    let (rig, engine) = started().await;
    let first = run(&engine, on_files("fill ../state/db 1000; write a 1")).await;
    let script = "fill ../state/db 2000; write ../state/id 7; write a 2";
    let second = run(&engine, after(&first, script)).await;
    let third = run(&engine, after(&second, "fill ../state/db 4000")).await;
    let due = specloom_runtime::store::sql("UPDATE purges SET due_at = 0");
    engine.store().execute(due).await.unwrap();
    engine.drain(Duration::ZERO).await;
    std::fs::remove_dir_all(engine.data_dir().join("workspaces")).unwrap();

    let engine = rig.start().await;
    eventually(async || rig.blob_bytes() == 6003).await;
    assert_eq!(run(&engine, after(&third, "read ../state/id")).await.text(), "7");
    assert_eq!(artifacts(&engine, first.session).await, ["a=1", "a=2"]);
    assert_eq!(number(&engine, "SELECT count(*) FROM files").await, 4);
}

#[tokio::test]
async fn a_stale_copy_is_brought_up_to_date() {
    let (rig, engine) = started().await;
    let first = run(&engine, on_files("write a 1; write node_modules/m 2")).await;
    engine.drain(Duration::ZERO).await;
    let work = engine.data_dir().join(format!("workspaces/{}/work", first.session));
    std::fs::write(work.join("a"), "9").unwrap();
    std::fs::write(work.join("stray"), "9").unwrap();
    let engine = rig.start().await;
    let next = run(&engine, after(&first, "read a; read stray; read node_modules/m")).await;
    assert_eq!((next.text().as_str(), rig.blob_bytes()), ("1-2", 1));
}

#[tokio::test]
async fn a_branch_has_the_files_and_turns_of_its_point_and_outlives_its_source() {
    let (_rig, engine) = started().await;
    let first = run(&engine, on_files("write a 1")).await;
    let second = run(&engine, after(&first, "write a 2; write b 2")).await;
    let running = begin(&engine, after(&second, "say a; wait")).await;
    let from_running = linked(Link::Branch(running.task().id), "");
    assert_eq!(refusal(&engine, from_running).await, "BranchUnavailable");

    let branch = run(&engine, linked(Link::Branch(first.id), "read a; read b; history")).await;
    assert_eq!(branch.text(), "1-[write a 1>]");
    assert_eq!(artifacts(&engine, first.session).await, ["a=1", "a=2", "b=2"]);
    engine.delete_session(&alice(), first.session).await.unwrap();
    assert_eq!(artifacts(&engine, branch.session).await, ["a=1"]);
    let session = engine.session(&alice(), branch.session).await.unwrap();
    assert_eq!(session.origin.unwrap().task, first.id);
    let turns = engine.turns(&alice(), branch.session).await.unwrap();
    let from_copy = linked(Link::Branch(turns[0].task.id), "");
    assert_eq!(refusal(&engine, from_copy).await, "BranchUnavailable");
}

#[tokio::test]
async fn files_that_come_with_a_task_are_in_the_workspace_and_are_no_artifacts() {
    let mut rig = Rig::new().await;
    rig.options.limits.upload_bytes = 3;
    let engine = rig.start().await;
    let upload = async |text: &'static str| {
        let body = stream::iter([Ok::<_, std::io::Error>(text.into())]);
        engine.upload(&alice(), "a.txt", "text/plain", body).await
    };
    let too_large = upload("1234").await;
    assert!(matches!(too_large, Err(EngineError::FileTooLarge { limit: 3 })));
    let uploaded = Attachment::Upload(upload("1").await.unwrap().id);

    let mut submit = new("read a.txt; read a-2.txt; write b 3");
    submit.files = vec![uploaded.clone(), inline("a.txt", "2")];
    let task = run(&engine, submit).await;
    assert_eq!(task.text(), "12");
    assert_eq!(artifacts(&engine, task.session).await, ["b=3"]);
    let mut theirs = new("");
    (theirs.principal, theirs.files) = ("bob".into(), vec![uploaded]);
    assert_eq!(refusal(&engine, theirs).await, "NotFound(File)");
}

#[tokio::test]
async fn no_name_or_link_leads_out_of_a_workspace() {
    let (rig, engine) = started().await;
    let outside = rig.folder.path().join("outside");
    std::fs::write(&outside, "kept").unwrap();
    let (file, folder) = (outside.display(), rig.folder.path().display());
    let first = run(&engine, on_files(&format!("link outside {file}; link up {folder}"))).await;
    assert_eq!((first.status, rig.blob_bytes()), (Status::Completed, 0));

    let mut submit = after(&first, "read outside");
    submit.files = vec![inline("../../../../outside", "new")];
    assert_eq!(run(&engine, submit).await.text(), "new");
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "kept");
    for name in ["..", "a/", "a\0b"] {
        let mut submit = new("");
        submit.files = vec![inline(name, "")];
        assert!(refusal(&engine, submit).await.starts_with("Invalid"));
    }
    for entry in std::fs::read_dir(engine.data_dir()).unwrap() {
        let mode = entry.unwrap().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);
    }
}

#[tokio::test]
async fn a_workspace_past_its_limit_fails_the_turn_and_can_be_tidied_by_the_next() {
    let mut rig = Rig::new().await;
    rig.options.limits.workspace_bytes = 10;
    let engine = rig.start().await;
    let first = run(&engine, on_files("write a 1; fill big 10")).await;
    assert_eq!(verdict(&first), Err(FailureKind::Storage));
    let second = run(&engine, after(&first, "remove big")).await;
    assert_eq!(artifacts(&engine, second.session).await, ["a=1"]);
}

#[tokio::test]
async fn what_an_agent_made_unreadable_is_saved_all_the_same() {
    let (_rig, engine) = started().await;
    let first = run(&engine, on_files("write d/a 1; lock d/a; lock d; lock .")).await;
    assert_eq!(artifacts(&engine, first.session).await, ["d/a=1"]);
    assert_eq!(
        run(&engine, after(&first, "mode .; mode d; mode d/a")).await.text(),
        "700 700 400 "
    );
}

#[tokio::test]
async fn a_file_never_takes_the_place_of_a_folder() {
    let (_rig, engine) = started().await;
    let first = run(&engine, on_files("write d/a 1")).await;
    let mut submit = after(&first, "say ran");
    submit.files = vec![inline("d", "2")];
    let second = run(&engine, submit).await;
    assert_eq!((verdict(&second), second.text().as_str()), (Err(FailureKind::Unsupported), ""));
    assert_eq!(run(&engine, after(&second, "read d/a")).await.text(), "1");
}
