//! Tasks, sessions and their logs, kept durably and run on drivers.
//!
//! The engine knows no HTTP and no agent. What it tells a caller is committed first; a turn runs
//! under its node's lease, and one whose node died ends as interrupted and is never run again.

mod admit;
mod cancel;
mod deletion;
mod error;
mod feed;
mod files;
mod harness;
mod hook;
mod journal;
mod link;
mod log;
mod options;
mod queue;
mod recovery;
mod resident;
mod retention;
mod rows;
mod run;
mod segment;
mod sessions;
mod submit;
mod task;
mod tasks;
mod upkeep;
mod weak;
mod workspace;

use std::{
    path::Path,
    sync::{Arc, Once},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use error::{EngineError, Missing};
pub use feed::Feed;
pub use files::File;
pub use harness::{Harness, HarnessSource};
pub use hook::{Admission, Finish, Hook};
pub use log::{Cursor, Log, Page};
pub use options::{Limits, Options};
pub use segment::Entry;
pub use sessions::{LastTask, Origin, Session, SessionPage, Turn};
pub use submit::{Attachment, Idempotency, Link, SECRET_VARIABLE, Submit, Submitted};
pub use task::{Ending, Input, Remains, Request, Status, Task};
pub use tasks::TaskPage;
pub(crate) use workspace::remove_tree;

use crate::store::{Blobs, Store, StoreError, private, sql};

/// One node's engine. Clones share it.
#[derive(Clone)]
pub struct Engine(Arc<Node>);

struct Node {
    options: Options,
    store: Store,
    blobs: Blobs,
    /// Keeps other processes out of the data folder.
    folder_lock: std::fs::File,
    harnesses: Mutex<harness::Registry>,
    hooks: Mutex<Arc<[Arc<dyn Hook>]>>,
    running: Mutex<run::Running>,
    residents: resident::Residents,
    /// A permit for each turn that may run here.
    room: Arc<Semaphore>,
    /// What a drain waits for.
    work: TaskTracker,
    started: Once,
    draining: CancellationToken,
    stopped: CancellationToken,
}

impl Engine {
    /// Opens the store, and migrates it if need be.
    ///
    /// # Errors
    /// If the data folder is in use, or the database is unreachable or newer than this program.
    pub async fn open(mut options: Options) -> Result<Self, StoreError> {
        options.data_dir = std::path::absolute(&options.data_dir)?;
        let data_dir = &options.data_dir;
        let folder_lock = private::lock(data_dir)?;
        let blobs = Blobs::open(data_dir, options.blob_url.as_deref())?;
        let url = options.database_url.as_deref();
        let store = Store::open(data_dir, url, options.limits.lease).await?;
        let room = options.limits.running_tasks.min(Semaphore::MAX_PERMITS);
        Ok(Self(Arc::new(Node {
            options,
            store,
            blobs,
            folder_lock,
            harnesses: Mutex::default(),
            hooks: Mutex::default(),
            running: Mutex::default(),
            residents: resident::Residents::default(),
            room: Arc::new(Semaphore::new(room)),
            work: TaskTracker::new(),
            started: Once::new(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
        })))
    }

    /// Ends the turns of dead nodes, runs queued tasks and tidies up, from now until the drain.
    ///
    /// Call it once the harnesses and hooks are in place.
    pub fn start(&self) {
        self.0.started.call_once(|| {
            self.0.work.spawn(self.clone().run_queue());
            self.0.work.spawn(self.clone().recover_orphans());
            let cancels = self.clone().hear_cancels();
            tokio::spawn(self.stopped().run_until_cancelled_owned(cancels));
            let upkeep = self.clone().keep_up();
            tokio::spawn(self.stopped().run_until_cancelled_owned(upkeep));
        });
    }

    /// Refuses new tasks, gives running turns `grace` to end, interrupts the rest, and closes the
    /// drivers and the store. Queued tasks stay for another node, or for the next start.
    pub async fn drain(&self, grace: Duration) {
        self.0.draining.cancel();
        self.0.work.close();
        let mut wait = grace;
        while timeout(wait, self.0.work.wait()).await.is_err() {
            self.interrupt_all();
            wait = Duration::from_millis(50);
        }
        self.release_sessions(|_| true).await;
        self.close_drivers(harness::Closing::All).await;
        self.0.stopped.cancel();
        self.0.store.close().await;
        self.0.folder_lock.unlock().ok();
    }

    /// Fires when the drain begins.
    pub fn draining(&self) -> CancellationToken {
        self.0.draining.child_token()
    }

    /// Fires when the drain's last turn has ended, just before the store closes.
    pub fn stopped(&self) -> CancellationToken {
        self.0.stopped.child_token()
    }

    /// Whether this node should be sent work.
    ///
    /// # Errors
    /// If it is draining, cannot reach the database, or has been unable to write for a lease.
    pub async fn health(&self) -> Result<(), EngineError> {
        if self.0.draining.is_cancelled() {
            return Err(EngineError::Draining);
        }
        let lease = self.store().lease();
        let listed = sql("SELECT 1 FROM nodes WHERE fence = $1").bind(lease.fence);
        match self.store().optional(listed).await? {
            Some(_) if !lease.lost.is_cancelled() => Ok(()),
            _ => Err(StoreError::LeaseLost.into()),
        }
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.options.limits
    }

    /// The database, for modules with tables of their own.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The blob store. The engine's keys start with `sessions/` and `uploads/`.
    pub fn blobs(&self) -> &Blobs {
        &self.0.blobs
    }

    /// This node's own folder, as an absolute path.
    pub fn data_dir(&self) -> &Path {
        &self.0.options.data_dir
    }
}
