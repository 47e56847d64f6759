//! Following a task: its log is read at the reader's pace, from memory while the reader keeps up.

use std::{
    collections::VecDeque,
    ops::{Deref, Range},
    sync::Arc,
};

use tokio::sync::watch;

use super::{Engine, EngineError, Entry, Missing, Task, rows, segment, task::hidden};
use crate::{
    auth::Principal,
    driver::{Event, TaskId},
    store::{Listener, StoreError, sql},
};

/// Where in a log to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    /// At the entry of this number.
    Entry(u64),
    /// Likewise, for a reader to whom text, reasoning and chunks may be left out.
    Notes(u64),
    /// After this many entries of text or chunks.
    AfterChunk(u64),
}

/// Entries of a log, in order. Never empty.
#[derive(Clone, Debug)]
pub struct Page {
    entries: Arc<[Entry]>,
    range: Range<usize>,
}

impl Deref for Page {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries[self.range.clone()]
    }
}

/// What the node that runs a task has last committed.
pub(super) struct Committed {
    pub task: Arc<Task>,
    /// The entries of the latest commits, for readers that keep up.
    pub recent: VecDeque<Arc<[Entry]>>,
    /// Why commits have been failing for a while.
    pub trouble: Option<StoreError>,
}

/// A reader of one task's log. It costs the task nothing, however slow it is.
pub struct Log {
    engine: Engine,
    task: Arc<Task>,
    /// The number of the next entry.
    next: u64,
    cursor: Cursor,
    /// Present if the task runs on this node.
    local: Option<watch::Receiver<Committed>>,
    hints: Option<Listener>,
    /// Whether the task may have changed since it was read.
    stale: bool,
}

impl Engine {
    /// Opens a task's log.
    ///
    /// # Errors
    /// As for [`Engine::task`].
    pub async fn log(
        &self,
        principal: &Principal,
        id: TaskId,
        from: Cursor,
    ) -> Result<Log, EngineError> {
        let task = self.task(principal, id).await?;
        self.log_of(task, from).await
    }

    /// Opens a task's log on the server's own behalf, whoever owns it.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if the task or its content is gone.
    pub async fn log_unchecked(&self, id: TaskId, from: Cursor) -> Result<Log, EngineError> {
        self.log_of(self.unerased(id).await?, from).await
    }

    pub(super) async fn log_of(&self, task: Arc<Task>, from: Cursor) -> Result<Log, EngineError> {
        let next = match from {
            Cursor::Entry(seq) | Cursor::Notes(seq) => seq,
            Cursor::AfterChunk(0) => 0,
            Cursor::AfterChunk(count) => {
                let before = sql("SELECT end_seq FROM segments
                    WHERE task_id = $1 AND end_chunks <= $2
                    ORDER BY end_chunks DESC, end_seq DESC LIMIT 1");
                let row = self.store().optional(before.bind(task.id).bind(count));
                row.await?.map_or(Ok(0), |row| row.get(0))?
            }
        };
        let local = self.committed(task.id);
        Ok(Log { next, cursor: from, ..Log::new(self.clone(), task, local) })
    }

    async fn unerased(&self, id: TaskId) -> Result<Arc<Task>, EngineError> {
        let task = self.load(id).await?;
        let task = task.filter(|task| task.hidden & hidden::ERASED == 0);
        Ok(Arc::new(task.ok_or(Missing::Task)?))
    }
}

impl Log {
    pub(super) fn new(
        engine: Engine,
        task: Arc<Task>,
        local: Option<watch::Receiver<Committed>>,
    ) -> Self {
        Self { engine, task, next: 0, cursor: Cursor::Entry(0), local, hints: None, stale: false }
    }

    /// The task, at least as late as the last page. After [`Event::Ended`] it has its ending.
    pub fn task(&self) -> &Arc<Task> {
        &self.task
    }

    /// Waits for more entries. `None` follows the last. Dropping the future loses nothing.
    ///
    /// # Errors
    /// If the store is away, or the task has been deleted. A new log can go on from here.
    pub async fn next(&mut self) -> Result<Option<Page>, EngineError> {
        loop {
            let page = self.available().await?;
            if page.is_some() || self.task.ending.is_some() {
                return Ok(page);
            }
            self.change().await?;
        }
    }

    /// The next entries of those that [`Log::task`] counts, without waiting for more.
    ///
    /// # Errors
    /// As for [`Log::next`].
    pub async fn available(&mut self) -> Result<Option<Page>, EngineError> {
        while self.next < self.task.entries {
            let entries = match self.in_memory() {
                Some(entries) => entries,
                None => Box::pin(self.read()).await?,
            };
            let from = entries.partition_point(|entry| self.has_passed(entry));
            let to = entries.len().min(from + segment::PAGE);
            self.next = entries[..to].last().map_or(self.task.entries, |last| last.seq + 1);
            if from < to {
                return Ok(Some(Page { entries, range: from..to }));
            }
        }
        Ok(None)
    }

    /// Waits for the task to end.
    ///
    /// # Errors
    /// As for [`Log::next`], or if this node cannot record the task's progress.
    pub async fn finished(mut self) -> Result<Arc<Task>, EngineError> {
        while self.task.ending.is_none() {
            let local = self.local.as_ref();
            if let Some(trouble) = local.and_then(|local| local.borrow().trouble.clone()) {
                return Err(trouble.into());
            }
            self.change().await?;
        }
        Ok(self.task)
    }

    fn has_passed(&self, entry: &Entry) -> bool {
        match self.cursor {
            Cursor::AfterChunk(count) if entry.chunks <= count => entry.event != Event::Ended,
            _ => entry.seq < self.next,
        }
    }

    fn in_memory(&self) -> Option<Arc<[Entry]>> {
        if let (0, Some(at)) = (self.next, self.task.started_at) {
            // The row records the start, so that starting a task writes no segment.
            return Some(segment::number(0, 0, [(at, Event::Started)]).into());
        }
        let committed = self.local.as_ref()?.borrow();
        let holds_next = |entries: &&Arc<[Entry]>| {
            let first = entries.first().map_or(0, |first| first.seq);
            (first..first + entries.len() as u64).contains(&self.next)
        };
        committed.recent.iter().find(holds_next).cloned()
    }

    async fn read(&self) -> Result<Arc<[Entry]>, EngineError> {
        let (engine, task, next) = (self.engine.clone(), self.task.clone(), self.next);
        let only_notes = matches!(self.cursor, Cursor::Notes(_));
        apart(async move { segment::load(engine.store(), &task, next, only_notes).await }).await
    }

    async fn reread(&mut self) -> Result<(), EngineError> {
        let (engine, id) = (self.engine.clone(), self.task.id);
        self.task = apart(async move { engine.unerased(id).await }).await?;
        Ok(())
    }

    /// Waits until something may have happened to the task, and takes note of it.
    async fn change(&mut self) -> Result<(), EngineError> {
        if self.catch_up() {
            return Ok(());
        }
        let Some(local) = &mut self.local else {
            return Box::pin(self.change_elsewhere()).await;
        };
        if local.changed().await.is_ok() {
            return Ok(());
        }
        // This node let go of the task. Unless it has ended since, its fate is unknown.
        self.reread().await?;
        self.local = None;
        match self.task.ending {
            Some(_) => Ok(()),
            None => Err(StoreError::LeaseLost.into()),
        }
    }

    fn catch_up(&mut self) -> bool {
        let Some(local) = &mut self.local else {
            return false;
        };
        let committed = local.borrow_and_update();
        let later = committed.task.entries > self.task.entries;
        if later {
            self.task = committed.task.clone();
        }
        later
    }

    async fn change_elsewhere(&mut self) -> Result<(), EngineError> {
        let id = self.task.id;
        match &mut self.hints {
            Some(_) if self.stale => {}
            Some(hints) => hints.changed().await,
            None => self.hints = Some(self.engine.store().listen_with_room(rows::topic(id), 1)),
        }
        self.stale = true;
        self.reread().await?;
        self.stale = false;
        self.local = self.engine.committed(id);
        Ok(())
    }
}

/// Runs `read` as a task of its own. A reader may stop polling at any moment, as one that follows
/// many logs for a stalled client does, and must not keep a database connection meanwhile.
pub(super) async fn apart<T: Send + 'static>(
    read: impl Future<Output = Result<T, EngineError>> + Send + 'static,
) -> Result<T, EngineError> {
    tokio::spawn(read).await.map_err(StoreError::away)?
}
