//! Crates that are made and built under `target/`, sharing their dependencies.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

/// One line of a corpus's `INDEX.tsv`.
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) dialect: String,
}

/// The entries called `names`, or all of them if there are no names.
pub(crate) fn index(corpus: &Path, names: &[String]) -> anyhow::Result<Vec<Entry>> {
    let path = corpus.join("INDEX.tsv");
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let entry = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [name, path, dialect, ..] => Some(Entry {
            name: name.to_owned(),
            path: corpus.join(path),
            dialect: dialect.to_owned(),
        }),
        _ => None,
    };
    let entries: Vec<_> = text
        .lines()
        .skip(1)
        .filter_map(entry)
        .filter(|entry| names.is_empty() || names.contains(&entry.name))
        .collect();
    anyhow::ensure!(
        entries.len() >= names.len().max(1),
        "{} lacks some of the documents",
        path.display()
    );
    Ok(entries)
}

fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// An empty folder.
pub(crate) fn folder(name: &str) -> anyhow::Result<PathBuf> {
    let path = workspace().join("target/scratch").join(name);
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    fs::create_dir_all(&path)?;
    Ok(path)
}

/// Makes the crate in `folder` a workspace of its own, on the versions that ours has locked.
pub(crate) fn detach(folder: &Path) -> anyhow::Result<()> {
    let manifest = folder.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + "\n[workspace]\n")?;
    fs::copy(workspace().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(())
}

/// Cargo in `folder`, with nothing kept between builds of one crate.
pub(crate) fn cargo(folder: &Path, arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).args(arguments).args(["--quiet", "--message-format", "short"]);
    cargo
        .env("CARGO_TARGET_DIR", workspace().join("target/scratch/target"))
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}
