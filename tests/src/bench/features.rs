//! Times each feature that has no benchmark of its own, at a usual size and at ten times that.

use std::time::Instant;

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};
use specloom_runtime::driver::Outcome;

use super::TOKEN;
use super::load::median;
use crate::harness::{Caller, ECHO, Method, TestServer, on, server_command};
use crate::project::{plugin, skill};

const ROUNDS: usize = 3;

/// Prints a Markdown table of times.
pub async fn run() -> anyhow::Result<()> {
    let mut runs = Vec::new();
    for _ in 0..ROUNDS {
        runs.push([measure(1).await?, measure(10).await?]);
    }
    println!("| Work | Usual, ms | Ten times, ms | Ratio |\n|---|--:|--:|--:|");
    for (row, (work, _)) in runs[0][0].iter().enumerate() {
        let times = |size: usize| runs.iter().map(|run| run[size][row].1).collect::<Vec<_>>();
        let [usual, large] = [0, 1].map(|size| median(&mut times(size)));
        println!("| {work} | {usual:.1} | {large:.1} | {:.1} |", large / usual);
    }
    Ok(())
}

/// Each piece of work, and its milliseconds.
type Times = Vec<(&'static str, f64)>;

async fn measure(scale: usize) -> anyhow::Result<Times> {
    let long = "[[harnesses]]\nid = 'long'\nkind = 'scripted'\nreply = 'word '";
    let server = TestServer::start(&format!("{ECHO}{long}\nrepeat = {}", 10_000 * scale)).await;
    server.add("files", async |context, sink, _| {
        let work = context.workspace.expect("it has a workspace").work;
        for file in 0..context.prompt.parse().unwrap_or(0) {
            std::fs::write(work.join(format!("{file}.txt")), [b'x'; 4096]).expect("there is room");
            sink.log(format!("wrote {file}")).await;
        }
        Ok(Outcome::Completed)
    });
    let mut bench = Bench { caller: server.alice(), server, scale, times: Vec::new() };
    bench.replies().await?;
    bench.sessions().await?;
    bench.inputs().await?;
    bench.artifacts().await?;
    bench.harnesses().await?;
    bench.stores().await?;
    Ok(bench.times)
}

struct Bench {
    server: TestServer,
    caller: Caller,
    scale: usize,
    times: Times,
}

impl Bench {
    async fn replies(&mut self) -> anyhow::Result<()> {
        let task = self.task("A blocking reply of 10,000 deltas", on("long", "Go.")).await?;
        let id = text(&task["id"])?;
        self.get("Read it again", &format!("/v1/responses/{id}")).await?;
        self.get("Replay its stream", &format!("/v1/responses/{id}?stream=true")).await?;
        self.command("`follow` it", &["follow", id]).await?;
        self.pages("Poll its chunks by Synapse", |last| {
            let chunks = last["chunks"].as_array().and_then(|chunks| chunks.last());
            let since = chunks.and_then(|chunk| chunk["sequence"].as_u64()).unwrap_or(0);
            format!("/v1/tasks/{id}/chunks?since={since}")
        })
        .await
    }

    async fn sessions(&mut self) -> anyhow::Result<()> {
        let said = |role| json!({"role": role, "content": "word ".repeat(100)});
        let roles = ["user", "assistant"].into_iter().cycle();
        let input: Value = roles.take(200 * self.scale - 1).map(said).collect();
        let last = self.task("Import a history of 100 turns", json!({"input": input})).await?;
        let mut next = json!({"input": "Go on.", "previous_response_id": last["id"]});
        self.task("Continue that session", next.clone()).await?;
        next["branch"] = true.into();
        self.task("Branch from it", next).await?;
        let session = session(&last)?;
        self.get("List its turns", &format!("{session}/turns")).await?;
        let link = self.caller.post_empty(&format!("{session}/share")).await.ok();
        self.get("Read it by a share link", text(&link["url"])?).await.map(drop)
    }

    async fn inputs(&mut self) -> anyhow::Result<()> {
        self.task("A prompt of 1 MB", on("echo", "word ".repeat(200_000 * self.scale))).await?;
        let file = Part::bytes(vec![b'x'; 10_000_000 * self.scale]).file_name("large.bin");
        let upload = self.caller.request(Method::POST, "/v1/files");
        let upload = upload.multipart(Form::new().part("file", file));
        let upload: Value = serde_json::from_slice(&self.send("Upload 10 MB", upload).await?)?;
        let attached = |parts: Value| on("files", json!([{"role": "user", "content": parts}]));
        let parts = json!([{"type": "input_file", "file_id": upload["id"]}]);
        self.task("A task with that file", attached(parts)).await?;
        let inline =
            |n| json!({"type": "input_file", "filename": format!("{n}"), "file_data": "aGk="});
        let parts = (0..100 * self.scale).map(inline).collect();
        self.task("A task with 100 inline files", attached(parts)).await.map(drop)
    }

    async fn artifacts(&mut self) -> anyhow::Result<()> {
        let files = (1000 * self.scale).to_string();
        let task = self.task("A turn that writes 1,000 files of 4 KiB", on("files", files)).await?;
        let (id, session) = (text(&task["id"])?, session(&task)?);
        self.pages("Poll its 1,000 events by Synapse", |last| {
            format!("/v1/tasks/{id}/events?since={}", last["next_cursor"].as_str().unwrap_or(""))
        })
        .await?;
        self.get("List the files", &format!("{session}/files")).await?;
        self.get("Download them as an archive", &format!("{session}/files/archive")).await?;
        self.command("`download` them", &["download", id]).await?;
        let branch = json!({"input": "Go on.", "previous_response_id": id, "branch": true});
        self.task("Branch, with the files", branch).await?;
        let delete = self.caller.request(Method::DELETE, &session);
        self.send("Delete the session", delete).await.map(drop)
    }

    async fn harnesses(&mut self) -> anyhow::Result<()> {
        let base = self.caller.get("/v1/harnesses/chrn_files").await.ok()["base"].take();
        let numbers = || 0..10 * self.scale;
        let skills: Value = numbers().map(|n| skill(&format!("s{n}"))).collect();
        let plugins: Value = numbers().map(|n| plugin(&format!("p{n}"), json!({}))).collect();
        let create = self.caller.request(Method::POST, "/v1/harnesses");
        let create = create.json(&json!({"base": base, "skills": skills, "plugins": plugins}));
        let made = self.send("Create a harness with 10 skills and 10 plugins", create).await?;
        let made: Value = serde_json::from_slice(&made)?;
        let task = json!({"input": "Go.", "metadata": {"harness_id": made["id"]}});
        self.task("Its first task", task.clone()).await?;
        self.task("A later one", task).await?;
        for _ in 1..50 * self.scale {
            self.caller.post("/v1/harnesses", json!({"base": base})).await.ok();
        }
        self.get("List 50 harnesses", "/v1/harnesses").await.map(drop)
    }

    async fn stores(&mut self) -> anyhow::Result<()> {
        let submit = async |_| {
            let request = self.caller.request(Method::POST, "/v1/responses");
            request.json(&on("echo", "Go.")).send().await?.error_for_status().map(drop)
        };
        let tasks = stream::iter(0..5000 * self.scale).map(submit);
        tasks.buffer_unordered(64).try_collect::<()>().await?;
        let last = format!("/v1/tasks?offset={}", 5000 * self.scale - 20);
        self.get("List the last page of 5,000 tasks by Synapse", &last).await?;
        self.command("`backup` of all this", &["backup", "copy"]).await
    }

    async fn task(&mut self, work: &'static str, body: Value) -> anyhow::Result<Value> {
        let request = self.caller.request(Method::POST, "/v1/responses").json(&body);
        let task: Value = serde_json::from_slice(&self.send(work, request).await?)?;
        ensure!(task["status"] == "completed", "{work}: {}", task["error"]);
        Ok(task)
    }

    async fn get(&mut self, work: &'static str, path: &str) -> anyhow::Result<Bytes> {
        self.send(work, self.caller.request(Method::GET, path)).await
    }

    /// Reads pages until there are no more. `path` is given the page before, at first null.
    async fn pages(
        &mut self,
        work: &'static str,
        path: impl Fn(&Value) -> String,
    ) -> anyhow::Result<()> {
        let (mut page, mut total) = (Value::Null, 0.0);
        while page["has_more"] != false {
            page = serde_json::from_slice(&self.get(work, &path(&page)).await?)?;
            total += self.times.pop().map_or(0.0, |(_, time)| time);
        }
        self.times.push((work, total));
        Ok(())
    }

    /// Leaves out the harness's check against the spec, which would be timed too.
    async fn send(
        &mut self,
        work: &'static str,
        request: reqwest::RequestBuilder,
    ) -> anyhow::Result<Bytes> {
        let began = Instant::now();
        let reply = request.send().await?;
        let (status, body) = (reply.status(), reply.bytes().await?);
        self.times.push((work, began.elapsed().as_secs_f64() * 1000.0));
        ensure!(status.is_success(), "{work}: {}", String::from_utf8_lossy(&body));
        Ok(body)
    }

    async fn command(&mut self, work: &'static str, line: &[&str]) -> anyhow::Result<()> {
        let mut command = server_command();
        command.args(line).current_dir(self.server.folder());
        command.env("UHP_BASE_URL", self.server.url()).env("UHP_API_KEY", TOKEN);
        let began = Instant::now();
        let output = command.output().await?;
        self.times.push((work, began.elapsed().as_secs_f64() * 1000.0));
        ensure!(output.status.success(), "{work}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}

fn text(value: &Value) -> anyhow::Result<&str> {
    value.as_str().with_context(|| format!("{value} is not text"))
}

fn session(task: &Value) -> anyhow::Result<String> {
    Ok(format!("/v1/sessions/{}", text(&task["metadata"]["session_id"])?))
}
