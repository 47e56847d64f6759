//! What `cargo xtask corpus` and `cargo xtask bench generator` run.

mod bench;
mod corpus;
mod scratch;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Generate, compile and exercise every document of a corpus
    Corpus(corpus::Args),
    /// Time the generator and its output beside their rivals
    Bench(bench::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Corpus(args) => corpus::run(&args),
        Task::Bench(args) => bench::run(&args),
    }
}
