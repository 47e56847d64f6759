//! Sends the UHP face what schemathesis generates from the spec, with our rulings applied.

use std::path::Path;

use crate::python::Python;
use crate::serve::{Programs, Server, run as run_program};

const CONFIG: &str = "[[harnesses]]\nid = 'echo'\nkind = 'scripted'\n";
/// No 5xx, and no reply that the spec does not describe.
const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
    response_headers_conformance,response_schema_conformance";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    python: Python,
    #[command(flatten)]
    programs: Programs,
    /// More arguments for `schemathesis run`
    #[arg(last = true)]
    more: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let checks = args.python.checks("fuzz")?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let document =
        specloom::document(root.join("spec/uhp")).map_err(|report| anyhow::anyhow!("{report}"))?;
    // It leaves files where it runs.
    let scratch = tempfile::TempDir::new()?;
    std::fs::write(scratch.path().join("uhp.json"), document.to_string())?;

    let server = Server::start(&args.programs.folder()?, CONFIG)?;
    let mut schemathesis = checks.module(&["schemathesis.cli", "--config-file"]);
    schemathesis.arg(root.join("tests/fuzz/schemathesis.toml"));
    schemathesis.args(["run", "uhp.json", "--checks", CHECKS, "--url", &server.url, "--header"]);
    schemathesis.arg(format!("Authorization: Bearer {}", Server::TOKEN)).args(&args.more);
    schemathesis.env("PYTHONPATH", root.join("tests/fuzz"));
    server.explain(run_program(schemathesis.current_dir(&scratch)))
}
