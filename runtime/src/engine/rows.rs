//! A task's row: how it is written, read and counted.

use bytes::Bytes;
use jiff::Timestamp;

use super::{Engine, Input, Status, Task};
use crate::{
    auth::Principal,
    driver::TaskId,
    store::{Fence, FromSql, Json, Row, StoreError, ToSql, Value, Write, row, sql},
};

/// The columns that [`task`] reads. Others may follow them, from index [`WIDTH`] on.
macro_rules! columns {
    () => {
        "id, principal, session_id, turn, harness, status, hidden, created_at, started_at,
        updated_at, entries, progress, request, ending"
    };
}
pub(super) use columns;
pub(super) const WIDTH: usize = 14;

/// A task's input, wherever it is kept. Null once erased.
macro_rules! input_column {
    () => {
        "COALESCE(input, (SELECT inputs.input FROM inputs WHERE task_id = tasks.id))"
    };
}
pub(super) use input_column;

/// The most bytes of input, or of log, that are kept in the task's own row.
pub(super) const INLINE: usize = 2048;

pub(super) fn task(row: &Row) -> Result<Task, StoreError> {
    Ok(Task {
        id: row.get(0)?,
        principal: row.get(1)?,
        session: row.get(2)?,
        turn: row.get(3)?,
        harness: row.get(4)?,
        status: row.get(5)?,
        hidden: row.get(6)?,
        created_at: row.get(7)?,
        started_at: row.get(8)?,
        updated_at: row.get(9)?,
        entries: row.get(10)?,
        progress: optional_json(row, 11)?,
        request: row.get::<Json<_>>(12)?.0,
        ending: optional_json(row, 13)?,
    })
}

pub(super) fn optional_json<T: serde::de::DeserializeOwned>(
    row: &Row,
    index: usize,
) -> Result<Option<T>, StoreError> {
    Ok(row.get::<Option<Json<T>>>(index)?.map(|json| json.0))
}

/// Adds a new task to `write`. Without a fence it waits in the queue, unless it has ended.
pub(super) fn insert(
    write: &mut Write,
    task: &Task,
    input: &Input,
    fence: Option<Fence>,
    tail: Option<Bytes>,
) {
    let mut input = Json(input).to_sql();
    if input.size() > INLINE {
        let apart = row("INSERT INTO inputs (task_id, input) VALUES {rows}").bind(task.id);
        write.push(apart.bind(std::mem::replace(&mut input, String::NULL)));
    }
    let insert =
        row(concat!("INSERT INTO tasks (", columns!(), ", fence, input, tail) VALUES {rows}"));
    write.push(
        insert
            .bind(task.id)
            .bind(&task.principal)
            .bind(task.session)
            .bind(task.turn)
            .bind(&task.harness)
            .bind(task.status)
            .bind(task.hidden)
            .bind(task.created_at)
            .bind(task.started_at)
            .bind(task.updated_at)
            .bind(task.entries)
            .bind(task.progress.as_ref().map(Json))
            .bind(Json(&task.request))
            .bind(task.ending.as_ref().map(Json))
            .bind(fence.unwrap_or(Fence::NONE))
            .bind(input)
            .bind(tail)
            .parent(),
    );
}

/// The counter of a principal's unfinished tasks. Whoever changes a total also locks this one.
pub(super) fn open_counter(principal: &Principal) -> String {
    format!("open/{principal}")
}

/// The counter of a principal's listed tasks that have this final status.
pub(super) fn total_counter(principal: &Principal, status: Status) -> String {
    format!("{}/{principal}", status.as_str())
}

/// The topic on which each change to a task is hinted.
pub(super) fn topic(task: TaskId) -> String {
    task.to_string()
}

/// The time as it is stored, so that a task in memory equals the one read back.
pub(super) fn now() -> Timestamp {
    stored_time(Timestamp::now())
}

pub(super) fn stored_time(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

impl Engine {
    /// Reads a task, whoever owns it and whether or not it is hidden.
    pub(super) async fn load(&self, id: TaskId) -> Result<Option<Task>, StoreError> {
        let query = sql(concat!("SELECT ", columns!(), " FROM tasks WHERE id = $1"));
        let row = self.store().optional(query.bind(id)).await?;
        row.as_ref().map(task).transpose()
    }

    /// Reads a task as [`Engine::load`] does, and its input, which is empty once erased.
    pub(super) async fn load_with_input(
        &self,
        id: TaskId,
    ) -> Result<Option<(Task, Input)>, StoreError> {
        let query =
            sql(concat!("SELECT ", columns!(), ", ", input_column!(), " FROM tasks WHERE id = $1"));
        let row = self.store().optional(query.bind(id)).await?;
        row.as_ref().map(task_with_input).transpose()
    }
}

pub(super) fn task_with_input(row: &Row) -> Result<(Task, Input), StoreError> {
    Ok((task(row)?, optional_json(row, WIDTH)?.unwrap_or_default()))
}

impl ToSql for Status {
    const NULL: Value = i64::NULL;

    fn to_sql(self) -> Value {
        (self as i64).to_sql()
    }
}

impl FromSql for Status {
    fn from_sql(value: &Value) -> Option<Self> {
        Self::ALL.get(usize::from_sql(value)?).copied()
    }
}
