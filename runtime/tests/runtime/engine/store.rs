use bytes::Bytes;
use futures_util::future::join_all;
use specloom_runtime::store::{StoreError, Write, row, sql};

use super::rig::*;

const ADD: &str = "INSERT INTO counters (name, total) VALUES {rows}";
const MARKS: &str = "SELECT count(*) FROM counters WHERE name LIKE 'mark%'";

#[tokio::test]
async fn writes_share_commits_and_one_that_fails_takes_no_other_with_it() {
    let (_rig, engine) = started().await;
    let before = number(&engine, "SELECT commits FROM nodes").await;
    let writes = (0..100).map(|index| {
        let mut write = Write::new();
        write.push(row(ADD).bind(format!("mark{index}")).bind(index));
        match index {
            10 => write.push(sql("DELETE FROM counters WHERE name = ''").required()),
            20 => write.push(sql("DELETE FROM nowhere")),
            _ => {}
        }
        engine.store().commit(write)
    });
    let results = join_all(writes).await;
    assert!(matches!(results[10], Err(StoreError::Conflict)));
    assert!(matches!(results[20], Err(StoreError::Rejected(_))));
    assert_eq!(number(&engine, MARKS).await, 98);
    assert!(number(&engine, "SELECT commits FROM nodes").await - before < 10);
}

#[tokio::test]
async fn values_come_back_the_same() {
    let (_rig, engine) = started().await;
    let query = sql("SELECT $1, $2, $3, $4, $5, $6").bind(i64::MIN).bind(0.5);
    let query = query.bind("'é\0").bind(&b"\0\xff"[..]).bind(Bytes::new());
    let row = engine.store().optional(query.bind(None::<String>)).await;
    let row = row.unwrap().unwrap();
    assert_eq!(row.get::<i64>(0).unwrap(), i64::MIN);
    assert_eq!(row.get::<f64>(1).unwrap(), 0.5);
    assert_eq!(row.get::<String>(2).unwrap(), "'é\u{fffd}");
    assert_eq!(row.get::<Vec<u8>>(3).unwrap(), b"\0\xff");
    assert_eq!(row.get::<Vec<u8>>(4).unwrap(), b"");
    assert_eq!(row.get::<Option<String>>(5).unwrap(), None);
}

#[tokio::test]
async fn transactions_take_turns_and_a_dropped_one_is_undone() {
    let (_rig, engine) = started().await;
    let add = async |keep: bool| {
        let mut transaction = engine.store().begin().await.unwrap();
        transaction.lock("marks").await.unwrap();
        let count = transaction.optional(sql(MARKS)).await.unwrap().unwrap();
        let name = format!("mark{}", count.get::<i64>(0).unwrap());
        transaction.execute(row(ADD).bind(name).bind(0)).await.unwrap();
        if keep {
            transaction.commit().await.unwrap();
        }
    };
    join_all([true, false, true, true, false].map(add)).await;
    assert_eq!(number(&engine, MARKS).await, 3);
}

#[tokio::test]
async fn only_a_committed_hint_is_heard() {
    let (_rig, engine) = started().await;
    let mut listener = engine.store().listen("topic");
    for (payload, statement) in [("lost", "DELETE FROM nowhere"), ("kept", "SELECT 1")] {
        let mut write = Write::new();
        write.push(sql(statement));
        write.hint("topic", payload);
        engine.store().commit(write).await.ok();
    }
    // Nor is anything said to be missed: an open store is already listening.
    assert_eq!(listener.next().await.as_deref(), Some("kept"));
}
