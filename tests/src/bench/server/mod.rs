//! Measures the server, with durability on, beside a peer and two floors.

mod scale;
mod streams;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, ensure};
use serde_json::json;
use tokio::process::Command;

use super::load::{Load, compare, resident_mib};
use super::{TOKEN, database, floor, heading, report};
use crate::harness::{Caller, ECHO, TestServer, listening};

/// What to measure.
#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    /// A Python that has `superqode[uhp]` installed
    #[arg(long, env = "SUPERQODE_PYTHON", default_value = "python3")]
    python: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Blocking tasks and memory, beside SuperQode
    Tasks,
    /// Reads, beside a bare primary-key read
    Reads,
    /// Streamed events, beside a bare handler that sends the same bytes
    Events,
    /// The memory of 10,000 open streams
    Streams,
    /// The memory of readers that have stopped reading
    Stalled,
    /// Listing and continuing, with few tasks stored and with many
    Scale,
}

/// Prints a Markdown table of the figures.
pub async fn run(args: Args) -> anyhow::Result<()> {
    heading();
    let all = <Part as clap::ValueEnum>::value_variants().iter();
    for part in all.filter(|part| args.parts.is_empty() || args.parts.contains(part)) {
        match part {
            Part::Tasks => tasks(&args.python).await?,
            Part::Reads => reads().await?,
            Part::Events => streams::events().await?,
            Part::Streams => streams::open().await?,
            Part::Stalled => streams::stalled().await?,
            Part::Scale => scale::run().await?,
        }
    }
    Ok(())
}

async fn tasks(python: &Path) -> anyhow::Result<()> {
    let mut server = TestServer::spawn(ECHO).await;
    let folder = tempfile::TempDir::new()?;
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/superqode_server.py"));
    command
        .arg(TOKEN)
        .arg(folder.path())
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command.envs([
        ("DO_NOT_TRACK", "1"),
        ("LITELLM_TELEMETRY", "False"),
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ]);
    let (peer, url) =
        listening(&mut command).await.context("SuperQode did not start: see --python")?;

    let (urls, task) = ([server.url(), &url], json!({"input": "Say ok."}));
    for url in urls {
        let reply = Caller::new(url, Some(TOKEN))
            .request(reqwest::Method::POST, "/v1/responses")
            .json(&task);
        let response: serde_json::Value = reply.send().await?.json().await?;
        ensure!(response["output"][0]["content"][0]["text"] == "ok", "{url} answered {response}");
    }
    let [ours, theirs] = compare(urls.map(|url| Load::post(url, &task))).await?;
    report("Blocking tasks/s", ours, ("SuperQode", theirs), "at least 5, aiming for 10");
    let theirs = resident_mib(peer.id().context("SuperQode has exited")?)?;
    report(
        "MiB resident after that load",
        resident_mib(server.pid())?,
        ("SuperQode", theirs),
        "at most 0.33",
    );
    Ok(())
}

async fn reads() -> anyhow::Result<()> {
    let server = TestServer::spawn(ECHO).await;
    let response = server.alice().run(json!({"input": "Say ok."})).await;
    let path = format!("/v1/responses/{}", response["id"].as_str().context("no id")?);
    let (_floor, url) = floor::start("--database", &database(&server)).await?;
    let [ours, bare] = compare([server.url(), &url].map(|url| Load::get(url, &path))).await?;
    report("Reads/s", ours, ("bare read", bare), "at least 0.8");
    Ok(())
}
