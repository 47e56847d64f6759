//! What a node holds for a session between its turns: a driver's agent, and a list of its files.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{
    sync::{Mutex as Lock, OwnedMutexGuard},
    time::timeout,
};

use super::{Engine, Task, run::shielded, workspace::Manifest};
use crate::driver::{Driver, SessionId};

/// How long a driver may take to release a session.
pub(super) const CLOSE_TIME: Duration = Duration::from_secs(30);

pub(super) type Residents = Mutex<HashMap<SessionId, Arc<Lock<Resident>>>>;

pub(super) struct Resident {
    driver: Option<Arc<dyn Driver>>,
    /// The last turn that ran here.
    turn: u32,
    /// Present while this node's folders hold exactly the last checkpoint.
    pub manifest: Option<Manifest>,
    used: Instant,
}

impl Resident {
    pub fn idle_for(&self) -> Duration {
        self.used.elapsed()
    }

    pub fn is_held_by(&self, driver: &Arc<dyn Driver>) -> bool {
        let held = self.driver.as_ref();
        held.is_some_and(|held| Arc::ptr_eq(held, driver))
    }
}

/// The sole use of a session on this node.
pub(super) struct Seat(OwnedMutexGuard<Resident>);

impl Seat {
    pub fn manifest(&mut self) -> &mut Option<Manifest> {
        &mut self.0.manifest
    }

    pub async fn close_driver(&mut self, session: SessionId) {
        if let Some(driver) = self.0.driver.take() {
            let close = shielded("a driver", driver.close_session(session));
            timeout(CLOSE_TIME, close).await.ok();
        }
    }

    async fn vacate(&mut self, session: SessionId) {
        self.0.manifest = None;
        self.close_driver(session).await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.used = Instant::now();
    }
}

impl Engine {
    /// The seat for a turn. What is left from before another node's turn is released.
    pub(super) async fn seat_for(&self, task: &Task, driver: &Arc<dyn Driver>) -> Seat {
        let mut seat = self.take_seat(task.session).await;
        if seat.0.turn + 1 != task.turn {
            seat.vacate(task.session).await;
        } else if !seat.0.is_held_by(driver) {
            seat.close_driver(task.session).await;
        }
        let needs = driver.capabilities();
        seat.0.driver = (needs.workspace || needs.resident).then(|| driver.clone());
        seat.0.turn = task.turn;
        seat
    }

    /// The seat of a session, with everything in it released.
    pub(super) async fn vacant_seat(&self, session: SessionId) -> Seat {
        let mut seat = self.take_seat(session).await;
        seat.vacate(session).await;
        seat
    }

    pub(super) async fn take_seat(&self, session: SessionId) -> Seat {
        let vacant = || Resident { driver: None, turn: 0, manifest: None, used: Instant::now() };
        let resident = self
            .0
            .residents
            .lock()
            .entry(session)
            .or_insert_with(|| Arc::new(Lock::new(vacant())))
            .clone();
        Seat(resident.lock_owned().await)
    }

    /// Releases the `chosen` among the sessions that are between turns. No data is lost.
    pub(super) async fn release_sessions(&self, chosen: impl Fn(&Resident) -> bool) {
        let mut seats = Vec::new();
        self.0.residents.lock().retain(|&session, resident| {
            let unwanted = Arc::strong_count(resident) == 1;
            let Ok(resident) = resident.clone().try_lock_owned() else {
                return true;
            };
            let vacant = resident.driver.is_none() && resident.manifest.is_none();
            if !vacant && chosen(&resident) {
                seats.push((session, Seat(resident)));
            }
            !(vacant && unwanted)
        });
        let releases =
            seats.into_iter().map(async |(session, mut seat)| seat.vacate(session).await);
        join_all(releases).await;
    }
}
