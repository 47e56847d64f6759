//! What Synapse's tests and benchmarks share.

mod bench;
mod endpoint;
mod faults;
mod service;

use serde_json::Value;
use specloom_runtime::synapse::client::Client;
use specloom_runtime::synapse::wire::{self, SubmitRequest};

pub use endpoint::{Endpoint, Posted, Served};
pub use faults::{Recovery, each_result_arrives_once};
pub use service::{Service, Step};

/// The programs that concern Synapse.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Kill one of two nodes in mid-delivery, and check that each of 1,000 results arrives once
    Failover {
        /// An empty PostgreSQL database
        database_url: String,
    },
    #[command(flatten)]
    #[expect(missing_docs, reason = "its subcommands have their own")]
    Bench(bench::Command),
}

/// Runs `command`.
///
/// # Errors
/// If a benchmark lacks a program that it needs.
pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Failover { database_url } => {
            let requests = each_result_arrives_once(Recovery::Failover(&database_url)).await;
            println!("each of 1,000 results arrived once, in {requests} requests");
            Ok(())
        }
        Command::Bench(command) => bench::run(command).await,
    }
}

/// A client of the server at `url`, as the first principal.
pub fn client(url: &str) -> Client {
    let api = wire::client::Client::new(http(), url).unwrap();
    api.with_bearer("token-of-alice").into()
}

/// The request that `json` spells.
pub fn request(json: Value) -> SubmitRequest {
    serde_json::from_value(json).unwrap()
}

fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.build().unwrap()
}
