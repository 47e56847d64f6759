//! Group commit: one task takes whatever writes have queued and commits them together.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    Lease, NODES, StoreError, Write,
    batch::{self, Outcome},
    dialect::Pools,
    hints::Hints,
    lease::BEATS,
    pool::{Pool, Pooled},
    sql,
};

/// Bounds on one commit, which bound how long a small write waits behind large ones.
const MOST_WRITES: usize = 1024;
const MOST_BYTES: usize = 8 << 20;

pub(super) struct Job {
    pub(super) write: Arc<Write>,
    pub(super) reply: oneshot::Sender<Outcome>,
}

pub(super) struct Writer {
    pool: Arc<Pool>,
    hints: Arc<Hints>,
    queue: mpsc::UnboundedReceiver<Job>,
    lease: watch::Sender<Lease>,
    term: Duration,
    failing_since: Option<Instant>,
}

/// The writes that the next commit waits a moment for.
///
/// Those whom a commit answers soon write again. Without a wait they would miss the next one, and
/// each sync of the disk would serve half of the writers.
#[derive(Clone, Copy)]
struct Expected {
    writes: usize,
    by: Instant,
}

impl Expected {
    /// Timers tick each millisecond, so after a quicker commit a wait costs more than it saves.
    const SLOW: Duration = Duration::from_millis(2);
    const LONGEST: Duration = Duration::from_millis(3);

    fn after(served: usize, queued: usize, took: Duration) -> Option<Self> {
        (served + queued > 2 && took >= Self::SLOW).then(|| Self {
            writes: served + queued,
            by: Instant::now() + (took / 3).min(Self::LONGEST),
        })
    }
}

#[derive(Clone, Copy)]
enum Manner {
    Together,
    Apart,
}

impl Writer {
    pub(super) async fn open(
        pools: &Pools,
        hints: Arc<Hints>,
        queue: mpsc::UnboundedReceiver<Job>,
        term: Duration,
    ) -> Result<(Self, watch::Receiver<Lease>), StoreError> {
        let pool = pools.writer.clone();
        let (lease, current) = watch::channel(Lease::take(pool.acquire().await?, None).await?);
        Ok((Self { pool, hints, queue, lease, term, failing_since: None }, current))
    }

    pub(super) async fn run(mut self, closing: CancellationToken) {
        let mut closing = std::pin::pin!(closing.cancelled());
        let mut expected = None;
        loop {
            let first = tokio::select! {
                biased;
                job = timeout(self.term / BEATS, self.queue.recv()) => match job {
                    Ok(None) => break,
                    // With nothing to write, an empty commit renews the lease.
                    job => job.ok().flatten(),
                },
                () = &mut closing => break,
            };
            let jobs = self.gather(first, expected).await;
            let (began, served) = (Instant::now(), jobs.len());
            self.serve(jobs).await;
            expected = Expected::after(served, self.queue.len(), began.elapsed());
        }
        let mut leave = Write::new();
        leave.push(sql("DELETE FROM nodes WHERE fence = $1").bind(self.lease().fence));
        leave.hint(NODES, "");
        self.serve(vec![Job { write: leave.into(), reply: oneshot::channel().0 }]).await;
        self.lease().lost.cancel();
    }

    fn lease(&self) -> Lease {
        self.lease.borrow().clone()
    }

    async fn gather(&mut self, first: Option<Job>, expected: Option<Expected>) -> Vec<Job> {
        let mut jobs = Vec::from_iter(first);
        let mut bytes = jobs.first().map_or(0, |job| job.write.size());
        while jobs.len() < MOST_WRITES && bytes < MOST_BYTES {
            let next = match expected.filter(|expected| jobs.len() < expected.writes) {
                Some(Expected { by, .. }) => timeout_at(by, self.queue.recv()).await.ok().flatten(),
                None => self.queue.try_recv().ok(),
            };
            let Some(job) = next else { break };
            bytes += job.write.size();
            jobs.push(job);
        }
        jobs
    }

    async fn serve(&mut self, mut jobs: Vec<Job>) {
        let began = Instant::now();
        let mut result = self.attempt(&mut jobs, Manner::Together).await;
        if let Err(StoreError::Away(_) | StoreError::LeaseLost) = result {
            // The connection may have been stale, or a new lease may serve.
            result = self.attempt(&mut jobs, Manner::Together).await;
        }
        if let Err(StoreError::Conflict | StoreError::OverLimit | StoreError::Rejected(_)) = result
        {
            result = self.attempt(&mut jobs, Manner::Apart).await;
        }
        let outcomes = match result {
            Ok(outcomes) => {
                if self.failing_since.take().is_some() {
                    tracing::info!("the database takes writes again");
                }
                metrics::counter!("specloom_commits_total").increment(1);
                metrics::counter!("specloom_writes_total").increment(jobs.len() as u64);
                outcomes
            }
            Err(error) => {
                self.failed(began, &error);
                vec![Err(error); jobs.len()]
            }
        };
        let written = jobs.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        self.hints.deliver(written.flat_map(|(job, _)| &job.write.hints));
        for (job, outcome) in jobs.into_iter().zip(outcomes) {
            job.reply.send(outcome).ok();
        }
    }

    /// A node that cannot write for a term must assume that others have taken over its tasks.
    fn failed(&mut self, began: Instant, error: &StoreError) {
        let since = self.failing_since.get_or_insert_with(|| {
            tracing::error!(%error, "cannot commit");
            began
        });
        if since.elapsed() >= self.term {
            self.lease().lost.cancel();
        }
    }

    async fn attempt(
        &mut self,
        jobs: &mut Vec<Job>,
        manner: Manner,
    ) -> Result<Vec<Outcome>, StoreError> {
        let lease = self.renewed(jobs).await?;
        let mut connection = self.pool.acquire().await?;
        let writes: Vec<_> = jobs.iter().map(|job| &*job.write).collect();
        match self.apply(&mut connection, &lease, &writes, manner).await {
            Ok((number, outcomes)) => {
                if let Err(error) = connection.commit().await {
                    drop(connection);
                    self.settle(&lease, number, error, jobs).await?;
                }
                Ok(outcomes)
            }
            Err(error) => {
                connection.roll_back().await;
                Err(error)
            }
        }
    }

    /// Replaces a lost lease, and refuses the writes that were made under another.
    async fn renewed(&mut self, jobs: &mut Vec<Job>) -> Result<Lease, StoreError> {
        let mut lease = self.lease();
        let held = Some(lease.fence).filter(|_| !lease.lost.is_cancelled());
        for job in jobs.extract_if(.., |job| job.write.fence.is_some() && job.write.fence != held) {
            job.reply.send(Err(StoreError::LeaseLost)).ok();
        }
        if held.is_none() {
            lease = Lease::take(self.pool.acquire().await?, Some(lease.fence)).await?;
            tracing::warn!(fence = ?lease.fence, "this node lost its lease and took a new one");
            self.lease.send_replace(lease.clone());
            self.hints.deliver(&[(NODES.to_owned(), String::new())]);
        }
        Ok(lease)
    }

    /// Does everything but commit, and returns the number that the commit will have.
    async fn apply(
        &self,
        connection: &mut Pooled,
        lease: &Lease,
        writes: &[&Write],
        manner: Manner,
    ) -> Result<(i64, Vec<Outcome>), StoreError> {
        connection.begin().await?;
        let renew =
            sql("UPDATE nodes SET commits = commits + 1 WHERE fence = $1 RETURNING commits");
        let Some(node) = connection.run(&renew.bind(lease.fence)).await?.rows.pop() else {
            lease.lost.cancel();
            return Err(StoreError::LeaseLost);
        };
        let outcomes = match manner {
            Manner::Together => batch::together(connection, writes).await?,
            Manner::Apart => batch::apart(connection, writes).await?,
        };
        let written = writes.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok());
        let hints: Vec<_> = written.flat_map(|(write, _)| &write.hints).collect();
        for notification in connection.dialect().notify(self.hints.origin, &hints) {
            connection.run(&notification).await?;
        }
        Ok((node.get(0)?, outcomes))
    }

    /// Finds out whether a commit that reported `error` happened all the same.
    ///
    /// If that cannot be known, the lease is given up and the jobs are not tried again.
    async fn settle(
        &mut self,
        lease: &Lease,
        number: i64,
        error: StoreError,
        jobs: &mut Vec<Job>,
    ) -> Result<(), StoreError> {
        let began = Instant::now();
        while !lease.lost.is_cancelled() {
            match self.last_commit(lease).await {
                Ok(Some(last)) if last >= number => return Ok(()),
                Ok(Some(_)) => return Err(error),
                Ok(None) => lease.lost.cancel(),
                Err(away) => {
                    self.failed(began, &away);
                    while let Ok(job) = self.queue.try_recv() {
                        job.reply.send(Err(away.clone())).ok();
                    }
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        for job in jobs.drain(..) {
            job.reply.send(Err(StoreError::LeaseLost)).ok();
        }
        Err(error)
    }

    async fn last_commit(&self, lease: &Lease) -> Result<Option<i64>, StoreError> {
        // The lock waits for the commit, should it still be under way.
        let query = sql("SELECT commits FROM nodes WHERE fence = $1 {locked}").bind(lease.fence);
        let node = self.pool.acquire().await?.run(&query).await?.rows.pop();
        node.map(|node| node.get(0)).transpose()
    }
}
