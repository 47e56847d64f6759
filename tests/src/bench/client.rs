//! Times the Rust client and the terminal command beside the Python clients.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::TryStreamExt;
use serde_json::json;
use specloom_runtime::uhp::EventKind;
use specloom_runtime::uhp::client::Client;
use tokio::process::Command;

use crate::harness::{TOKEN, TestServer, server_command};

const DELTA: &str = "word ";

/// How many deltas a task has, and how often it is run.
const SIZES: [(usize, usize); 3] = [(1, 21), (10_000, 3), (100_000, 1)];

/// Streams a task as often as it is told, and prints the median time after the imports.
const SCRIPT: &str = include_str!("../../clients/time_stream.py");

/// Options of the benchmark.
#[derive(clap::Args)]
pub struct Args {
    /// A Python that has tests/clients/requirements.txt
    #[arg(long, default_value = "python3", value_name = "PROGRAM")]
    python: PathBuf,
}

/// Prints a table of the median milliseconds in which each client streams a whole task.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let harness = |(deltas, _)| {
        format!(
            "[[harnesses]]\nid = 'n{deltas}'\nkind = 'scripted'\nreply = '{DELTA}'\nrepeat = {deltas}\n"
        )
    };
    let server = TestServer::spawn(&SIZES.map(harness).concat()).await;
    let (url, http) = (server.url(), reqwest::Client::builder().no_proxy().build()?);
    let client = Client::new(url, TOKEN)?;

    println!(
        "| Deltas | Bytes only | `Client` | `run` | harnessrouter | openai |\n|---|---|---|---|---|---|"
    );
    for (deltas, runs) in SIZES {
        let harness = format!("chrn_n{deltas}");
        let request = json!({"input": "Go", "stream": true, "metadata": {"harness_id": harness}});
        let floor = median(runs, async || {
            let post = http.post(format!("{url}/v1/responses")).bearer_auth(TOKEN).json(&request);
            let mut reply = post.send().await?.error_for_status()?;
            while reply.chunk().await?.is_some() {}
            Ok(())
        });
        let library = median(runs, async || {
            let mut events = client.stream(serde_json::from_value(request.clone())?).await?;
            let mut bytes = 0;
            while let Some(event) = events.try_next().await? {
                if let EventKind::OutputTextDelta { delta, .. } = event.kind {
                    bytes += delta.len();
                }
            }
            ensure!(bytes == deltas * DELTA.len(), "the client lost text");
            Ok(())
        });
        let terminal = median(runs, async || {
            let mut command = server_command();
            command.args(["run", "Go", "--harness", &harness, "--url", url, "--token", TOKEN]);
            let bytes = command.output().await?.stdout.trim_ascii_end().len();
            ensure!(bytes + 1 == deltas * DELTA.len(), "the command lost text");
            Ok(())
        });
        let mut times = vec![floor.await?, library.await?, terminal.await?];
        for library in ["harnessrouter", "openai"] {
            let mut python = Command::new(&args.python);
            python
                .args(["-c", SCRIPT, library, url, TOKEN, &harness])
                .args([deltas, runs].map(|it| it.to_string()));
            let output =
                python.env("no_proxy", "127.0.0.1").stderr(Stdio::inherit()).output().await?;
            ensure!(output.status.success(), "{library} failed");
            times.push(Duration::from_secs_f64(str::from_utf8(&output.stdout)?.trim().parse()?));
        }
        let cells: Vec<_> =
            times.iter().map(|time| format!("{:.1}", time.as_secs_f64() * 1e3)).collect();
        println!("| {deltas} | {} |", cells.join(" | "));
    }
    Ok(())
}

async fn median(
    runs: usize,
    work: impl AsyncFn() -> anyhow::Result<()>,
) -> anyhow::Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[runs / 2])
}
