//! Leases: a node may write for its tasks only while its row in `nodes` exists.
//!
//! Every commit updates that row, so it both checks the lease and renews it, for all of the node's
//! tasks at once. Others delete a row that has stopped changing. No clocks are compared.

use std::{collections::HashMap, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{Dialect, FromSql, Store, StoreError, ToSql, Value, Write, pool::Pooled, sql};

/// The topic on which the end of a lease is hinted.
pub(crate) const NODES: &str = "nodes";

/// How often a lease is renewed, and looked at by others, in each term.
pub(super) const BEATS: u32 = 5;

/// The number of a lease. Each is larger than all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fence(i64);

impl Fence {
    /// Marks a row that no node owns.
    pub const NONE: Self = Self(0);
}

impl ToSql for Fence {
    const NULL: Value = i64::NULL;

    fn to_sql(self) -> Value {
        self.0.to_sql()
    }
}

impl FromSql for Fence {
    fn from_sql(value: &Value) -> Option<Self> {
        i64::from_sql(value).map(Self)
    }
}

#[derive(Clone)]
pub(crate) struct Lease {
    pub(crate) fence: Fence,
    /// Fires when the lease is known to be gone, or has not been renewed for a whole term.
    pub(crate) lost: CancellationToken,
}

impl Lease {
    /// Takes a new lease, and ends `previous`.
    pub(super) async fn take(
        mut connection: Pooled,
        previous: Option<Fence>,
    ) -> Result<Self, StoreError> {
        connection.begin().await?;
        let ended = match connection.dialect() {
            // The lock on the data folder proves that no other node is alive.
            Dialect::Sqlite => sql("DELETE FROM nodes"),
            Dialect::Postgres => sql("DELETE FROM nodes WHERE fence = $1").bind(previous),
        };
        connection.run(&ended).await?;
        let next = sql("INSERT INTO counters (name, total) VALUES ('fence', 1)
            ON CONFLICT (name) DO UPDATE SET total = counters.total + 1 RETURNING total");
        let given = connection.run(&next).await?.rows.pop();
        let fence: Fence = given.ok_or(StoreError::Conflict)?.get(0)?;
        connection.run(&sql("INSERT INTO nodes VALUES ($1, 0)").bind(fence)).await?;
        connection.commit().await?;
        Ok(Self { fence, lost: CancellationToken::new() })
    }
}

/// Ends the leases of nodes that have committed nothing for a term.
///
/// Only looks that succeed in a row count, so an outage of the database costs no node its lease.
pub(super) async fn expire_silent_nodes(store: Store, term: Duration) {
    let mut seen = HashMap::new();
    loop {
        seen = look(&store, &seen).await.unwrap_or_default();
        tokio::time::sleep(term / BEATS).await;
    }
}

/// For each other node, its count of commits and how many looks have found that unchanged.
type Seen = HashMap<Fence, (i64, u32)>;

async fn look(store: &Store, before: &Seen) -> Result<Seen, StoreError> {
    let others = sql("SELECT fence, commits FROM nodes WHERE fence <> $1").bind(store.fence());
    let mut now = Seen::new();
    for row in store.all(others).await? {
        let (fence, commits) = (row.get::<Fence>(0)?, row.get(1)?);
        let unchanged = before.get(&fence).filter(|(earlier, _)| *earlier == commits);
        let silent = unchanged.map_or(0, |(_, silent)| silent + 1);
        if silent >= BEATS {
            tracing::warn!(fence = fence.0, "a node has gone silent; ending its lease");
            let mut write = Write::new();
            // A locked row is that of a node in mid-commit, which may be waiting for this one.
            let end = sql("DELETE FROM nodes WHERE fence IN (
                SELECT fence FROM nodes WHERE fence = $1 AND commits = $2 {skip_locked})");
            write.push(end.bind(fence).bind(commits));
            write.hint(NODES, "");
            store.commit(write).await?;
        }
        now.insert(fence, (commits, silent));
    }
    Ok(now)
}
