//! Durable state: one SQL database, SQLite or PostgreSQL, and a store of blobs.
//!
//! A query is written once, with `$1` for its values. Writes from all tasks share commits, and a
//! commit is on disk before it returns. The store knows leases, counters and hints, and no tables
//! of those who use it.

mod batch;
mod blobs;
mod dialect;
mod error;
mod hints;
mod lease;
mod migrations;
mod pool;
pub(crate) mod private;
mod statement;
mod transaction;
mod transfer;
mod value;
mod writer;

use std::{path::Path, sync::Arc, time::Duration};

use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use blobs::{Blobs, ByteStream};
pub use dialect::Dialect;
pub(crate) use dialect::search::{Match, Query};
pub use error::StoreError;
pub use hints::Listener;
pub use lease::Fence;
pub(crate) use lease::{Lease, NODES};
pub use statement::{Statement, Write, row, sql};
pub use transaction::Transaction;
pub use transfer::{Moved, back_up, move_to_postgres};
pub use value::{FromSql, Json, Row, ToSql, Value};

use dialect::Pools;
use hints::Hints;
use writer::{Job, Writer};

/// A handle on the database. Clones share connections and commits.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    pools: Pools,
    hints: Arc<Hints>,
    jobs: mpsc::UnboundedSender<Job>,
    lease: watch::Receiver<Lease>,
    closing: CancellationToken,
    workers: TaskTracker,
}

impl Store {
    /// Migrates the database at `url`, or else the SQLite file in `data_dir`, and takes a lease.
    ///
    /// The caller holds the lock on `data_dir`.
    pub(crate) async fn open(
        data_dir: &Path,
        url: Option<&str>,
        term: Duration,
    ) -> Result<Self, StoreError> {
        let pools = Pools::open(data_dir, url, term).await?;
        let hints = Arc::new(Hints::new());
        let relay = pools.backend.relay(hints.clone()).await?;
        let (jobs, queue) = mpsc::unbounded_channel();
        let (writer, lease) = Writer::open(&pools, hints.clone(), queue, term).await?;
        let (closing, workers) = (CancellationToken::new(), TaskTracker::new());
        let store = Self(Arc::new(Shared { pools, hints, jobs, lease, closing, workers }));
        let Shared { closing, workers, .. } = &*store.0;
        workers.spawn(writer.run(closing.clone()));
        if let Some(relay) = relay {
            workers.spawn(closing.clone().run_until_cancelled_owned(relay));
            let watch = lease::expire_silent_nodes(store.clone(), term);
            workers.spawn(closing.clone().run_until_cancelled_owned(watch));
        }
        Ok(store)
    }

    /// Commits what is queued and gives up the lease.
    pub(crate) async fn close(&self) {
        self.0.closing.cancel();
        self.0.workers.close();
        self.0.workers.wait().await;
        self.0.pools.close().await;
    }

    /// Which database this is.
    pub fn dialect(&self) -> Dialect {
        self.0.pools.backend.dialect()
    }

    /// The number of this node's lease. It changes if the lease is lost.
    ///
    /// A row that names a fence missing from the table `nodes` has lost its owner. The hint
    /// `nodes` says that one has gone.
    pub fn fence(&self) -> Fence {
        self.0.lease.borrow().fence
    }

    pub(crate) fn lease(&self) -> Lease {
        self.0.lease.borrow().clone()
    }

    /// Runs a query that changes nothing.
    ///
    /// # Errors
    /// If the database is away or rejects the query.
    pub async fn all(&self, query: Statement) -> Result<Vec<Row>, StoreError> {
        let pool = &self.0.pools.readers;
        let first = pool.acquire().await?.run(&query).await;
        let result = match first {
            // The connection may only have been left over from before a restart.
            Err(StoreError::Away(_)) => pool.acquire().await?.run(&query).await,
            other => other,
        };
        Ok(result?.rows)
    }

    /// Runs a query that changes nothing and gives one row at most.
    ///
    /// # Errors
    /// As for [`Store::all`].
    pub async fn optional(&self, query: Statement) -> Result<Option<Row>, StoreError> {
        Ok(self.all(query).await?.pop())
    }

    /// Applies all of `write` or none of it, and returns the rows of its plain statements.
    ///
    /// It returns once the commit is on disk. Dropping the future does not withdraw the write.
    ///
    /// # Errors
    /// [`StoreError::Conflict`] if a required statement changed nothing, and
    /// [`StoreError::LeaseLost`] if the write is fenced by a lease that is gone.
    pub async fn commit(&self, write: impl Into<Arc<Write>>) -> Result<Vec<Row>, StoreError> {
        let outcome = self.enqueue(write.into());
        outcome.await.map_err(|_| StoreError::Closed)?
    }

    /// Queues a write whose failure does no harm.
    pub(crate) fn commit_later(&self, write: Write) {
        drop(self.enqueue(write.into()));
    }

    fn enqueue(&self, write: Arc<Write>) -> oneshot::Receiver<batch::Outcome> {
        let (reply, outcome) = oneshot::channel();
        self.0.jobs.send(Job { write, reply }).ok();
        outcome
    }

    /// Commits one statement.
    ///
    /// # Errors
    /// As for [`Store::commit`].
    pub async fn execute(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let mut write = Write::new();
        write.push(statement);
        self.commit(write).await
    }

    /// Starts a transaction, for writes that depend on what they read.
    ///
    /// On SQLite it holds the only writer: keep it short, and await no other write inside it.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn begin(&self) -> Result<Transaction, StoreError> {
        Transaction::begin(&self.0.pools.transactions).await
    }

    /// Hears the hints that any node commits on `topic` from now on.
    pub fn listen(&self, topic: impl Into<String>) -> Listener {
        self.listen_with_room(topic, 16)
    }

    /// As [`Store::listen`], for a listener that would rather not miss a burst.
    pub(crate) fn listen_with_room(&self, topic: impl Into<String>, room: usize) -> Listener {
        self.0.hints.listen(topic.into(), room)
    }
}
