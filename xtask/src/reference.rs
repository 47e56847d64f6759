//! The configuration's reference page and JSON Schema, which only the server can write.

use std::process::Command;

use anyhow::{Context, ensure};
use specloom::{Files, Header};

use crate::serve::Programs;

/// The files for docs/. `command` is named as the one that rebuilds them.
pub(crate) fn files(programs: &Programs, command: &str) -> anyhow::Result<Files> {
    let server = programs.folder()?.join("specloom-server");
    let print = |flags: &[&str]| {
        let output = Command::new(&server).arg("reference").args(flags).output();
        let output = output.with_context(|| format!("cannot run {}", server.display()))?;
        ensure!(output.status.success(), "the server printed no reference");
        Ok(String::from_utf8(output.stdout)?)
    };
    let source = "server/src/config";
    let header = Header { source, command };
    // JSON has no comments, but a schema has a key for one.
    let comment = serde_json::json!(header.comment("//").trim_end());
    let schema = print(&["--schema"])?.replacen('{', &format!("{{\"$comment\":{comment},"), 1);
    let page = header.markdown() + &print(&[])?;
    let files = [("configuration.md", page), ("config.schema.json", schema)];
    Ok(Files(files.map(|(name, text)| (name.into(), text)).into()))
}
