//! Deleting a harness, restoring it, and erasing it when its window closes (Harnesses §5.3).

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Harnesses;
use super::write::changeable;
use crate::auth::Principal;
use crate::engine::{EngineError, Harness, Missing};
use crate::store::{Statement, StoreError, Write, sql};
use crate::uhp::ApiError;

const SWEEP_INTERVAL: Duration = Duration::from_mins(10);
/// How long the files that an update dropped are kept for the tasks that were waiting.
const DROPPED_KEPT: Duration = Duration::from_hours(24);

impl Harnesses {
    /// Retires a harness with its sessions, and says until when it can be restored.
    pub(super) async fn retire(&self, caller: &Principal, id: &str) -> Result<Timestamp, ApiError> {
        changeable(&*self.engine.harness(caller, id).await?, None)?;
        let until = Timestamp::now().checked_add(self.restore_window).unwrap_or(Timestamp::MAX);
        let retire = sql("UPDATE harnesses SET restorable_until = $2, idempotency_key = NULL \
             WHERE id = $1 AND restorable_until IS NULL");
        self.engine
            .retire_sessions(caller, id, only(retire.bind(id).bind(until)))
            .await
            .map_err(gone)?;
        Ok(until)
    }

    /// Brings a retired harness back. One that is already back stays as it is.
    pub(super) async fn restore(
        &self,
        caller: &Principal,
        id: &str,
    ) -> Result<Arc<Harness>, ApiError> {
        let retired = sql("SELECT id FROM harnesses WHERE id = $1 AND principal = $2 \
             AND restorable_until IS NOT NULL");
        if self.engine.store().optional(retired.bind(id).bind(caller)).await?.is_some() {
            self.check_room(caller).await?;
            let restore = sql("UPDATE harnesses SET restorable_until = NULL WHERE id = $1 \
                 AND coalesce(restorable_until, $2) >= $2");
            self.engine
                .restore_sessions(caller, id, only(restore.bind(id).bind(Timestamp::now())))
                .await
                .map_err(gone)?;
        }
        Ok(self.engine.harness(caller, id).await?)
    }

    pub(super) async fn sweep(self: Arc<Self>) {
        loop {
            if let Err(error) = self.erase_expired().await {
                tracing::warn!(%error, "cannot erase retired harnesses; will try again");
            }
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }

    async fn erase_expired(&self) -> Result<(), EngineError> {
        let (store, now) = (self.engine.store(), Timestamp::now());
        for row in store
            .all(sql("SELECT id, principal FROM harnesses WHERE restorable_until < $1").bind(now))
            .await?
        {
            let id = row.get::<String>(0)?;
            let erase = sql("DELETE FROM harnesses WHERE id = $1 AND restorable_until < $2")
                .bind(&id)
                .bind(now);
            match self.engine.delete_sessions(&row.get(1)?, &id, only(erase)).await {
                // Another node was first.
                Ok(_) | Err(EngineError::Unavailable(StoreError::Conflict)) => {}
                Err(error) => return Err(error),
            }
        }
        self.cache.trim();
        store
            .execute(
                sql("DELETE FROM harness_bundles WHERE dropped_at < $1").bind(now - DROPPED_KEPT),
            )
            .await?;
        Ok(())
    }
}

/// A write that happens only if `statement` changes a row.
fn only(statement: Statement) -> Write {
    let mut write = Write::new();
    write.push(statement.required());
    write
}

fn gone(error: EngineError) -> EngineError {
    match error {
        EngineError::Unavailable(StoreError::Conflict) => EngineError::NotFound(Missing::Harness),
        other => other,
    }
}
