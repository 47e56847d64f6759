//! Checks the Synapse face with others' tools: PyPI's `standardwebhooks`, and schemathesis.

use std::process::Command;

use crate::python::Args;
use crate::serve::{Server, root, run as run_program};

const CONFIG: &str = "[callbacks]\nallow = ['127.0.0.1']\n\
    [[harnesses]]\nid = 'echo'\nkind = 'scripted'\nreply = '灵隙 ok'\n";

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let checks = args.checks("synapse")?;
    let server = Server::start(&args.programs.folder()?, CONFIG)?;
    let mut signatures = checks.module(&["signatures", &server.url, Server::TOKEN]);
    server.explain(run_program(&mut signatures))?;

    server.explain(run_manual(&server))?;

    let (config, document) = ("schemathesis.toml", root().join("spec/synapse/openapi.yaml"));
    let target = (&*server.url, Server::TOKEN);
    server.explain(checks.schemathesis(Some(config), &document, target, &["--checks", "all"]))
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
