//! The generator and its output beside their rivals, each ratio from one run.

mod decoding;
mod derived;
mod generating;

use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder with an INDEX.tsv; without one, only decoding and encoding are timed
    corpus: Option<PathBuf>,
    /// Only these documents, and no decoding
    names: Vec<String>,
    /// Leave out `cargo check` and `cargo build`
    #[arg(long)]
    no_compile: bool,
    /// Generate a client too
    #[arg(long)]
    client: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    // First, while this process is small: a child's peak memory starts at its parent's.
    if let Some(corpus) = &args.corpus {
        generating::run(corpus, args)?;
    }
    if args.names.is_empty() {
        decoding::run()?;
    }
    Ok(())
}
