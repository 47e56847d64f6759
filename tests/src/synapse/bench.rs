//! Measures polling, callbacks and a large stream, with durability on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Context, ensure};
use axum::Router;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::{Served, Service, client, http, request};
use crate::bench::load::{Load, compare, median, peak_mib};
use crate::bench::{database, floor, heading, report};
use crate::harness::{ECHO, TestServer, eventually, listening, program};

/// Requests at once: what the outbox allows to one endpoint.
const SENDERS: usize = 32;
const CALLBACKS: usize = 16_000;
const ROUNDS: usize = 3;

/// What to measure.
#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_enum)]
    parts: Vec<Part>,
    #[command(subcommand)]
    role: Option<Role>,
}

/// What the benchmark runs as processes of their own.
#[derive(clap::Subcommand)]
enum Role {
    /// Serve the functions `echo`, `script` and `bytes`
    Serve,
    /// Post a body to a URL in a bare loop
    Post { url: String, body: String },
    /// Read a stream of this many bytes, and print the most MiB that were resident
    Download { url: String, bytes: u64 },
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Polls, beside a bare primary-key read
    Polling,
    /// A backlog of results, beside a bare loop of posts
    Results,
    /// Chunks by callback, beside a bare loop of posts
    Chunks,
    /// The memory that a stream of 1 GB takes
    Stream,
}

/// Prints a Markdown table of the figures.
pub async fn run(Args { parts, role }: Args) -> anyhow::Result<()> {
    if let Some(role) = role {
        return play(role).await;
    }
    heading();
    let all = <Part as clap::ValueEnum>::value_variants().iter();
    for part in all.filter(|part| parts.is_empty() || parts.contains(part)) {
        match part {
            Part::Polling => polling().await?,
            Part::Results => callbacks("Results/s", 0).await?,
            Part::Chunks => callbacks("Chunks/s by callback", 497).await?,
            Part::Stream => large_stream().await?,
        }
    }
    Ok(())
}

async fn play(role: Role) -> anyhow::Result<()> {
    match role {
        Role::Serve => {
            let service = Service::start().await;
            println!("listening on {}", service.url());
            tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
        }
        Role::Post { url, body } => post(url.parse()?, body.into()).await?,
        Role::Download { url, bytes } => {
            let request = request(json!({"type": "bytes", "input": bytes}));
            let mut chunks = client(&url).stream(request).await?;
            let mut read = 0;
            while let Some(chunk) = chunks.next().await? {
                read += chunk.data.len() as u64;
            }
            ensure!(read == bytes, "the stream had {read} bytes");
            println!("{}", peak_mib("self")?);
        }
    }
    Ok(())
}

fn this_program() -> Command {
    let mut command = Command::new(program());
    command.arg("bench-synapse").kill_on_drop(true);
    command
}

async fn polling() -> anyhow::Result<()> {
    let server = TestServer::spawn(ECHO).await;
    let body = json!({"type": "echo", "input": "Say ok.", "transport": {"preferred": "sync"}});
    let task = server.alice().post("/v1/tasks/submit", body).await.ok()["task"].take();
    let text = |value: &Value| value.as_str().map(str::to_owned).context("not a task");
    let poll = format!("/v1/tasks/{}", text(&task["id"])?);
    let read = format!("/v1/responses/{}", text(&task["result"]["response_id"])?);
    let (_floor, url) = floor::start("--database", &database(&server)).await?;
    let [changed, unchanged, bare] = compare([
        Load::get(server.url(), &poll),
        Load::get(server.url(), &poll).with_header("If-None-Match", &text(&task["etag"])?),
        Load::get(&url, &read),
    ])
    .await?;
    report("Polls/s, 200", changed, ("bare read", bare), "at least 0.8");
    report("Polls/s, 304", unchanged, ("bare read", bare), "at least 0.8");
    Ok(())
}

/// A receiver that holds requests until it is timed, and then answers each with 200.
struct Counter {
    open: watch::Sender<bool>,
    count: AtomicUsize,
    full: Notify,
    sample: std::sync::OnceLock<Bytes>,
}

impl Counter {
    async fn start() -> (Arc<Self>, Served) {
        let counter = Arc::new(Self {
            open: watch::Sender::new(false),
            count: 0.into(),
            full: Notify::new(),
            sample: Default::default(),
        });
        let this = counter.clone();
        let take = async move |body: Bytes| {
            if !*this.open.borrow() {
                this.sample.get_or_init(|| body);
                this.open.subscribe().wait_for(|&open| open).await.ok();
            }
            if this.count.fetch_add(1, Relaxed) + 1 == CALLBACKS {
                this.full.notify_one();
            }
        };
        (counter, Served::start(|_| Router::new().fallback(take)).await)
    }

    async fn rate(&self) -> f64 {
        eventually(async || self.sample.get().map(drop)).await;
        let began = Instant::now();
        self.open.send_replace(true);
        self.full.notified().await;
        CALLBACKS as f64 / began.elapsed().as_secs_f64()
    }
}

/// Times the delivery of what finished tasks owe: each a result, and `deltas` chunks if any.
async fn callbacks(measure: &str, deltas: usize) -> anyhow::Result<()> {
    // A stream adds its final chunk and its end.
    let tasks = CALLBACKS / if deltas == 0 { 1 } else { deltas + 3 };
    let repeat = deltas.max(1);
    let config = format!(
        "[callbacks]\nallow = ['127.0.0.1']\ntimeout_seconds = 600\n{ECHO}repeat = {repeat}"
    );
    let server = TestServer::spawn(&config).await;
    let alice = server.alice();
    let (mut ours, mut bare) = ([0.0; ROUNDS], [0.0; ROUNDS]);
    for round in 0..ROUNDS {
        let (counter, served) = Counter::start().await;
        let transport = json!({"preferred": "hybrid", "callback_endpoint": served.url(), "progress_updates": false});
        let body = json!({"type": "echo", "input": "Say ok.", "transport": transport, "stream": deltas > 0});
        let submit =
            async |_| assert_eq!(alice.post("/v1/tasks/submit", body.clone()).await.status, 202);
        stream::iter(0..tasks).for_each_concurrent(64, submit).await;
        eventually(async || {
            let done = alice.get("/v1/tasks?status=completed&limit=1").await.ok();
            (done["total"] == tasks * (round + 1)).then_some(())
        })
        .await;
        ours[round] = counter.rate().await;

        let sample = String::from_utf8(counter.sample.get().context("nothing came")?.to_vec())?;
        let (counter, served) = Counter::start().await;
        let mut sender = this_program().args(["post", served.url(), &sample]).spawn()?;
        bare[round] = counter.rate().await;
        sender.wait().await?;
    }
    report(measure, median(&mut ours), ("bare loop", median(&mut bare)), "at least 0.33");
    Ok(())
}

async fn post(url: reqwest::Url, body: Bytes) -> anyhow::Result<()> {
    let (client, mut senders) = (http(), JoinSet::new());
    for _ in 0..SENDERS {
        let (client, url, body) = (client.clone(), url.clone(), body.clone());
        senders.spawn(async move {
            for _ in 0..CALLBACKS / SENDERS {
                client.post(url.clone()).body(body.clone()).send().await?;
            }
            anyhow::Ok(())
        });
    }
    senders.join_all().await.into_iter().collect()
}

async fn large_stream() -> anyhow::Result<()> {
    const MEGABYTES: u64 = 1000;
    let mut serve = this_program();
    serve.arg("serve").stdin(std::process::Stdio::piped());
    let (mut server, url): (Child, _) = listening(&mut serve).await.context("no server")?;
    let began = Instant::now();
    let bytes = (MEGABYTES * 1_000_000).to_string();
    let download = this_program().args(["download", &url, &bytes]).output().await?;
    ensure!(download.status.success(), "{}", String::from_utf8_lossy(&download.stderr));
    let rate = MEGABYTES as f64 / began.elapsed().as_secs_f64();
    let peaks = [
        ("server", peak_mib(server.id().context("the server has exited")?)?),
        ("client", String::from_utf8(download.stdout)?.trim().parse()?),
    ];
    for (side, mib) in peaks {
        let measure = format!("Peak MB of the {side}, 1 GB at {rate:.0} MB/s");
        report(&measure, mib * 1.048_576, ("limit", 100.0), "under 1");
    }
    // Waiting closes its input, on which it removes its folder and exits.
    server.wait().await?;
    Ok(())
}
