use std::time::Duration;

use specloom_runtime::{
    driver::FailureKind,
    engine::{Cursor, Engine, Options, Task},
    store::{back_up, move_to_postgres},
};

use super::rig::*;

/// A SQLite store with a finished turn that wrote a file, and a running one.
async fn filled() -> (Rig, Engine, [Task; 2]) {
    let mut rig = Rig::new().await;
    rig.options = Options::new(&rig.options.data_dir);
    let engine = rig.start().await;
    let done = run(&engine, on_files("write a 1; link l a; count 500")).await;
    let running = begin(&engine, new("say a; wait")).await;
    let tasks = [Task::clone(&done), Task::clone(running.task())];
    (rig, engine, tasks)
}

async fn check_copy(rig: &Rig, options: Options, [done, cut]: &[Task; 2]) {
    let copy = start(options, rig.seen.clone()).await;
    let log = async |id| copy.log(&alice(), id, Cursor::Entry(0)).await.unwrap();
    assert_eq!(rest(log(done.id).await).await.len(), 502);
    let cut = log(cut.id).await.finished().await.unwrap();
    assert_eq!((verdict(&cut), cut.text()), (Err(FailureKind::Interrupted), "a".into()));
    assert_eq!(run(&copy, after(done, "read l")).await.text(), "1");
    assert_eq!(copy.tasks(&alice(), &[], 1, 0).await.unwrap().total, 3);
}

#[tokio::test]
async fn a_backup_of_a_live_store_is_a_data_folder() {
    let (rig, engine, tasks) = filled().await;
    let to = rig.folder.path().join("backup");
    back_up(engine.data_dir(), None, &to).await.unwrap();
    assert!(back_up(engine.data_dir(), None, &to).await.is_err());
    run(&engine, new("")).await;
    check_copy(&rig, Options::new(to), &tasks).await;
}

#[tokio::test]
async fn a_store_moves_only_while_stopped_and_only_into_an_empty_database() {
    let (rig, engine, tasks) = filled().await;
    let refusal = move_to_postgres(engine.data_dir(), "postgres://", None).await;
    assert!(refusal.unwrap_err().to_string().contains("another server is using"));
    let Some(server) = postgres_url() else {
        return;
    };
    engine.drain(Duration::ZERO).await;
    let mut options = Options::new(rig.folder.path().join("node"));
    let (url, blobs) =
        (fresh_database(&server).await, format!("file://{}/blobs", rig.folder.path().display()));
    let moved = async || move_to_postgres(engine.data_dir(), &url, Some(&blobs)).await;
    assert_eq!(moved().await.unwrap().blobs, 1);
    assert!(moved().await.unwrap_err().to_string().contains("not empty"));
    (options.database_url, options.blob_url) = (Some(url), Some(blobs));
    check_copy(&rig, options, &tasks).await;
}
