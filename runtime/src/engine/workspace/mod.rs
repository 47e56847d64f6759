//! A session's folders, and their checkpoint after each turn.
//!
//! The table `files` has each version of each path, and a turn's new bytes are packed, so a
//! checkpoint costs a look at each file and a copy of those that changed. A node's own folders are
//! a cache, brought up to date before a turn. Nothing in them is followed out of them.

mod manifest;
mod restore;
mod save;
mod walk;

use std::{
    collections::HashSet,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::{ambient_authority, fs::Dir};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep, timeout},
};

pub(super) use manifest::Manifest;
pub(crate) use walk::remove_tree;

use super::{
    Ending, Engine, EngineError, File, Input, Remains, Task,
    journal::{Journal, RETRY_PAUSE},
    resident::{CLOSE_TIME, Seat},
    run::{shielded, unstored},
};
use crate::{
    driver::{Failure, FailureKind, FileId, Outcome, SessionId, Taken, TaskId, Workspace},
    store::{StoreError, Write, private, sql},
};

const WORK: &str = "work";
const STATE: &str = "state";
/// Names the task whose changes the folders hold, while those are not saved.
const UNSAVED: &str = "unsaved";

/// The most artifacts that a task names itself. Its session lists them all.
const MOST_CITED: usize = 1000;

pub(super) fn blob_prefix(session: SessionId) -> String {
    format!("sessions/{session}")
}

pub(super) fn blob_key(session: SessionId, name: &str) -> String {
    format!("{}/{name}", blob_prefix(session))
}

/// The artifact at `path`, which starts with the working directory.
pub(super) fn artifact(id: FileId, path: &[u8], bytes: u64, created_at: Timestamp) -> File {
    let name = String::from_utf8_lossy(path.get(WORK.len() + 1..).unwrap_or_default());
    let media_type = mime_guess::from_path(&*name).first_or_octet_stream();
    File { id, name: name.into_owned(), media_type: media_type.to_string(), bytes, created_at }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(bytes))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    spawn_blocking(work).await.map_err(StoreError::away)?
}

fn workspace(root: &Path) -> Workspace {
    Workspace { work: root.join(WORK), state: root.join(STATE) }
}

fn open_root(root: &Path) -> io::Result<Dir> {
    private::folder(&root.join(WORK))?;
    private::folder(&root.join(STATE))?;
    Dir::open_ambient_dir(root, ambient_authority())
}

async fn unsaved_by(root: &Path) -> Option<TaskId> {
    let marker = tokio::fs::read_to_string(root.join(UNSAVED)).await;
    marker.ok()?.parse().ok()
}

/// The folders of a running turn.
pub(super) struct Opened {
    engine: Engine,
    task: Arc<Task>,
    root: PathBuf,
    manifest: Arc<Manifest>,
    /// The digests of the files that came with the task, which are no artifacts.
    given: HashSet<Vec<u8>>,
}

impl Engine {
    fn folders(&self) -> PathBuf {
        self.data_dir().join("workspaces")
    }

    fn root(&self, session: SessionId) -> PathBuf {
        self.folders().join(session.to_string())
    }

    /// Brings this node's folders up to date, and puts the task's files into them.
    /// It is a [`StoreError::Conflict`] if a folder has the name of one.
    pub(super) async fn open_workspace(
        &self,
        journal: &Journal,
        input: &Input,
        holder: Option<TaskId>,
        seat: &mut Seat,
    ) -> Result<Opened, StoreError> {
        let task = journal.task();
        let (session, root) = (task.session, self.root(task.session));
        let known = seat.manifest().take().filter(|_| root.exists());
        let current = known.is_some() || (holder.is_some() && unsaved_by(&root).await == holder);
        let mut manifest = match (known, holder) {
            (Some(manifest), _) => manifest,
            (None, Some(_)) => manifest::load(self.store(), session).await?,
            (None, None) => Manifest::new(),
        };
        let (blobs, files, at) = (self.blobs().clone(), input.files.clone(), root.clone());
        let (manifest, given) = blocking(move || {
            let dir = open_root(&at)?;
            if !current {
                restore::restore(&at, &dir, &blobs, session, &mut manifest)?;
            }
            let given = files.iter().map(|file| restore::attach(&dir, &blobs, file));
            Ok((manifest, given.collect::<Result<_, _>>()?))
        })
        .await?;

        let mut write = Write::new();
        let hold = sql("UPDATE sessions SET holder = $2 WHERE id = $1");
        write.push(hold.bind(session).bind(task.id));
        journal.persist(write).await?;
        let marker = private::file(&root.join(UNSAVED))?;
        io::Write::write_all(&mut &marker, task.id.to_string().as_bytes())?;
        Ok(Opened { engine: self.clone(), task, root, manifest: Arc::new(manifest), given })
    }

    /// The folders as an interrupted turn left them, if that was on this node.
    pub(super) async fn reopen_workspace(
        &self,
        task: &Arc<Task>,
    ) -> Result<Option<Opened>, StoreError> {
        let root = self.root(task.session);
        if unsaved_by(&root).await != Some(task.id) {
            return Ok(None);
        }
        Ok(Some(Opened {
            engine: self.clone(),
            task: task.clone(),
            root,
            manifest: Arc::new(manifest::load(self.store(), task.session).await?),
            given: HashSet::new(),
        }))
    }

    /// Has the driver stop what the turn whose changes are unsaved here may have left running.
    pub(super) async fn stop_stray_turn(
        &self,
        session: SessionId,
        _: &Seat,
    ) -> Result<(), StoreError> {
        let root = self.root(session);
        if let Some(id) = unsaved_by(&root).await
            && let Some(task) = self.load(id).await?
            && let Ok(harness) = self.harness(&task.principal, &task.harness).await
        {
            let workspace = workspace(&root);
            let stop = shielded("a driver", harness.driver.stop_stray_turn(&workspace));
            timeout(CLOSE_TIME, stop).await.ok();
        }
        Ok(())
    }

    /// What is left of a session's folders without the changes of its last turn.
    pub(super) async fn remains(&self, session: SessionId) -> Result<Remains, StoreError> {
        let any = sql("SELECT 1 FROM files WHERE session_id = $1 LIMIT 1").bind(session);
        let any = self.store().optional(any).await?;
        Ok(any.map_or(Remains::Lost, |_| Remains::Checkpoint))
    }

    /// Gives `session` the working directory as `point` left it. Returns whether it has any bytes.
    pub(super) async fn copy_workspace(
        &self,
        point: &Task,
        session: SessionId,
        write: &mut Write,
    ) -> Result<bool, EngineError> {
        let packs = manifest::copy(self.store(), point, session, write).await?;
        let any = !packs.is_empty();
        let copies = packs.into_iter().flatten().map(|pack| async move {
            let (from, to) = (blob_key(point.session, &pack), blob_key(session, &pack));
            self.blobs().copy(&from, &to).await
        });
        match stream::iter(copies).buffer_unordered(8).try_collect().await {
            Ok(()) => Ok(any),
            Err(StoreError::NoBlob) => Err(EngineError::BranchUnavailable),
            Err(error) => Err(EngineError::BlobsAway(error)),
        }
    }

    /// Releases a deleted session, and removes this node's copy of its folders.
    pub(super) async fn forget_session(&self, session: SessionId) -> Result<(), StoreError> {
        let _seat = self.vacant_seat(session).await;
        let root = self.root(session);
        if root.exists() {
            blocking(move || Ok(remove_tree(&root)?)).await?;
        }
        Ok(())
    }

    /// Forgets the sessions that were deleted while this node was not listening, and stops what
    /// is left of the turns that other nodes ended for it.
    pub(super) async fn forget_missing_sessions(&self) -> Result<(), StoreError> {
        let Ok(mut folders) = tokio::fs::read_dir(self.folders()).await else {
            return Ok(());
        };
        while let Some(folder) = folders.next_entry().await? {
            let Ok(session) = folder.file_name().to_string_lossy().parse::<SessionId>() else {
                continue;
            };
            let exists = sql("SELECT 1 FROM tasks WHERE session_id = $1 LIMIT 1").bind(session);
            if self.store().optional(exists).await?.is_none() {
                self.forget_session(session).await?;
            } else if let Some(task) = unsaved_by(&folder.path()).await
                && self.committed(task).is_none()
            {
                self.stop_stray_turn(session, &self.take_seat(session).await).await?;
            }
        }
        Ok(())
    }
}

impl Opened {
    pub fn workspace(&self) -> Workspace {
        workspace(&self.root)
    }

    /// Saves the folders, and commits that with the task's end.
    ///
    /// A turn whose files cannot be saved fails. They then stay on this node for the next turn.
    pub async fn end(
        self,
        journal: &mut Journal,
        input: &Input,
        taken: Taken,
        mut ending: Ending,
        seat: &mut Seat,
    ) -> Result<(), StoreError> {
        let mut write = Write::new();
        let changes = match self.save().await {
            Ok(changes) => changes,
            Err(failure) => {
                ending.workspace = self.engine.remains(self.task.session).await?;
                if !matches!(ending.verdict, Ok(Outcome::Cancelled) | Err(_)) {
                    ending.verdict = Err(failure);
                }
                return journal.end(input, taken, ending, write).await;
            }
        };
        let mut manifest = Arc::unwrap_or_clone(self.manifest);
        ending.artifacts = changes.apply(&mut manifest, &self.task, &self.given, &mut write);
        ending.artifacts.truncate(MOST_CITED);
        journal.end(input, taken, ending, write).await?;
        *seat.manifest() = Some(manifest);
        // A marker left behind only spares the next turn a restore that would change nothing.
        std::fs::remove_file(self.root.join(UNSAVED)).ok();
        Ok(())
    }

    async fn save(&self) -> Result<manifest::Changes, Failure> {
        let (limits, began) = (self.engine.limits(), Instant::now());
        loop {
            match save::save(self).await {
                Ok(changes) => return Ok(changes),
                Err(StoreError::Away(_)) if began.elapsed() < limits.lease / 4 => {
                    sleep(RETRY_PAUSE * 2).await;
                }
                Err(StoreError::OverLimit) => {
                    let message = format!(
                        "The workspace was not saved: it may hold {} bytes in {} files and \
                         folders, with paths of {} bytes at most.",
                        limits.workspace_bytes,
                        limits.workspace_files,
                        walk::PATH_BYTES,
                    );
                    return Err(Failure::new(FailureKind::Storage, message));
                }
                Err(error) => return Err(unstored(&self.task, "save its files", &error)),
            }
        }
    }
}
