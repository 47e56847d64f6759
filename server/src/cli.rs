//! The command line.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::config::{self, ConfigError};
use crate::{data, serve, setup, terminal};

const EXAMPLES: &str = "\
Examples:
  specloom-server serve                        Try it: one scripted harness, on loopback
  specloom-server init                         Write server.toml for the agents on the PATH
  specloom-server serve --config server.toml   Serve your own agents
  specloom-server run 'Say hello'              Run a prompt on a server, with live output
  specloom-server completions bash             Print shell completions

Exit codes: 0 success, 1 failure, 2 bad usage or a bad config file. `run --help` has a task's.";

/// Runs coding agents as a durable service that speaks UHP and Synapse.
#[derive(Parser)]
#[command(name = "specloom-server", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server. SIGHUP reloads its config; SIGTERM and Ctrl-C drain it
    Serve(serve::Args),
    /// Write a commented config for the agents on the PATH
    Init(setup::init::Args),
    /// Run one short turn on each harness, with its real model, and say what is wrong
    Check(setup::check::Args),
    #[command(flatten)]
    Client(terminal::Command),
    #[command(flatten)]
    Data(data::Command),
    /// Print the config file's reference page
    Reference {
        /// Print its JSON Schema instead
        #[arg(long)]
        schema: bool,
    },
    /// Print shell completions
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// Runs the command line `args`, whose first is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    dispatch(Cli::parse_from(args).command).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            // Quietly, and with the code that a shell gives a program that SIGPIPE has ended.
            return ExitCode::from(141);
        }
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
    })
}

/// Whether all that went wrong is that the reader of our output has gone, as `head` does.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|it| it.downcast_ref::<io::Error>());
    outermost.is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    let mut out = io::stdout();
    match command {
        Command::Serve(args) => serve::run(&args)?,
        Command::Init(args) => setup::init::run(&args)?,
        Command::Check(args) => return setup::check::run(&args),
        Command::Client(command) => return terminal::run(&command),
        Command::Data(command) => {
            let done = tokio::runtime::Runtime::new()?.block_on(data::run(command))?;
            writeln!(out, "{done}")?;
        }
        Command::Reference { schema: true } => writeln!(out, "{:#}", config::schema())?,
        Command::Reference { schema: false } => write!(out, "{}", config::reference())?,
        Command::Completions { shell } => {
            // It panics on a writer that fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "specloom-server", &mut script);
            out.write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
