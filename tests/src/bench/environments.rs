//! Measures a small environment and a large one over HTTP, beside `tar` on the same files.

use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{Caller, Method, TestServer, agent};
use crate::project::{Project, tar};

const SMALL: usize = 1000;
const ROUNDS: u32 = 20;

/// What to measure.
#[derive(clap::Args)]
pub struct Args {
    /// How many files of 4 KiB the large project has
    #[arg(long, default_value_t = 20_000)]
    files: usize,
}

/// Prints a Markdown table of times.
pub async fn run(Args { files }: Args) -> anyhow::Result<()> {
    let server = TestServer::spawn(&agent().replace("sandbox = false", "")).await;
    let (small, large) =
        (measure(&server, "small", SMALL).await?, measure(&server, "large", files).await?);
    println!("| Work | {SMALL} files, ms | {files} files, ms | Ratio |\n|---|---|---|---|");
    for ((work, small), (_, large)) in small.into_iter().zip(large) {
        let [small, large] = [small, large].map(|time| time.as_secs_f64() * 1000.0);
        println!("| {work} | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
    Ok(())
}

async fn measure(
    server: &TestServer,
    name: &str,
    files: usize,
) -> anyhow::Result<Vec<(&'static str, Duration)>> {
    let (names, text): (Vec<_>, _) =
        ((0..files).map(|n| format!("d{}/f{n}", n / 50)).collect(), "x".repeat(4096));
    let archive = tar(&names.iter().map(|name| (&**name, &*text)).collect::<Vec<_>>());
    let (alice, folder) = (server.alice(), server.folder().join(name));
    let project = Project::create(&alice, json!({"name": name}), &[]).await;
    let at = |rest: &str| format!("{}{rest}", project.path);
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join("all.tar"), &archive)?;

    let mut times = Vec::new();
    let mut began = Instant::now();
    let mut lap = |work, rounds| {
        times.push((work, std::mem::replace(&mut began, Instant::now()).elapsed() / rounds))
    };
    ensure!(
        Command::new("tar").args(["xf", "all.tar"]).current_dir(folder).status().await?.success()
    );
    lap("`tar xf`, for comparison", 1);
    ensure!(send(&alice, Method::POST, &at("/import"), archive).await?["count"] == files);
    lap("Import the tar", 1);
    for round in 0..ROUNDS {
        send(&alice, Method::PUT, &at(&format!("/files/d0/f{round}")), b"new".into()).await?;
    }
    lap("Replace one file", ROUNDS);
    send(&alice, Method::GET, &at("/files"), Vec::new()).await?;
    lap("List the files", 1);
    project.build().await;
    lap("Build, with nothing to install", 1);
    let task = json!({"input": format!("Run: cat /env/{name}/d0/f0"), "metadata": {"environment": project.id}});
    for (work, rounds) in [("First session on a node", 1), ("Each later session", ROUNDS)] {
        for _ in 0..rounds {
            ensure!(alice.run(task.clone()).await["output"].to_string().contains("\"new"));
        }
        lap(work, rounds);
    }
    Ok(times)
}

/// Leaves out the harness's check against the spec, which would be timed too.
async fn send(
    caller: &Caller,
    method: Method,
    path: &str,
    body: Vec<u8>,
) -> reqwest::Result<Value> {
    let request = caller.request(method, path).header("content-type", "application/octet-stream");
    request.body(body).send().await?.error_for_status()?.json().await
}
