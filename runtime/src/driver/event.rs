//! What a task's log is made of.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// One thing that happened in a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The turn began. First in the log of every task that ran.
    Started,
    /// More of the answer.
    Text(String),
    /// More of the agent's summary of its thinking.
    Reasoning(String),
    /// The agent called a tool.
    ToolCall(ToolCall),
    /// A tool answered.
    ToolResult(ToolResult),
    /// How far the work is.
    Progress(Progress),
    /// A line for whoever follows the task.
    Log(String),
    /// Something that the client should know and that does not end the turn.
    Notice(String),
    /// Part of a stream that is too large, or too binary, for the answer.
    #[serde(skip)]
    Chunk(Chunk),
    /// The task has its final status. Last in every log.
    Ended,
}

impl Event {
    /// The bytes that this event adds to the task's stream: those of text and of chunks.
    pub fn streamed(&self) -> Option<(ChunkKind, &[u8])> {
        match self {
            Self::Text(text) => Some((ChunkKind::Text, text.as_bytes())),
            Self::Chunk(chunk) => Some((chunk.kind, &chunk.data)),
            _ => None,
        }
    }

    /// Roughly the memory that the event takes.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Started | Self::Ended => 0,
                Self::Text(text) | Self::Reasoning(text) => text.len(),
                Self::Log(text) | Self::Notice(text) => text.len(),
                Self::ToolCall(call) => call.call_id.len() + call.name.len() + call.arguments.len(),
                Self::ToolResult(result) => result.call_id.len() + result.output.len(),
                Self::Progress(progress) => progress.message.as_ref().map_or(0, String::len),
                Self::Chunk(chunk) => chunk.data.len(),
            }
    }
}

/// A call that the agent made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result; unique in the turn.
    pub call_id: String,
    /// The tool.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}

/// What a tool answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The call that this answers.
    pub call_id: String,
    /// The answer.
    pub output: String,
    /// Whether the tool failed.
    pub is_error: bool,
}

/// How far a task is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// From 0 to 100.
    pub percent: u8,
    /// What is being done.
    pub message: Option<String>,
    /// The time still needed, from the moment of the report.
    pub remaining: Option<Duration>,
    /// Whether followers are told, or only the task's status shows it.
    pub announce: bool,
}

/// Part of a task's stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// What the bytes are.
    pub kind: ChunkKind,
    /// The bytes; valid UTF-8 if the kind is text.
    pub data: Bytes,
}

/// What a chunk holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkKind {
    /// UTF-8.
    Text,
    /// Any bytes.
    Binary,
    /// Sound.
    Audio,
    /// Moving pictures.
    Video,
}

/// The tokens that a turn used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that came from a cache, if known.
    pub cached_tokens: Option<u64>,
    /// The part of the output that was reasoning, if known.
    pub reasoning_tokens: Option<u64>,
}
