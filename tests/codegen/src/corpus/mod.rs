//! Holds the generator to public documents: each generates, compiles without a warning, and gives
//! back every valid instance and example unchanged.

mod documents;
mod judge;
mod runner;
mod suite;

use std::path::PathBuf;

use anyhow::ensure;

use crate::scratch;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder with an INDEX.tsv
    corpus: PathBuf,
    /// Only these documents
    names: Vec<String>,
    /// Check instead that each OpenAPI document compiles with its client and server
    #[arg(long)]
    http: bool,
    /// Run clippy and rustdoc on each document's crate too
    #[arg(long)]
    lint: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let mut entries = scratch::index(&args.corpus, &args.names)?;
    entries.retain(|entry| !args.http || entry.dialect.starts_with("openapi"));
    let (suites, documents): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.dialect.starts_with("test-suite"));
    let (mut faults, mut properties, mut fallbacks) = (Vec::new(), 0, 0);
    println!(
        "| Document | Properties | Fallbacks | Warnings | Valid instances | Round-trip |\n|---|--:|--:|--:|--:|--:|"
    );
    for entry in &documents {
        match documents::check(entry, args) {
            Ok(row) => {
                let kept = row.valid - row.faults.len();
                println!(
                    "| {} | {} | {} | {} | {} | {kept} |",
                    entry.name,
                    row.properties,
                    row.fallbacks,
                    row.warnings.len(),
                    row.valid
                );
                (properties, fallbacks) = (properties + row.properties, fallbacks + row.fallbacks);
                faults.extend(
                    row.warnings
                        .iter()
                        .chain(&row.faults)
                        .map(|fault| format!("{}: {fault}", entry.name)),
                );
            }
            Err(error) => faults.push(format!("{}: {error:#}", entry.name)),
        }
    }
    println!("\n{fallbacks} fallbacks in {properties} properties");
    if 100 * fallbacks > properties {
        faults.push("more than 1% of properties fall back to plain JSON".to_owned());
    }
    for entry in suites {
        faults.extend(suite::check(entry)?);
    }
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    ensure!(faults.is_empty(), "{} faults", faults.len());
    Ok(())
}
