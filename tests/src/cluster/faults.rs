//! Seeded faults under load, and then a check of everything that the clients were told.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Json;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::client::{Client, DELTAS, Manner, Told};
use super::node::{Node, scripted};
use super::services::{Services, Store};
use crate::harness::{PATIENCE, Signal};

const CLIENTS: usize = 96;
const LEASE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "fault_run")]
pub(super) struct Args {
    /// Chooses the fault run's faults and tasks
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The tasks of the fault run
    #[arg(long, default_value_t = 10_000)]
    tasks: usize,
    /// The faults, spread evenly over those tasks
    #[arg(long, default_value_t = 50)]
    faults: usize,
}

/// Hands out tasks no faster than faults are dealt, so that every fault meets load.
struct Tasks {
    manners: Vec<(Manner, bool)>,
    allowed: Semaphore,
    begun: AtomicUsize,
}

pub(super) async fn run(services: &Services, args: &Args) -> anyhow::Result<()> {
    let mut random = StdRng::seed_from_u64(args.seed);
    let mut store = services.new_store().await?;
    store.variables.push(("RUST_LOG", "info,specloom_runtime::engine::run=debug".into()));
    let tables = format!(
        "[limits]\nlease_seconds = {}\nrunning_tasks = 24\n[callbacks]\nallow = ['127.0.0.1']\n{}",
        LEASE.as_secs(),
        scripted("steady", DELTAS as u32, 20),
    );
    let mut nodes = Node::start::<3>(&store, &tables).await?;
    let (endpoint, called) = receiver().await?;
    let client = Client::new(nodes.iter().map(|node| node.address.clone()).collect(), endpoint)?;
    let tasks = Tasks {
        manners: (0..args.tasks)
            .map(|_| (manner(&mut random), random.random_ratio(1, 4)))
            .collect(),
        allowed: Semaphore::new(0),
        begun: AtomicUsize::new(0),
    };

    let clients = try_join_all((0..CLIENTS).map(|_| work(&client, &tasks)));
    let faults = deal(services, &mut nodes, &tasks, args.faults, random);
    let outcome = tokio::try_join!(clients, faults);
    let (told, dealt) = outcome.inspect_err(|_| explain(services, &nodes))?;
    let told: Vec<_> = told.into_iter().flatten().collect();
    let confirmations = stream::iter(&told).map(|told| client.confirm(told));
    confirmations.buffer_unordered(16).try_collect::<()>().await?;
    ran_once(&store, &nodes, &told).await?;
    let callbacks = called_back(&called, &told).await?;

    let mut ends = BTreeMap::<_, usize>::new();
    for told in &told {
        *ends.entry(told.response["status"].as_str().unwrap_or_default()).or_default() += 1;
    }
    let events: usize = told.iter().map(|told| told.events.len()).sum();
    println!("seed {}: {dealt:?}", args.seed);
    println!("{} tasks {ends:?}, {events} streamed events, {callbacks} callbacks", told.len());
    println!("none lost, none run twice, no gap or repeat in a stream, no final status changed");
    Ok(())
}

/// Prints the last complaints of each process.
fn explain(services: &Services, nodes: &[Node]) {
    for log in nodes.iter().map(Node::log).chain([services.log("postgres")]) {
        let is_notable =
            |line: &&str| ["WARN", "ERROR", "FATAL"].iter().any(|it| line.contains(it));
        let notable: Vec<_> = log.lines().filter(is_notable).collect();
        eprintln!("{}\n", notable[notable.len().saturating_sub(15)..].join("\n"));
    }
}

fn manner(random: &mut StdRng) -> Manner {
    match random.random_range(0..10) {
        0..3 => Manner::Blocking,
        3..5 => Manner::Streamed,
        5..7 => Manner::Dropped(random.random_range(1..10)),
        7..9 => Manner::Polled,
        _ => Manner::Cancelled,
    }
}

/// Runs tasks one after another, some of them in the session of the one before.
async fn work(client: &Client, tasks: &Tasks) -> anyhow::Result<Vec<Told>> {
    let mut told: Vec<Told> = Vec::new();
    loop {
        tasks.allowed.acquire().await?.forget();
        let key = tasks.begun.fetch_add(1, Relaxed);
        let Some(&(manner, continues)) = tasks.manners.get(key) else {
            return Ok(told);
        };
        let previous = told.last().filter(|_| continues).map(|told| &told.response);
        let next = client.run(key, manner, previous).await;
        told.push(next.with_context(|| format!("task {key}"))?);
    }
}

/// Deals each fault when half of its share of the tasks has begun.
async fn deal(
    services: &Services,
    nodes: &mut [Node],
    tasks: &Tasks,
    faults: usize,
    mut random: StdRng,
) -> anyhow::Result<BTreeMap<&'static str, usize>> {
    let (mut dealt, share) = (BTreeMap::new(), tasks.manners.len() / faults.max(1));
    for round in 0..faults {
        tasks.allowed.add_permits(share);
        while tasks.begun.load(Relaxed) < round * share + share / 2 {
            sleep(Duration::from_millis(5)).await;
        }
        let node = &mut nodes[random.random_range(0..nodes.len())];
        let fault = match random.random_range(0..10) {
            0..4 => {
                node.stop(Signal::KILL).await?;
                node.launch().await?;
                "kill -9"
            }
            4..7 => {
                node.signal(Signal::STOP);
                sleep(LEASE.mul_f64(random.random_range(0.5..2.0))).await;
                node.signal(Signal::CONT);
                "SIGSTOP"
            }
            kind => {
                let (signal, name) = match kind {
                    7 => (Signal::INT, "database restart"),
                    _ => (Signal::QUIT, "database crash"),
                };
                services.stop_postgres(signal).await?;
                services.start_postgres().await?;
                name
            }
        };
        *dealt.entry(fault).or_default() += 1;
    }
    tasks.allowed.add_permits(tasks.manners.len() + CLIENTS);
    Ok(dealt)
}

/// Each node logs a turn, unbuffered, just before it calls the driver.
async fn ran_once(store: &Store, nodes: &[Node], told: &[Told]) -> anyhow::Result<()> {
    let logs: String = nodes.iter().map(Node::log).collect();
    let mut ran = HashSet::new();
    for (_, task) in logs.lines().filter_map(|line| line.split_once("a turn began task=")) {
        ensure!(ran.insert(format!("resp_{task}")), "task {task} ran twice");
    }
    let mut ids = HashSet::new();
    for Told { response, .. } in told {
        let id = response["id"].as_str().context("no id")?;
        ensure!(ids.insert(id), "two requests got {id}");
        ensure!(ran.contains(id) || response["status"] != "completed", "{id} never ran");
    }
    let stored = store.number("SELECT count(*) FROM tasks").await?;
    ensure!(stored == told.len() as i64, "{} requests made {stored} tasks", told.len());
    let counted = "SELECT sum(total) FROM counters WHERE name <> 'fence'";
    ensure!(store.number(counted).await? == stored, "the totals have drifted");
    Ok(())
}

/// The tasks whose result has come by callback.
type Called = Arc<Mutex<HashSet<String>>>;

async fn receiver() -> anyhow::Result<(String, Called)> {
    let called = Called::default();
    let seen = called.clone();
    let receive = async move |Json(body): Json<Value>| {
        seen.lock().unwrap().extend(body["task"]["id"].as_str().map(str::to_owned));
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let endpoint = format!("http://{}/", listener.local_addr()?);
    let router = axum::Router::new().route("/", axum::routing::post(receive));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok((endpoint, called))
}

async fn called_back(called: &Called, told: &[Told]) -> anyhow::Result<usize> {
    let owed = told.iter().filter(|told| told.manner == Manner::Polled);
    let owed: Vec<_> = owed.filter_map(|told| told.response["id"].as_str()).collect();
    for id in &owed {
        let arrival = async {
            while !called.lock().unwrap().contains(*id) {
                sleep(Duration::from_millis(50)).await;
            }
        };
        let arrived = tokio::time::timeout(PATIENCE, arrival).await;
        arrived.with_context(|| format!("no callback came for {id}"))?;
    }
    Ok(owed.len())
}
