//! The `specloom` command.

mod diff;
mod generate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use specloom::Report;

// Tokens and syntax trees are many small allocations: a third of a run with the system's allocator.
// Its huge pages are turned off in Cargo.toml, since they would triple the memory of a small run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Generates lossless Rust from OpenAPI, JSON Schema and rulings on their conflicts
#[derive(Parser)]
#[command(name = "specloom", version, after_help = EXAMPLES)]
enum Command {
    /// Write a crate or a module for a spec, or check that one is up to date
    Generate(Box<generate::Args>),
    /// List what changed on the wire between two documents, and whom it breaks
    Diff(diff::Args),
    /// Print completions for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

const EXAMPLES: &str = "Examples:
  specloom generate openapi.yaml --out api --client
  specloom generate openapi.yaml --out api --client --check
  specloom diff old.yaml new.yaml

Exit codes: 0 done, 1 a difference was found, 2 bad input.";

/// How a command that could read its input ended.
enum Outcome {
    Same,
    Different,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Generate(args) => generate::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Command::command(),
                "specloom",
                &mut std::io::stdout(),
            );
            Ok(Outcome::Same)
        }
    };
    match outcome {
        Ok(Outcome::Same) => ExitCode::SUCCESS,
        Ok(Outcome::Different) => ExitCode::from(1),
        Err(report) => {
            show(&report);
            ExitCode::from(2)
        }
    }
}

/// In colour if stderr is a terminal and `NO_COLOR` is not set.
fn show(report: &Report) {
    anstream::eprint!("{}", report.styled());
}
