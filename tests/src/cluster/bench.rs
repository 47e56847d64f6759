//! What a node achieves on PostgreSQL, and what it costs the database.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::node::{Node, scripted};
use super::services::{Disk, Services, Store};
use super::sharing::{background, path};
use crate::bench::load::{Load, compare};
use crate::harness::{ECHO, Method, on};

const STREAMS: usize = 900;

/// Prints the task rate beside SQLite's, and the cost of tasks and of idle streams.
pub async fn run() -> anyhow::Result<()> {
    let services = Services::start(Disk::Synced).await?;
    let store = services.new_store().await?;
    let tables = [ECHO, &scripted("deltas", 100, 10), &scripted("slow", 1, 600_000)].concat();
    let [node] = Node::start(&store, &tables).await?;
    let [sqlite] = Node::start(&Store::default(), ECHO).await?;
    let task = on("echo", "Say ok.");

    println!("| Load | Commits | Bytes stored | Bytes of WAL |\n|---|---|---|---|");
    let loads = async {
        anyhow::Ok(compare([&node, &sqlite].map(|node| Load::post(&node.url(), &task))).await?)
    };
    let [ours, local] = per_task(&store, "One delta, 32 clients", loads).await??;
    let caller = node.caller();
    let alone = stream::iter(0..500).for_each(async |_| drop(caller.run(task.clone()).await));
    per_task(&store, "One delta, one client", alone).await?;
    let many = join_all((0..200).map(|_| caller.run(on("deltas", "Say ok."))));
    per_task(&store, "100 deltas 10 ms apart, 200 clients", many).await?;
    let ratio = ours / local;
    println!("\nBlocking tasks/s: {ours:.0} on PostgreSQL, {local:.0} on SQLite, ratio {ratio:.2}");

    let [watcher] = Node::start(&store, &tables).await?;
    let before = idle_queries(&watcher).await?;
    let remote = watcher.caller();
    let open = stream::iter(0..STREAMS).map(async |_| {
        let url = format!("{}?stream=true", path(&background(&caller, on("slow", "Go.")).await));
        remote.open(remote.request(Method::GET, &url)).await
    });
    let _open: Vec<_> = open.buffer_unordered(16).collect().await;
    let after = idle_queries(&watcher).await?;
    println!("An idle node's queries/s: {before:.1} with no stream, {after:.1} with {STREAMS}");
    Ok(())
}

/// Prints what `load` costs the database for each of its tasks.
async fn per_task<T>(
    store: &Store,
    name: &str,
    load: impl Future<Output = T>,
) -> anyhow::Result<T> {
    let totals = async || {
        let queries = [
            "SELECT count(*) FROM tasks",
            "SELECT sum(commits) FROM nodes",
            "pg_database_size(current_database())",
            "pg_current_wal_lsn() - '0/0'",
        ];
        futures_util::future::try_join_all(queries.map(|query| store.number(query))).await
    };
    let before = totals().await?;
    let result = load.await;
    let after = totals().await?;
    let each = |index: usize| (after[index] - before[index]) as f64 / (after[0] - before[0]) as f64;
    println!("| {name} | {:.2} | {:.0} | {:.0} |", each(1), each(2), each(3));
    Ok(result)
}

/// Statements a second, over a time in which every timer fires equally often.
async fn idle_queries(node: &Node) -> anyhow::Result<f64> {
    const TIME: Duration = Duration::from_secs(20);
    tokio::time::sleep(Duration::from_millis(500)).await;
    let before = node.metric("specloom_queries_total").await?;
    tokio::time::sleep(TIME).await;
    Ok((node.metric("specloom_queries_total").await? - before) / TIME.as_secs_f64())
}
