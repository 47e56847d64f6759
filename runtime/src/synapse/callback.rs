//! What a callback holds (ruling `callback-body`).

use serde::Serialize;
use serde_json::from_slice;

use super::wire::{StreamChunk, StreamComplete, TaskEvent, TaskStatusResponse};

/// The header that says which kind of [`Callback`] a body is.
pub const EVENT_HEADER: &str = "synapse-event";

/// The header that names the task that a callback is about.
pub const TASK_HEADER: &str = "synapse-task";

/// The body of a callback.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Callback {
    /// Something happened to the running task.
    Event(TaskEvent),
    /// The next piece of the task's stream.
    Chunk(StreamChunk),
    /// The end of the task's stream.
    Complete(StreamComplete),
    /// The task has ended. This is always its last callback.
    Result(Box<TaskStatusResponse>),
}

impl Callback {
    /// Reads a body of the `kind` that [`EVENT_HEADER`] names; an unfamiliar kind gives `None`.
    ///
    /// # Errors
    /// If the kind is a familiar one and the body does not fit it.
    pub fn decode(kind: &str, body: &[u8]) -> serde_json::Result<Option<Self>> {
        Ok(Some(match kind {
            "event" => Self::Event(from_slice(body)?),
            "chunk" => Self::Chunk(from_slice(body)?),
            "complete" => Self::Complete(from_slice(body)?),
            "result" => Self::Result(from_slice(body)?),
            _ => return Ok(None),
        }))
    }

    /// The id of the task, which every body but an event's has.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Event(_) => None,
            Self::Chunk(chunk) => Some(&chunk.task_id),
            Self::Complete(complete) => Some(&complete.task_id),
            Self::Result(reply) => Some(&reply.task.as_ref()?.id),
        }
    }

    /// The value of [`EVENT_HEADER`] for this body.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Event(_) => "event",
            Self::Chunk(_) => "chunk",
            Self::Complete(_) => "complete",
            Self::Result(_) => "result",
        }
    }
}
