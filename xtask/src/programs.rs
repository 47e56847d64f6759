//! Chores that another program of the workspace does, since they need generated code.

use std::ffi::OsString;
use std::process::Command;

use crate::serve::{Programs, beside_xtask, run};

const GENERATOR_TESTS: &str = "specloom-codegen-tests";

#[derive(clap::Args)]
pub(crate) struct Corpus {
    #[command(flatten)]
    programs: Programs,
    /// A folder with an INDEX.tsv, then any documents to keep to, `--http` and `--lint`
    #[arg(required = true, allow_hyphen_values = true, value_name = "DIR")]
    arguments: Vec<OsString>,
}

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// What to time, such as `generator`, `server` or `synapse`
    name: String,
    /// Passed to the benchmark; try `--help`
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn corpus(args: &Corpus) -> anyhow::Result<()> {
    run(Command::new(args.programs.folder()?.join(GENERATOR_TESTS))
        .arg("corpus")
        .args(&args.arguments))
}

pub(crate) fn bench(args: &Bench) -> anyhow::Result<()> {
    let (packages, program, name): (&[&str], _, _) = match args.name.as_str() {
        "generator" => {
            (&["-p", "specloom", "-p", GENERATOR_TESTS], GENERATOR_TESTS, "bench".to_owned())
        }
        name => (&["--workspace", "--all-features"], "specloom-tests", format!("bench-{name}")),
    };
    run(Command::new(env!("CARGO"))
        .args(["build", "--release"])
        .args(packages)
        .current_dir(env!("CARGO_MANIFEST_DIR")))?;
    let program = beside_xtask()?.with_file_name("release").join(program);
    run(Command::new(program).arg(name).args(&args.arguments))
}
