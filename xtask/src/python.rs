//! The checks that are written in Python: a folder of tests/ each, with its `requirements.txt`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::serve::{beside_xtask, run};

/// Where Python comes from.
#[derive(clap::Args)]
pub(crate) struct Python {
    /// A Python that has the checks' requirements.txt [default: one set up in the target folder]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
}

/// A folder of checks, and a Python that can run them.
pub(crate) struct Checks {
    python: PathBuf,
    folder: PathBuf,
}

impl Python {
    /// The checks in tests/`name`, once they have passed the linter.
    pub(crate) fn checks(&self, name: &str) -> anyhow::Result<Checks> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests").join(name);
        let python = self.python.clone().map_or_else(|| install(name, &folder), Ok)?;
        let checks = Checks { python, folder };
        run(&mut checks.module(&["ruff", "check", "--no-cache"]))?;
        run(&mut checks.module(&["ruff", "format", "--check", "--no-cache"]))?;
        Ok(checks)
    }
}

impl Checks {
    /// `python -m` with `arguments`, in the folder.
    pub(crate) fn module(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.python);
        command.args(["-B", "-m"]).args(arguments);
        command.current_dir(&self.folder).env("no_proxy", "127.0.0.1");
        command
    }
}

fn install(name: &str, folder: &Path) -> anyhow::Result<PathBuf> {
    let environment = beside_xtask()?.join(format!("python-{name}"));
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let mut pip = Command::new(environment.join("bin/pip"));
    pip.args(["install", "--quiet", "--requirement"]);
    run(pip.arg(folder.join("requirements.txt")))?;
    Ok(environment.join("bin/python"))
}
