//! Whether listing and continuing slow down as the store fills.

use std::time::Instant;

use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use crate::bench::load::median;
use crate::bench::{database, report};
use crate::harness::{ECHO, Method, TestServer};

const SAMPLES: usize = 501;

pub(super) async fn run() -> anyhow::Result<()> {
    let servers = [holding(1_000_000).await?, holding(1_000).await?];
    let callers = servers.each_ref().map(TestServer::alice);
    let mut times = [(); 2].map(|()| [Vec::new(), Vec::new()]);
    for sample in 0..SAMPLES {
        for (side, caller) in callers.iter().enumerate() {
            // An old task, a different one each time, from all over the table.
            let old = 1 + sample * [1_997, 1][side];
            let task =
                json!({"input": "More.", "previous_response_id": format!("resp_{old:032x}")});
            let requests = [
                caller.request(Method::GET, "/v1/sessions"),
                caller.request(Method::POST, "/v1/responses").json(&task),
            ];
            for (request, times) in requests.into_iter().zip(&mut times) {
                let started = Instant::now();
                request.send().await?.error_for_status()?.json::<Value>().await?;
                times[side].push(started.elapsed().as_secs_f64() * 1e6);
            }
        }
    }
    for (what, [mut many, mut few]) in
        ["list sessions", "continue a session"].into_iter().zip(times)
    {
        let measure = format!("µs to {what}, 1,000,000 tasks stored");
        report(&measure, median(&mut many), ("1,000 stored", median(&mut few)), "about 1");
    }
    Ok(())
}

/// A server with `count` copies of one real task, each in its own session and numbered from 1.
async fn holding(count: u32) -> anyhow::Result<TestServer> {
    let mut server = TestServer::spawn(ECHO).await;
    server.alice().run(json!({"input": "Say ok."})).await;
    server.kill().await;
    let options =
        SqliteConnectOptions::new().filename(database(&server)).pragma("cache_size", "-500000");
    let mut store = options.connect().await?;
    for table in ["sessions", "tasks"] {
        let names =
            sqlx::query_scalar::<_, String>("SELECT name FROM pragma_table_info($1)").bind(table);
        let names = names.fetch_all(&mut store).await?;
        let copied = names.iter().map(|name| match name.as_str() {
            "id" | "session_id" | "last_task" => "printf('%032x', n)",
            other => other,
        });
        let copy = format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1), \
             one AS MATERIALIZED (SELECT * FROM {table}) INSERT INTO {table} SELECT {} FROM numbers, one",
            copied.collect::<Vec<_>>().join(", ")
        );
        sqlx::query(AssertSqlSafe(copy)).bind(count).execute(&mut store).await?;
    }
    store.close().await?;
    server.restart().await;
    Ok(server)
}
