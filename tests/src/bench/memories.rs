//! Measures reads and writes of a small memory and a large one, side by side, over HTTP.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::harness::{Caller, ECHO, Method, TestServer};

const SMALL: usize = 1000;
/// How many records are about the thing that is looked for, in a memory of any size.
const NEEDLES: usize = 5;
const ROUNDS: usize = 101;

/// What to measure.
#[derive(clap::Args)]
pub struct Args {
    /// How many records the large memory holds
    #[arg(long, default_value_t = 100_000)]
    records: usize,
}

/// A server of its own, with one memory.
struct Filled {
    _server: TestServer,
    caller: Caller,
    path: String,
}

/// Prints a Markdown table of median times.
pub async fn run(Args { records }: Args) -> anyhow::Result<()> {
    ensure!(records >= SMALL, "the large memory holds at least {SMALL} records");
    let small = Filled::new(SMALL).await?;
    let began = Instant::now();
    let large = Filled::new(records).await?;
    println!("Observed {:.0} records/s.\n", records as f64 / began.elapsed().as_secs_f64());
    println!(
        "| Request | {SMALL} records, ms | {records} records, ms | Ratio |\n|---|---|---|---|"
    );

    let is =
        |field: &str, op: &str, value: Value| json!({"field": field, "op": op, "value": value});
    let march = json!({"and": [is("time.valid_from", "gte", json!("2020-03-01")), is("time.valid_from", "lt", json!("2020-04-01"))]});
    for (name, route, body, selective) in [
        ("Recall: a rare word", "recall", json!({"text": "Quillon"}), true),
        ("Recall: a rare and a common word", "recall", json!({"text": "Quillon w1"}), true),
        ("Recall: Chinese text", "recall", json!({"text": "续约"}), true),
        (
            "Recall: a question with a rare and two common words",
            "recall",
            json!({"query": "what is the w1 w2 of Quillon?"}),
            true,
        ),
        (
            "Recall: an attribute",
            "recall",
            json!({"filters": is("attributes.account", "eq", json!("quillon"))}),
            true,
        ),
        ("Recall: a range of time", "recall", json!({"filters": march}), true),
        ("Recall: a word in 10% of records", "recall", json!({"text": "w14"}), false),
        ("Remember", "records", json!({"content": "w1 w20 w300 w4000"}), false),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (filled, times) in [&small, &large].into_iter().zip(&mut times) {
                let began = Instant::now();
                let reply = filled.post(route, &body).await?;
                times.push(began.elapsed());
                let hits = reply["results"].as_array().into_iter().flatten().take(NEEDLES);
                let needles =
                    hits.filter(|hit| hit["record"]["attributes"]["account"] == "quillon").count();
                ensure!(!selective || needles == NEEDLES, "{name} found {needles} of {NEEDLES}");
            }
        }
        let [few, many] = times.map(median_ms);
        println!("| {name} | {few:.2} | {many:.2} | {:.2} |", many / few);
    }
    Ok(())
}

impl Filled {
    async fn new(records: usize) -> anyhow::Result<Self> {
        let server = TestServer::spawn(ECHO).await;
        let caller = server.alice();
        let memory = caller.post("/v1/memories", json!({"name": "Benchmark"})).await.ok();
        let path = format!("/v1/memories/{}", memory["id"].as_str().context("no id")?);
        let filled = Self { _server: server, caller, path };
        for first in (0..records).step_by(250) {
            let episodes: Vec<_> =
                (first..records.min(first + 250)).map(|index| episode(index, records)).collect();
            filled.post("observe", &json!({"episodes": episodes})).await?;
        }
        Ok(filled)
    }

    /// Leaves out the harness's check against the spec, which would be timed too.
    async fn post(&self, route: &str, body: &Value) -> anyhow::Result<Value> {
        let request = self.caller.request(Method::POST, &format!("{}/{route}", self.path));
        Ok(request.json(body).send().await?.error_for_status()?.json().await?)
    }
}

/// Sixteen words out of 50,000, whose frequencies fall with their rank as in natural text.
fn episode(index: usize, records: usize) -> Value {
    let word = |place: usize| {
        let mixed = ((index * 16 + place) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        format!("w{} ", 50_000_f64.powf(mixed as f64 / u64::MAX as f64) as u32)
    };
    let words: String = (0..16).map(word).collect();
    let (text, account, from) = match index % (records / NEEDLES) {
        7 => (format!("Quillon w1 三月续约 {words}"), "quillon".to_owned(), "2020-03-15"),
        _ => (words, format!("account {}", index % 1000), ["2019-01-01", "2024-01-01"][index % 2]),
    };
    json!({"content": text, "attributes": {"account": account}, "time": {"valid_from": from}})
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
