//! The programs that tests and chores run, as subcommands of one binary.

use clap::Parser;
use specloom_tests::{agent, notes};

#[derive(Parser)]
enum Command {
    /// Be a stand-in ACP agent that does what prompts in simple English ask
    Agent(agent::Args),
    /// Serve the example notes API on a free loopback port
    Notes(notes::Args),
}

fn main() -> anyhow::Result<()> {
    specloom_drivers::sandbox::run_bridge_if_asked();
    match Command::parse() {
        Command::Notes(args) => tokio::runtime::Runtime::new()?.block_on(notes::run(args)),
        Command::Agent(args) => tokio::runtime::Runtime::new()?.block_on(agent::run(args)),
    }
}
