//! The `check` command: one real turn on each harness, and what is wrong if it fails.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use specloom_drivers::sandbox::Sandbox;
use specloom_runtime::driver::{Cancel, Event, Outcome, Rehearsal, Workspace};

use crate::config::{Config, ConfigError, Harness};
use crate::observe;

const PROMPT: &str = "Reply with exactly: ok";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  specloom-server check\n  specloom-server check --config staging.toml claude"
)]
pub(crate) struct Args {
    /// The config file
    #[arg(long, value_name = "FILE", env = "SPECLOOM_CONFIG", default_value = super::DEFAULT_FILE)]
    config: PathBuf,
    /// How long each harness may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
    /// The ids of the harnesses to try [default: all]
    #[arg(value_name = "HARNESS")]
    only: Vec<String>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    observe::start_logging();
    let config = Config::load(&args.config)?;
    let names = |harness: &Harness, id: &String| {
        id.strip_prefix("chrn_") == Some(&harness.id) || *id == harness.id
    };
    let lacks =
        |what: &str| ConfigError::Invalid(vec![format!("{} has no {what}", args.config.display())]);
    ensure!(!config.harnesses.is_empty(), lacks("[[harnesses]]"));
    for id in &args.only {
        ensure!(config.harnesses.iter().any(|it| names(it, id)), lacks(&format!("harness `{id}`")));
    }
    let is_wanted =
        |it: &&Harness| args.only.is_empty() || args.only.iter().any(|id| names(it, id));
    let (sandbox, runtime) = (config.open_sandbox()?, tokio::runtime::Runtime::new()?);
    let (mut out, mut code) = (std::io::stdout(), ExitCode::SUCCESS);
    for harness in config.harnesses.iter().filter(is_wanted) {
        let patience = Duration::from_secs(args.timeout.into());
        if std::io::stderr().is_terminal() {
            writeln!(std::io::stderr(), "trying {} ...", harness.id)?;
        }
        let began = Instant::now();
        let verdict = match runtime.block_on(try_out(harness, &config, &sandbox, patience)) {
            Ok(remarks) => format!("ok in {:.1} s{remarks}", began.elapsed().as_secs_f32()),
            Err(error) => {
                code = ExitCode::FAILURE;
                format!("FAILED. {error:#}")
            }
        };
        // Part of it is the agent's own words.
        writeln!(out, "{}: {}", harness.id, verdict.replace(char::is_control, " "))?;
    }
    Ok(code)
}

/// Runs a turn, and gives what is worth knowing about it.
async fn try_out(
    harness: &Harness,
    config: &Config,
    sandbox: &Sandbox,
    patience: Duration,
) -> anyhow::Result<String> {
    let driver = harness.kind.driver(sandbox)?;
    let serves = config.token_pairs().any(|(principal, _)| driver.serves(&principal.into()));
    ensure!(serves, "Its `principals` names nobody who has a token.");

    // Beside real workspaces if there are any, so that the same rights apply.
    let folder = match config.data_dir.is_dir() {
        true => tempfile::tempdir_in(&config.data_dir)?,
        false => tempfile::tempdir()?,
    };
    let mut rehearsal = Rehearsal::new(workspace(folder.path())?);
    let mut context = rehearsal.context(PROMPT);
    let model = driver.models().into_iter().next().map(|it| it.id);
    context.model.clone_from(&model);
    let turn =
        tokio::time::timeout(patience, rehearsal.run(&*driver, context, Cancel::new())).await;
    driver.close().await;

    let turn = turn.map_err(|_| anyhow!("There was no answer in {} s.", patience.as_secs()))?;
    match turn.result? {
        Outcome::Completed => {}
        Outcome::Incomplete(why) => bail!("The turn stopped short: {}.", why.as_str()),
        _ => bail!("The agent did not answer a plain prompt."),
    }
    let mut remarks = turn.model.or(model).map_or(".".into(), |it| format!(", on the model {it}."));
    for event in &turn.events {
        if let Event::Notice(notice) = event {
            remarks.extend([" ", notice]);
        }
    }
    Ok(remarks)
}

fn workspace(folder: &Path) -> std::io::Result<Workspace> {
    let (work, state) = (folder.join("work"), folder.join("state"));
    std::fs::create_dir(&work).and(std::fs::create_dir(&state))?;
    Ok(Workspace { work, state })
}
