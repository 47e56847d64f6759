//! The checks that are written in Python: a folder of tests/ each, with its `requirements.txt`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::serve::{Programs, beside_xtask, root, run};

/// Where Python and the programs that it checks come from.
#[derive(clap::Args)]
#[group(id = "python-checks")]
pub(crate) struct Args {
    /// A Python that has the checks' requirements.txt [default: one set up in the target folder]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) programs: Programs,
}

/// A folder of checks, and a Python that can run them.
pub(crate) struct Checks {
    python: PathBuf,
    folder: PathBuf,
}

impl Args {
    /// The checks in tests/`name`, once they have passed the linter.
    pub(crate) fn checks(&self, name: &str) -> anyhow::Result<Checks> {
        let folder = root().join("tests").join(name);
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

    /// Runs schemathesis against `url`, with the settings in the folder's file `config`.
    pub(crate) fn schemathesis(
        &self,
        config: Option<&str>,
        document: &Path,
        (url, token): (&str, &str),
        options: &[&str],
    ) -> anyhow::Result<()> {
        // It leaves files where it runs.
        let scratch = tempfile::TempDir::new()?;
        let mut command = self.module(&["schemathesis.cli"]);
        if let Some(config) = config {
            command.arg("--config-file").arg(self.folder.join(config));
        }
        command.arg("run").arg(document).args(["--url", url, "--header"]);
        command.arg(format!("Authorization: Bearer {token}")).args(options);
        run(command.env("PYTHONPATH", &self.folder).current_dir(&scratch))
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
