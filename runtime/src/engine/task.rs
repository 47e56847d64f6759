//! What the engine keeps of a task.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::File;
use crate::{
    auth::Principal,
    driver::{Event, Failure, FailureKind, Outcome, Progress, Question, SessionId, TaskId, Usage},
};

/// One unit of work, as of one commit.
#[derive(Clone, Debug)]
pub struct Task {
    /// Its id.
    pub id: TaskId,
    /// Its owner.
    pub principal: Principal,
    /// Its session. That of a function's task holds nothing else and is not listed.
    pub session: SessionId,
    /// Its place in the session, from 1.
    pub turn: u32,
    /// The id of its harness.
    pub harness: String,
    /// How far it has come.
    pub status: Status,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// When its turn began.
    pub started_at: Option<Timestamp>,
    /// When its log last grew.
    pub updated_at: Timestamp,
    /// The length of its log.
    pub entries: u64,
    /// The last report of progress, and when it was made.
    pub progress: Option<(Timestamp, Progress)>,
    /// What was asked, apart from the input.
    pub request: Request,
    /// How it ended; present exactly when the status is final.
    pub ending: Option<Ending>,
    /// A set of the flags in [`hidden`].
    pub(super) hidden: u32,
}

/// The reasons why a task is not listed.
pub(super) mod hidden {
    pub const IMPORTED: u32 = 1;
    pub const UNSTORED: u32 = 2;
    pub const DELETED: u32 = 4;
    pub const RETIRED: u32 = 8;
    /// Its input, log and output are gone.
    pub const ERASED: u32 = 16;
}

impl Task {
    /// The text of a finished task's answer. A blank line parts what other output came between.
    pub fn text(&self) -> String {
        let output = self.ending.iter().flat_map(|ending| &ending.output);
        let mut text = String::new();
        let mut parted = false;
        for event in output {
            match event {
                Event::Text(more) => {
                    if std::mem::take(&mut parted) && !text.is_empty() {
                        text.push_str("\n\n");
                    }
                    text.push_str(more);
                }
                Event::Notice(_) => {}
                _ => parted = true,
            }
        }
        text
    }

    /// Whether `principal` may name it in a further task.
    pub(super) fn belongs_to(&self, principal: &Principal) -> bool {
        self.principal == *principal && self.hidden & (hidden::DELETED | hidden::RETIRED) == 0
    }

    /// Whether `principal` may read it.
    pub(super) fn is_shown_to(&self, principal: &Principal) -> bool {
        self.belongs_to(principal) && (self.request.stored || self.ending.is_none())
    }

    pub(super) fn question(&self) -> Option<&Question> {
        match &self.ending.as_ref()?.verdict {
            Ok(Outcome::InputRequired(question)) => Some(question),
            _ => None,
        }
    }
}

/// How far a task has come. The last four are final, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It waits for a node with room.
    Pending,
    /// Its turn has begun.
    Running,
    /// The work is done.
    Completed,
    /// The work failed or was interrupted.
    Failed,
    /// The work stopped at a budget, or on a question.
    Incomplete,
    /// The work was stopped on request.
    Cancelled,
}

impl Status {
    /// In the order of their stored numbers.
    pub(super) const ALL: [Self; 6] = [
        Self::Pending,
        Self::Running,
        Self::Completed,
        Self::Failed,
        Self::Incomplete,
        Self::Cancelled,
    ];

    /// Whether the task has ended.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }

    /// Its name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
            Self::Cancelled => "cancelled",
        }
    }

    pub(super) fn after(verdict: &Result<Outcome, Failure>) -> Self {
        match verdict {
            Ok(Outcome::Completed | Outcome::Returned(_)) => Self::Completed,
            Ok(Outcome::Incomplete(_) | Outcome::InputRequired(_)) => Self::Incomplete,
            Ok(Outcome::Cancelled) => Self::Cancelled,
            Err(_) => Self::Failed,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What a task asks for. It is small, and comes with every read of the task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// The model to run, if the task, the harness or the driver names one.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The model that the task named, if the harness does not offer it.
    #[serde(skip_serializing_if = "is_default")]
    pub requested_model: Option<String>,
    /// The task that it named as coming before it.
    #[serde(skip_serializing_if = "is_default")]
    pub previous: Option<TaskId>,
    /// Whether it began a new session from `previous`.
    #[serde(skip_serializing_if = "is_default")]
    pub branched: bool,
    /// The task whose question it passed over.
    #[serde(skip_serializing_if = "is_default")]
    pub voided: Option<TaskId>,
    /// Whether it can be read once it has ended.
    pub stored: bool,
    /// Whether it is a turn that took place elsewhere.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Its budget of tool-call rounds.
    #[serde(skip_serializing_if = "is_default")]
    pub max_steps: Option<u32>,
    /// Its budget of tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub max_output_tokens: Option<u64>,
    /// Its budget of time, if it or its harness names one.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    /// What faces and hooks keep with it.
    #[serde(skip_serializing_if = "is_default")]
    pub meta: Map<String, Value>,
}

/// What a task works on. It may be large, and is read only on demand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    /// The person's words. An answer is among them unless it is secret.
    pub prompt: String,
    /// The input as the face received it.
    #[serde(skip_serializing_if = "is_default")]
    pub original: Value,
    /// The input of a function.
    #[serde(skip_serializing_if = "is_default")]
    pub json: Value,
    /// Guidance for this task alone.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) files: Vec<Attached>,
    /// The engine's words before the person's: what was asked, or what was cut off.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) preface: String,
    /// The question answered, and the answer unless it is secret.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) answer: Option<(Question, String)>,
}

impl Input {
    /// What the agent is told.
    pub(super) fn message(&self) -> String {
        let gap = match self.preface.is_empty() || self.prompt.is_empty() {
            true => "",
            false => "\n\n",
        };
        [&self.preface, gap, &self.prompt].concat()
    }
}

/// A file that goes into the workspace when the turn begins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Attached {
    pub name: String,
    pub media_type: String,
    /// The key of its bytes.
    pub blob: String,
}

/// How a task ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// What came of it.
    pub verdict: Result<Outcome, Failure>,
    /// Its text, reasoning, tool use and notices, with adjacent deltas joined.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Vec<Event>,
    /// The tokens used, if the driver counted them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    /// The model that ran, if the driver named it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The first thousand files that the turn made or changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub artifacts: Vec<File>,
    /// What is saved of the session's folders.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workspace: Remains,
    /// How many entries of its log are text or chunks.
    pub chunks: u64,
    /// The SHA-256 of their bytes, in hexadecimal.
    pub checksum: String,
}

impl Ending {
    /// An ending that has yet to be given the log's totals.
    pub(super) fn new(verdict: Result<Outcome, Failure>) -> Self {
        Self {
            verdict,
            output: Vec::new(),
            usage: None,
            model: None,
            artifacts: Vec::new(),
            workspace: Remains::Kept,
            chunks: 0,
            checksum: String::new(),
        }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        let failure = self.verdict.as_ref().err();
        failure.is_some_and(|failure| failure.kind == FailureKind::Interrupted)
    }
}

/// What is saved of a session's folders after a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remains {
    /// They are as the turn left them.
    #[default]
    Kept,
    /// They are as an earlier turn left them.
    Checkpoint,
    /// Nothing: no turn has saved them.
    Lost,
}
