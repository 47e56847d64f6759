//! The example service on a generated router, under schemathesis.

use std::process::Command;

use crate::python::Args;
use crate::serve::{Background, root};

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    // Synapse's checks already install schemathesis.
    let checks = args.checks("synapse")?;
    let mut service = Command::new(args.programs.folder()?.join("specloom-tests"));
    let (_service, url) = Background::listening(service.arg("notes"))?;
    let document = root().join("tests/specs/notes/openapi.yaml");
    let options = ["--checks", "all", "--seed", "1", "--max-examples", "50"];
    checks.schemathesis(None, &document, (&url, "example"), &options)
}
