//! A folder of files in which the `specloom` command runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The exit code and stderr of a command whose words are set apart by spaces.
    pub(crate) fn run(&self, words: &str) -> (i32, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_specloom"))
            .args(words.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stderr).unwrap().replace('\\', "/"),
        )
    }

    /// The stderr of a command that must end with `code`.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, words: &str) -> String {
        let (ended, stderr) = self.run(words);
        assert_eq!(ended, code, "specloom {words}\n{stderr}");
        stderr
    }

    /// The definitions that `generate` writes for these arguments.
    #[track_caller]
    pub(crate) fn types(&self, arguments: &str) -> String {
        self.expect(0, &format!("generate {arguments} --out out"));
        self.read("out/src/types/all.rs").lines().skip(3).flat_map(|line| [line, "\n"]).collect()
    }
}

/// A path from the workspace's root.
pub(crate) fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// An OpenAPI 3.1 document with these schemas, given as a YAML mapping.
pub(crate) fn openapi(schemas: &str) -> String {
    let indented: String =
        schemas.trim_start_matches('\n').lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "openapi: 3.1.0\ncomponents:\n  schemas:\n{}",
        indented.replace("~/", "#/components/schemas/")
    )
}
