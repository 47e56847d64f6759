//! A write to the records of one memory: atomic, in turn with others, and safe to repeat (§5.1).

use serde::{Deserialize, Serialize};
use specloom_generated::uhp::MemoryRecord;

use super::version::{Version, recount};
use crate::store::{Json, Statement, Transaction, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock::{self, Micros, Stamp};

use crate::engine::{EngineError, Idempotency};
use crate::uhp::memories::error::{Result, no_memory, no_record};

/// What a write answers with.
#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    pub versions: Vec<Stamp>,
    pub placed: Option<Placed>,
}

/// What placing a fact on its timeline did to others (§4.4).
#[derive(Default, Serialize, Deserialize)]
pub struct Placed {
    pub closed: Vec<String>,
    pub conflicts: Vec<String>,
}

/// Holds a memory against other writers, so that what is read meanwhile stays true.
pub struct Change {
    transaction: Transaction,
    memory: String,
    statements: Vec<Statement>,
    added: i64,
}

impl Change {
    /// Stamps `version` and adds it, closing the one that it follows.
    pub fn append(&mut self, version: &mut Version, follows: Option<&Version>) {
        let after = follows.map_or(0, |old| old.closed_at.unwrap_or(old.written_at()));
        let now = clock::tick_after(after);
        version.stamp = clock::stamp(now);
        if let Some(old) = follows.filter(|old| old.closed_at.is_none()) {
            self.close(old, now, false);
        }
        self.push(version.insert());
        self.added += 1;
    }

    pub fn forget(&mut self, head: &Version) {
        self.close(head, clock::tick_after(head.written_at()), true);
    }

    pub fn push(&mut self, statement: Statement) {
        self.statements.push(statement);
    }

    /// Says that statements of the caller's own remove this many active records.
    pub fn removes(&mut self, records: i64) {
        self.added -= records;
    }

    pub async fn commit(mut self) -> Result<()> {
        if !self.statements.is_empty() {
            self.transaction.execute(recount(&self.memory, self.added)).await?;
        }
        for statement in self.statements {
            self.transaction.execute(statement).await?;
        }
        Ok(self.transaction.commit().await?)
    }

    fn close(&mut self, version: &Version, at: Micros, forgotten: bool) {
        let close =
            sql("UPDATE memory_versions SET closed_at = $2, forgotten = $3 WHERE stamp = $1");
        self.push(close.bind(version.stamp).bind(at).bind(forgotten));
        self.added -= 1;
    }
}

impl Access {
    pub async fn begin(&self, memory: &str) -> Result<Change> {
        let mut transaction = self.store.begin().await?;
        // An update, unlike `FOR UPDATE`, lets other memories' writers refer to this one.
        let hold = sql("UPDATE memories SET records = records WHERE id = $1").bind(memory);
        if transaction.execute(hold).await? == 0 {
            return Err(no_memory());
        }
        Ok(Change { transaction, memory: memory.into(), statements: Vec::new(), added: 0 })
    }

    /// What this member's earlier write to `memory` with the same key did.
    pub(super) async fn earlier(
        &self,
        memory: &str,
        retry: &Option<Idempotency>,
    ) -> Result<Option<Receipt>> {
        let Some(retry) = retry else { return Ok(None) };
        let find = sql(
            "SELECT fingerprint, receipt FROM memory_receipts WHERE memory_id = $1 AND member = $2 AND name = $3",
        );
        let Some(row) =
            self.store.optional(find.bind(memory).bind(&self.member.id).bind(&retry.key)).await?
        else {
            return Ok(None);
        };
        if row.get::<String>(0)? != retry.fingerprint {
            return Err(EngineError::IdempotencyMismatch.into());
        }
        Ok(Some(row.get::<Json<_>>(1)?.0))
    }

    /// Commits `change`, unless a request with the same key got there first.
    pub(super) async fn settle(
        &self,
        mut change: Change,
        retry: &Option<Idempotency>,
        receipt: Receipt,
    ) -> Result<Receipt> {
        if let Some(earlier) = self.earlier(&change.memory, retry).await? {
            return Ok(earlier);
        }
        if let Some(retry) = retry {
            let keep = sql(
                "INSERT INTO memory_receipts (memory_id, member, name, fingerprint, receipt) VALUES ($1, $2, $3, $4, $5)",
            );
            let keep = keep.bind(&change.memory).bind(&self.member.id).bind(&retry.key);
            change.push(keep.bind(&retry.fingerprint).bind(Json(&receipt)));
        }
        change.commit().await?;
        Ok(receipt)
    }

    /// The reply to a write of one record.
    pub(super) async fn answer(&mut self, receipt: Receipt) -> Result<MemoryRecord> {
        let versions = self.stamped(&receipt.versions).await?;
        let mut record = self.show(versions, None).await?.pop().ok_or_else(no_record)?;
        if let Some(placed) = receipt.placed {
            (record.closed, record.conflicts) = (Some(placed.closed), Some(placed.conflicts));
        }
        Ok(record)
    }
}
