//! What a driver keeps between the turns of each session.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use specloom_runtime::driver::SessionId;
use tokio::sync::{Mutex as Lock, OwnedMutexGuard};

/// A session's place. Whoever holds it is the only one to use, start or close what it keeps.
pub(crate) type Seat<T> = OwnedMutexGuard<Option<T>>;

type Seats<T> = HashMap<SessionId, Arc<Lock<Option<T>>>>;

/// One seat for each session.
pub(crate) struct Residents<T>(Mutex<Seats<T>>);

impl<T> Residents<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) async fn seat(&self, session: SessionId) -> Seat<T> {
        let seat = self.0.lock().entry(session).or_default().clone();
        seat.lock_owned().await
    }

    /// The occupied seat, among those that nobody holds, that is least by `rank`.
    pub(crate) fn least_idle<K: Ord>(&self, rank: impl Fn(&T) -> K) -> Option<Seat<T>> {
        let seats = self.0.lock();
        let idle = seats.values().filter_map(|it| it.clone().try_lock_owned().ok());
        idle.filter(|it| it.is_some()).min_by_key(|it| it.as_ref().map(&rank))
    }

    pub(crate) async fn remove(&self, session: SessionId) -> Option<T> {
        let seat = self.0.lock().remove(&session)?;
        seat.lock().await.take()
    }

    pub(crate) fn sessions(&self) -> Vec<SessionId> {
        self.0.lock().keys().copied().collect()
    }
}
