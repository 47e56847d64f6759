//! The client commands. They work against any UHP server.

mod ask;
mod connect;
mod files;
mod list;
mod lookup;
mod screen;
mod task;
mod transcript;

use std::cell::Cell;
use std::process::ExitCode;

use specloom_runtime::uhp::client::{Client, ClientError};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use self::connect::Connection;
use self::screen::{RED, Screen};
use crate::cli::is_closed_pipe;

const RUN_EXAMPLES: &str = "\
Examples:
  specloom-server run 'Fix the failing test'
  specloom-server run --harness pi --file notes.md 'Summarise the attached file'
  git diff | specloom-server run --json

The reply goes to standard output, and everything else to standard error. Ctrl-C cancels the task.

Exit codes: 0 completed, 1 failed or refused, 2 bad usage, 3 waiting for an answer, 4 stopped at a
limit, 5 no connection, 130 cancelled.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List a server's harnesses
    Harnesses(Connection),
    /// List your latest sessions
    Sessions(On<list::Sessions>),
    /// Run a prompt in a new session, with live output
    #[command(after_help = RUN_EXAMPLES)]
    Run(On<task::Run>),
    /// Run another prompt in a task's session
    #[command(after_help = "Example:\n  specloom-server continue resp_123 'Now add a test'")]
    Continue(On<task::Continue>),
    /// Answer the question that a task ended on
    #[command(
        after_help = "Examples:\n  specloom-server answer resp_123 yes\n  specloom-server answer resp_123 < secret.txt"
    )]
    Answer(On<task::Answer>),
    /// Carry on with a task that the server's restart cut short
    Resume(On<task::Resume>),
    /// Show a task's output from its start. Ctrl-C leaves it running
    Follow(On<task::Named>),
    /// Stop a task
    Cancel(On<task::Named>),
    /// Save the files that a session's tasks made
    #[command(after_help = "Example:\n  specloom-server download resp_123 report.md --out .")]
    Download(On<files::Download>),
}

/// A command's own arguments, and the server that it is for.
#[derive(clap::Args)]
pub(crate) struct On<T: clap::Args> {
    #[command(flatten)]
    args: T,
    #[command(flatten)]
    connection: Connection,
}

/// How a command ended. The value is the exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Question = 3,
    Limit = 4,
    NoConnection = 5,
    Cancelled = 130,
}

/// A mistake in what the user typed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// What every command works with.
struct Terminal<'a> {
    client: Client,
    screen: &'a Screen,
    interrupts: &'a Interrupts,
}

/// Ctrl-C ends the program, except that the first cancels a task that the program started.
#[derive(Default)]
struct Interrupts {
    task_is_ours: Cell<bool>,
    cancel: Notify,
}

pub(crate) fn run(command: &Command) -> anyhow::Result<ExitCode> {
    let screen = Screen::new(command.connection().json);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (interrupts, mut signals) = (Interrupts::default(), signal(SignalKind::interrupt())?);
        let quit = async {
            while signals.recv().await.is_some() && interrupts.task_is_ours.take() {
                interrupts.cancel.notify_one();
            }
        };
        tokio::select! {
            outcome = dispatch(command, &screen, &interrupts) => outcome,
            () = quit => Ok(Exit::Cancelled),
        }
    });
    // A thread may still be waiting for a line of input.
    runtime.shutdown_background();

    screen.end_line();
    let exit = outcome.and_then(|exit| Ok(screen.flush().map(|()| exit)?)).or_else(|error| {
        if is_closed_pipe(&error) {
            return Err(error);
        }
        screen.note(RED, &format!("error: {error:#}"));
        Ok(match error.downcast_ref() {
            Some(ClientError::Unreachable(_) | ClientError::Lost(_)) => Exit::NoConnection,
            Some(ClientError::Invalid(_)) => Exit::Usage,
            _ if error.is::<Usage>() => Exit::Usage,
            _ => Exit::Failure,
        })
    })?;
    Ok(ExitCode::from(exit as u8))
}

async fn dispatch(
    command: &Command,
    screen: &Screen,
    interrupts: &Interrupts,
) -> anyhow::Result<Exit> {
    let client = screen.during("connecting", command.connection().open()).await?;
    let terminal = Terminal { client, screen, interrupts };
    match command {
        Command::Harnesses(_) => terminal.harnesses().await,
        Command::Sessions(on) => terminal.sessions(&on.args).await,
        Command::Run(on) => terminal.run(&on.args).await,
        Command::Continue(on) => terminal.continue_session(&on.args).await,
        Command::Answer(on) => terminal.answer(&on.args).await,
        Command::Resume(on) => terminal.resume(&on.args).await,
        Command::Follow(on) => terminal.follow(&on.args).await,
        Command::Cancel(on) => terminal.cancel(&on.args).await,
        Command::Download(on) => terminal.download(&on.args).await,
    }
}

impl Command {
    fn connection(&self) -> &Connection {
        match self {
            Self::Harnesses(connection)
            | Self::Sessions(On { connection, .. })
            | Self::Run(On { connection, .. })
            | Self::Continue(On { connection, .. })
            | Self::Answer(On { connection, .. })
            | Self::Resume(On { connection, .. })
            | Self::Follow(On { connection, .. })
            | Self::Cancel(On { connection, .. })
            | Self::Download(On { connection, .. }) => connection,
        }
    }
}
