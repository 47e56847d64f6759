//! What a face hands to the engine, and gets back.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Log, Task};
use crate::{
    auth::Principal,
    driver::{Exchange, FileId, TaskId},
};

/// The environment variable through which an agent gets a secret answer, for that turn only.
pub const SECRET_VARIABLE: &str = "SPECLOOM_SECRET";

/// A task to run. It can hold a secret, so it cannot be printed.
#[non_exhaustive]
pub struct Submit {
    /// Who asks.
    pub principal: Principal,
    /// The work, in words.
    pub prompt: String,
    /// The work, for a function.
    pub json: Value,
    /// The input as the face received it, to be shown again.
    pub original: Value,
    /// The harness; by default the session's, or else the first.
    pub harness: Option<String>,
    /// How it follows earlier work.
    pub link: Link,
    /// Files to put into the workspace.
    pub files: Vec<Attachment>,
    /// Makes repeats of the request give the first task.
    pub idempotency: Option<Idempotency>,
    /// The model. One that the harness does not offer is replaced by its default.
    pub model: Option<String>,
    /// Guidance for this task alone.
    pub instructions: Option<String>,
    /// The budget of tool-call rounds.
    pub max_steps: Option<u32>,
    /// The budget of tokens.
    pub max_output_tokens: Option<u64>,
    /// The budget of time, up to the engine's limit.
    pub timeout: Option<Duration>,
    /// If false, the task cannot be read once it has ended, and its content is then erased.
    pub stored: bool,
    /// What the face keeps with the task.
    pub meta: Map<String, Value>,
}

impl Submit {
    /// A stored task in a new session of the default harness.
    pub fn new(principal: Principal, prompt: impl Into<String>) -> Self {
        Self {
            principal,
            prompt: prompt.into(),
            json: Value::Null,
            original: Value::Null,
            harness: None,
            link: Link::New { history: Vec::new() },
            files: Vec::new(),
            idempotency: None,
            model: None,
            instructions: None,
            max_steps: None,
            max_output_tokens: None,
            timeout: None,
            stored: true,
            meta: Map::new(),
        }
    }
}

/// How a task follows earlier work.
pub enum Link {
    /// It starts a session.
    New {
        /// Turns that took place elsewhere, and become the session's first.
        history: Vec<Exchange>,
    },
    /// It is the next turn in this task's session.
    Continue(TaskId),
    /// It starts a session with the turns and files up to this task.
    Branch(TaskId),
    /// It takes up this interrupted task, the last of its session.
    Resume(TaskId),
    /// It answers the question on which its session stands.
    Answer {
        /// The task that it follows.
        previous: TaskId,
        /// The task whose question it means.
        question: TaskId,
        /// The answer. A secret one is never stored.
        text: String,
    },
}

/// A file that comes with a task.
#[derive(Clone, Debug)]
pub enum Attachment {
    /// An earlier upload.
    Upload(FileId),
    /// Bytes in the request.
    Inline {
        /// Its name; any folders in it are dropped.
        name: String,
        /// Its media type.
        media_type: String,
        /// Its content.
        data: Bytes,
    },
}

/// What tells a repeat of a request from a new one.
#[derive(Clone, Debug)]
pub struct Idempotency {
    /// The caller's key, which counts for that principal alone.
    pub key: String,
    /// A digest of the request.
    pub fingerprint: String,
}

impl Idempotency {
    /// Identifies a request by its JSON, in any order of keys.
    pub fn of(key: impl Into<String>, mut request: Value) -> Self {
        request.sort_all_objects();
        Self { key: key.into(), fingerprint: hex::encode(Sha256::digest(request.to_string())) }
    }
}

/// A task that is on disk.
pub struct Submitted {
    /// The task as it was accepted or, on a repeat, as it is now.
    pub task: Arc<Task>,
    /// Whether an earlier request with the same idempotency key made it.
    pub replayed: bool,
    /// Its log, at the start.
    pub log: Log,
}
