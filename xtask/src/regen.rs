//! `cargo xtask regen`: every generated file of the workspace.

use specloom::{Files, Generator, Mode, Others, Output, Package, Report};

use crate::reference;
use crate::serve::{Programs, root};

const COMMAND: &str = "cargo xtask regen";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing; exit 1 if a file differs, or a ruling names a missing test or path
    #[arg(long)]
    check: bool,
    /// Also the config's reference page and JSON Schema, which take a build of the server
    #[arg(long)]
    config_docs: bool,
    #[command(flatten)]
    programs: Programs,
}

/// The workspace's own settings, for a crate that it publishes.
const PUBLISHED: &str = r#"
[package]
description = "Wire types, clients and servers of UHP and Synapse"
version.workspace = true
edition.workspace = true
rust-version.workspace = true
license.workspace = true

[lints]
workspace = true
"#;

/// The same for one that only tests use.
const UNPUBLISHED: &str = r#"
[package]
edition = "2021"
publish = false

[lib]
doctest = false
test = false

[lints]
workspace = true
"#;

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    std::env::set_current_dir(root())?;
    let mode = if args.check { Mode::Check } else { Mode::Write };
    show(regenerate(mode));
    if args.config_docs {
        let command = format!("{COMMAND} --config-docs");
        let docs = reference::files(&args.programs, &command)?;
        show(docs.sync("docs".as_ref(), mode, Others::Ignored, &command));
    }
    Ok(())
}

/// Prints the report, and exits if it has errors.
fn show(outcome: Result<Report, Report>) {
    let (report, code) = match outcome {
        Ok(report) if report.has_errors() => (report, 1),
        Ok(report) => (report, 0),
        Err(report) => (report, 2),
    };
    anstream::eprint!("{}", report.styled());
    if code != 0 {
        std::process::exit(code);
    }
}

fn regenerate(mode: Mode) -> Result<Report, Report> {
    let spec = |name: &str| Generator::new(format!("spec/{name}")).client(true).server(true);
    let protocols = Package {
        name: "specloom-generated",
        summary: "Wire types, clients and servers of UHP and Synapse.",
        command: COMMAND,
        manifest: PUBLISHED,
        modules: vec![
            ("uhp", "The Unified Harness Protocol, 2026-10-19.", spec("uhp")),
            ("synapse", "The Synapse transport protocol, 1.0.0.", spec("synapse")),
            (
                "opencode",
                "The part of `opencode serve` that its driver calls.",
                spec("opencode").server(false),
            ),
        ],
    };
    let fixture =
        |name: &str| Generator::new(format!("tests/specs/{name}")).client(true).server(true);
    let fixtures = Package {
        name: "specloom-tests-generated",
        summary: "Clients and servers for tests to run.",
        command: COMMAND,
        manifest: UNPUBLISHED,
        modules: vec![
            ("names", "Names that generated code uses itself.", fixture("names")),
            ("notes", "A small example service.", fixture("notes")),
            ("styles", "Every parameter style and kind of body.", fixture("styles")),
        ],
    };
    let outputs =
        all([("generated", protocols.generate()), ("tests/generated", fixtures.generate())])?;

    let mut report = Report::default();
    for (folder, output) in &outputs {
        report.merge(output.warnings.clone());
        report.merge(output.files.sync(folder.as_ref(), mode, Others::Refused, COMMAND)?);
    }
    let [uhp, synapse] = [0, 1].map(|index| outputs[0].1.specs[index].rulings.as_slice());
    let page = specloom::conflicts_page(&[("UHP", uhp), ("Synapse", synapse)], COMMAND);
    let docs = Files([("spec-conflicts.md".to_owned(), page)].into());
    report.merge(docs.sync("docs".as_ref(), mode, Others::Ignored, COMMAND)?);
    if mode == Mode::Check {
        report.merge(specloom::check_evidence(&[uhp, synapse].concat(), ".".as_ref()));
    }
    Ok(report)
}

/// Every output with its folder, or else every problem, so that bad input changes no file.
fn all<'a>(
    runs: impl IntoIterator<Item = (&'a str, Result<Output, Report>)>,
) -> Result<Vec<(&'a str, Output)>, Report> {
    let (mut outputs, mut report) = (Vec::new(), Report::default());
    for (folder, run) in runs {
        match run {
            Ok(output) => outputs.push((folder, output)),
            Err(problems) => report.merge(problems),
        }
    }
    if report.has_errors() { Err(report) } else { Ok(outputs) }
}
