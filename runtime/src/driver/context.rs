//! What a driver is given for a turn.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Answer, Failure, SessionId, TaskId};
use crate::auth::Principal;

/// Everything that a turn needs. It can hold secrets, so it cannot be printed.
#[non_exhaustive]
pub struct Context {
    /// The task being run.
    pub task: TaskId,
    /// Its session.
    pub session: SessionId,
    /// Its place in the session, from 1. Imported turns count.
    pub turn: u32,
    /// Who asked.
    pub principal: Principal,
    /// The work. For an answer or a resume it says, in words, what was asked or cut off.
    pub prompt: String,
    /// The input of a function; null for a conversation.
    pub json: Value,
    /// The task's files, already in the workspace.
    pub files: Vec<InputFile>,
    /// The reply that this turn brings, for a driver that applies it itself.
    pub answer: Option<Answer>,
    /// The model to run, if the task, the harness or the driver names one.
    pub model: Option<String>,
    /// Guidance: the harness's, then the task's, then what hooks add.
    pub instructions: Vec<String>,
    /// The most tokens to generate.
    pub max_output_tokens: Option<u64>,
    /// What the face that took the task keeps with it.
    pub meta: Map<String, Value>,
    /// The session's folders: present if the driver asks for them or the session has files.
    pub workspace: Option<Workspace>,
    /// What the driver last gave to [`Sink::save_state`](super::Sink::save_state) in this session.
    pub state: Option<Value>,
    /// The earlier turns, for an agent that does not remember them.
    pub history: History,
    /// MCP servers that the agent should connect to.
    pub mcp_servers: Vec<McpServer>,
    /// The server's own tools for this turn.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Names of tools that the agent must not use.
    pub disabled_tools: Vec<String>,
    /// Skills that the agent should know.
    pub skills: Vec<Skill>,
    /// Folders that the agent sees besides its own.
    pub mounts: Vec<Mount>,
    /// Variables for the agent's commands; a secret answer is among them.
    pub env: BTreeMap<String, String>,
    /// Folders to put first in `PATH`, as the agent sees them.
    pub path: Vec<PathBuf>,
}

/// The folders of a session. Both follow it across restarts and nodes.
///
/// Folders named `node_modules`, `.venv`, `venv`, `__pycache__` or `.cache` stay on their node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// The working directory. Files made here become artifacts.
    pub work: PathBuf,
    /// For the agent's home and records: never listed, and left out of branches.
    pub state: PathBuf,
}

/// A file that came with the task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile {
    /// Its name in [`Workspace::work`].
    pub name: String,
    /// Its media type.
    pub media_type: String,
}

/// An earlier turn, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// What the person said.
    pub user: String,
    /// What the agent answered.
    pub assistant: String,
}

type Load = dyn Fn() -> BoxFuture<'static, Result<Vec<Exchange>, Failure>> + Send + Sync;

/// The earlier turns of a session, read only on demand.
#[derive(Clone)]
pub struct History(pub(crate) Arc<Load>);

impl History {
    /// Reads the turns, oldest first.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub async fn load(&self) -> Result<Vec<Exchange>, Failure> {
        (self.0)().await
    }
}

/// A tool that the server itself provides, bound to one turn.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the agent calls it.
    fn name(&self) -> &str;

    /// What the agent is told about it.
    fn description(&self) -> &str;

    /// The JSON Schema of its arguments.
    fn input_schema(&self) -> Map<String, Value>;

    /// Runs it. Both the answer and the error are text for the agent.
    async fn call(&self, arguments: Map<String, Value>) -> Result<String, String>;
}

/// An MCP server for the agent.
#[derive(Clone, PartialEq, Eq)]
pub struct McpServer {
    /// Its name, unique in the turn.
    pub name: String,
    /// How to reach it.
    pub transport: McpTransport,
}

/// How an MCP server is reached.
#[derive(Clone, PartialEq, Eq)]
pub enum McpTransport {
    /// Streamable HTTP.
    Http {
        /// The endpoint.
        url: String,
        /// Headers for every request.
        headers: BTreeMap<String, String>,
    },
    /// HTTP with server-sent events.
    Sse {
        /// The endpoint.
        url: String,
        /// Headers for every request.
        headers: BTreeMap<String, String>,
    },
    /// A command, which must run only inside a sandbox.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Its variables.
        env: BTreeMap<String, String>,
        /// Its working directory, as the agent sees it.
        cwd: Option<PathBuf>,
    },
}

/// A folder of instructions with a `SKILL.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    /// Its name.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The folder on this machine.
    pub folder: PathBuf,
}

/// A folder of this machine that the agent sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// The folder on this machine.
    pub source: PathBuf,
    /// Where the agent sees it.
    pub target: PathBuf,
    /// Whether it may be changed. If not, even root cannot change it.
    pub writable: bool,
}
