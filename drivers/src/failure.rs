//! Failures that more than one driver reports, in words that are safe to show a client.

use std::time::Duration;

use specloom_runtime::driver::{Context, Failure, FailureKind, McpTransport};

const MAX_QUOTE: usize = 300;

/// `lead`, then the first line of what the agent or provider said, less its paths and URLs.
pub(crate) fn quoting(kind: FailureKind, lead: &str, said: Option<&str>) -> Failure {
    let line = said.and_then(|it| it.trim().lines().next()).unwrap_or_default();
    let is_place = |word: &str| {
        word.contains("://") || word.trim_start_matches(['\'', '"', '`', '(']).starts_with('/')
    };
    let words = line.split_whitespace().map(|it| if is_place(it) { "..." } else { it });
    let mut words = words.peekable();
    let mut message = format!("{lead}{}", if words.peek().is_some() { ":" } else { "." });
    // Whole words only: half of a secret would slip past its redaction.
    for word in words {
        if message.len() + word.len() > lead.len() + MAX_QUOTE {
            break;
        }
        message.extend([" ", word]);
    }
    Failure::new(kind, message)
}

pub(crate) fn stalled(after: Duration) -> Failure {
    let message = format!("The agent was silent for {} s, and was stopped.", after.as_secs());
    Failure::new(FailureKind::Stalled, message)
}

pub(crate) fn empty_turn() -> Failure {
    let message = "The agent ended its turn without a word, which usually hides a model error.";
    Failure::new(FailureKind::Harness, message)
}

pub(crate) fn unsupported(what: &str) -> Failure {
    Failure::new(FailureKind::Unsupported, format!("This harness {what}."))
}

/// Refuses a turn that brings a caller's commands or folders, which only a sandbox may hold.
pub(crate) fn needs_no_sandbox(context: &Context) -> Result<(), Failure> {
    let mut transports = context.mcp_servers.iter().map(|it| &it.transport);
    if transports.any(|it| matches!(it, McpTransport::Stdio { .. })) || !context.mounts.is_empty() {
        return Err(unsupported("has no sandbox for environments or plugins' commands"));
    }
    Ok(())
}

/// Refuses a turn that brings variables, which every session of a shared process would see.
pub(crate) fn needs_no_own_process(context: &Context) -> Result<(), Failure> {
    if !context.env.is_empty() || !context.path.is_empty() {
        return Err(unsupported("shares its process, so it cannot take a session's secrets"));
    }
    Ok(())
}

/// A fault of the host, whose cause is for the log alone.
pub(crate) fn cannot_start(cause: impl std::fmt::Debug) -> Failure {
    tracing::error!(?cause, "cannot start an agent");
    let message = "The agent could not be started; the server's log has the cause.";
    Failure::new(FailureKind::Unavailable, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_keeps_the_sentence_and_loses_places_and_traces() {
        let said = "no model m9 at http://10.0.0.7/v1 in '/srv/conf'\n    at run (/srv/a.js:3)";
        let failure = quoting(FailureKind::Harness, "It failed", Some(said));
        assert_eq!(failure.message, "It failed: no model m9 at ... in ...");
        assert_eq!(quoting(FailureKind::Harness, "It failed", None).message, "It failed.");
    }
}
