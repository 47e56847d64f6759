//! What the server adds to a turn, against driving the same agent directly.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::direct::Direct;
use super::{OpencodeServe, config};
use crate::harness::{Caller, TestServer};
use crate::model::MockModel;

/// The time between a model's events. The benchmark's reply then takes about 0.75 s.
pub(super) const PACE: Duration = Duration::from_millis(50);

const REPLY: &str = "Reply with exactly: one two three four five six seven eight nine ten";

/// Times turns of a real agent on the mock model, directly and through the server in turn.
#[derive(clap::Args)]
pub struct Args {
    /// The name of a preset, or `opencode-serve`
    agent: String,
    /// Milliseconds between the model's events. With 0, a turn is the agent's own work alone
    #[arg(long, default_value_t = PACE.as_millis() as u64)]
    pace_ms: u64,
    /// How many sessions to start on each side
    #[arg(long, default_value_t = 3)]
    sessions: usize,
    /// How many turns of each kind follow a session's first
    #[arg(long, default_value_t = 2)]
    turns: usize,
}

/// Prints a table of medians.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let model = MockModel::paced(Duration::from_millis(args.pace_ms)).await;
    let backend = match &*args.agent {
        "opencode-serve" => Some(OpencodeServe::start(&model).await),
        _ => None,
    };
    let harness =
        backend.as_ref().map_or_else(|| config(&args.agent, &model), OpencodeServe::config);
    let server = TestServer::spawn(&harness).await;
    let alice = server.alice();

    let mut rows =
        ["first turn", "reply", "file written"].map(|kind| (kind, Vec::new(), Vec::new()));
    for _ in 0..args.sessions {
        let began = Instant::now();
        let mut direct = match &backend {
            Some(backend) => Direct::http(backend).await,
            None => Direct::acp(&args.agent, &model).await,
        };
        direct.turn(REPLY).await;
        rows[0].1.push(began.elapsed());
        let mut previous = Value::Null;
        rows[0].2.push(timed(turn(&alice, &mut previous, REPLY)).await);
        for number in 0..args.turns {
            let write = format!("Create a file named {number}.txt containing text. Reply done.");
            for ((_, bare, served), prompt) in rows[1..].iter_mut().zip([REPLY, &write]) {
                bare.push(timed(direct.turn(prompt)).await);
                served.push(timed(turn(&alice, &mut previous, prompt)).await);
            }
        }
        direct.close().await;
        let session = previous["metadata"]["session_id"].as_str().unwrap_or_default();
        alice.delete(&format!("/v1/sessions/{session}")).await;
    }

    println!("| {} | direct, ms | through the server, ms | added |\n|---|--:|--:|--:|", args.agent);
    for (kind, bare, served) in rows {
        let (bare, served) = (median_ms(bare), median_ms(served));
        println!("| {kind} | {bare:.1} | {served:.1} | {:+.1}% |", (served / bare - 1.0) * 100.0);
    }
    Ok(())
}

/// Runs a turn after `previous`, and becomes it. The reply is not held to the spec, which takes time.
async fn turn(caller: &Caller, previous: &mut Value, prompt: &str) {
    let body = json!({"input": prompt, "previous_response_id": previous["id"]});
    let request = caller.request(reqwest::Method::POST, "/v1/responses").json(&body);
    *previous = request.send().await.unwrap().json().await.unwrap();
    assert_eq!(previous["status"], "completed", "{previous}");
}

/// Times `work`, once whatever the last turn left running in the background has settled.
async fn timed(work: impl Future<Output = ()>) -> Duration {
    tokio::time::sleep(Duration::from_millis(100)).await;
    let began = Instant::now();
    work.await;
    began.elapsed()
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    let middle = times[(times.len() - 1) / 2] + times[times.len() / 2];
    middle.as_secs_f64() * 500.0
}
