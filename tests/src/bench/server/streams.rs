//! How fast streams run, and how much they hold.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::bench::load::{Load, compare, resident_mib};
use crate::bench::{TOKEN, floor, report};
use crate::harness::{ECHO, Method, TestServer};

const STREAMS: usize = 10_000;

pub(super) async fn events() -> anyhow::Result<()> {
    let server = TestServer::spawn(&format!("{ECHO}reply = 'word '\nrepeat = 1000")).await;
    let task = json!({"input": "Go on.", "stream": true});
    let sample = server.alice().post("/v1/responses", task.clone()).await;
    let file = server.folder().join("events");
    std::fs::write(&file, &sample.bytes)?;
    let (_floor, url) = floor::start("--events", &file).await?;
    let rates = compare([server.url(), &url].map(|url| Load::post(url, &task))).await?;
    let [ours, bare] = rates.map(|rate| rate * sample.events().len() as f64);
    report("Streamed events/s", ours, ("bare stream", bare), "at least 0.5");
    Ok(())
}

/// Each stream follows a running task of its own.
pub(super) async fn open() -> anyhow::Result<()> {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let limits = format!("[limits]\nrunning_tasks = {STREAMS}\ntasks_per_principal = {STREAMS}\n");
    let mut server = TestServer::spawn(&format!("{limits}{ECHO}delay_ms = 600000")).await;
    let address = server.url().trim_start_matches("http://").to_owned();
    let opening = stream::iter(0..STREAMS).map(|_| begin(&address)).buffer_unordered(256);
    let _open: Vec<_> = opening.try_collect().await?;
    let megabytes = resident_mib(server.pid())? * 1.048_576;
    report("MB resident with 10,000 open streams", megabytes, ("budget", 500.0), "at most 1");
    Ok(())
}

/// Readers open a stream that is far longer than a socket holds, and read none of it.
pub(super) async fn stalled() -> anyhow::Result<()> {
    const READERS: usize = 100;
    for repeat in [100_000, 1_000_000] {
        let config = format!("{ECHO}reply = 'word '\nrepeat = {repeat}");
        let mut server = TestServer::spawn(&config).await;
        let task = server.alice().run(json!({"input": "Go on."})).await;
        let url = format!("/v1/responses/{}?stream=true", task["id"].as_str().context("no id")?);
        server.restart().await;
        let (before, caller) = (resident_mib(server.pid())?, server.alice());
        let mut readers = Vec::new();
        for _ in 0..READERS {
            readers.push(caller.open(caller.request(Method::GET, &url)).await);
        }
        // Until the server has filled every socket.
        tokio::time::sleep(Duration::from_secs(3)).await;
        let each = (resident_mib(server.pid())? - before) * 1024.0 / READERS as f64;
        let text = ("the reply's text", f64::from(repeat) * 5.0 / 1024.0);
        report(&format!("KiB for a stalled reader of {repeat} deltas"), each, text, "");
    }
    Ok(())
}

async fn begin(address: &str) -> anyhow::Result<TcpStream> {
    let body = json!({"input": "Wait.", "stream": true}).to_string();
    let request = format!(
        "POST /v1/responses HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {TOKEN}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut socket = TcpStream::connect(address).await?;
    socket.write_all(request.as_bytes()).await?;
    let mut lines = BufReader::new(&mut socket).lines();
    let mut line = async || anyhow::Ok(lines.next_line().await?.context("the stream ended")?);
    let status = line().await?;
    ensure!(status.contains("200"), "a stream was refused: {status}");
    while !line().await?.contains("response.in_progress") {}
    Ok(socket)
}
