//! Deleting and retiring. One commit hides the data and promises a purge, which then removes it.

use std::time::Duration;

use futures_util::{StreamExt, future::join_all, stream};

use super::{Ending, Engine, EngineError, Status, Task, cancel, rows, task::hidden, workspace};
use crate::{
    auth::Principal,
    driver::{Outcome, SessionId, TaskId},
    store::{Json, Row, Statement, StoreError, Write, row, sql},
};

/// The topic on which a purged session's id is hinted, for nodes that have a copy of its folders.
pub(super) const PURGED: &str = "purged";

/// How long the content of a task that is not to be stored outlives it, for readers that lag.
const UNSTORED_LIFE: Duration = Duration::from_mins(1);
/// How long a purge that was begun is left to its node.
const PURGE_TIME: Duration = Duration::from_secs(10);
/// How long a blob outlives its last use, for a backup that is under way.
const BLOB_LIFE: Duration = Duration::from_hours(1);
const BATCH: usize = 256;

/// The kinds of purge.
const TASK: i64 = 0;
const SESSION: i64 = 1;
const BLOB: i64 = 2;

/// Which tasks a change is about.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Task(TaskId),
    Session(SessionId),
    Harness(&'a Principal, &'a str),
}

impl Scope<'_> {
    /// `text` with the scope's condition in place of `{tasks}` or `{sessions}`.
    fn sql(self, text: &str) -> Statement {
        const OF_HARNESS: &str = "principal = $1 AND harness = $2";
        let spelled = |tasks: &str, sessions| {
            sql(text.replace("{tasks}", tasks).replace("{sessions}", sessions))
        };
        match self {
            Self::Task(id) => spelled("id = $1", "").bind(id),
            Self::Session(id) => spelled("session_id = $1", "id = $1").bind(id),
            Self::Harness(principal, harness) => {
                let tasks = format!("session_id IN (SELECT id FROM sessions WHERE {OF_HARNESS})");
                spelled(&tasks, OF_HARNESS).bind(principal).bind(harness)
            }
        }
    }

    /// Gives the scope's tasks and sessions the flags `hidden`, a SQL expression.
    fn mark(self, write: &mut Write, principal: &Principal, hidden: &str) {
        if !matches!(self, Self::Task(_)) {
            let sessions = format!("UPDATE sessions SET hidden = {hidden} WHERE {{sessions}}");
            write.push(self.sql(&sessions));
        }
        write.push(self.sql(&format!("UPDATE tasks SET hidden = {hidden} WHERE {{tasks}}")));
        self.recount(write, principal);
    }

    /// Makes the totals count exactly those ended tasks of the scope that are listed.
    fn recount(self, write: &mut Write, principal: &Principal) {
        const LISTED: &str = "CASE WHEN hidden = 0 THEN 1 ELSE 0 END";
        write.count(rows::open_counter(principal), 0, None);
        let name = match self {
            Self::Harness(..) => "$3",
            _ => "$2",
        };
        for status in Status::ALL.into_iter().filter(|status| status.is_final()) {
            let counter = rows::total_counter(principal, status);
            write.count(counter.clone(), 0, None);
            let adjust = self.sql(&format!(
                "UPDATE counters SET total = total + (
                    SELECT CAST(COALESCE(sum({LISTED} - counted), 0) AS BIGINT) FROM tasks
                    WHERE {{tasks}} AND status = {})
                WHERE name = {name}",
                status as u8
            ));
            write.push(adjust.bind(counter));
        }
        write.push(self.sql(&format!(
            "UPDATE tasks SET counted = {LISTED}
            WHERE {{tasks}} AND status >= 2 AND counted <> {LISTED}"
        )));
    }

    fn delete(self, write: &mut Write, principal: &Principal) {
        self.mark(write, principal, &format!("hidden | {}", hidden::DELETED));
    }

    /// Stops the tasks that slipped in while the others were being cancelled.
    fn cancel(self, write: &mut Write) {
        write.push(self.sql("UPDATE tasks SET cancel = 1 WHERE {tasks} AND ending IS NULL"));
        write.hint(cancel::TOPIC, "");
    }
}

fn promise(id: String, principal: &Principal, kind: i64, after: Duration) -> Statement {
    let insert = row("INSERT INTO purges (id, principal, kind, due_at) VALUES {rows}
        ON CONFLICT DO NOTHING");
    let insert = insert.bind(id).bind(principal).bind(kind);
    insert.bind(rows::now() + after)
}

/// Has the content of a task that is not to be stored erased soon.
pub(super) fn erase_later(write: &mut Write, task: &Task) {
    let id = task.id.to_string();
    write.push(promise(id, &task.principal, TASK, UNSTORED_LIFE));
}

/// Has a blob deleted that nothing names once `write` is committed.
pub(super) fn discard_blob(write: &mut Write, owner: &Principal, key: String) {
    write.push(promise(key, owner, BLOB, BLOB_LIFE));
}

/// Adds the deletion of a session to `write`. Its purge is due after `delay`.
pub(super) fn delete_session(write: &mut Write, owner: &Principal, id: SessionId, delay: Duration) {
    Scope::Session(id).delete(write, owner);
    write.push(promise(id.to_string(), owner, SESSION, delay));
}

impl Engine {
    /// Deletes a task's input, log and output. One that is running goes on, unseen.
    ///
    /// # Errors
    /// As for [`Engine::task`].
    pub async fn delete_task(&self, principal: &Principal, id: TaskId) -> Result<(), EngineError> {
        let task = self.task(principal, id).await?;
        let mut write = Write::new();
        Scope::Task(id).delete(&mut write, principal);
        write.push(promise(id.to_string(), principal, TASK, PURGE_TIME));
        if task.turn == 1 {
            write.push(sql("UPDATE sessions SET title = '' WHERE id = $1").bind(task.session));
        }
        self.store().commit(write).await?;
        // The promise stands if this fails.
        self.purge_task(id).await.ok();
        Ok(())
    }

    /// Cancels what runs in a session, and deletes its turns and files.
    ///
    /// # Errors
    /// As for [`Engine::session`].
    pub async fn delete_session(
        &self,
        principal: &Principal,
        id: SessionId,
    ) -> Result<(), EngineError> {
        self.cancel_session(principal, id).await?;
        let mut write = Write::new();
        delete_session(&mut write, principal, id, PURGE_TIME);
        Scope::Session(id).cancel(&mut write);
        self.store().commit(write).await?;
        // The promise stands if this fails.
        self.purge_session(principal, id).await.ok();
        Ok(())
    }

    /// Cancels a principal's tasks on a harness, and hides its sessions there until they are
    /// restored or deleted. Commits `write` along with that, and returns its rows.
    ///
    /// # Errors
    /// As for [`Store::commit`](crate::store::Store::commit).
    pub async fn retire_sessions(
        &self,
        principal: &Principal,
        harness: &str,
        mut write: Write,
    ) -> Result<Vec<Row>, EngineError> {
        let scope = Scope::Harness(principal, harness);
        let unfinished = scope.sql("SELECT id FROM tasks WHERE {tasks} AND ending IS NULL");
        let unfinished = self.store().all(unfinished).await?;
        let ids: Result<Vec<_>, _> = unfinished.iter().map(|row| row.get(0)).collect();
        for stopped in join_all(ids?.into_iter().map(|id| self.stop_unchecked(id))).await {
            stopped?;
        }
        let retired = format!("hidden | {}", hidden::RETIRED);
        scope.mark(&mut write, principal, &retired);
        scope.cancel(&mut write);
        Ok(self.store().commit(write).await?)
    }

    /// Undoes [`Engine::retire_sessions`], along with `write`.
    ///
    /// # Errors
    /// As for [`Store::commit`](crate::store::Store::commit).
    pub async fn restore_sessions(
        &self,
        principal: &Principal,
        harness: &str,
        mut write: Write,
    ) -> Result<Vec<Row>, EngineError> {
        let restored = format!("hidden & ~{}", hidden::RETIRED);
        Scope::Harness(principal, harness).mark(&mut write, principal, &restored);
        Ok(self.store().commit(write).await?)
    }

    /// Deletes all of a principal's sessions on a harness, along with `write`.
    ///
    /// # Errors
    /// As for [`Store::commit`](crate::store::Store::commit).
    pub async fn delete_sessions(
        &self,
        principal: &Principal,
        harness: &str,
        mut write: Write,
    ) -> Result<Vec<Row>, EngineError> {
        let scope = Scope::Harness(principal, harness);
        scope.delete(&mut write, principal);
        scope.cancel(&mut write);
        write.push(scope.sql(
            "INSERT INTO purges (id, principal, kind, due_at)
            SELECT id, principal, 1, 0 FROM sessions WHERE {sessions} ON CONFLICT DO NOTHING",
        ));
        Ok(self.store().commit(write).await?)
    }

    /// Carries out the purges that are due. One that fails or must wait comes up again.
    pub(super) async fn purge_due(&self) -> Result<(), StoreError> {
        loop {
            let any = sql("SELECT 1 FROM purges WHERE due_at <= $1 LIMIT 1").bind(rows::now());
            if self.store().optional(any).await?.is_none() {
                return Ok(());
            }
            let claim = sql("WITH due AS MATERIALIZED (
                    SELECT id FROM purges WHERE due_at <= $1 ORDER BY due_at LIMIT $3 {skip_locked})
                UPDATE purges SET due_at = $2 WHERE id IN (SELECT id FROM due)
                RETURNING id, principal, kind");
            let claim = claim.bind(rows::now()).bind(rows::now() + PURGE_TIME);
            let claimed = self.store().execute(claim.bind(BATCH)).await?;
            let last = claimed.len() < BATCH;
            let purges = stream::iter(claimed).for_each_concurrent(32, |row| async move {
                if let Err(error) = self.purge(&row).await {
                    tracing::warn!(%error, "cannot purge deleted data yet");
                }
            });
            purges.await;
            if last {
                return Ok(());
            }
        }
    }

    async fn purge(&self, row: &Row) -> Result<(), EngineError> {
        match row.get(2)? {
            TASK => self.purge_task(row.get(0)?).await,
            SESSION => self.purge_session(&row.get(1)?, row.get(0)?).await,
            _ => {
                let key: String = row.get(0)?;
                self.blobs().delete(&key).await?;
                let done = sql("DELETE FROM purges WHERE id = $1").bind(key);
                Ok(self.store().execute(done).await.map(drop)?)
            }
        }
    }

    /// Leaves of an ended task only what its session needs to go on.
    async fn purge_task(&self, id: TaskId) -> Result<(), EngineError> {
        let (scope, mut write) = (Scope::Task(id), Write::new());
        if let Some((mut task, input)) = self.load_with_input(id).await? {
            let Some(ending) = task.ending else {
                return Ok(());
            };
            let deleted = task.hidden & hidden::DELETED != 0;
            let mut left = Ending::new(Ok(Outcome::Completed));
            left.workspace = ending.workspace;
            if deleted {
                task.request.meta.clear();
            } else if !matches!(ending.verdict, Ok(Outcome::Returned(_))) {
                left.verdict = ending.verdict;
            }
            let own = workspace::blob_prefix(task.session);
            for file in input.files.iter().filter(|file| file.blob.starts_with(&own)) {
                self.blobs().delete(&file.blob).await?;
            }
            let erase = sql("UPDATE tasks SET hidden = hidden | $2, request = $3, ending = $4,
                progress = NULL, input = NULL, tail = NULL WHERE id = $1");
            let erase = erase.bind(id).bind(hidden::ERASED);
            write.push(erase.bind(Json(&task.request)).bind(Json(left)));
            write.push(scope.sql("DELETE FROM segments WHERE task_id = $1"));
            write.push(scope.sql("DELETE FROM inputs WHERE task_id = $1"));
            if deleted {
                scope.recount(&mut write, &task.principal);
            }
        }
        write.push(scope.sql("DELETE FROM purges WHERE id = $1"));
        self.store().commit(write).await?;
        Ok(())
    }

    async fn purge_session(&self, owner: &Principal, id: SessionId) -> Result<(), EngineError> {
        let (scope, mut write) = (Scope::Session(id), Write::new());
        let unfinished = scope.sql("SELECT id FROM tasks WHERE {tasks} AND ending IS NULL");
        if let Some(row) = self.store().optional(unfinished).await?
            && self.stop_unchecked(row.get(0)?).await?.ending.is_none()
        {
            return Ok(());
        }
        self.forget_session(id).await?;
        self.blobs().delete_prefix(&workspace::blob_prefix(id)).await?;
        scope.recount(&mut write, owner);
        for table in ["segments", "inputs", "idempotency"] {
            write.push(scope.sql(&format!(
                "DELETE FROM {table} WHERE task_id IN (SELECT id FROM tasks WHERE {{tasks}})"
            )));
        }
        write.push(scope.sql("DELETE FROM files WHERE session_id = $1"));
        write.push(scope.sql("DELETE FROM tasks WHERE session_id = $1"));
        write.push(scope.sql("DELETE FROM sessions WHERE id = $1"));
        write.push(scope.sql("DELETE FROM purges WHERE id = $1"));
        write.hint(PURGED, id.to_string());
        self.store().commit(write).await?;
        Ok(())
    }
}
