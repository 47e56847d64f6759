//! Runs the checks that need PostgreSQL and S3, which live in `specloom-tests`.

use std::ffi::OsString;
use std::process::Command;

use crate::serve::{Programs, beside_xtask, run as run_program};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    programs: Programs,
    /// Parts (store, nodes, faults, conformance) and their options [default: the first three]
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    parts: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let mut command = Command::new(args.programs.folder()?.join("specloom-tests"));
    command.args(["cluster", "--xtask"]);
    run_program(command.arg(beside_xtask()?.join("xtask")).args(&args.parts))
}
