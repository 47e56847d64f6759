//! Room for connections, divided so that a slow endpoint uses up only its own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::{MutexGuard, OwnedSemaphorePermit, Semaphore};
use url::{Position, Url};

use crate::auth::Principal;

/// Requests at once: of a principal, of a principal to one origin, and to one path there.
const ROOM: [usize; 3] = [512, 128, 32];

/// Names the lane of one principal's callbacks to one path. The query plays no part.
pub(super) fn name(principal: &Principal, endpoint: &Url) -> String {
    let origin = &endpoint[Position::BeforeHost..Position::AfterPort];
    [principal.as_str(), origin, endpoint.path()]
        .map(|part| hex::encode(&Sha256::digest(part)[..8]))
        .join("/")
}

/// The lanes in use.
#[derive(Default)]
pub(super) struct Lanes {
    lanes: InUse<Lane>,
    rooms: InUse<Semaphore>,
}

impl Lanes {
    pub(super) fn get(&self, name: &str) -> Arc<Lane> {
        self.lanes.get(name, || {
            let ends = name.match_indices('/').map(|(end, _)| end);
            let rooms = (ends.chain([name.len()]).zip(ROOM))
                .map(|(end, room)| self.rooms.get(&name[..end], || Semaphore::new(room)));
            Lane {
                name: name.to_owned(),
                rooms: rooms.collect(),
                turn: tokio::sync::Mutex::default(),
                woken: AtomicBool::new(false),
            }
        })
    }

    pub(super) fn forget_idle(&self) {
        self.lanes.forget_idle();
        self.rooms.forget_idle();
    }
}

pub(super) struct Lane {
    pub(super) name: String,
    rooms: Vec<Arc<Semaphore>>,
    turn: tokio::sync::Mutex<()>,
    woken: AtomicBool,
}

/// Leave to make one request at a time.
pub(super) struct Slot {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Lane {
    /// Whether the caller must take a [`Lane::turn`]; if not, another is already waiting for one.
    pub(super) fn wake(&self) -> bool {
        !self.woken.swap(true, Ordering::SeqCst)
    }

    /// Waits to be the only one who claims rows for this lane.
    pub(super) async fn turn(&self) -> MutexGuard<'_, ()> {
        let turn = self.turn.lock().await;
        self.woken.store(false, Ordering::SeqCst);
        turn
    }

    pub(super) async fn slot(&self) -> Slot {
        // The narrowest first, so that nobody waits for it while holding what others share.
        let mut permits = Vec::with_capacity(ROOM.len());
        for room in self.rooms.iter().rev() {
            permits.extend(room.clone().acquire_owned().await);
        }
        Slot { _permits: permits }
    }
}

/// Values by name, each for as long as someone holds it.
struct InUse<T>(Mutex<HashMap<String, Weak<T>>>);

impl<T> Default for InUse<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> InUse<T> {
    fn get(&self, name: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let mut all = self.0.lock();
        all.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let value = Arc::new(make());
            all.insert(name.to_owned(), Arc::downgrade(&value));
            value
        })
    }

    fn forget_idle(&self) {
        let mut all = self.0.lock();
        all.retain(|_, value| value.strong_count() > 0);
    }
}
