//! Checks the Synapse face with others' tools: PyPI's `standardwebhooks`, and schemathesis.

use std::path::Path;
use std::process::Command;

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

    server.explain(run_manual(&server))?;

    // It leaves files where it runs.
    let scratch = tempfile::TempDir::new()?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut schemathesis = checks.module(&["schemathesis.cli", "--config-file"]);
    schemathesis.arg(root.join("tests/synapse/schemathesis.toml"));
    schemathesis.arg("run").arg(root.join("spec/synapse/openapi.yaml"));
    schemathesis.args(["--checks", "all", "--url", &server.url, "--header"]);
    schemathesis.arg(format!("Authorization: Bearer {}", Server::TOKEN));
    schemathesis.env("PYTHONPATH", root.join("tests/synapse"));
    server.explain(run_program(schemathesis.current_dir(&scratch)))
}

/// Runs the manual's shell blocks.
fn run_manual(server: &Server) -> anyhow::Result<()> {
    let page = include_str!("../../docs/synapse.md");
    for block in page.split("```").filter_map(|it| it.strip_prefix("sh\n")) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", block]).env("no_proxy", "127.0.0.1");
        run_program(shell.env("URL", &server.url).env("TOKEN", Server::TOKEN))?;
        println!();
    }
    Ok(())
}
