//! Drives the server with the Python clients that people really use, unmodified, and
//! its own client commands from a pseudo-terminal.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::serve::{Programs, Server, beside_xtask, run as run_program, stand_in_agent};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A Python that has tests/clients/requirements.txt [default: one set up in the target folder]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    #[command(flatten)]
    programs: Programs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/clients");
    let python = args.python.clone().map_or_else(|| install(&tests), Ok)?;
    let module = |arguments: &[&str]| {
        let mut command = Command::new(&python);
        command
            .args(["-B", "-m"])
            .args(arguments)
            .current_dir(&tests);
        command
    };
    run_program(&mut module(&["ruff", "check", "--no-cache"]))?;
    run_program(&mut module(&["ruff", "format", "--check", "--no-cache"]))?;

    let programs = args.programs.folder()?;
    let config = format!(
        "keep_alive_seconds = 1\n\
         [[harnesses]]\nid = 'echo'\nkind = 'scripted'\nreply = 'echo'\n\
         {}sandbox = false\npermissions = 'deny'\n",
        stand_in_agent(&programs, 0)
    );
    let server = Server::start(&programs, &config)?;
    let mut unittest = module(&["unittest", "--verbose"]);
    unittest
        .env("UHP_URL", &server.url)
        .env("UHP_TOKEN", Server::TOKEN)
        .env("no_proxy", "127.0.0.1");
    unittest.env("SPECLOOM_SERVER", programs.join("specloom-server"));
    server.explain(run_program(&mut unittest))
}

fn install(tests: &Path) -> anyhow::Result<PathBuf> {
    let environment = beside_xtask()?.join("python-clients");
    run_program(
        Command::new("python3")
            .args(["-m", "venv"])
            .arg(&environment),
    )?;
    let mut pip = Command::new(environment.join("bin/pip"));
    run_program(
        pip.args(["install", "--quiet", "--requirement"])
            .arg(tests.join("requirements.txt")),
    )?;
    Ok(environment.join("bin/python"))
}
