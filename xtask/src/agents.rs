//! The tests that need bubblewrap, and those that need real agents too.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::serve::{Programs, beside_xtask, root, run as run_program};

/// Gives a command the machine's files, and a network of nothing but its own loopback.
const OFFLINE: [&str; 5] = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Agent {
    Opencode,
    Dsh,
    Codex,
    Claude,
    Pi,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to run [default: all; claude and pi need Node.js 22]
    agents: Vec<Agent>,
    /// Where agents are installed [default: target/agents]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Run the core class of UHP's official suite on each, instead of our tests
    #[arg(long)]
    conformance: bool,
    /// Time turns directly and through the server instead, with any options after `--`
    #[arg(long, conflicts_with = "conformance")]
    overhead: bool,
    #[arg(last = true, requires = "overhead", hide = true)]
    options: Vec<String>,
    #[command(flatten)]
    programs: Programs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let all = <Agent as clap::ValueEnum>::value_variants();
    let agents = if args.agents.is_empty() { all } else { &args.agents };
    let cache = match &args.cache {
        Some(cache) => std::path::absolute(cache)?,
        None => beside_xtask()?.with_file_name("agents"),
    };
    let mut path =
        agents.iter().map(|it| it.install(&cache)).collect::<anyhow::Result<Vec<_>>>()?;
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let path = std::env::join_paths(path)?;

    if !args.conformance && !args.overhead {
        // One at a time, since each agent takes hundreds of megabytes.
        let modules = ["presets", "backend", "chapters"];
        let names = agents
            .iter()
            .flat_map(|it| modules.map(|module| format!("agents::{module}::{}", it.name())));
        return run_program(
            sandboxed_tests()?.arg("--test-threads=1").args(names).env("PATH", path),
        );
    }
    let program = args.programs.folder()?.join("specloom-tests");
    for agent in agents {
        if args.conformance {
            conformance(&program, agent.name(), &path)?;
            continue;
        }
        let served = matches!(agent, Agent::Opencode).then_some("opencode-serve");
        for name in [agent.name()].into_iter().chain(served) {
            let mut command = Command::new(OFFLINE[0]);
            command.args(&OFFLINE[1..]).arg(&program).args(["bench-agent", name]);
            run_program(command.args(&args.options).env("PATH", &path))?;
        }
    }
    Ok(())
}

/// Runs the tests that need bubblewrap and no real agent.
pub(crate) fn sandbox() -> anyhow::Result<()> {
    run_program(sandboxed_tests()?.args(["--skip", "agents::"]))
}

/// The command that runs those tests offline, awaiting its filters.
fn sandboxed_tests() -> anyhow::Result<Command> {
    which::which("bwrap").context("these tests need bubblewrap")?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--workspace", "--all-features", "--test", "sandboxed", "--config"]);
    cargo.current_dir(root());
    cargo.arg(format!("target.'cfg(unix)'.runner = {OFFLINE:?}")).arg("--");
    Ok(cargo)
}

fn conformance(program: &Path, agent: &str, path: &OsStr) -> anyhow::Result<()> {
    let mut command = Command::new(program);
    command.args(["serve-agent", agent]).env("PATH", path);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(server.stdout.as_mut().context("no pipe")?).read_line(&mut line)?;
    let (url, token) = line.trim().split_once(' ').context("the server did not start")?;
    let mut suite = Command::new(beside_xtask()?.join("xtask"));
    let outcome =
        run_program(suite.args(["conformance", "--class", "core", "--url", url, "--token", token]));
    // This closes its input, which stops it.
    server.wait()?;
    outcome
}

impl Agent {
    fn name(self) -> &'static str {
        ["opencode", "dsh", "codex", "claude", "pi"][self as usize]
    }

    /// Installs the pinned release unless it is there, and gives the folder of its programs.
    fn install(self, cache: &Path) -> anyhow::Result<PathBuf> {
        // Its own package only picks this one, in a script.
        let opencode = format!(
            "opencode-linux-{}",
            if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" }
        );
        let (packages, programs): (&[&str], _) = match self {
            Self::Opencode => {
                (&[&format!("{opencode}@1.19.5")], &*format!("node_modules/{opencode}/bin"))
            }
            Self::Dsh => (&["deepseek-harness-runtime-bin==0.2.1rc2"], "bin"),
            Self::Codex => {
                (&["@agentclientprotocol/codex-acp@2.14.1", "@openai/codex@0.177.4"], NPM_BIN)
            }
            Self::Claude => (&["@agentclientprotocol/claude-agent-acp@0.117.1"], NPM_BIN),
            Self::Pi => (&["pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.11.0"], NPM_BIN),
        };
        if matches!(self, Self::Claude | Self::Pi) {
            let new_enough = ["-e", "process.exit(+(parseInt(process.versions.node) < 22))"];
            let status = Command::new("node").args(new_enough).status();
            ensure!(status.is_ok_and(|it| it.success()), "{} needs Node.js 22", self.name());
        }
        let folder = cache.join(self.name());
        let (receipt, wanted) = (folder.join("installed"), packages.join(" "));
        if !std::fs::read_to_string(&receipt).is_ok_and(|it| it == wanted) {
            eprintln!("installing {wanted}");
            let mut installer = Command::new("npm");
            if let Self::Dsh = self {
                run_program(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
                installer = Command::new(folder.join("bin/pip"));
                installer.args(["install", "--quiet"]);
            } else {
                installer
                    .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
                    .arg(&folder);
            }
            run_program(installer.args(packages))?;
            std::fs::write(receipt, wanted)?;
        }
        Ok(folder.join(programs))
    }
}

const NPM_BIN: &str = "node_modules/.bin";
