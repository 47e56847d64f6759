//! A command and what it may see.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use specloom_runtime::driver::Mount;

use super::HOME;
use super::programs::{find_program, host_path, installation};

/// A command to run in the sandbox. It starts with the system's programs, an empty `/tmp` and
/// `HOME`, and no variables but `PATH`, `HOME`, `LANG` and those that name the proxy.
#[derive(Clone)]
pub struct Job {
    pub(crate) command: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) cwd: PathBuf,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) shown: Vec<PathBuf>,
}

impl Job {
    /// A job that runs `command`, a program and its arguments, with no shell.
    pub fn new(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let job = Self {
            command: command.into_iter().map(Into::into).collect(),
            env: BTreeMap::new(),
            cwd: HOME.into(),
            mounts: Vec::new(),
            shown: Vec::new(),
        };
        (job.env("PATH", host_path()).env("HOME", HOME)).env("LANG", "C.UTF-8")
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the working directory, as a path inside the sandbox.
    #[must_use]
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = folder.into();
        self
    }

    /// Adds a mount, over any that were added before it.
    #[must_use]
    pub fn mount(mut self, mount: Mount) -> Self {
        self.mounts.push(mount);
        self
    }

    /// Shows a file or folder of the host at the same path, read-only, if it exists.
    #[must_use]
    pub fn show(mut self, path: impl AsRef<Path>) -> Self {
        self.shown.extend(std::path::absolute(path));
        self
    }

    /// Shows the installation of `program`, if the job's `PATH` has it on the host.
    ///
    /// This reads the host, so call it before any untrusted folder is put on that `PATH`.
    #[must_use]
    pub fn tool(mut self, program: &str) -> Self {
        let path = &self.env["PATH"];
        // A version manager's shim is useless alone, and would hide the system's copy.
        let is_shim = |it: &PathBuf| it.parent().is_some_and(|it| it.ends_with("shims"));
        if let Some(found) = find_program(program, path).filter(|it| !is_shim(it)) {
            self.shown.extend(installation(&found, path));
        }
        self
    }
}
