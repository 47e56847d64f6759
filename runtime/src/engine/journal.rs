//! Writing a task's log and its end. Readers hear of an entry only after its commit.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{
    Ending, Engine, Entry, Finish, Input, Status, Task, deletion, log::Committed, rows,
    run::shielded, segment,
};
use crate::{
    driver::{Event, Taken},
    store::{Json, Lease, StoreError, Write, row},
};

/// The commits kept in memory: the last, and before it this many more within this weight.
const RECENT_COMMITS: usize = 3;
const RECENT_WEIGHT: usize = 2 << 20;

/// How long commits fail before those who wait for the task's end are told.
const TROUBLE: Duration = Duration::from_secs(3);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(200);

impl Engine {
    /// One item for each pause that a turn makes for the store before it fails.
    ///
    /// They outlast a lease, so that an outage of the whole store ends in an interruption, which
    /// can be resumed. They are counted and not timed, for the node may have been frozen.
    pub(super) fn retries(&self) -> std::ops::Range<u128> {
        0..2 * self.limits().lease.as_millis() / RETRY_PAUSE.as_millis()
    }
}

/// What a log adds up to.
#[derive(Default)]
pub(super) struct Tally {
    chunks: u64,
    checksum: Sha256,
    pub output: Vec<Event>,
}

impl Tally {
    pub fn add(&mut self, entries: &[Entry]) {
        for Entry { event, chunks, .. } in entries {
            self.chunks = *chunks;
            if let Some((_, bytes)) = event.streamed() {
                self.checksum.update(bytes);
            }
            match (event, self.output.last_mut()) {
                (Event::Text(more), Some(Event::Text(text)))
                | (Event::Reasoning(more), Some(Event::Reasoning(text))) => text.push_str(more),
                (Event::Started | Event::Ended, _) => {}
                (Event::Progress(_) | Event::Log(_) | Event::Chunk(_), _) => {}
                _ => self.output.push(event.clone()),
            }
        }
    }

    /// Moves the totals into `ending`.
    pub fn settle(self, ending: &mut Ending) {
        ending.chunks = self.chunks;
        ending.checksum = hex::encode(self.checksum.finalize());
        ending.output = self.output;
    }
}

/// The writer of one task's log.
pub(super) struct Journal {
    engine: Engine,
    /// Absent for a task that no node has claimed, whose writes are then tried once.
    lease: Option<Lease>,
    committed: watch::Sender<Committed>,
    pub tally: Tally,
}

impl Journal {
    pub fn new(engine: Engine, lease: Option<Lease>, task: Arc<Task>) -> Self {
        let committed =
            watch::Sender::new(Committed { task, recent: VecDeque::new(), trouble: None });
        Self { engine, lease, committed, tally: Tally::default() }
    }

    pub fn task(&self) -> Arc<Task> {
        self.committed.borrow().task.clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Committed> {
        self.committed.subscribe()
    }

    /// Appends what a driver has reported. After an error the log is as it was.
    pub async fn append(&mut self, taken: Taken) -> Result<(), StoreError> {
        let (before, mut write) = (self.task(), Write::new());
        let (task, entries) = self.extended(&before, taken, &mut write);
        if !entries.is_empty() {
            push_segments(&mut write, &task, &entries);
            let update = row("UPDATE tasks
                SET entries = v.column3, updated_at = v.column4, progress = v.column5
                FROM (VALUES {rows}) AS v
                WHERE tasks.id = v.column1 AND tasks.entries = v.column2");
            let update = update.bind(task.id).bind(before.entries).bind(task.entries);
            let progress = task.progress.as_ref().map(Json);
            write.push(update.bind(task.updated_at).bind(progress).required());
            write.hint(rows::topic(task.id), "");
        }
        if !write.is_empty() {
            self.persist(write).await?;
            self.tally.add(&entries);
            self.publish(task, entries);
        }
        Ok(())
    }

    /// Commits the last events, the final status and `write` together.
    ///
    /// After an error the log is as it was, and the tally is spent.
    pub async fn end(
        &mut self,
        input: &Input,
        mut taken: Taken,
        mut ending: Ending,
        mut write: Write,
    ) -> Result<(), StoreError> {
        let before = self.task();
        taken.events.push((Timestamp::now(), Event::Ended));
        let (mut task, entries) = self.extended(&before, taken, &mut write);
        self.tally.add(&entries);
        std::mem::take(&mut self.tally).settle(&mut ending);
        task.status = Status::after(&ending.verdict);
        task.ending = Some(ending);

        let hooked = self.finish_hooks(&mut task, input).await;
        push_end(&mut write, &before, &task, &entries);
        let mut result = Err(StoreError::Conflict);
        if !hooked.is_empty() {
            let mut both = write.clone();
            both.append(hooked);
            result = self.persist(both).await;
            if let Err(error @ StoreError::Rejected(_)) = &result {
                tracing::error!(task = %task.id, %error, "ending a task without its hooks' writes");
            }
        }
        if matches!(result, Err(StoreError::Conflict | StoreError::Rejected(_))) {
            result = self.persist(write).await;
        }
        result?;
        metrics::counter!("specloom_tasks_total", "status" => task.status.as_str()).increment(1);
        tracing::debug!(task = %task.id, status = task.status.as_str(), "a task ended");
        self.publish(task, entries);
        Ok(())
    }

    /// Commits `write` under the lease, and tries again while the store is away.
    pub async fn persist(&self, mut write: Write) -> Result<(), StoreError> {
        let store = self.engine.store();
        let Some(lease) = &self.lease else {
            return store.commit(write).await.map(drop);
        };
        write.fenced(lease.fence);
        let (write, began) = (Arc::new(write), Instant::now());
        let mut retries = self.engine.retries();
        loop {
            match store.commit(write.clone()).await {
                Err(error @ StoreError::Away(_)) if retries.next().is_some() => {
                    if began.elapsed() >= TROUBLE {
                        self.committed.send_modify(|now| now.trouble = Some(error));
                    }
                    sleep(RETRY_PAUSE).await;
                }
                result => return result.map(drop),
            }
        }
    }

    /// The task as it is with `taken` in its log.
    fn extended(&self, before: &Task, taken: Taken, write: &mut Write) -> (Task, Vec<Entry>) {
        let mut task = before.clone();
        let entries = segment::number(task.entries, self.tally.chunks, taken.events);
        task.entries += entries.len() as u64;
        task.updated_at = entries.last().map_or(task.updated_at, |last| last.at);
        let progress = entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Progress(progress) => Some((entry.at, progress.clone())),
            _ => None,
        });
        task.progress = progress.or(task.progress);
        if let Some(state) = taken.state {
            let save = row("UPDATE sessions SET state = v.column2
                FROM (VALUES {rows}) AS v WHERE sessions.id = v.column1");
            write.push(save.bind(task.session).bind(Json(state)));
        }
        (task, entries)
    }

    async fn finish_hooks(&self, task: &mut Task, input: &Input) -> Write {
        let mut all = Write::new();
        for hook in self.engine.hooks().iter() {
            let mut write = Write::new();
            let mut finish = Finish { task, input, write: &mut write };
            match shielded("a hook", hook.finish(&mut finish)).await {
                Some(Ok(())) => all.append(write),
                Some(Err(error)) => tracing::error!(task = %task.id, %error, "a hook failed"),
                None => {}
            }
        }
        all
    }

    fn publish(&self, task: Task, entries: Vec<Entry>) {
        self.committed.send_modify(|now| {
            (now.task, now.trouble) = (Arc::new(task), None);
            let mut room = RECENT_WEIGHT;
            let fits = |entries: &&Arc<[Entry]>| {
                let weight: usize = entries.iter().map(|entry| entry.event.weight()).sum();
                room = room.saturating_sub(weight);
                room > 0
            };
            let kept = now.recent.iter().take(RECENT_COMMITS).take_while(fits);
            now.recent.truncate(kept.count());
            now.recent.push_front(entries.into());
        });
    }
}

fn push_segments(write: &mut Write, task: &Task, entries: &[Entry]) {
    for entries in entries.chunks(segment::MOST_ENTRIES) {
        let (last, data) = (&entries[entries.len() - 1], segment::encode(entries));
        let notes = entries.iter().filter(|entry| entry.is_note()).count();
        let insert = row(
            "INSERT INTO segments (task_id, end_seq, end_chunks, notes, size, data) VALUES {rows}",
        );
        let insert = insert.bind(task.id).bind(last.seq + 1).bind(last.chunks);
        write.push(insert.bind(notes).bind(data.len()).bind(data));
    }
}

/// Adds all but the end of a long last segment to `write`, and returns what the task's row keeps.
pub(super) fn tail(write: &mut Write, task: &Task, entries: &[Entry]) -> bytes::Bytes {
    let (body, end) = entries.split_at(entries.len() - 1);
    let weight: usize = body.iter().map(|entry| entry.event.weight()).sum();
    if weight <= rows::INLINE {
        return segment::encode(entries);
    }
    push_segments(write, task, body);
    segment::encode(end)
}

fn push_end(write: &mut Write, before: &Task, task: &Task, entries: &[Entry]) {
    let (tail, counted) = (tail(write, task, entries), task.hidden == 0);
    // The count of entries is the guard: nothing else has moved or ended the task.
    let update = row("UPDATE tasks
        SET entries = v.column3, updated_at = v.column4, progress = v.column5, status = v.column6,
            counted = v.column7, request = COALESCE(v.column8, tasks.request), ending = v.column9,
            tail = v.column10
        FROM (VALUES {rows}) AS v WHERE tasks.id = v.column1 AND tasks.entries = v.column2");
    write.push(
        update
            .bind(task.id)
            .bind(before.entries)
            .bind(task.entries)
            .bind(task.updated_at)
            .bind(task.progress.as_ref().map(Json))
            .bind(task.status)
            .bind(counted)
            .bind((task.request != before.request).then_some(Json(&task.request)))
            .bind(task.ending.as_ref().map(Json))
            .bind(tail)
            .required(),
    );
    write.count(rows::open_counter(&task.principal), -1, None);
    if counted {
        write.count(rows::total_counter(&task.principal, task.status), 1, None);
    }
    if !task.request.stored {
        deletion::erase_later(write, task);
    }
    write.hint(rows::topic(task.id), "");
}
