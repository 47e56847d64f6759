//! The shipped server as a process, for chores that drive it from outside.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, ensure};
use tempfile::TempDir;

/// Where the programs come from.
#[derive(clap::Args)]
pub(crate) struct Programs {
    /// Take `specloom-server` and `specloom-tests` from this folder, and build nothing
    #[arg(long, value_name = "FOLDER")]
    bin_dir: Option<PathBuf>,
}

impl Programs {
    /// The folder that holds the programs, built if none was given.
    pub(crate) fn folder(&self) -> anyhow::Result<PathBuf> {
        if let Some(folder) = &self.bin_dir {
            return Ok(std::path::absolute(folder)?);
        }
        // With `--tests` the features are those of the test command, whose build is then reused.
        run(Command::new(env!("CARGO"))
            .args(["build", "--workspace", "--all-features", "--bins", "--tests"])
            .current_dir(env!("CARGO_MANIFEST_DIR")))?;
        Ok(beside_xtask()?)
    }
}

/// The root of the workspace.
pub(crate) fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// The folder that cargo built this program in.
pub(crate) fn beside_xtask() -> std::io::Result<PathBuf> {
    // Linux adds to the name of a program that was rebuilt while it ran, so only the folder is used.
    let mut path = std::env::current_exe()?;
    path.pop();
    Ok(path)
}

/// Runs `command` to its end, and fails if it does.
pub(crate) fn run(command: &mut Command) -> anyhow::Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}

/// The config of a harness that runs the stand-in agent. More keys may follow.
pub(crate) fn stand_in_agent(programs: &Path, think_ms: u32) -> String {
    let program = serde_json::json!(programs.join("specloom-tests"));
    format!(
        "[[harnesses]]\nid = 'agent'\nkind = 'acp'\nmodels = ['small', 'large']\n\
         command = [{program}, 'agent', '--think-ms', '{think_ms}']\n"
    )
}

/// A process that is killed when this is dropped.
pub(crate) struct Background(pub(crate) Child);

impl Background {
    /// Starts a server, and reads its URL from the first line that it prints.
    pub(crate) fn listening(command: &mut Command) -> anyhow::Result<(Self, String)> {
        let program = command.get_program().display().to_string();
        let child = command.stdout(Stdio::piped()).spawn();
        let mut process = Self(child.with_context(|| format!("cannot run {program}"))?);
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().context("no pipe")?).read_line(&mut line)?;
        let url = line.trim_end().strip_prefix("listening on ");
        Ok((process, url.with_context(|| format!("{program} did not start"))?.to_owned()))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `specloom-server serve` on a free loopback port, with a folder that goes when it does.
pub(crate) struct Server {
    pub(crate) url: String,
    _process: Background,
    folder: TempDir,
}

impl Server {
    /// The only token that it accepts.
    pub(crate) const TOKEN: &str = "token-of-a-throwaway-server";

    /// `config` needs neither `listen` nor `tokens`.
    pub(crate) fn start(programs: &Path, config: &str) -> anyhow::Result<Self> {
        let folder = TempDir::new()?;
        let (file, log) = (folder.path().join("config.toml"), folder.path().join("log"));
        let tokens = format!("[[tokens]]\nprincipal = 'tester'\ntoken = '{}'", Self::TOKEN);
        std::fs::write(&file, format!("listen = '127.0.0.1:0'\n{config}\n{tokens}\n"))?;

        let program = programs.join("specloom-server");
        let mut command = Command::new(&program);
        command.args(["serve", "--config"]).arg(file);
        command.stderr(std::fs::File::create(&log)?);
        let (process, url) = Background::listening(&mut command)
            .with_context(|| std::fs::read_to_string(log).unwrap_or_default())?;
        Ok(Self { url, _process: process, folder })
    }

    /// Prints the warnings and errors in its log if `outcome` is a failure.
    pub(crate) fn explain(&self, outcome: anyhow::Result<()>) -> anyhow::Result<()> {
        if outcome.is_err() {
            let log = std::fs::read_to_string(self.folder.path().join("log"))?;
            let notable =
                log.lines().filter(|line| line.contains("WARN") || line.contains("ERROR"));
            notable.for_each(|line| eprintln!("server: {line}"));
        }
        outcome
    }
}
