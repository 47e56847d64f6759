//! Several nodes on real PostgreSQL and S3: checks, a fault run and a benchmark.

pub mod bench;
mod chapters;
mod client;
mod conformance;
mod faults;
mod node;
mod outages;
mod services;
mod sharing;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::ensure;
use tokio::process::Command;

use self::services::{Disk, Services};
use crate::harness::fresh_database;
use crate::synapse::{Recovery, each_result_arrives_once};

/// What to run.
#[derive(clap::Args)]
pub struct Args {
    /// The parts to run
    #[arg(value_enum, default_values = ["store", "nodes", "chapters", "faults"])]
    parts: Vec<Part>,
    #[command(flatten)]
    faults: faults::Args,
    /// The `xtask` program, for the conformance run
    #[arg(long, value_name = "FILE", default_value = "target/debug/xtask")]
    xtask: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Part {
    /// The tests of the engine, the store and the chapters with tables, on PostgreSQL
    Store,
    /// Requests that cross nodes, and each kind of outage once
    Nodes,
    /// Stored harnesses and environments across nodes; needs bubblewrap
    Chapters,
    /// Seeded faults under load, and a check of all that clients saw
    Faults,
    /// UHP's official suite, through a round-robin proxy over two nodes
    Conformance,
}

/// Starts PostgreSQL and SeaweedFS, and runs the parts.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let services = Services::start(Disk::Cached).await?;
    for part in &args.parts {
        let began = Instant::now();
        match part {
            Part::Store => store_tests(&services).await?,
            Part::Nodes => {
                sharing::check(&services).await?;
                outages::check(&services).await?;
                let database = fresh_database(&services.url("postgres")).await;
                each_result_arrives_once(Recovery::Failover(&database)).await;
            }
            Part::Chapters => chapters::check(&services).await?,
            Part::Faults => faults::run(&services, &args.faults).await?,
            Part::Conformance => conformance::run(&services, &args.xtask).await?,
        }
        println!("{part:?}: done in {:.0?}", began.elapsed());
    }
    Ok(())
}

async fn store_tests(services: &Services) -> anyhow::Result<()> {
    let chapters = ["manage::", "environments::", "memories::", "synapse::"];
    for (binary, filters) in [("runtime", &["engine::"][..]), ("e2e", &chapters)] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["test", "-q", "--workspace", "--all-features", "--test", binary, "--"]);
        cargo.args(filters).current_dir(env!("CARGO_MANIFEST_DIR"));
        cargo.env(crate::harness::DATABASE_VARIABLE, services.url("postgres"));
        ensure!(cargo.status().await?.success(), "tests failed on PostgreSQL");
    }
    Ok(())
}
