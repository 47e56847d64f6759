//! The `init` command: a first config, for the agents that this machine has.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, bail};
use specloom_drivers::sandbox::find_program;

use crate::token;

/// Each is one harness, under a comment that names the agent and how to install it.
const PRESETS: [&str; 5] = [
    include_str!("../../presets/opencode.toml"),
    include_str!("../../presets/claude.toml"),
    include_str!("../../presets/codex.toml"),
    include_str!("../../presets/pi.toml"),
    include_str!("../../presets/dsh.toml"),
];

const HEAD: &str = r#"# `specloom-server reference` describes every key.
listen = "127.0.0.1:8080"
data_dir = "data"

# Clients send what is in this file as a bearer token. `specloom-server run` finds it from this folder.
[[tokens]]
principal = "local"
token_file = "data/token"

# The first harness is the default. Agents run in a sandbox, and never see their provider's key.
"#;

const TAIL: &str = r#"
# No agent: it answers every task with "ok".
[[harnesses]]
id = "echo"
kind = "scripted"
"#;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  specloom-server init && specloom-server check")]
pub(crate) struct Args {
    /// The file to write. One that exists is left alone
    #[arg(long, value_name = "FILE", env = "SPECLOOM_CONFIG", default_value = super::DEFAULT_FILE)]
    config: PathBuf,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let path = std::env::var("PATH").unwrap_or_default();
    let mut text = HEAD.to_owned();
    let mut report = String::new();
    for preset in PRESETS {
        let table: toml::Table = preset.parse()?;
        let harness = &table["harnesses"][0];
        let id = harness["id"].as_str().unwrap_or_default();
        match lack(harness, &path) {
            None => {
                text += &format!("\n{preset}");
                report += &format!("{id}: added\n");
            }
            Some(lack) => {
                text += &format!("\n# Turned off because {lack}.\n");
                text.extend(
                    preset.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n"),
                );
                report += &format!("{id}: commented out, because {lack}\n");
            }
        }
    }
    text += TAIL;

    let name = args.config.display();
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&args.config);
    match file.and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} exists already: remove it, or name another file with --config")
        }
        written => written.with_context(|| format!("cannot write {name}"))?,
    }
    let data_dir = args.config.with_file_name("data");
    token::read_or_make(&data_dir)
        .with_context(|| format!("cannot use {}", data_dir.join(token::FILE).display()))?;
    if find_program("bwrap", &path).is_none() {
        report += "Agents need bubblewrap, which is not on the PATH.\n";
    }
    let next = format!(
        "Next:\n  specloom-server check --config {name}\n  specloom-server serve --config {name}"
    );
    Ok(writeln!(std::io::stdout(), "{report}Wrote {name}. {next}")?)
}

/// What this machine lacks for `harness`, with which the whole config would be refused.
fn lack(harness: &toml::Value, path: &str) -> Option<String> {
    let program = harness["command"][0].as_str()?;
    let key = harness["provider"]["api_key_env"].as_str()?;
    if find_program(program, path).is_none() {
        return Some(format!("`{program}` is not on the PATH"));
    }
    let is_set = std::env::var(key).is_ok_and(|it| !it.trim().is_empty());
    (!is_set).then(|| format!("{key} is not set"))
}
