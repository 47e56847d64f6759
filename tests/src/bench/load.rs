//! Load from `wrk`.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Context, ensure};
use serde_json::Value;
use tokio::process::Command;

const ROUNDS: usize = 7;

/// One request, to be repeated.
pub(crate) struct Load {
    method: &'static str,
    url: String,
    token: &'static str,
    body: Option<String>,
    headers: Vec<String>,
}

impl Load {
    pub fn new(
        method: &'static str,
        url: String,
        token: &'static str,
        body: Option<&Value>,
    ) -> Self {
        Self { method, url, token, body: body.map(Value::to_string), headers: Vec::new() }
    }

    pub fn get(base: &str, path: &str) -> Self {
        Self::new("GET", format!("{base}{path}"), super::TOKEN, None)
    }

    /// Posts `task`.
    pub fn post(base: &str, task: &Value) -> Self {
        Self::new("POST", format!("{base}/v1/responses"), super::TOKEN, Some(task))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(format!("{name}: {value}"));
        self
    }

    /// Requests a second, over two seconds. Any refusal is an error.
    async fn rate(&self) -> anyhow::Result<f64> {
        let mut script = tempfile::NamedTempFile::new()?;
        if let Some(body) = &self.body {
            writeln!(script, "wrk.method, wrk.body = '{}', [==[{body}]==]", self.method)?;
        }
        let mut wrk = Command::new("wrk");
        wrk.args(self.headers.iter().flat_map(|header| ["-H", header]));
        wrk.args(["-t1", "-d2s", "-c32", "-H", "Content-Type: application/json"]);
        wrk.args(["-H", &format!("Authorization: Bearer {}", self.token), "-s"]);
        let output =
            wrk.arg(script.path()).arg(&self.url).output().await.context("cannot run wrk")?;
        let report = String::from_utf8(output.stdout)?;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
        number_after(&report, "Requests/sec:")
    }
}

/// The median rate of each load. They take turns, so that noise falls on all alike.
pub(crate) async fn compare<const N: usize>(loads: [Load; N]) -> anyhow::Result<[f64; N]> {
    let mut rates = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for (load, rates) in loads.iter().zip(&mut rates) {
            rates[round] = load.rate().await?;
        }
    }
    Ok(rates.map(|mut rates| median(&mut rates)))
}

pub(crate) fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub(crate) fn resident_mib(pid: impl Display) -> anyhow::Result<f64> {
    status_mib(pid, "VmRSS:")
}

pub(crate) fn peak_mib(pid: impl Display) -> anyhow::Result<f64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: impl Display, label: &str) -> anyhow::Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    Ok(number_after(&status, label)? / 1024.0)
}

fn number_after(text: &str, label: &str) -> anyhow::Result<f64> {
    let number = text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(number.with_context(|| format!("no {label} in:\n{text}"))?.parse()?)
}
