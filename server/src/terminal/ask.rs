//! Reading prompts and answers from the user.

use std::io::{self, IsTerminal};

use anyhow::Context;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use specloom_generated::uhp::{OutputItem, OutputItemKind, Response, ResponseStatus};
use tokio::task::spawn_blocking;

use super::screen::{DIM, Screen, YELLOW};

/// The question that `response` ended on.
pub(super) fn question(response: &Response) -> Option<&OutputItem> {
    let request = response.output.iter().rfind(|item| item.r#type == "input_request");
    request.filter(|_| response.status == ResponseStatus::Incomplete)
}

/// Whether someone is there to see a question and to answer it.
pub(super) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// All of standard input.
pub(super) async fn everything(screen: &Screen) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        screen.note(DIM, "Type the prompt, and end it with Ctrl-D.");
    }
    let text = spawn_blocking(|| io::read_to_string(io::stdin())).await?;
    let text = text.context("cannot read standard input")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The answer to `question`, or `None` if the user gives none. A secret is not echoed.
pub(super) async fn answer(
    screen: &Screen,
    question: &OutputItem,
) -> anyhow::Result<Option<String>> {
    if !io::stdin().is_terminal() {
        return Ok(without_line_end(&everything(screen).await?));
    }
    let mut options: Vec<_> = question.options.iter().flatten().map(|it| it.id.as_str()).collect();
    if options.is_empty() && question.kind == Some(OutputItemKind::Confirm) {
        options = vec!["yes", "no"];
    }
    let _hidden = (question.kind == Some(OutputItemKind::Secret)).then(Hidden::new).transpose()?;
    loop {
        screen.end_line();
        screen.aside(
            YELLOW,
            &format!("{}> ", if options.is_empty() { "answer".into() } else { options.join("/") }),
        );
        let Some(line) = spawn_blocking(|| io::stdin().lines().next()).await?.transpose()? else {
            return Ok(None);
        };
        screen.line_was_entered();
        if options.is_empty() || line.is_empty() || options.contains(&line.as_str()) {
            return Ok(without_line_end(&line));
        }
    }
}

fn without_line_end(text: &str) -> Option<String> {
    Some(text.trim_end_matches(['\r', '\n']).to_owned()).filter(|text| !text.is_empty())
}

/// Keeps the terminal from showing what is typed, until it is dropped.
struct Hidden(Termios);

impl Hidden {
    fn new() -> io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut hidden = before.clone();
        hidden.local_modes = (hidden.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
        Ok(Self(before))
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
