//! Sends one task's callbacks, in order, until all have arrived or one fails.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::lanes::{Lane, Slot};
use super::post::Undelivered;
use super::rows::{Claim, RESULT};
use super::{Outbox, Wanted};
use crate::driver::Event;
use crate::engine::{Cursor, EngineError, Entry, Log, Task};
use crate::store::Write;
use crate::synapse::Callback;
use crate::synapse::server::view;

/// An entry gives two callbacks at most, so entry `seq` owns the places `2 * seq` and the next.
const PLACES_PER_ENTRY: u64 = 2;

/// How often a long run records its place, which bounds what is sent again after a crash.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// The wait after a failure of the store, which is not held against the endpoint.
const PAUSE: Duration = Duration::from_secs(1);

/// Rows are settled on this beat, in milliseconds, so that many share a commit.
const BEAT: u64 = 25;

/// Runs until the row is removed or released. The caller drops it if the lease is lost.
pub(super) async fn run(outbox: Arc<Outbox>, lane: Arc<Lane>, claim: Claim, slot: Slot) {
    let mut courier =
        Courier { outbox: &outbox, lane: &lane, claim, slot: Some(slot), saved: Instant::now() };
    let sent = courier.send_all().await;
    let write = Arc::new(courier.settle(sent));
    let past = Timestamp::now().as_millisecond().unsigned_abs() % BEAT;
    sleep(Duration::from_millis(BEAT - past)).await;
    // No other node touches the row while the lease lasts, so this write must get through.
    while outbox.engine.store().commit(write.clone()).await.is_err() {
        sleep(PAUSE).await;
    }
}

struct Courier<'a> {
    outbox: &'a Outbox,
    lane: &'a Lane,
    claim: Claim,
    /// Held while there is something to send, and never while waiting for the task.
    slot: Option<Slot>,
    saved: Instant,
}

impl Courier<'_> {
    async fn send_all(&mut self) -> Result<(), Undelivered> {
        let task = match self.claim.ended.take() {
            Some(task) => task,
            None => Box::pin(self.reach_the_end()).await?,
        };
        let result = Callback::Result(view::response(&task).into());
        self.send(&task, RESULT, &result).await
    }

    /// Sends what comes before the result, and gives the task once it has ended.
    async fn reach_the_end(&mut self) -> Result<Arc<Task>, Undelivered> {
        let seq = self.claim.place / PLACES_PER_ENTRY;
        let from = match self.claim.place {
            RESULT => Cursor::Notes(0),
            _ if self.claim.wanted.chunks => Cursor::Entry(seq),
            _ => Cursor::Notes(seq),
        };
        let mut log = (self.outbox.engine.log_unchecked(self.claim.task, from)).await?;
        if self.claim.place != RESULT {
            self.follow(&mut log).await?;
        }
        if log.task().ending.is_none() {
            self.slot = None;
        }
        Ok(log.finished().await?)
    }

    async fn follow(&mut self, log: &mut Log) -> Result<(), Undelivered> {
        loop {
            if log.task().ending.is_none() {
                self.slot = None;
            }
            let Some(entries) = log.next().await? else {
                return Ok(());
            };
            for entry in entries.iter() {
                let first = entry.seq * PLACES_PER_ENTRY;
                let callbacks = callbacks(log.task(), entry, self.claim.wanted);
                for (place, callback) in (first..).zip(callbacks) {
                    if place >= self.claim.place {
                        self.send(log.task(), place, &callback).await?;
                        self.arrived(place).await?;
                    }
                }
            }
        }
    }

    async fn send(&mut self, task: &Task, place: u64, body: &Callback) -> Result<(), Undelivered> {
        if self.slot.is_none() {
            self.slot = Some(self.lane.slot().await);
        }
        self.claim.place = place;
        self.outbox.post(task, place, body).await
    }

    async fn arrived(&mut self, place: u64) -> Result<(), EngineError> {
        (self.claim.place, self.claim.failures) = (place + 1, 0);
        if self.saved.elapsed() >= SAVE_EVERY {
            // A long stream also lets the others in its lane have a turn.
            self.slot = None;
            self.outbox.engine.store().commit(self.claim.save()).await?;
            self.saved = Instant::now();
        }
        Ok(())
    }

    fn settle(self, sent: Result<(), Undelivered>) -> Write {
        let mut claim = self.claim;
        let after = |wait| Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX);
        match sent {
            Ok(()) | Err(Undelivered::Engine(EngineError::NotFound(_))) => claim.remove(),
            Err(Undelivered::Engine(_)) => claim.release(after(PAUSE)),
            Err(Undelivered::Endpoint(reason)) => match self.outbox.retries.get(claim.failures) {
                Some(wait) => {
                    claim.failures += 1;
                    claim.release(after(wait.mul_f64(rand::random_range(0.8..1.2))))
                }
                None => {
                    tracing::warn!(task = %claim.task, "gave up a callback: the endpoint {reason}");
                    claim.give_up(&reason)
                }
            },
        }
    }
}

fn callbacks(task: &Task, entry: &Entry, wanted: Wanted) -> Vec<Callback> {
    match &entry.event {
        Event::Ended => match wanted.chunks.then(|| view::closing(task)).flatten() {
            Some(Ok((last, complete))) => vec![Callback::Chunk(last), Callback::Complete(complete)],
            _ => Vec::new(),
        },
        Event::Text(_) | Event::Chunk(_) if wanted.chunks => {
            Vec::from_iter(view::chunk(task, entry).map(Callback::Chunk))
        }
        _ if wanted.events => (view::events(task, entry).into_iter())
            .map(|(_, event)| Callback::Event(event))
            .collect(),
        _ => Vec::new(),
    }
}
