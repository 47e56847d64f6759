//! What the engine asks of a harness: the [`Driver`] trait and the types around it.
//!
//! A driver runs one turn at a time per session. It reads a [`Context`], reports what happens to a
//! [`Sink`], and returns an [`Outcome`]. Storage, budgets, streaming and retries are the engine's.

mod context;
mod event;
mod ids;
mod outcome;
mod question;
mod redact;
mod rehearsal;
mod sink;

pub use async_trait::async_trait;
pub use context::{
    Context, Exchange, History, InputFile, McpServer, McpTransport, Mount, Skill, Tool, Workspace,
};
pub use event::{Chunk, ChunkKind, Event, Progress, ToolCall, ToolResult, Usage};
pub use ids::{FileId, MalformedId, SessionId, TaskId};
pub use outcome::{Failure, FailureKind, Outcome, Shortfall};
pub use question::{Answer, Choice, Question, QuestionKind};
pub use rehearsal::{Rehearsal, Transcript};
pub use sink::Sink;
pub(crate) use sink::{Budget, Taken};
/// Tells a driver to stop: `cancel.cancelled().await`.
pub use tokio_util::sync::CancellationToken as Cancel;

use crate::auth::Principal;

/// Runs the turns of one kind of harness.
#[async_trait]
pub trait Driver: Send + Sync + 'static {
    /// The machine name of what is driven, such as `opencode`.
    fn base(&self) -> &str;

    /// The name that people see.
    fn base_label(&self) -> &str {
        self.base()
    }

    /// The models that a task may name, the default first. Empty means any.
    fn models(&self) -> Vec<Model> {
        Vec::new()
    }

    /// What the driver needs and can deliver.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Whether `principal` may run tasks here.
    fn serves(&self, _principal: &Principal) -> bool {
        true
    }

    /// Runs one turn.
    ///
    /// Once `cancel` fires the driver should return soon; after a grace period the future is
    /// dropped. The engine knows why it cancelled, and then ignores the returned value.
    /// A panic fails the turn and nothing else.
    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure>;

    /// Releases what an idle, moved or deleted session holds. A later turn may follow.
    ///
    /// Called only for drivers that ask for a [`Capabilities::workspace`] or are
    /// [`Capabilities::resident`], and never during one of the session's turns.
    async fn close_session(&self, _session: SessionId) {}

    /// Stops what a turn that was cut short may have left at work in `workspace`, such as an agent
    /// that outlives a killed server.
    ///
    /// Called on the turn's own node once that runs again, perhaps more than once, and never during
    /// one of the session's turns.
    async fn stop_stray_turn(&self, _workspace: &Workspace) {}

    /// Releases everything, once no harness and no turn uses the driver.
    async fn close(&self) {}
}

/// What a driver needs and can deliver. The default is a driver of plain text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// It works in a folder, which is saved after each turn.
    pub workspace: bool,
    /// It holds something between the turns of a session, for `close_session` to release.
    pub resident: bool,
    /// It is a function of [`Context::json`]: its tasks belong to no conversation.
    pub function: bool,
    /// It delivers [`Context::mcp_servers`] and [`Context::tools`].
    pub tools: bool,
    /// It delivers [`Context::skills`].
    pub skills: bool,
    /// It delivers [`Context::mounts`], read-only.
    pub mounts: bool,
    /// It keeps to [`Context::max_output_tokens`].
    pub token_limit: bool,
}

/// A model that a driver can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    /// What a task names.
    pub id: String,
    /// What people see.
    pub label: String,
}

impl Model {
    /// A model whose label is its id.
    pub fn new(id: impl Into<String>) -> Self {
        let id = id.into();
        Self { label: id.clone(), id }
    }
}
