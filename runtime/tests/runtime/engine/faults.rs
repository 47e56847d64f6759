use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use specloom_runtime::{
    driver::{FailureKind, Outcome},
    engine::{Cursor, Engine, Link, Remains, Status},
    store::{Dialect, StoreError, Write, sql},
};

use super::rig::*;

/// A rig on which a dead node is noticed soon. SQLite needs no lease to run out for that.
async fn impatient() -> Rig {
    let mut rig = Rig::new().await;
    if postgres_url().is_some() {
        rig.options.limits.lease = Duration::from_secs(3);
    }
    rig
}

#[tokio::test]
async fn a_panic_fails_its_turn_and_nothing_else() {
    let (_rig, engine) = started().await;
    let task = run(&engine, on_files("say a; write f 1; panic")).await;
    assert_eq!((verdict(&task), task.text()), (Err(FailureKind::Crashed), "a".into()));
    assert_eq!(run(&engine, after(&task, "read f")).await.text(), "1");
}

#[tokio::test]
async fn after_a_crash_a_turn_is_interrupted_with_its_text_and_files_and_the_queue_goes_on() {
    let mut rig = impatient().await;
    rig.options.limits.running_tasks = 1;
    let (cut, queued) = rig
        .crash_after(async |engine| {
            let log = begin(&engine, on_files("write f 1; say a; wait")).await;
            let queued = engine.submit(new("say b")).await.unwrap();
            (log.task().id, queued.task.id)
        })
        .await;
    let engine = rig.start().await;
    let end = async |id| {
        let log = engine.log(&alice(), id, Cursor::Entry(0)).await.unwrap();
        log.finished().await.unwrap()
    };
    let task = end(cut).await;
    assert_eq!((verdict(&task), task.text()), (Err(FailureKind::Interrupted), "a".into()));
    assert_eq!(task.ending.as_ref().unwrap().workspace, Remains::Kept);
    assert_eq!((end(queued).await.text().as_str(), rig.runs()), ("b", 2));

    assert_eq!(refusal(&engine, linked(Link::Resume(queued), "")).await, "ResumeNotPending");
    assert_eq!(run(&engine, linked(Link::Resume(cut), "read f")).await.text(), "1");
    assert_eq!(refusal(&engine, linked(Link::Resume(cut), "")).await, "ResumeNotPending");
}

#[tokio::test]
async fn a_turn_whose_folder_died_with_its_node_falls_back_to_the_checkpoint() {
    let rig = impatient().await;
    let cut = rig
        .crash_after(async |engine| {
            let first = run(&engine, on_files("write f 1")).await;
            let log = begin(&engine, after(&first, "write f 2; say a; wait")).await;
            log.task().id
        })
        .await;
    std::fs::remove_dir_all(rig.options.data_dir.join("workspaces")).unwrap();
    let engine = rig.start().await;
    let log = engine.log(&alice(), cut, Cursor::Entry(0)).await.unwrap();
    let task = log.finished().await.unwrap();
    assert_eq!(task.ending.as_ref().unwrap().workspace, Remains::Checkpoint);
    assert_eq!(run(&engine, linked(Link::Resume(cut), "read f")).await.text(), "1");
}

#[tokio::test]
async fn a_node_that_comes_back_stops_its_cut_turn_whoever_ended_it() {
    for ended_elsewhere in [false, true] {
        let rig = impatient().await;
        let life = async |engine| begin(&engine, on_files("say a; wait")).await.task().id;
        let cut = rig.crash_after(life).await;
        let folders = rig.options.data_dir.join("workspaces");
        let aside = folders.with_file_name("aside");
        if ended_elsewhere {
            std::fs::rename(&folders, &aside).unwrap();
        }
        let engine = rig.start().await;
        engine.log(&alice(), cut, Cursor::Entry(0)).await.unwrap().finished().await.unwrap();
        assert_eq!(rig.seen.strays.load(SeqCst) == 0, ended_elsewhere);
        if ended_elsewhere {
            engine.drain(Duration::ZERO).await;
            std::fs::rename(&aside, &folders).unwrap();
            let _engine = rig.start().await;
            eventually(async || rig.seen.strays.load(SeqCst) > 0).await;
        }
    }
}

#[tokio::test]
async fn a_drain_lets_turns_end_then_interrupts_them_with_their_files_saved() {
    let (rig, engine) = started().await;
    let slow = begin(&engine, on_files("write f 1; say a; hang")).await;
    let quick = begin(&engine, new("say a; wait")).await;
    let finish = async {
        assert_eq!(refusal(&engine, new("")).await, "Draining");
        rig.seen.gate.add_permits(1);
    };
    tokio::join!(biased; engine.drain(Duration::from_secs(1)), finish);
    assert_eq!(verdict(&quick.finished().await.unwrap()), Ok(Outcome::Completed));
    let slow = slow.finished().await.unwrap();
    assert_eq!(verdict(&slow), Err(FailureKind::Interrupted));
    assert_eq!(rig.blob_bytes(), 1);
}

#[tokio::test]
async fn a_node_that_lost_its_lease_writes_nothing_stops_its_agent_and_carries_on() {
    let (rig, engine) = started().await;
    let log = begin(&engine, on_files("say a; wait; say b; hang")).await;
    let (task, old) = (log.task().clone(), engine.store().fence());
    engine.store().execute(sql("DELETE FROM nodes")).await.unwrap();
    rig.seen.gate.add_permits(1);

    let log = || engine.log(&task.principal, task.id, Cursor::Entry(0));
    eventually(async || log().await.unwrap().task().status == Status::Failed).await;
    assert_eq!(log().await.unwrap().task().text(), "a");
    assert_eq!(*rig.seen.closed_sessions.lock().unwrap(), [task.session]);
    let mut stale = Write::new();
    stale.fenced(old);
    let stale = engine.store().commit(stale).await;
    assert!(matches!(stale, Err(StoreError::LeaseLost)));
    assert_eq!(run(&engine, after(&task, "say c")).await.text(), "c");
}

/// Makes the database refuse large segments, or lets it again.
async fn set_full(engine: &Engine, full: bool) {
    let statement = match (engine.store().dialect(), full) {
        (Dialect::Sqlite, true) => {
            "CREATE TRIGGER no_room BEFORE INSERT ON segments WHEN new.size >= 1000
            BEGIN SELECT RAISE(ABORT, 'no room'); END"
        }
        (Dialect::Sqlite, false) => "DROP TRIGGER no_room",
        (Dialect::Postgres, true) => {
            "ALTER TABLE segments ADD CONSTRAINT no_room CHECK (size < 1000)"
        }
        (Dialect::Postgres, false) => "ALTER TABLE segments DROP CONSTRAINT no_room",
    };
    engine.store().execute(sql(statement)).await.unwrap();
}

#[tokio::test]
async fn output_that_finds_no_room_fails_its_turn_and_keeps_what_was_committed() {
    let (rig, engine) = started().await;
    let log = begin(&engine, new("say a; wait; bytes 500000; wait")).await;
    set_full(&engine, true).await;
    rig.seen.gate.add_permits(1);
    let task = log.finished().await.unwrap();
    assert_eq!((verdict(&task), task.text()), (Err(FailureKind::Storage), "a".into()));
    set_full(&engine, false).await;
    assert_eq!(run(&engine, new("bytes 500000")).await.status, Status::Completed);
}

#[tokio::test]
async fn a_data_folder_serves_one_engine_and_a_newer_database_none() {
    let (rig, engine) = started().await;
    let refusal = async || {
        let opened = Engine::open(rig.options.clone()).await;
        opened.err().unwrap().to_string()
    };
    assert!(refusal().await.contains("another server is using"));
    let newer = sql("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1");
    engine.store().execute(newer).await.unwrap();
    engine.drain(Duration::ZERO).await;
    assert!(refusal().await.contains("newer than this program"));
}
