//! What an agent is told besides the prompt.

use std::fmt::Write;
use std::path::PathBuf;

use specloom_runtime::driver::{Context, Failure, Sink, Skill};

/// How much of an earlier conversation is repeated, counted from its end.
const MAX_HISTORY_BYTES: usize = 256 * 1024;

/// The standing instructions, the skills and the disabled tools, or nothing if there are none.
///
/// `folder_of` says where the agent finds a skill.
pub(crate) fn guidance(context: &Context, folder_of: impl Fn(usize, &Skill) -> PathBuf) -> String {
    let mut parts = context.instructions.clone();
    if !context.skills.is_empty() {
        let mut list = String::from("You have these skills. When one fits, read its file first.");
        for (index, skill) in context.skills.iter().enumerate() {
            let file = folder_of(index, skill).join("SKILL.md");
            let _ = write!(list, "\n- {} ({}): {}", skill.name, file.display(), skill.description);
        }
        parts.push(list);
    }
    if !context.disabled_tools.is_empty() {
        let names = context.disabled_tools.join(", ");
        parts.push(format!("These tools are disabled. Never use them: {names}."));
    }
    parts.join("\n\n")
}

/// Says which files came with the task, if any did.
pub(crate) fn attachments(context: &Context) -> Option<String> {
    let lines: Vec<_> = context.files.iter().map(|it| format!("- {}", it.name)).collect();
    let heading = "These files were attached, and are in the working directory:";
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}

/// The earlier turns, for an agent that starts afresh in the middle of a session.
///
/// If the agent did once know them, the client is told that it has only their text now.
pub(crate) async fn recap(context: &Context, sink: &Sink) -> Result<Option<String>, Failure> {
    if context.turn == 1 {
        return Ok(None);
    }
    if context.state.is_some() {
        let notice = "The agent could not resume its session. It has the files and the text of \
                      the earlier turns, but not their tool calls.";
        sink.notice(notice).await;
    }
    let mut text = String::new();
    for turn in context.history.load().await? {
        let _ = write!(text, "User: {}\n\nAssistant: {}\n\n", turn.user, turn.assistant);
    }
    let cut = text.ceil_char_boundary(text.len().saturating_sub(MAX_HISTORY_BYTES));
    if cut > 0 {
        let notice = "The earlier turns are too long to repeat; the agent has only their end.";
        sink.notice(notice).await;
    }
    let text = &text[cut..];
    Ok((!text.is_empty()).then(|| format!("The conversation so far:\n<history>\n{text}</history>")))
}
