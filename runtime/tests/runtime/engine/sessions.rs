use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use futures_util::future::join_all;
use specloom_runtime::{
    driver::Exchange,
    engine::{Link, Status, Submit, Task},
    store::Write,
};

use super::rig::*;

fn answer(asker: &Task, text: &str, script: &str) -> Submit {
    let (previous, question, text) = (asker.id, asker.id, text.into());
    let link = Link::Answer { previous, question, text };
    linked(link, script)
}

#[tokio::test]
async fn a_session_keeps_its_history_and_state_across_a_restart() {
    let (rig, engine) = started().await;
    let history = vec![Exchange { user: "hi".into(), assistant: "ho".into() }];
    let first = run(&engine, linked(Link::New { history }, "remember x; say a")).await;
    engine.drain(Duration::ZERO).await;
    let engine = rig.start().await;
    let next = run(&engine, after(&first, "history; recall")).await;
    assert_eq!(next.text(), r#"[hi>ho][remember x; say a>a]"x""#);
    let turns = engine.turns(&alice(), first.session).await.unwrap();
    let imported = turns.iter().map(|turn| turn.task.request.imported);
    assert!(imported.eq([true, false, false]));
    assert_eq!(engine.tasks(&alice(), &[], 9, 0).await.unwrap().total, 2);
}

#[tokio::test]
async fn of_racing_turns_one_gets_the_session() {
    let (_rig, engine) = started().await;
    let first = run(&engine, new("")).await;
    let race = join_all((0..6).map(|_| engine.submit(after(&first, "wait")))).await;
    let refusals = race.iter().filter_map(|result| result.as_ref().err());
    let refusals: Vec<_> = refusals.map(|error| format!("{error:?}")).collect();
    assert_eq!(refusals, ["SessionBusy"; 5]);

    let mut elsewhere = after(&first, "");
    elsewhere.harness = Some("files".into());
    assert_eq!(refusal(&engine, elsewhere).await, "HarnessMismatch");
    engine.cancel_session(&alice(), first.session).await.unwrap();
    let winner = race.into_iter().flatten().next().unwrap();
    assert_eq!(winner.log.finished().await.unwrap().status, Status::Cancelled);
}

#[tokio::test]
async fn sessions_are_paged_by_their_latest_task() {
    let (_rig, engine) = started().await;
    let old = run(&engine, new("first\nline")).await;
    let middle = run(&engine, on_files("")).await;
    let young = run(&engine, new("")).await;
    run(&engine, after(&old, "")).await;
    let list = async |harness, cursor| {
        let page = engine.sessions(&alice(), harness, cursor, 2).await.unwrap();
        let ids: Vec<_> = page.sessions.iter().map(|session| session.id).collect();
        (ids, page.next)
    };
    let (ids, next) = list(None, None).await;
    assert_eq!(ids, [old.session, young.session]);
    assert_eq!(list(None, next).await, (vec![middle.session], None));
    assert_eq!(list(Some("text"), None).await, (ids, None));
    let session = engine.session(&alice(), old.session).await.unwrap();
    assert_eq!((session.title.as_str(), session.last.turn), ("first", 2));
}

#[tokio::test]
async fn a_question_takes_one_fitting_answer_or_is_passed_over() {
    let (mut rig, engine) = started().await;
    let asker = run(&engine, new("ask choice")).await;
    assert_eq!(refusal(&engine, answer(&asker, "blue", "")).await, "InputInvalid");
    let answered = run(&engine, answer(&asker, "red", "ask confirm")).await;
    assert_eq!(refusal(&engine, answer(&asker, "red", "")).await, "InputNotPending");
    let passed = run(&engine, after(&answered, "ask free_text")).await;
    assert_eq!(passed.request.voided, Some(answered.id));

    engine.drain(Duration::ZERO).await;
    rig.options.limits.question_lifetime = Duration::ZERO;
    let engine = rig.start().await;
    assert_eq!(refusal(&engine, answer(&passed, "x", "")).await, "InputExpired");
}

#[tokio::test]
async fn a_secret_reaches_the_driver_of_a_full_node_and_no_row() {
    let mut rig = Rig::new().await;
    rig.options.limits.running_tasks = 1;
    let engine = rig.start().await;
    let asker = run(&engine, new("ask secret")).await;
    let _full = begin(&engine, new("say a; wait")).await;
    let task = run(&engine, answer(&asker, "hunter2", "secret")).await;
    assert_eq!(task.text(), "[redacted]");
    let leaks = "SELECT count(*) FROM tasks WHERE input || request || ending LIKE '%hunter2%'";
    assert_eq!(number(&engine, leaks).await, 0);
}

#[tokio::test]
async fn deleting_a_session_stops_it_and_leaves_nothing() {
    let (rig, engine) = started().await;
    let first = run(&engine, on_files("write a 1; count 3000")).await;
    begin(&engine, after(&first, "say a; wait")).await;
    engine.delete_session(&alice(), first.session).await.unwrap();
    assert!(engine.task(&alice(), first.id).await.is_err());
    for table in ["tasks", "sessions", "segments", "files", "purges"] {
        let count = format!("SELECT count(*) FROM {table}");
        eventually(async || number(&engine, &count).await == 0).await;
    }
    assert_eq!(rig.blob_bytes(), 0);
    let folders = std::fs::read_dir(engine.data_dir().join("workspaces"));
    assert_eq!(folders.unwrap().count(), 0);
}

#[tokio::test]
async fn retired_sessions_come_back_as_they_were_or_go_for_good() {
    let (_rig, engine) = started().await;
    let (owner, kept) = (alice(), run(&engine, on_files("")).await);
    let task = run(&engine, new("say a")).await;
    let total = async || engine.tasks(&owner, &[], 9, 0).await.unwrap().total;
    engine.retire_sessions(&owner, "text", Write::new()).await.unwrap();
    assert!(engine.session(&owner, task.session).await.is_err());
    assert_eq!(refusal(&engine, after(&task, "")).await, "NotFound(Task)");
    assert_eq!(total().await, 1);

    engine.restore_sessions(&owner, "text", Write::new()).await.unwrap();
    assert_eq!(run(&engine, after(&task, "history")).await.text(), "[say a>a]");
    assert_eq!(total().await, 3);
    engine.delete_sessions(&owner, "text", Write::new()).await.unwrap();
    engine.restore_sessions(&owner, "text", Write::new()).await.unwrap();
    assert!(engine.task(&owner, task.id).await.is_err());
    assert!(engine.task(&owner, kept.id).await.is_ok());
    assert_eq!(total().await, 1);
}

#[tokio::test]
async fn retention_deletes_only_idle_sessions_and_old_uploads() {
    let (mut rig, engine) = started().await;
    let idle = run(&engine, on_files("write a 1")).await;
    let busy = run(&engine, new("")).await;
    begin(&engine, after(&busy, "say a; wait")).await;
    let body = futures_util::stream::iter([Ok::<_, std::io::Error>("x".into())]);
    engine.upload(&alice(), "x", "text/plain", body).await.unwrap();
    assert_eq!(engine.prune(Duration::from_hours(1)).await.unwrap(), 0);
    assert_eq!(rig.blob_bytes(), 2);

    tokio::time::sleep(Duration::from_millis(3)).await;
    assert_eq!(engine.prune(Duration::ZERO).await.unwrap(), 1);
    assert!(engine.task(&alice(), busy.id).await.is_ok());
    eventually(async || rig.blob_bytes() == 0).await;
    engine.drain(Duration::ZERO).await;
    rig.options.retention = Some(Duration::from_millis(1));
    let engine = rig.start().await;
    assert_eq!(refusal(&engine, after(&idle, "")).await, "SessionExpired");
}

#[tokio::test]
async fn an_idle_session_releases_its_driver_and_loses_nothing() {
    let mut rig = Rig::new().await;
    rig.options.limits.session_idle = Duration::from_millis(10);
    let engine = rig.start().await;
    let first = run(&engine, on_files("write a 1")).await;
    eventually(async || *rig.seen.closed_sessions.lock().unwrap() == [first.session]).await;
    let log = begin(&engine, after(&first, "read a; wait")).await;

    engine.remove_harness("files");
    engine.remove_harness("text");
    eventually(async || rig.seen.closes.load(SeqCst) == 1).await;
    rig.seen.gate.add_permits(1);
    assert_eq!(log.finished().await.unwrap().text(), "1");
    eventually(async || rig.seen.closes.load(SeqCst) == 2).await;
}
