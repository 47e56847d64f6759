use futures_util::FutureExt;
use sha2::{Digest, Sha256};
use specloom_runtime::{
    driver::Event,
    engine::{Cursor, Entry},
};

use super::rig::*;

#[tokio::test]
async fn every_reader_gets_the_same_entries_from_any_place() {
    let (rig, engine) = started().await;
    let script = "count 3000; log a; wait; bytes 2500000; count 300; log b";
    let live = engine.submit(new(script)).await.unwrap();
    let id = live.task.id;
    let open = async |from| engine.log(&alice(), id, from).await.unwrap();
    let stalled = open(Cursor::Entry(0)).await;
    rig.seen.gate.add_permits(1);

    let all = rest(live.log).await;
    assert!(all.iter().map(|entry| entry.seq).eq(0..3307));
    assert_eq!((&all[0].event, &all[3306].event), (&Event::Started, &Event::Ended));
    assert!(rest(stalled).await == all);
    for from in [1, 129, 3001, 3003, 3306, 3307] {
        assert!(rest(open(Cursor::Entry(from)).await).await == all[from as usize..]);
    }
    for count in [1, 2999, 3001, 3302] {
        let later = rest(open(Cursor::AfterChunk(count)).await).await;
        let first = all.iter().position(|entry| entry.chunks > count).unwrap();
        assert!(later == all[first..]);
    }
    let notes = |entries: &[Entry]| -> Vec<u64> {
        let notes = entries.iter().filter(|entry| entry.event.streamed().is_none());
        notes.map(|entry| entry.seq).collect()
    };
    assert_eq!(notes(&rest(open(Cursor::Notes(0)).await).await), notes(&all));

    let streamed = all.iter().filter_map(|entry| entry.event.streamed());
    let bytes: Vec<u8> = streamed.flat_map(|(_, bytes)| bytes.to_vec()).collect();
    let task = engine.task(&alice(), id).await.unwrap();
    let ending = task.ending.as_ref().unwrap();
    assert_eq!(ending.chunks, 3303);
    assert_eq!(ending.checksum, hex::encode(Sha256::digest(bytes)));
}

#[tokio::test]
async fn a_running_task_shows_its_output_so_far() {
    let (_rig, engine) = started().await;
    let log = begin(&engine, new("say a; say b; wait")).await;
    let task = engine.task(&alice(), log.task().id).await.unwrap();
    let output = engine.output(&task).await.unwrap();
    assert_eq!(output, [Event::Text("ab".into())]);
}

#[tokio::test]
async fn a_feed_has_the_running_and_the_new_tasks_of_its_harness_and_owner() {
    let (_rig, engine) = started().await;
    run(&engine, new("")).await;
    let running = begin(&engine, new("say a; wait")).await;
    let mut feed = engine.feed(&alice(), "text").await.unwrap();
    let mut theirs = new("");
    theirs.principal = "bob".into();
    run(&engine, theirs).await;
    run(&engine, on_files("")).await;
    let later = run(&engine, new("")).await;
    for expected in [running.task().id, later.id] {
        assert_eq!(feed.next().await.unwrap().task().id, expected);
    }
}

#[tokio::test]
async fn readers_that_stop_in_mid_read_keep_no_connection() {
    let (_rig, engine) = started().await;
    let id = run(&engine, new("count 100")).await.id;
    let mut logs = Vec::new();
    for _ in 0..20 {
        logs.push(engine.log(&alice(), id, Cursor::Entry(1)).await.unwrap());
    }
    let mut reads: Vec<_> = logs.iter_mut().map(|log| Box::pin(log.next())).collect();
    for read in &mut reads {
        read.as_mut().now_or_never();
    }
    assert_eq!(engine.task(&alice(), id).await.unwrap().id, id);
}
