//! Reading sessions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Engine, EngineError, Input, Missing, Request, Status, Task,
    rows::{self, columns, input_column},
};
use crate::{
    auth::Principal,
    driver::{SessionId, TaskId},
    store::{Json, Row, StoreError, sql},
};

/// A conversation with one harness.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Session {
    /// Its id.
    pub id: SessionId,
    /// The id of its harness.
    pub harness: String,
    /// The start of its first prompt.
    pub title: String,
    /// When it began.
    pub created_at: Timestamp,
    /// Where it branched off, if it did.
    pub origin: Option<Origin>,
    /// Its last turn.
    pub last: LastTask,
}

/// The turn from which a session branched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Its task.
    pub task: TaskId,
    /// Its session.
    pub session: SessionId,
    /// Its place there, from 1.
    pub turn: u32,
}

/// A session's last task, without its output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LastTask {
    /// Its id.
    pub id: TaskId,
    /// Its place in the session, from 1.
    pub turn: u32,
    /// How far it has come.
    pub status: Status,
    /// When its log last grew.
    pub updated_at: Timestamp,
    /// What it asked for.
    pub request: Request,
}

/// Some of a principal's sessions.
#[derive(Debug)]
pub struct SessionPage {
    /// The sessions, those with the latest task first.
    pub sessions: Vec<Session>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<TaskId>,
}

/// A task of a session, with its input.
#[derive(Debug)]
pub struct Turn {
    /// The task.
    pub task: Task,
    /// Its input.
    pub input: Input,
}

/// The principal's visible sessions. A cross join keeps SQLite to this order of tables.
macro_rules! visible {
    () => {
        "SELECT s.id, s.harness, s.title, s.created_at, s.origin,
            t.id, t.turn, t.status, t.updated_at, t.request
        FROM sessions AS s CROSS JOIN tasks AS t
        WHERE t.id = s.last_task AND s.principal = $1 AND s.hidden = 0"
    };
}

fn session(row: &Row) -> Result<Session, StoreError> {
    Ok(Session {
        id: row.get(0)?,
        harness: row.get(1)?,
        title: row.get(2)?,
        created_at: row.get(3)?,
        origin: rows::optional_json(row, 4)?,
        last: LastTask {
            id: row.get(5)?,
            turn: row.get(6)?,
            status: row.get(7)?,
            updated_at: row.get(8)?,
            request: row.get::<Json<_>>(9)?.0,
        },
    })
}

impl Engine {
    /// Reads a session.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if `principal` has no such session.
    pub async fn session(
        &self,
        principal: &Principal,
        id: SessionId,
    ) -> Result<Session, EngineError> {
        let query = sql(concat!(visible!(), " AND s.id = $2"));
        let row = self.store().optional(query.bind(principal).bind(id)).await?;
        Ok(session(&row.ok_or(Missing::Session)?)?)
    }

    /// Lists sessions, of one harness or of all. Every page costs the same.
    ///
    /// # Errors
    /// If the store is away.
    pub async fn sessions(
        &self,
        principal: &Principal,
        harness: Option<&str>,
        cursor: Option<TaskId>,
        limit: u32,
    ) -> Result<SessionPage, EngineError> {
        let text = match harness {
            None => concat!(visible!(), " AND s.last_task < $2 ORDER BY s.last_task DESC LIMIT $3"),
            Some(_) => concat!(
                visible!(),
                " AND s.harness = $4 AND s.last_task < $2 ORDER BY s.last_task DESC LIMIT $3"
            ),
        };
        let before = cursor.unwrap_or(TaskId(uuid::Uuid::max()));
        let query = sql(text).bind(principal).bind(before);
        let query = query.bind(u64::from(limit) + 1);
        let query = harness.into_iter().fold(query, |query, id| query.bind(id));
        let rows = self.store().all(query).await?;
        let sessions = rows.iter().take(limit as usize).map(session);
        let sessions: Vec<_> = sessions.collect::<Result<_, _>>()?;
        let last = sessions.last().filter(|_| rows.len() > sessions.len());
        Ok(SessionPage { next: last.map(|session| session.last.id), sessions })
    }

    /// The turns of a session in order, without those deleted or not stored.
    ///
    /// # Errors
    /// As for [`Engine::session`].
    pub async fn turns(
        &self,
        principal: &Principal,
        id: SessionId,
    ) -> Result<Vec<Turn>, EngineError> {
        let last = self.session(principal, id).await?.last.turn;
        let mut turns = self.turns_until(id, last).await?;
        turns.retain(|turn| turn.task.is_shown_to(principal));
        Ok(turns)
    }

    /// The turns up to `last` whose content still exists.
    pub(super) async fn turns_until(
        &self,
        session: SessionId,
        last: u32,
    ) -> Result<Vec<Turn>, StoreError> {
        let query = sql(concat!(
            "SELECT ",
            columns!(),
            ", ",
            input_column!(),
            " FROM tasks WHERE session_id = $1 AND turn <= $2 AND hidden < $3 ORDER BY turn"
        ));
        let query = query.bind(session).bind(last).bind(super::task::hidden::DELETED);
        let rows = self.store().all(query).await?;
        let turns = rows.iter().map(rows::task_with_input);
        turns.map(|turn| turn.map(|(task, input)| Turn { task, input })).collect()
    }
}
