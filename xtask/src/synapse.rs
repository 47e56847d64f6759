//! Checks the Synapse face with others' tools: PyPI's `standardwebhooks`, and schemathesis.

use std::path::Path;

use crate::python::Python;
use crate::serve::{Programs, Server, run as run_program};

const CONFIG: &str = "[callbacks]\nallow = ['127.0.0.1']\n\
    [[harnesses]]\nid = 'echo'\nkind = 'scripted'\nreply = '灵隙 ok'\n";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    python: Python,
    #[command(flatten)]
    programs: Programs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let checks = args.python.checks("synapse")?;
    let server = Server::start(&args.programs.folder()?, CONFIG)?;
    let mut signatures = checks.module(&["signatures", &server.url, Server::TOKEN]);
    server.explain(run_program(&mut signatures))?;

    // It leaves files where it runs.
    let scratch = tempfile::TempDir::new()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut schemathesis = checks.module(&["schemathesis.cli", "--config-file"]);
    schemathesis.arg(root.join("tests/synapse/schemathesis.toml"));
    schemathesis
        .arg("run")
        .arg(root.join("spec/synapse/openapi.yaml"));
    schemathesis.args(["--checks", "all", "--url", &server.url, "--header"]);
    schemathesis.arg(format!("Authorization: Bearer {}", Server::TOKEN));
    schemathesis.env("PYTHONPATH", root.join("tests/synapse"));
    server.explain(run_program(schemathesis.current_dir(&scratch)))
}
