//! Stored folders, unpacked on this node when a turn first needs them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::engine::{Engine, remove_tree};
use crate::store::{StoreError, private};

/// A folder that is removed with its last handle.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        // With no runtime left, the next start removes it.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || {
                if let Err(error) = remove_tree(&path) {
                    tracing::warn!(%error, path = %path.display(), "cannot remove a folder");
                }
            });
        }
    }
}

/// Whose a folder is, and which of theirs.
type Key = (String, String);
type Slot = Arc<OnceCell<Arc<Scratch>>>;

/// Folders that can be made again from the store, so none is synced and none outlives the process.
pub(crate) struct Cache {
    root: PathBuf,
    /// After this long, no turn that asked for a folder is still running.
    lifetime: Duration,
    slots: Mutex<HashMap<Key, (Slot, Instant)>>,
}

impl Cache {
    /// A cache in the folder `name` of the engine's data folder, emptied of earlier contents.
    pub fn open(engine: &Engine, name: &str) -> Self {
        let root = engine.data_dir().join("unpacked").join(name);
        for left in fs::read_dir(&root).into_iter().flatten().flatten() {
            drop(Scratch(left.path()));
        }
        let lifetime = engine.limits().task_timeout + Duration::from_hours(24);
        Self { root, lifetime, slots: Mutex::default() }
    }

    /// A new, empty folder.
    pub fn scratch(&self) -> io::Result<Arc<Scratch>> {
        let path = std::path::absolute(self.root.join(uuid::Uuid::new_v4().simple().to_string()))?;
        private::folder(&path)?;
        Ok(Arc::new(Scratch(path)))
    }

    /// The folder `name` of `owner`. If it is not here yet, one caller's `fill` makes it.
    pub async fn folder<F: Future<Output = Result<(), StoreError>>>(
        &self,
        owner: &str,
        name: &str,
        fill: impl FnOnce(Arc<Scratch>) -> F,
    ) -> Result<PathBuf, StoreError> {
        let slot = {
            let mut slots = self.slots.lock();
            let entry = slots.entry((owner.into(), name.into()));
            let (slot, used) = entry.or_insert_with(|| (Slot::default(), Instant::now()));
            *used = Instant::now();
            slot.clone()
        };
        let filled = slot.get_or_try_init(|| async {
            let folder = self.scratch()?;
            fill(folder.clone()).await.map(|()| folder)
        });
        Ok(filled.await?.path().to_owned())
    }

    /// Removes the folders that have long gone unused, and names the owners of the others.
    pub fn trim(&self) -> Vec<String> {
        let mut slots = self.slots.lock();
        slots.retain(|_, (_, used)| used.elapsed() < self.lifetime);
        slots.keys().map(|(owner, _)| owner.clone()).collect()
    }

    /// Removes every folder of `owner`.
    pub fn forget(&self, owner: &str) {
        self.slots.lock().retain(|(whose, _), _| whose != owner);
    }
}
