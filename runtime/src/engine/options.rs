//! How an engine is set up.

use std::{path::PathBuf, time::Duration};

/// Where an engine keeps its data, and within what limits it works.
#[derive(Clone)]
pub struct Options {
    /// This node's own folder: workspaces, and by default the database and the blobs.
    pub data_dir: PathBuf,
    /// A `postgres://` URL, in place of SQLite.
    pub database_url: Option<String>,
    /// `s3://bucket/prefix` or `file:///path`, in place of a folder in `data_dir`.
    pub blob_url: Option<String>,
    /// What the engine refuses, and how long it waits.
    pub limits: Limits,
    /// Deletes uploads this old, and sessions idle for this long.
    pub retention: Option<Duration>,
}

impl Options {
    /// Everything in `data_dir`, kept for ever, within the default limits.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            database_url: None,
            blob_url: None,
            limits: Limits::default(),
            retention: None,
        }
    }
}

/// What an engine refuses, and how long it waits.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The largest file that a caller may send.
    pub upload_bytes: u64,
    /// Turns running at once on this node. Further tasks are queued.
    pub running_tasks: usize,
    /// Unfinished tasks of one principal, over all nodes. Further ones are refused.
    pub tasks_per_principal: u32,
    /// The longest that a turn may run.
    pub task_timeout: Duration,
    /// The most text, reasoning and tool use of one turn. Chunks do not count.
    pub output_bytes: usize,
    /// The most bytes saved from one session's folders.
    pub workspace_bytes: u64,
    /// The most files and folders saved from them.
    pub workspace_files: usize,
    /// How long a cancelled driver gets to return by itself.
    pub cancel_grace: Duration,
    /// How long a session may be idle before its driver is told to release it.
    pub session_idle: Duration,
    /// How long a question waits for its answer.
    pub question_lifetime: Duration,
    /// How long a node may be silent before others end its turns. Give all nodes the same.
    pub lease: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            upload_bytes: 512 << 20,
            running_tasks: 10_000,
            tasks_per_principal: 20_000,
            task_timeout: Duration::from_hours(1),
            output_bytes: 32 << 20,
            workspace_bytes: 4 << 30,
            workspace_files: 200_000,
            cancel_grace: Duration::from_secs(5),
            session_idle: Duration::from_mins(10),
            question_lifetime: Duration::from_hours(7 * 24),
            lease: Duration::from_secs(20),
        }
    }
}
