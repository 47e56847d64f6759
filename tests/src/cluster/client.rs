//! A client of the fault run. It sends each request to any node, repeats what fails, and keeps
//! all that it was told.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use futures_util::StreamExt;
use rand::seq::IndexedRandom;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use sse_stream::SseStream;

use super::node::Address;
use super::sharing::{after, path, text, with};
use crate::harness::{PATIENCE, TOKEN, on};

/// How long a silent node is waited for before another is asked.
const SILENCE: Duration = Duration::from_millis(2500);
/// The deltas of the harness `steady`.
pub(super) const DELTAS: usize = 5;

/// How a task is sent and awaited.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Blocking,
    Streamed,
    /// Streamed, but dropped after this many events and resumed.
    Dropped(usize),
    /// In the background, with a callback, and polled.
    Polled,
    Cancelled,
}

/// What a client was told about one task.
pub(super) struct Told {
    pub manner: Manner,
    pub response: Value,
    pub events: Vec<Value>,
}

pub(super) struct Client {
    http: reqwest::Client,
    nodes: Vec<Address>,
    callback: String,
}

impl Client {
    pub fn new(nodes: Vec<Address>, callback: String) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder().no_proxy().read_timeout(SILENCE).build()?;
        Ok(Self { http, nodes, callback })
    }

    /// Runs the task numbered `key` to its end.
    pub async fn run(
        &self,
        key: usize,
        manner: Manner,
        previous: Option<&Value>,
    ) -> anyhow::Result<Told> {
        let input = format!("Task {key}.");
        let mut body =
            previous.map_or_else(|| on("steady", &*input), |previous| after(previous, &*input));
        let post = |body: Value| {
            move |request: RequestBuilder| request.header("Idempotency-Key", key).json(&body)
        };
        let mut events = Vec::new();
        let response = match manner {
            Manner::Blocking => self.json(Method::POST, "/v1/responses", post(body)).await?,
            Manner::Streamed | Manner::Dropped(_) => {
                let most = if let Manner::Dropped(most) = manner { most } else { usize::MAX };
                let post = post(with(body, "stream", true));
                while events.is_empty() {
                    let reply = self.send(Method::POST, "/v1/responses", &post).await?;
                    read(reply, &mut events, most).await?;
                }
                let created = events[0]["response"].clone();
                self.follow(&created, &mut events).await?
            }
            Manner::Polled | Manner::Cancelled => {
                if manner == Manner::Polled {
                    body["metadata"]["callback_endpoint"] = json!(self.callback);
                }
                let post = post(with(body, "background", true));
                let mut now = self.json(Method::POST, "/v1/responses", post).await?;
                if manner == Manner::Cancelled {
                    now =
                        self.json(Method::POST, &format!("{}/cancel", path(&now)), |it| it).await?;
                }
                let began = Instant::now();
                while now["status"] == "in_progress" {
                    ensure!(began.elapsed() < PATIENCE, "this never ended: {now}");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    let later = self.json(Method::GET, &path(&now), |it| it).await?;
                    ensure!(
                        text(&later).starts_with(&text(&now)),
                        "text was lost: {now}, then {later}"
                    );
                    now = later;
                }
                now
            }
        };
        Ok(Told { manner, response, events })
    }

    /// Checks that the task still is, and streams, as the client was told.
    pub async fn confirm(&self, told: &Told) -> anyhow::Result<()> {
        let response = &told.response;
        let now = self.json(Method::GET, &path(response), |it| it).await?;
        ensure!(now == *response, "a final response changed from {response} to {now}");
        let fitting = match response["status"].as_str() {
            Some("completed") => text(response) == "ok".repeat(DELTAS),
            Some("cancelled") => told.manner == Manner::Cancelled,
            _ => response["error"]["detail"]["reason"] == "interrupted",
        };
        ensure!(fitting, "no fault explains this end: {response}");
        if !told.events.is_empty() {
            let deltas: String =
                told.events.iter().filter_map(|event| event["delta"].as_str()).collect();
            ensure!(
                deltas == text(response),
                "the deltas {deltas:?} are not the text of {response}"
            );
            let mut replay = Vec::new();
            self.follow(response, &mut replay).await?;
            ensure!(replay == told.events, "the stream of {response} changed");
        }
        Ok(())
    }

    /// Reads a stream on from the last of `events`, and returns the final response.
    async fn follow(&self, response: &Value, events: &mut Vec<Value>) -> anyhow::Result<Value> {
        let began = Instant::now();
        loop {
            let last = events.last().map(|event| &event["response"]);
            if let Some(last) = last.filter(|it| it.is_object() && it["status"] != "in_progress") {
                return Ok(last.clone());
            }
            ensure!(began.elapsed() < PATIENCE, "this never ended: {response}");
            let mut url = format!("{}?stream=true", path(response));
            if let Some(seen) = events.len().checked_sub(1) {
                url += &format!("&starting_after={seen}");
            }
            read(self.send(Method::GET, &url, |it| it).await?, events, usize::MAX).await?;
        }
    }

    async fn json(
        &self,
        method: Method,
        path: &str,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> anyhow::Result<Value> {
        loop {
            if let Ok(body) = self.send(method.clone(), path, &finish).await?.bytes().await {
                return Ok(serde_json::from_slice(&body)?);
            }
        }
    }

    /// Asks nodes until one answers. Any refusal but 503 is a finding.
    async fn send(
        &self,
        method: Method,
        path: &str,
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> anyhow::Result<Response> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let node = self.nodes.choose(&mut rand::rng()).context("no nodes")?;
            let url = node.lock().unwrap().clone();
            if let Some(url) = url {
                let request = self.http.request(method.clone(), url + path).bearer_auth(TOKEN);
                match finish(request).send().await {
                    Ok(reply) if reply.status() == 200 => return Ok(reply),
                    Ok(reply) if reply.status() != 503 => {
                        bail!("{method} {path} gave {}: {}", reply.status(), reply.text().await?);
                    }
                    _ => {}
                }
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        bail!("no node answered {method} {path}")
    }
}

/// Adds events until there are `most`, or the stream ends or breaks. Each must be the next.
async fn read(reply: Response, events: &mut Vec<Value>, most: usize) -> anyhow::Result<()> {
    let mut stream = SseStream::from_bytes_stream(reply.bytes_stream());
    while events.len() < most
        && let Some(Ok(event)) = stream.next().await
    {
        let Some(data) = event.data else { continue };
        let event: Value = serde_json::from_str(&data)?;
        let due = events.len();
        ensure!(event["sequence_number"] == due, "event {due} was due, and this came: {event}");
        events.push(event);
    }
    Ok(())
}
