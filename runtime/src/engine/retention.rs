//! Deleting what is older than a retention period.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use uuid::Uuid;

use super::{Engine, EngineError, deletion, files};
use crate::{
    driver::{FileId, SessionId, TaskId},
    store::{Row, StoreError, Write, sql},
};

const BATCH: usize = 128;

/// The moment `age` ago, and the least id made since.
fn horizon(age: Duration) -> (Timestamp, Uuid) {
    let time = Timestamp::now().checked_sub(age).unwrap_or_default();
    let millis = u128::try_from(time.as_millisecond()).unwrap_or(0);
    (time, Uuid::from_u128(millis << 80))
}

impl Engine {
    /// Deletes the sessions that have been idle for `age`, and the uploads and functions' tasks
    /// that old. Returns how many sessions and such tasks it deleted.
    ///
    /// # Errors
    /// If the store is away. What was deleted by then stays deleted.
    pub async fn prune(&self, age: Duration) -> Result<u64, EngineError> {
        let (time, newest) = horizon(age);
        let (mut after, mut deleted) = (TaskId(Uuid::nil()), 0);
        loop {
            let idle = sql("SELECT t.id, t.principal, t.session_id, s.id
                FROM tasks AS t LEFT JOIN sessions AS s ON s.id = t.session_id
                WHERE t.id > $1 AND t.id < $2 AND t.status >= 2 AND t.updated_at < $3
                    AND (s.id IS NULL OR (s.last_task = t.id AND s.hidden = 0))
                ORDER BY t.id LIMIT $4");
            let idle = idle.bind(after).bind(TaskId(newest)).bind(time).bind(BATCH);
            let rows = self.store().all(idle).await?;
            let Some(last) = rows.last() else { break };
            after = last.get(0)?;
            for expired in join_all(rows.iter().map(|row| self.expire(row))).await {
                deleted += u64::from(expired?);
            }
            self.purge_due().await?;
        }
        loop {
            let old = sql("SELECT id FROM uploads WHERE id < $1 ORDER BY id LIMIT $2");
            let rows = self.store().all(old.bind(FileId(newest)).bind(BATCH)).await?;
            let Some(last) = rows.last() else { break };
            for row in &rows {
                self.blobs().delete(&files::upload_key(row.get(0)?)).await?;
            }
            let gone = sql("DELETE FROM uploads WHERE id <= $1").bind(last.get::<FileId>(0)?);
            self.store().execute(gone).await?;
        }
        Ok(deleted)
    }

    /// Deletes an idle session, unless it has just been continued.
    async fn expire(&self, row: &Row) -> Result<bool, StoreError> {
        let mut write = Write::new();
        if let Some(session) = row.get::<Option<SessionId>>(3)? {
            let idle = sql("UPDATE sessions SET title = '' WHERE id = $1 AND last_task = $2");
            write.push(idle.bind(session).bind(row.get::<TaskId>(0)?).required());
        }
        deletion::delete_session(&mut write, &row.get(1)?, row.get(2)?, Duration::ZERO);
        match self.store().commit(write).await {
            Err(StoreError::Conflict) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Whether a task of this id, if it ever existed, may have been deleted for its age.
    pub(super) fn is_past_retention(&self, id: TaskId) -> bool {
        let retention = self.0.options.retention;
        id.0.get_version_num() == 7 && retention.is_some_and(|age| id.0 < horizon(age).1)
    }
}
