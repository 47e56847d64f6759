//! Regeneration, benchmarks and other chores.

mod agents;
mod clients;
mod cluster;
mod conformance;
mod fuzz;
mod notes;
mod programs;
mod python;
mod reference;
mod regen;
mod serve;
mod synapse;
mod upstream;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Write every generated file from its spec, or check that none has drifted
    Regen(regen::Args),
    /// Check that upstream's own UHP files give the same code, apart from comments
    Upstream(upstream::Args),
    /// Generate, compile and exercise every document of a corpus
    Corpus(programs::Corpus),
    /// Run a benchmark in a release build
    Bench(programs::Bench),
    /// Run UHP's official conformance suite against the server
    Conformance(conformance::Args),
    /// Run three nodes on PostgreSQL and SeaweedFS from PATH, through faults
    Cluster(cluster::Args),
    /// Drive the server with PyPI's `openai` and `harnessrouter`, and from a terminal
    Clients(python::Args),
    /// Run schemathesis against an example service on a generated router
    Notes(python::Args),
    /// Send the UHP face what schemathesis generates from its spec
    Fuzz(fuzz::Args),
    /// Check Synapse with PyPI's `standardwebhooks` and schemathesis
    Synapse(python::Args),
    /// Run the tests that need bubblewrap
    Sandbox,
    /// Install real coding agents and drive them through the server, on a mock model
    Agents(agents::Args),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Regen(args) => regen::run(&args),
        Chore::Upstream(args) => upstream::run(&args),
        Chore::Corpus(args) => programs::corpus(&args),
        Chore::Bench(args) => programs::bench(&args),
        Chore::Conformance(args) => conformance::run(&args),
        Chore::Cluster(args) => cluster::run(&args),
        Chore::Clients(args) => clients::run(&args),
        Chore::Notes(args) => notes::run(&args),
        Chore::Fuzz(args) => fuzz::run(&args),
        Chore::Synapse(args) => synapse::run(&args),
        Chore::Sandbox => agents::sandbox(),
        Chore::Agents(args) => agents::run(&args),
    }
}
