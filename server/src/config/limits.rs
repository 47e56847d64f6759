//! The `[limits]` table. Its defaults are the library's.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use specloom_runtime::engine;
use specloom_runtime::uhp::server::Uhp;

use super::seconds;

/// What the server refuses, and how long it waits.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    /// The largest JSON request, inline files included.
    pub body_bytes: NonZeroU64,
    /// The largest uploaded file.
    pub upload_bytes: NonZeroU64,
    /// How long a client may take to send a request's headers, or pause within its body. An idle
    /// connection is closed after the same time.
    pub read_seconds: NonZeroU32,
    /// Open connections. Further ones wait to be accepted.
    pub connections: NonZeroUsize,
    /// Tasks running at once on this node. Further ones wait their turn.
    pub running_tasks: NonZeroUsize,
    /// Running and waiting tasks of one principal, over all nodes. Further ones are refused.
    pub tasks_per_principal: NonZeroU32,
    /// The longest that a task may run, and its budget if nothing names a shorter one.
    pub task_seconds: NonZeroU32,
    /// The most output of one task.
    pub output_bytes: NonZeroUsize,
    /// The most bytes saved from one session's workspace.
    pub workspace_bytes: NonZeroU64,
    /// The most files saved from one session's workspace.
    pub workspace_files: NonZeroUsize,
    /// How long a cancelled agent gets to stop by itself.
    pub cancel_seconds: NonZeroU32,
    /// How long a session may be idle before its agent is closed. It can still be continued.
    pub session_idle_seconds: NonZeroU32,
    /// How long an agent's question waits for its answer.
    pub question_seconds: NonZeroU32,
    /// How long a node may be silent before other nodes end its turns as interrupted.
    pub lease_seconds: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let engine = engine::Limits::default();
        Self {
            body_bytes: positive(Uhp::BODY_LIMIT),
            upload_bytes: positive(engine.upload_bytes),
            read_seconds: positive(30),
            connections: positive(50_000),
            running_tasks: positive(engine.running_tasks),
            tasks_per_principal: positive(engine.tasks_per_principal),
            task_seconds: whole_seconds(engine.task_timeout),
            output_bytes: positive(engine.output_bytes),
            workspace_bytes: positive(engine.workspace_bytes),
            workspace_files: positive(engine.workspace_files),
            cancel_seconds: whole_seconds(engine.cancel_grace),
            session_idle_seconds: whole_seconds(engine.session_idle),
            question_seconds: whole_seconds(engine.question_lifetime),
            lease_seconds: whole_seconds(engine.lease),
        }
    }
}

impl Limits {
    pub(crate) fn of_engine(&self) -> engine::Limits {
        engine::Limits {
            upload_bytes: self.upload_bytes.get(),
            running_tasks: self.running_tasks.get(),
            tasks_per_principal: self.tasks_per_principal.get(),
            task_timeout: seconds(self.task_seconds),
            output_bytes: self.output_bytes.get(),
            workspace_bytes: self.workspace_bytes.get(),
            workspace_files: self.workspace_files.get(),
            cancel_grace: seconds(self.cancel_seconds),
            session_idle: seconds(self.session_idle_seconds),
            question_lifetime: seconds(self.question_seconds),
            lease: seconds(self.lease_seconds),
        }
    }
}

pub(super) fn whole_seconds(time: Duration) -> NonZeroU32 {
    positive(time.as_secs() as u32)
}

pub(super) fn positive<T, N: TryFrom<T, Error: std::fmt::Debug>>(default: T) -> N {
    default.try_into().expect("no default is zero")
}
