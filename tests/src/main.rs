//! The programs that tests and chores run, as subcommands of one binary.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use specloom_tests::{agent, bench, cluster, notes, real, synapse};
use tokio::runtime::Runtime;

// As in `specloom-server`, so that the benchmarks' floors have the same.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Command {
    /// Be a stand-in ACP agent that does what prompts in simple English ask
    Agent(agent::Args),
    /// Serve one real agent on the mock model, and print the URL and a token
    ServeAgent(real::Serve),
    /// Measure what the server adds to a real agent's turns
    BenchAgent(real::overhead::Args),
    /// Serve the example notes API on a free loopback port
    Notes(notes::Args),
    /// Be `specloom-server`, which cargo does not build for another package's tests
    #[command(disable_help_flag = true)]
    Server {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Measure the UHP client and the terminal command beside the Python clients
    BenchClient(bench::client::Args),
    /// Measure a small environment and a large one
    BenchEnvironments(bench::environments::Args),
    /// Measure the other features, at a usual size and at ten times that
    BenchFeatures,
    /// Measure recall in a small memory and a large one
    BenchMemories(bench::memories::Args),
    /// Measure Synapse's polling, callbacks and streams
    BenchSynapse(synapse::bench::Args),
    /// Measure the server beside a peer and two floors
    BenchServer(bench::server::Args),
    /// Be a floor of that benchmark
    ServerFloor(bench::floor::Args),
    /// Measure generated routes beside the same ones written by hand
    BenchRoutes,
    /// Measure a turn's checkpoint in small and large workspaces
    BenchCheckpoint,
    /// Measure a node on PostgreSQL beside one on SQLite
    BenchCluster,
    /// Check several nodes on PostgreSQL and S3
    Cluster(cluster::Args),
}

fn main() -> anyhow::Result<ExitCode> {
    specloom_drivers::sandbox::run_bridge_if_asked();
    match Command::parse() {
        Command::BenchRoutes => Runtime::new()?.block_on(notes::bench::run())?,
        Command::Notes(args) => Runtime::new()?.block_on(notes::run(args))?,
        Command::Agent(args) => Runtime::new()?.block_on(agent::run(args))?,
        Command::ServeAgent(serve) => Runtime::new()?.block_on(serve.run())?,
        Command::BenchAgent(args) => Runtime::new()?.block_on(real::overhead::run(args))?,
        Command::Server { args } => {
            return Ok(specloom_server::run(["specloom-server".into()].into_iter().chain(args)));
        }
        Command::BenchClient(args) => Runtime::new()?.block_on(bench::client::run(args))?,
        Command::BenchEnvironments(args) => {
            Runtime::new()?.block_on(bench::environments::run(args))?
        }
        Command::BenchMemories(args) => Runtime::new()?.block_on(bench::memories::run(args))?,
        Command::BenchSynapse(args) => Runtime::new()?.block_on(synapse::bench::run(args))?,
        Command::BenchCheckpoint => Runtime::new()?.block_on(bench::checkpoint::run())?,
        Command::BenchFeatures => Runtime::new()?.block_on(bench::features::run())?,
        Command::BenchCluster => Runtime::new()?.block_on(cluster::bench::run())?,
        Command::Cluster(args) => Runtime::new()?.block_on(cluster::run(args))?,
        Command::BenchServer(args) => Runtime::new()?.block_on(bench::server::run(args))?,
        Command::ServerFloor(args) => Runtime::new()?.block_on(bench::floor::run(args))?,
    }
    Ok(ExitCode::SUCCESS)
}
