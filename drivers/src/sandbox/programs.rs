//! Finding a program, and the files that make up its installation.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// The absolute path of `program`, looked up in `search_path` unless it has a slash.
pub fn find_program(program: &str, search_path: &str) -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    which::which_in(program, Some(search_path), here).ok()
}

/// The server's own `PATH`.
pub(crate) fn host_path() -> String {
    env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into())
}

/// What must be visible for `program` to run: its own installation, and its interpreter's.
pub(super) fn installation(program: &Path, search_path: &str) -> Vec<PathBuf> {
    let interpreter = interpreter(program, search_path);
    let files = [program].into_iter().chain(interpreter.as_deref());
    files
        .flat_map(|file| [Some(file.to_owned()), file.canonicalize().ok()])
        .flatten()
        .map(|file| root(&file).to_owned())
        .collect()
}

/// The package tree or toolchain that holds `file`, or else the file alone. Any other folder might
/// hold the user's own data.
fn root(file: &Path) -> &Path {
    let is_toolchain = |prefix: &&Path| {
        let marks = ["pyvenv.cfg", "conda-meta", "include/node", "lib/pkgconfig/python3.pc"];
        let is_personal =
            env::home_dir().is_some_and(|home| home.join(".local").starts_with(prefix));
        !is_personal && marks.iter().any(|mark| prefix.join(mark).exists())
    };
    let packages = file.ancestors().filter(|it| it.ends_with("node_modules"));
    let bin = file.parent().filter(|it| it.ends_with("bin"));
    (packages.last()).or_else(|| bin?.parent().filter(is_toolchain)).unwrap_or(file)
}

fn interpreter(script: &Path, search_path: &str) -> Option<PathBuf> {
    let head = BufReader::new(File::open(script).ok()?.take(256));
    let line = head.lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    find_program(name, search_path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_package_trees_and_toolchains_are_shown_whole() {
        let dir = tempfile::tempdir().unwrap();
        let at = |path: &str| dir.path().join(path);
        fs::create_dir_all(at("venv/bin")).unwrap();
        fs::write(at("venv/pyvenv.cfg"), "").unwrap();
        for (file, shown) in [
            ("app/node_modules/a/node_modules/b/cli.js", "app/node_modules"),
            ("venv/bin/agent", "venv"),
            ("project/bin/agent", "project/bin/agent"),
            ("venv/agent", "venv/agent"),
        ] {
            assert_eq!(root(&at(file)), at(shown));
        }
    }
}
