//! Sends the UHP face what schemathesis generates from the spec, with our rulings applied.

use crate::python;
use crate::serve::{Server, root, stand_in_agent};

const ECHO: &str = "[[harnesses]]\nid = 'echo'\nkind = 'scripted'\n";
/// No 5xx, and no reply that the spec does not describe.
const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
    response_headers_conformance,response_schema_conformance";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    python: python::Args,
    /// More arguments for `schemathesis run`
    #[arg(last = true)]
    more: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let checks = args.python.checks("fuzz")?;
    let document = specloom::document(root().join("spec/uhp"))?;
    let file = tempfile::NamedTempFile::with_suffix(".json")?;
    std::fs::write(&file, document.to_string())?;

    let programs = args.python.programs.folder()?;
    let config = format!("{ECHO}{}sandbox = false\n", stand_in_agent(&programs, 0));
    let server = Server::start(&programs, &config)?;
    let options: Vec<_> =
        ["--checks", CHECKS].into_iter().chain(args.more.iter().map(String::as_str)).collect();
    let target = (&*server.url, Server::TOKEN);
    server.explain(checks.schemathesis(Some("schemathesis.toml"), file.path(), target, &options))
}
