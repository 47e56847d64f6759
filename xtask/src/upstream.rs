//! `cargo xtask upstream`: upstream's own two files give the same code, apart from comments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::ensure;
use specloom::{Generator, Mode, Others};

use crate::serve::root;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Upstream's OpenAPI document
    openapi: PathBuf,
    /// Upstream's JSON Schema
    schema: PathBuf,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let ours = Generator::new(root().join("spec/uhp")).name("uhp").client(true).server(true);
    let rulings = root().join("spec/uhp/rulings.yaml");
    let theirs = ours.clone().spec(&args.openapi).schema(&args.schema).rulings(rulings);
    let (mut ours, mut theirs) = (ours.generate()?, theirs.generate()?);
    anstream::eprint!("{}", theirs.warnings.styled());
    strip_comments(&mut ours.files.0);
    strip_comments(&mut theirs.files.0);

    let folder = tempfile::tempdir()?;
    ours.write(&folder)?;
    let differences =
        theirs.files.sync(folder.path(), Mode::Check, Others::Refused, "specloom diff")?;
    ensure!(!differences.has_errors(), "upstream's files give other code:\n{differences}");
    println!("upstream's files give the same {} files, apart from comments", ours.files.0.len());
    Ok(())
}

fn strip_comments(files: &mut BTreeMap<String, String>) {
    let is_code = |line: &&str| {
        !line.is_empty() && !line.trim_start().starts_with("//") && !line.starts_with("# ")
    };
    for text in files.values_mut() {
        *text = text.lines().filter(is_code).flat_map(|line| [line, "\n"]).collect();
    }
}
