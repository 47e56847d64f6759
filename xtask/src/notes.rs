//! The example service on a generated router, under schemathesis.

use std::path::Path;
use std::process::Command;

use crate::python::Python;
use crate::serve::{self, Background, Programs};

const AUTHORIZATION: &str = "Authorization: Bearer example";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    python: Python,
    #[command(flatten)]
    programs: Programs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    // Synapse's checks already install schemathesis.
    let checks = args.python.checks("synapse")?;
    let mut service = Command::new(args.programs.folder()?.join("specloom-tests"));
    let (_service, url) = Background::listening(service.arg("notes"))?;
    // It leaves files where it runs.
    let scratch = tempfile::TempDir::new()?;
    let mut schemathesis = checks.module(&["schemathesis.cli", "run"]);
    schemathesis
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/specs/notes/openapi.yaml"));
    schemathesis.args(["--checks", "all", "--seed", "1", "--max-examples", "50"]);
    schemathesis.args(["--url", &url, "--header", AUTHORIZATION]);
    serve::run(schemathesis.current_dir(&scratch))
}
