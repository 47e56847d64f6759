//! `specloom diff`.

use std::io::Write;
use std::path::PathBuf;

use specloom::Report;

use crate::{Outcome, show};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier OpenAPI document or JSON Schema
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(crate) fn run(args: &Args) -> Result<Outcome, Report> {
    let diff = specloom::diff(&args.old, &args.new)?;
    show(&diff.warnings);
    let page = match args.format {
        Format::Text => diff.to_string(),
        Format::Json => format!("{:#}\n", serde_json::json!(diff)),
    };
    // A reader such as `head` may leave early; the exit code still tells the outcome.
    let _ = std::io::stdout().write_all(page.as_bytes());
    Ok(if diff.changes.is_empty() { Outcome::Same } else { Outcome::Different })
}
